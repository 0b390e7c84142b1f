//! What an app's connections have switched off, in whichever of its configs.

use std::path::Path;

use toolcrib_engine::Problem;
use toolcrib_gateway::import::{App, ConfigFile, History, SwitchedOff, real_path};
use toolcrib_state::home::Home;

use super::work_tree::in_linked_work_trees;
use super::{Connection, connected_projects};

pub(crate) fn history(home: &Home, app: App) -> Result<History, Problem> {
    let mut history = History::default();
    let projects = connected_projects(home)?.into_iter().filter(|project| project.app == app);
    for project in projects.map(|project| Some(project.folder)).chain([None]) {
        history.projects.extend(project.clone());
        let Some(connection) = Connection::load(home, app, project)? else { continue };
        let own = connection.switched_off();
        if connection.is_shared() {
            history.switched_off.extend(inherited(app, connection.file(), &own));
        }
        history.switched_off.extend(own);
    }
    Ok(history)
}

/// A linked work tree gets a config as it was committed, with the entries switched off.
fn inherited(app: App, file: &Path, entries: &[SwitchedOff]) -> Vec<SwitchedOff> {
    let copies = in_linked_work_trees(&real_path(file)).into_iter();
    let copies = copies.filter_map(|path| ConfigFile::read(&path, Some(app)).ok()?);
    let in_copy = |copy: ConfigFile| {
        entries.iter().map(move |entry| SwitchedOff {
            file: copy.path.clone(),
            is_inherited: true,
            ..entry.clone()
        })
    };
    copies.filter(ConfigFile::has_own_entry).flat_map(in_copy).collect()
}
