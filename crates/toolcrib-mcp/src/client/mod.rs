//! The client of one upstream server, of either era, over pipes or Streamable HTTP.
//!
//! An [`Upstream`] is shared by all callers. It sets no deadline on a call, never sends again a
//! call that may have run, and does not know what is behind its pipes.

mod connection;
mod error;
mod handshake;
mod http;
mod inbound;
mod link;
mod listen;
mod options;
mod pipes;
mod tools;
mod upstream;

pub use error::{ConnectError, Delivery, RequestError};
pub use options::{Observer, Options, Transport};
pub use tools::ToolCall;
pub use upstream::Upstream;
