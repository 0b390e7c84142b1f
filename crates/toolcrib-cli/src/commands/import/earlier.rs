//! What was imported and connected before, as far as this import depends on it.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use toolcrib_engine::Problem;
use toolcrib_gateway::import::{App, Baseline, ConfigFile, History, Server, real_path};
use toolcrib_state::home::Home;

use crate::apps::history;

pub(super) struct Earlier(IndexMap<App, History>);

impl Earlier {
    /// For `apps`, and for the apps of `files`, whose projects count as known.
    pub(super) fn read<'a>(
        home: &Home,
        baseline: &Baseline,
        apps: impl Iterator<Item = App>,
        files: impl Iterator<Item = &'a ConfigFile>,
    ) -> Result<Self, Problem> {
        let mut histories = apps.map(|app| (app, History::default())).collect::<IndexMap<_, _>>();
        for (app, file) in files.filter_map(|file| Some((file.app?, file))) {
            histories.entry(app).or_default().projects.extend(file.project());
        }
        for (&app, known) in &mut histories {
            let History { projects, switched_off } = history(home, app)?;
            known.projects.extend(baseline.projects_of(app).into_iter().chain(projects));
            known.switched_off = switched_off;
        }
        Ok(Self(histories))
    }

    pub(super) fn inform(&self, file: &mut ConfigFile) {
        let Some(history) = file.app.and_then(|app| self.0.get(&app)) else { return };
        file.history = history.clone();
        history.restore_inherited(&file.path, &mut file.root);
    }

    /// The servers that the project of `named` restricts, or else any known project, and that
    /// `named` does not show: user-wide ones, and its own whose direct entries are switched off.
    pub(super) fn restricted(&self, named: Option<&ConfigFile>) -> Vec<(ConfigFile, Vec<Server>)> {
        let project = named.map(ConfigFile::project);
        let is_wanted =
            |folder: &Path| project.as_ref().is_none_or(|only| only.as_deref() == Some(folder));
        let mut restricted = Vec::new();
        for (&app, history) in &self.0 {
            let mut usual = app.user_configs().unwrap_or_default();
            let projects = history.projects.iter().filter(|folder| is_wanted(folder));
            usual.extend(projects.filter_map(|folder| app.project_config(folder)));
            let changed = history.switched_off.iter().map(|entry| &entry.file);
            let mut seen = IndexSet::new();
            for path in usual.iter().chain(changed).filter(|path| seen.insert(real_path(path))) {
                // One that cannot be read is reported along with the files to import.
                let Ok(Some(mut file)) = ConfigFile::read(path, Some(app)) else { continue };
                file.history = history.clone();
                let file = file.restored();
                let mut servers = file.servers().unwrap_or_default();
                servers.retain(|server| {
                    server.restricted_in().any(is_wanted)
                        && (server.scope.project.is_none() || file.was_switched_off(server))
                });
                restricted.push((file, servers));
            }
        }
        restricted
    }
}
