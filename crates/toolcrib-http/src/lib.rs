//! The one outgoing HTTP client, built on hyper: TLS, HTTP/2, proxies, decompression, redirects
//! and cookies. It never repeats a request that may have arrived, and knows nothing of MCP.
//!
//! Internal to toolcrib: it changes without notice.

mod backoff;
mod body;
mod client;
mod connector;
mod cookies;
mod error;
mod loopback;
mod pool;
mod redirect;
mod single;
mod stream;
#[cfg(test)]
mod tests;
mod tls;

pub use backoff::Backoff;
pub use body::{Body, CollectError, collect};
pub use client::Client;
pub use error::{Delivery, Error};
pub use loopback::{is_loopback, may_be_loopback};
pub use redirect::{MAX_REDIRECTS, join_within_origin};
pub use single::{fetch, post};
pub use tls::tls_config;
