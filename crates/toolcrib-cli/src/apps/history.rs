//! What an app's connections have switched off, in whichever of its configs.

use toolcrib_engine::Problem;
use toolcrib_gateway::import::{App, ConfigFile, History, SwitchedOff};
use toolcrib_state::home::Home;

use super::work_tree::in_linked_work_trees;
use super::{Connection, connected_projects};

pub(crate) fn history(home: &Home, app: App) -> Result<History, Problem> {
    let mut history = History::default();
    let projects = connected_projects(home)?.into_iter().filter(|project| project.app == app);
    for project in projects.map(|project| Some(project.folder)).chain([None]) {
        history.projects.extend(project.clone());
        let Some(connection) = Connection::load(home, app, project)? else { continue };
        for entry in connection.switched_off() {
            if connection.is_shared() {
                history.switched_off.extend(inherited(app, &entry));
            }
            history.switched_off.push(entry);
        }
    }
    Ok(history)
}

/// A linked work tree gets a config as it was committed, with the entries switched off.
fn inherited(app: App, entry: &SwitchedOff) -> impl Iterator<Item = SwitchedOff> {
    let copies = in_linked_work_trees(&entry.file).into_iter();
    let copies = copies.filter_map(move |path| ConfigFile::read(&path, Some(app)).ok()?);
    copies.filter(ConfigFile::has_own_entry).map(|copy| SwitchedOff {
        file: copy.path,
        is_inherited: true,
        ..entry.clone()
    })
}
