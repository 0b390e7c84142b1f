//! `toolcrib.toml` and `secrets.toml`: what they may hold, how they are read and how they are
//! changed. Starts nothing and decides nothing.

pub(crate) mod credentials;
mod editor;
mod model;
mod parse;
mod secrets;
pub(crate) mod starter;
mod validate;
mod variables;

pub(crate) use editor::Editor;
pub(crate) use model::{
    ALL, Amount, AuditSpec, ClientSpec, GrantSpec, Mode, Separator, ServerSpec, SourceKind,
    SourceSpec,
};
pub(crate) use parse::Config;
pub(crate) use secrets::Secrets;
pub(crate) use validate::{check_name, check_source_name, parse_url};
pub(crate) use variables::Variables;
