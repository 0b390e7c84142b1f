#![doc = include_str!("../library.md")]
#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, unused_imports, reason = "only the binary uses all that is shared")
)]

#[cfg(feature = "cli")]
mod auth;
#[cfg(feature = "cli")]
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
#[cfg(all(feature = "cli", debug_assertions))]
#[doc(hidden)]
pub mod fuzz;
#[cfg(feature = "cli")]
mod gateway;
#[cfg(feature = "cli")]
mod login;
#[cfg(feature = "cli")]
mod notify;
#[cfg(feature = "cli")]
mod telemetry;
#[cfg(feature = "cli")]
mod web;

pub use library::{
    ApprovalRequest, BearerResolver, BoxError, Caller, Catalog, ClientInfo, Error, ExposurePolicy,
    Grant, Guard, Mode, NoArguments, Options, ResolveError, Resolver, Rule, Server, Source,
    StaticResolver, Tool, Toolset, Verdict, create_mcp_server, create_permission_based_mcp_server,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
