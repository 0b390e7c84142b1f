//! Points other apps' configs at the gateway, reversibly. Calls no admin method and prints nothing.

mod connection;
mod edit;
#[cfg(debug_assertions)]
pub(crate) mod fuzz;
mod history;
mod own_entry;
mod receipt;
mod work_tree;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
pub(crate) use connection::Connection;
pub(crate) use history::history;
pub(crate) use own_entry::PROJECT_VARIABLE;
pub(crate) use receipt::{connected_projects, kept_token};
use toolcrib_gateway::import::App;
pub(crate) use work_tree::work_tree_of;

/// Reads an app's name on the command line.
pub(crate) fn app_parser() -> impl TypedValueParser<Value = App> {
    fn names(app: App) -> PossibleValue {
        PossibleValue::new(app.id()).aliases(match app {
            App::VsCode => Some("vs-code"),
            App::Gemini => Some("gemini-cli"),
            App::Copilot => Some("copilot-cli"),
            _ => None,
        })
    }
    PossibleValuesParser::new(App::all().map(names)).try_map(|typed| {
        App::all().find(|app| names(*app).matches(&typed, false)).ok_or("unknown app")
    })
}
