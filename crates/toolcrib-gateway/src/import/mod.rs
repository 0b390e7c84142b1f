//! Reads the servers in other apps' configs, and plans which sources they become. Changes no file,
//! and calls no admin method.

mod app;
mod baseline;
mod config_file;
mod disabled;
mod entry;
mod fragments;
mod inputs;
mod names;
mod placeholders;
mod plan;
mod references;
mod report;
mod syntax;

pub use app::{App, OWN_ENTRY, TOKEN_VARIABLE};
pub use baseline::Baseline;
pub use config_file::{ConfigFile, Server};
pub use names::toolset_name;
pub use plan::Plan;
pub use report::Disposition;
pub(crate) use report::ServerReport;
