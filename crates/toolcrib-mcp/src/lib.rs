//! The Model Context Protocol in both its eras, as a [`server`], a [`client`] and a stdio [`relay`].
//!
//! Payloads stay raw JSON throughout. This crate knows no policy and no authentication, and
//! starts no process.
//!
//! Internal to toolcrib: it changes without notice.

pub mod client;
pub mod relay;
pub mod server;

mod backoff;
mod error;
mod headers;
mod message;
mod mirror;
mod notifier;
mod protocol;
mod version;
mod wire;

pub use error::RpcError;
pub use notifier::Notifier;
pub use protocol::{Implementation, ListKind};
pub use version::{Era, Version};
pub use wire::{PostError, fetch, post};
