//! Reads the servers in other apps' configs, and plans which sources they become. Changes no file,
//! and calls no admin method.

mod app;
mod config_file;
mod disabled;
mod entry;
mod fragments;
mod holdings;
mod inputs;
mod placeholders;
mod plan;
mod references;
mod syntax;
mod verdict;

pub use app::{App, OWN_ENTRY, TOKEN_VARIABLE, toolset_name};
pub use config_file::{ConfigFile, Server};
pub use holdings::Holdings;
pub use plan::Plan;
pub use verdict::Fate;
pub(crate) use verdict::Verdict;
