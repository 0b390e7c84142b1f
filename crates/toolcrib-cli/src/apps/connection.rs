//! toolcrib's entry in one app's config, and the edits around it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use toolcrib_engine::{Problem, digest};
use toolcrib_gateway::import::{
    App, ConfigFile, OWN_ENTRY, PROJECT_ENTRY, Scope, Server, SwitchedOff, is_own_entry,
    project_of, real_path,
};
use toolcrib_state::home::disk::Access;
use toolcrib_state::home::{Home, disk};

use super::edit::{Draft, Slot};
use super::history;
use super::own_entry::{OwnEntry, token_in, unicode};
use super::receipt::{self, Receipt, remove, write_private};
use super::work_tree::work_tree_of;

pub(crate) struct Connection {
    home: Home,
    pub app: App,
    pub scope: Scope,
    receipt: Receipt,
    /// The longest time that one of its sources is set to allow a call.
    pub longest_call: Option<Duration>,
    /// The copy of the config that was made before this process first changed it.
    pub backup: Option<PathBuf>,
}

impl Connection {
    pub(crate) fn load(
        home: &Home,
        app: App,
        project: Option<PathBuf>,
    ) -> Result<Option<Self>, Problem> {
        let scope = Scope::new(app, project);
        Ok(Receipt::load(home, &scope)?.map(|receipt| Self::of(home, app, scope, receipt)))
    }

    /// A connection that has not been written yet.
    pub(crate) fn new(
        home: &Home,
        app: App,
        project: Option<PathBuf>,
        client: String,
        file: PathBuf,
    ) -> Result<Self, Problem> {
        let mut section = None;
        if let Some(folder) = project.as_deref().filter(|_| is_users(app, &file)) {
            if app != App::ClaudeCode {
                let message = "this config is for all projects";
                return Err(Problem::new(message).hint("leave out --config").at(&file, None));
            }
            let key = unicode(folder)?.replace(std::path::MAIN_SEPARATOR, "/");
            section = Some(vec!["projects".to_owned(), key, app.section().to_owned()]);
        }
        let receipt = Receipt {
            version: receipt::VERSION,
            client,
            section,
            folder: project.clone().or_else(|| project_of(&file).as_deref().map(real_path)),
            is_new_file: !file.exists(),
            file,
            ..Receipt::default()
        };
        Ok(Self::of(home, app, Scope::new(app, project), receipt))
    }

    fn of(home: &Home, app: App, scope: Scope, receipt: Receipt) -> Self {
        Self { home: home.clone(), app, scope, receipt, longest_call: None, backup: None }
    }

    /// Whose servers its client gets. An entry in a project's config also gets that project's.
    pub(crate) fn granted_scopes(&self) -> Vec<Scope> {
        let mut scopes =
            vec![self.scope.clone(), Scope::new(self.app, self.receipt.folder.clone())];
        scopes.dedup();
        scopes
    }

    /// Whether the entry is in a project's own config, which other people may get.
    pub(crate) fn is_shared(&self) -> bool {
        self.receipt.folder.is_some() && self.receipt.section.is_none()
    }

    /// Whether the token stays in the home, because it is a project's or the file may be committed.
    pub(crate) fn keeps_token(&self) -> bool {
        self.receipt.folder.is_some()
            || project_of(self.file()).or_else(|| project_of(&real_path(self.file()))).is_some()
            || work_tree_of(self.file()).is_some()
    }

    pub(crate) fn client(&self) -> &str {
        &self.receipt.client
    }

    pub(crate) fn file(&self) -> &Path {
        &self.receipt.file
    }

    /// A config that holds nothing but toolcrib's entry.
    pub(crate) fn sample(&self, token: &str) -> Result<String, Problem> {
        let mut draft = Draft::new("", self.file(), self.app, self.slot())?;
        draft.set_own_entry(&self.entry(None, token)?)?;
        Ok(draft.text())
    }

    /// Fails if the entry could not be written, or would be of no use.
    pub(crate) fn check(&self) -> Result<(), Problem> {
        let mut draft = self.open()?;
        let name = self.slot().name;
        let refuse =
            |message: &str, hint: &str| Err(Problem::new(message).hint(hint).at(self.file(), None));
        // A colleague may have committed the entry, which works for anyone who connects.
        let is_usable = |entry: &Value| {
            self.scope.project.is_some()
                && is_own_entry(entry)
                && token_in(self.app, entry).is_none()
        };
        if draft.own_entry().is_some_and(|entry| !is_usable(entry))
            && self.receipt.changes.is_empty()
        {
            return refuse(
                &format!(
                    "there is an entry `{name}` already, which `connect` did not write for this home"
                ),
                "remove or rename it first",
            );
        }
        if draft.file.bare_servers().is_some() {
            return refuse("its servers are not under `mcpServers`", "move them there first");
        }
        let entry = self.entry(draft.own_entry(), "")?;
        if draft.file.keeps_off(name, &entry, self.receipt.folder.as_deref())? {
            return refuse(
                &format!("{}'s settings would keep the entry `{name}` off", self.app.title()),
                "allow that server and its tools there first",
            );
        }
        draft.file.servers()?;
        self.other_configs()?;
        draft.set_own_entry(&entry)
    }

    /// The entry's token, if it is the one that was issued at that time. One that was in a file
    /// that may have been committed is not used again.
    pub(crate) fn token(&self, issued_at_ms: Option<i64>) -> Result<Option<String>, Problem> {
        let draft = self.open()?;
        let written = draft.own_entry().and_then(|entry| token_in(self.app, entry));
        let token = self.receipt.token.as_deref().or(written.filter(|_| !self.keeps_token()));
        let is_current = |token: &&str| {
            issued_at_ms == self.receipt.token_issued_at_ms
                && digest(&[token]) == self.receipt.token_digest
        };
        Ok(token.filter(is_current).map(str::to_owned))
    }

    pub(crate) fn write_entry(
        &mut self,
        token: &str,
        issued_at_ms: Option<i64>,
    ) -> Result<(), Problem> {
        let mut draft = self.open()?;
        draft.set_own_entry(&self.entry(draft.own_entry(), token)?)?;
        self.receipt.token = self.keeps_token().then(|| token.to_owned());
        self.receipt.token_issued_at_ms = issued_at_ms;
        self.receipt.token_digest = digest(&[token]);
        self.commit(draft)
    }

    /// The entries that are on, and so bypass the gateway.
    pub(crate) fn direct_servers(&self) -> Result<Vec<Server>, Problem> {
        let mut servers = Vec::new();
        for file in self.configs()? {
            servers.extend(file.servers()?.into_iter().filter(|server| server.is_on));
        }
        Ok(servers)
    }

    /// The entries that are switched off for it, as they were.
    pub(crate) fn replaced_servers(&self) -> Result<Vec<Server>, Problem> {
        let mut servers = Vec::new();
        for file in self.configs()?.into_iter().map(ConfigFile::restored) {
            servers.extend(file.servers()?.into_iter().filter(|server| {
                self.granted_scopes().contains(&server.scope) && file.was_switched_off(server)
            }));
        }
        Ok(servers)
    }

    pub(super) fn switched_off(&self) -> Vec<SwitchedOff> {
        let changes = self.receipt.changes.iter();
        changes.filter_map(|change| change.switched_off(self.file(), &self.slot())).collect()
    }

    /// The configs that the app reads along with this one, each with the entries that are on in it.
    /// They stay as they are.
    pub(crate) fn other_configs(&self) -> Result<Vec<(PathBuf, Vec<Server>)>, Problem> {
        let configs = match &self.receipt.folder {
            Some(folder) => self.app.project_configs(folder),
            None => self.app.user_configs()?,
        };
        let (own, others): (Vec<_>, _) =
            configs.into_iter().partition(|config| real_path(config) == real_path(self.file()));
        let mut found = Vec::new();
        for path in others.into_iter().filter(|_| !own.is_empty()) {
            let Some(file) = ConfigFile::read(&path, Some(self.app))? else { continue };
            let mut servers = file.servers()?;
            servers.retain(|server| server.is_on);
            found.extend((!servers.is_empty()).then_some((path, servers)));
        }
        Ok(found)
    }

    /// The configs that hold its direct entries.
    fn configs(&self) -> Result<Vec<ConfigFile>, Problem> {
        let mut paths = vec![self.file().to_owned()];
        // Claude Code's entry for a project is not in that project's config.
        if let Some(folder) = self.scope.project.as_deref().filter(|_| !self.is_shared()) {
            paths.extend(self.app.project_config(folder));
        }
        let history = history(&self.home, self.app)?;
        let mut files = Vec::new();
        for path in paths {
            if let Some(mut file) = ConfigFile::read(&path, Some(self.app))? {
                file.history = history.clone();
                files.push(file);
            }
        }
        Ok(files)
    }

    pub(crate) fn switch_off(&mut self, servers: &[Server]) -> Result<(), Problem> {
        let mut draft = self.open()?;
        for server in servers {
            match &self.receipt.section {
                Some(section) if *section != server.section => {
                    draft.list_as_disabled(&server.name)?;
                }
                _ => draft.switch_off(server)?,
            }
        }
        self.commit(draft)
    }

    /// Undoes every change to the config, and returns the names of the restored entries.
    pub(crate) fn restore(&mut self) -> Result<Vec<String>, Problem> {
        let mut draft = self.open()?;
        let mut restored = Vec::new();
        for change in self.receipt.changes.iter().rev() {
            restored.extend(draft.undo(change)?);
        }
        restored.reverse();
        let after = draft.text();
        self.save(&draft.original, &after)?;
        if self.receipt.is_new_file && after.is_empty() {
            remove(self.file())?;
        }
        Ok(restored)
    }

    pub(crate) fn forget(&self) -> Result<(), Problem> {
        remove(&receipt::path_of(&self.home, &self.scope))
    }

    fn entry(&self, old: Option<&Value>, token: &str) -> Result<Value, Problem> {
        let entry = OwnEntry {
            app: self.app,
            home: &self.home,
            token: (!self.keeps_token()).then_some(token),
            is_for_project: self.scope.project.is_some(),
            is_shared: self.is_shared(),
            longest_call: self.longest_call,
        };
        entry.build(old)
    }

    fn slot(&self) -> Slot {
        let usual = || vec![self.app.section().to_owned()];
        Slot {
            section: self.receipt.section.clone().unwrap_or_else(usual),
            name: if self.scope.project.is_some() { PROJECT_ENTRY } else { OWN_ENTRY },
        }
    }

    fn open(&self) -> Result<Draft, Problem> {
        Draft::new(&self.read()?, self.file(), self.app, self.slot())
    }

    fn read(&self) -> Result<String, Problem> {
        let path = self.file();
        // `disk::read` checks the size, but normalizes line endings, so read the file again.
        if disk::read(path)?.is_none() {
            return Ok(String::new());
        }
        let failed = |error| Problem::io("read", path, &error);
        if path.metadata().map_err(failed)?.permissions().readonly() {
            let hint = "make it writable, or edit it where it is generated";
            return Err(Problem::new("the file is read-only").hint(hint).at(path, None));
        }
        String::from_utf8(std::fs::read(path).map_err(failed)?).map_err(|_| {
            Problem::new("the file is not UTF-8 text").hint("save it as UTF-8").at(path, None)
        })
    }

    /// Writes the receipt before the config, because undoing a change that was never made is
    /// harmless.
    fn commit(&mut self, draft: Draft) -> Result<(), Problem> {
        let after = draft.text();
        self.receipt.changes.extend(draft.changes);
        self.receipt.save(&self.home, &self.scope)?;
        self.save(&draft.original, &after)
    }

    fn save(&mut self, before: &str, after: &str) -> Result<(), Problem> {
        if after == before {
            return Ok(());
        }
        if self.backup.is_none() && !before.is_empty() {
            self.backup = Some(self.back_up(before)?);
        }
        if self.read()? != before {
            return Err(Problem::new("another program changed the file meanwhile")
                .hint(format!("close {} and try again", self.app.title()))
                .at(self.file(), None));
        }
        disk::write(self.file(), after.as_bytes(), Access::AsBefore)
    }

    fn back_up(&self, text: &str) -> Result<PathBuf, Problem> {
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f");
        let name = self.file().file_name().unwrap_or_default().to_string_lossy();
        let path =
            self.home.path().join("backups").join(format!("{}-{time}-{name}", self.app.id()));
        write_private(&path, text.as_bytes()).map(|()| path)
    }
}

fn is_users(app: App, file: &Path) -> bool {
    app.user_config().is_ok_and(|own| real_path(&own) == real_path(file))
}
