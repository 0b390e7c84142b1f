//! The client of one upstream server, of either era, over pipes or HTTP.
//!
//! An [`Upstream`] is shared by all callers. It sets no deadline on a call, never sends again a
//! call that may have run, and does not know what is behind its pipes.

mod calls;
mod connection;
mod duplex;
mod error;
mod handshake;
mod http;
mod http_sse;
mod inbound;
mod listen;
mod lists;
mod options;
mod recovery;
mod request;
mod session;
mod stdio;
mod subscribe;
mod subscriptions;
mod tasks;
#[cfg(test)]
mod tests;
mod upstream;

pub use calls::{Requester, ToolCall};
pub use error::{ConnectError, RequestError};
pub use lists::Listed;
pub use options::{Observer, Options, Transport};
pub use toolcrib_http::Delivery;
pub use toolcrib_mcp_types::{Input, List};
pub use upstream::Upstream;
