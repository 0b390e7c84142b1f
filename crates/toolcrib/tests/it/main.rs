//! The `toolcrib` binary as its users meet it: operators, agents and upstream servers.

#![cfg(unix)]
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a helper fails its test by panicking"
)]

mod console;
mod library;
mod modes;
mod oversight;
mod support;
mod upstreams;
mod workflows;
