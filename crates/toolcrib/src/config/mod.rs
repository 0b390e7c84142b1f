//! `toolcrib.toml` and `secrets.toml`: what they may hold, how they are read and how they are
//! changed. Starts nothing and decides nothing.

mod addresses;
mod amount;
#[cfg(feature = "cli")]
mod arrays;
mod client;
#[cfg(feature = "cli")]
mod editor;
mod identity;
#[cfg(feature = "cli")]
mod mistakes;
mod model;
#[cfg(feature = "cli")]
pub(crate) mod node;
mod oauth;
#[cfg(feature = "cli")]
mod parse;
#[cfg(feature = "cli")]
mod secrets;
mod source;
#[cfg(feature = "cli")]
pub(crate) mod starter;
#[cfg(feature = "cli")]
mod validate;
#[cfg(feature = "cli")]
mod validate_identity;
#[cfg(feature = "cli")]
mod variables;

pub(crate) use amount::Amount;
pub(crate) use client::{ALL, ClientSpec, GrantSpec, Separator};
#[cfg(feature = "cli")]
pub(crate) use editor::Editor;
#[cfg(feature = "cli")]
pub(crate) use identity::{Algorithm, ClaimsSpec, ConsoleSpec, IdentitySpec};
#[cfg(feature = "cli")]
pub(crate) use mistakes::pasted;
pub(crate) use model::{AuditSpec, ServerSpec};
pub(crate) use oauth::{OAuthGrant, OAuthSpec};
#[cfg(feature = "cli")]
pub(crate) use parse::Config;
#[cfg(feature = "cli")]
pub(crate) use secrets::{LOGIN_PREFIX, Secrets};
pub(crate) use source::{SandboxSpec, SourceKind, SourceSpec};
#[cfg(feature = "cli")]
pub(crate) use validate::{check_name, check_source_name};
#[cfg(feature = "cli")]
pub(crate) use variables::Variables;
