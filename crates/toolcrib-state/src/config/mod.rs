//! `toolcrib.toml` and `secrets.toml`: what they may hold, how they are read and how they are
//! changed. Starts nothing and decides nothing.

mod arrays;
mod client;
mod duration;
mod editor;
mod identity;
pub mod jsonc;
mod migrate;
mod model;
pub mod node;
mod oauth;
mod parse;
mod parse_errors;
mod secrets;
mod shape;
mod source;
mod validate;
mod validate_identity;
mod variables;

pub use client::{ALL, ClientSpec, GrantSpec, Separator};
pub use duration::DurationSpec;
pub use editor::Editor;
pub use identity::{
    Algorithm, ClaimsSpec, ConsoleSpec, IdentitySpec, OperatorsSpec, Values, is_valid_subject,
    trusted_url,
};
pub(crate) use model::AuditSpec;
pub use model::{ApprovalsSpec, ConfigSpec, ServerSpec, StoreSpec};
pub use oauth::{OAuthGrant, OAuthSpec};
pub use parse::{Config, parse_toml};
pub use parse_errors::paste_hint;
pub use secrets::{LOGIN_PREFIX, Secrets};
pub use shape::{ProfileSpec, ShapeSpec};
pub use source::{GuardsSpec, SandboxSpec, SourceClientSpec, SourceKind, SourceSpec};
pub use validate::{check_name, check_source_name};
pub use variables::Variables;
