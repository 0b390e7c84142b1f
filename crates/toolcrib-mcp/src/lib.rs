//! The Model Context Protocol in both its eras, as a [`server`], a [`client`] and a stdio
//! [`relay`].
//!
//! Payloads stay raw JSON throughout. This crate knows no policy and no authentication, and
//! starts no process.
//!
//! An *input request* is a server's request to its client: an elicitation, a sampling or the list
//! of roots.
//!
//! Internal to toolcrib: it changes without notice.

pub mod client;
pub mod relay;
pub mod server;

mod headers;
mod message;
mod mirror;
mod protocol;
mod version;
mod wire;

pub(crate) use protocol::asks_for_input;
pub use protocol::{Implementation, with_related_task};
pub use toolcrib_mcp_types::{
    AgentSession, Backchannel, Capabilities, ListKind, LogLevel, PendingAnswer, Relay, RpcError,
    Sink, Workspace, method,
};
pub use version::{Era, Version};
pub use wire::Bearer;

/// Fuzz targets, which check the parsers on arbitrary bytes.
#[cfg(debug_assertions)]
pub mod fuzz {
    pub use crate::message::fuzz::json_rpc;
    pub use crate::wire::fuzz_sse as sse;
}
