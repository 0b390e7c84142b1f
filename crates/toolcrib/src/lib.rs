#![doc = include_str!("../library.md")]
#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, unused_imports, reason = "only the binary uses all that is shared")
)]

// Shared by the library and the binary.
mod auth;
mod config;
mod platform;

mod library;
#[cfg(feature = "workflows")]
pub mod workflows;

#[cfg(feature = "cli")]
mod admin;
#[cfg(feature = "cli")]
mod apps;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod disk;
#[cfg(all(feature = "cli", debug_assertions))]
#[doc(hidden)]
pub mod fuzz;
#[cfg(feature = "cli")]
mod gateway;
#[cfg(feature = "cli")]
mod home;
#[cfg(feature = "cli")]
mod jsonc;
#[cfg(feature = "cli")]
mod login;
#[cfg(feature = "cli")]
mod notify;
#[cfg(feature = "cli")]
mod settle;
#[cfg(feature = "cli")]
mod stores;
#[cfg(feature = "cli")]
mod telemetry;
#[cfg(test)]
#[cfg(feature = "cli")]
mod testing;
#[cfg(feature = "cli")]
mod web;

pub use library::{
    ApprovalRequest, BearerResolver, BoxError, Caller, Catalog, ClientInfo, Error, ExposurePolicy,
    Grant, Guard, Mode, NoArguments, Options, ResolveError, Resolver, Rule, Server, Source,
    StaticResolver, Tool, Toolset, Verdict, create_mcp_server, create_permission_based_mcp_server,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
