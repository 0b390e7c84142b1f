//! The gate as an MCP server, for the binary and the library alike.
//!
//! Never knows how a caller was authenticated, where its grant came from, or how a source is run.
//!
//! Internal to toolcrib: it changes without notice.

mod agent;
mod bearer;
mod contents;
mod enabled;
mod exchange;
mod host_check;
pub mod listener;
mod listing;
mod modes;
pub mod responses;
mod rounds;
mod service;
mod session;
mod tasks;

pub use agent::Agent;
pub use bearer::{after_bearer, bearer_token};
pub use enabled::EnabledToolsets;
pub use host_check::{Disallowed, HostCheck};
pub use listing::{ClientListing, Exposure, Toolset};
pub use service::GateService;
