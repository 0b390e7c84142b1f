//! The crate as its peers see it.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a helper fails its test by panicking"
)]

mod client_http;
mod client_limits;
mod client_pipes;
mod client_recovery;
mod client_replies;
mod independent_peer;
mod mirrored_headers;
mod question_limits;
mod relay;
mod relay_limits;
mod server_calls;
mod server_input;
mod server_limits;
mod server_sessions;
mod support;
