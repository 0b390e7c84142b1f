//! The Model Context Protocol in both its eras, as a [`server`], a [`client`] and a stdio [`relay`].
//!
//! Payloads stay raw JSON throughout. This crate knows no policy and no authentication, and
//! starts no process.
//!
//! Internal to toolcrib: it changes without notice.

pub mod client;
pub mod relay;
pub mod server;

mod backchannel;
mod backoff;
mod capabilities;
mod error;
mod headers;
mod loopback;
mod message;
mod mirror;
mod protocol;
mod version;
mod wire;

pub use backchannel::Backchannel;
pub use capabilities::{Capabilities, LogLevel};
pub use error::RpcError;
pub use loopback::{is_loopback, may_be_loopback};
pub(crate) use protocol::asks_for_input;
pub use protocol::{Implementation, ListKind, method};
pub use version::{Era, Version};
pub use wire::{Bearer, PostError, fetch, post};

/// The parsers' promises, as functions of any bytes.
#[cfg(debug_assertions)]
pub mod fuzz {
    pub use crate::message::fuzz::json_rpc;
    pub use crate::wire::{fuzz_http as http, fuzz_sse as sse};
}
