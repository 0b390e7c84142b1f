#![doc = include_str!("../library.md")]
#![warn(missing_docs)]

mod library;
#[cfg(feature = "workflows")]
pub mod workflows;

pub use library::{
    ApprovalRequest, BearerResolver, BoxError, Caller, Catalog, ClientInfo, Error, ExposurePolicy,
    Grant, Guard, Mode, NoArguments, Options, ResolveError, Resolver, Rule, Server, Source,
    StaticResolver, Tool, Toolset, Verdict, create_mcp_server, create_permission_based_mcp_server,
};
