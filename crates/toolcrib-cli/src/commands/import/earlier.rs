//! What was imported and connected before, as far as this import depends on it.

use indexmap::{IndexMap, IndexSet};
use toolcrib_engine::Problem;
use toolcrib_gateway::import::{App, Baseline, ConfigFile, History, Server, real_path};
use toolcrib_state::home::Home;

use crate::apps::{Connection, connected_projects, in_main_work_tree};

pub(super) struct Earlier(IndexMap<App, History>);

impl Earlier {
    /// For the apps of `files`, whose projects count as known.
    pub(super) fn read<'a>(
        home: &Home,
        baseline: &Baseline,
        files: impl Iterator<Item = &'a ConfigFile>,
    ) -> Result<Self, Problem> {
        let mut histories = IndexMap::<_, History>::new();
        for (app, file) in files.filter_map(|file| Some((file.app?, file))) {
            histories.entry(app).or_default().projects.extend(file.project());
        }
        let connected = connected_projects(home)?;
        for (&app, history) in &mut histories {
            history.projects.extend(baseline.projects_of(app));
            let own = connected.iter().filter(|project| project.app == app);
            for project in own.map(|project| Some(project.folder.clone())).chain([None]) {
                history.projects.extend(project.clone());
                let connection = Connection::load(home, app, project)?;
                history.switched_off.extend(connection.iter().flat_map(Connection::switched_off));
            }
        }
        Ok(Self(histories))
    }

    pub(super) fn inform(&self, file: &mut ConfigFile) {
        let Some(history) = file.app.and_then(|app| self.0.get(&app)) else { return };
        file.history = history.clone();
        // A linked work tree gets the config as it was committed, with the entries switched off.
        if file.project().is_some()
            && file.has_own_entry()
            && let Some(main) = in_main_work_tree(&file.path)
        {
            history.restore(&main, &mut file.root);
        }
    }

    /// The user-wide servers that the project of `named` restricts, or else any known project. Their
    /// direct entries may be switched off, and `named` does not have them.
    pub(super) fn restricted(&self, named: Option<&ConfigFile>) -> Vec<(ConfigFile, Vec<Server>)> {
        let project = named.map(ConfigFile::project);
        let is_restricted = |server: &Server| {
            let mut folders = server.restricted_in();
            folders
                .any(|folder| project.as_ref().is_none_or(|only| only.as_deref() == Some(folder)))
        };
        let mut restricted = Vec::new();
        for (&app, history) in &self.0 {
            let usual = app.user_configs().unwrap_or_default();
            let changed = history.switched_off.iter().map(|entry| &entry.file);
            let mut seen = IndexSet::new();
            for path in usual.iter().chain(changed).filter(|path| seen.insert(real_path(path))) {
                // One that cannot be read is reported along with the files to import.
                let Ok(Some(mut file)) = ConfigFile::read(path, Some(app)) else { continue };
                file.history = history.clone();
                let file = file.restored();
                let mut servers = file.servers().unwrap_or_default();
                servers.retain(is_restricted);
                restricted.push((file, servers));
            }
        }
        restricted
    }
}
