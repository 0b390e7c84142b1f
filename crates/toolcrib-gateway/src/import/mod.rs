//! Reads the servers in other apps' configs, and plans which sources they become. Changes no file,
//! and calls no admin method.

mod access;
mod app;
mod baseline;
mod config_file;
mod entry;
mod fragments;
mod history;
mod inputs;
mod locations;
mod names;
mod placeholders;
mod plan;
mod references;
mod report;
mod scope;
mod settings;
mod syntax;
mod tool_name;

pub use app::{App, OWN_ENTRY, PROJECT_ENTRY, TOKEN_VARIABLE, is_own_entry};
pub use baseline::Baseline;
pub use config_file::{ConfigFile, Server};
pub use history::{DISABLED_LIST, History, Switch, SwitchedOff};
pub use locations::{project_of, real_path};
pub use plan::Plan;
pub use report::Disposition;
pub(crate) use report::ServerReport;
pub use scope::Scope;
