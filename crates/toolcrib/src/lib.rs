//! A gateway between AI agents and their tools.

mod admin;
mod auth;
#[doc(hidden)]
pub mod cli;
mod config;
mod disk;
mod gateway;
mod home;

mod notify;
mod platform;
mod problem;
mod sources;
mod stores;
mod web;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How toolcrib introduces itself, to clients and to upstreams.
fn implementation() -> toolcrib_mcp::Implementation {
    toolcrib_mcp::Implementation { name: "toolcrib".to_owned(), version: VERSION.to_owned() }
}
