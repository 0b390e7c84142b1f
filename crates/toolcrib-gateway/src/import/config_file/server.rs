//! One entry of a config, with what the app's other settings say of it.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::ConfigFile;
use crate::import::access::{Access, Filter};
use crate::import::entry::{Entry, defines_server};
use crate::import::references::References;
use crate::import::settings::{Settings, Subject};
use crate::import::{App, Scope, real_path};

/// One entry of a config. It holds credentials, so it has no `Debug`.
pub struct Server {
    pub name: String,
    /// What a person wants its source called.
    pub rename: Option<String>,
    /// The keys that lead to the object that it is in.
    pub section: Vec<String>,
    pub scope: Scope,
    /// Whether it may take away what the toolset has. A connected app's direct entries are meant to
    /// be off, and pasted text does not tell whether the app is connected.
    pub(in crate::import) may_restrict: bool,
    /// The entry, or why it cannot be imported.
    pub entry: Result<Entry, String>,
    /// An entry that cannot be carried over counts as on, unless Codex has it switched off.
    pub is_on: bool,
}

impl Server {
    /// Whether the app restricts its tools by names in which odd characters are replaced.
    pub fn has_sanitized_names(&self) -> bool {
        let is_restricted = |entry: &Entry| {
            let Access { offered, unasked, .. } = &entry.access;
            [offered, unasked] != [&Filter::default(); 2] || !entry.exceptions.is_empty()
        };
        matches!(self.scope.app, Some(App::ClaudeCode | App::OpenCode))
            && self.entry.as_ref().is_ok_and(is_restricted)
    }

    /// The projects in which the app allows less of it than elsewhere, or its own if that limits it.
    pub fn restricted_in(&self) -> impl Iterator<Item = &Path> {
        let is_limited = self.entry.as_ref().is_ok_and(|entry| entry.access != Access::default());
        let exceptions = self.entry.iter().flat_map(|entry| &entry.exceptions);
        let own = self.scope.project.as_deref().filter(|_| is_limited);
        exceptions.map(|(folder, _)| folder.as_path()).chain(own)
    }

    /// A server that is reported as skipped, and that `connect` leaves alone.
    pub(super) fn skipped(name: &str, why: String) -> Self {
        Self {
            name: name.to_owned(),
            rename: None,
            section: Vec::new(),
            scope: Scope::default(),
            may_restrict: false,
            entry: Err(why),
            is_on: false,
        }
    }
}

impl ConfigFile {
    pub(super) fn server(
        &self,
        settings: &Settings,
        section: &[String],
        project: Option<&Path>,
        name: &str,
        written: &Value,
    ) -> Server {
        // Only Claude Code lists projects in a config.
        let app = self.app.or(project.map(|_| App::ClaudeCode));
        let scope = Scope { app, project: project.map(|folder| self.resolve(folder)) };
        let mut references = References::new(self.app, project, &self.inputs);
        references.plugin = self.path.parent().filter(|_| self.plugin.is_some());
        let subject = self.subject(name, written);
        let entry = Entry::read(written, references, self.is_pasted()).and_then(|mut entry| {
            match settings.access(&subject, scope.project.as_deref()) {
                // It is too late to leave the server in the app.
                Err(_) if self.is_restored && project.is_some() => entry.access.is_disabled = true,
                access => entry.access.narrow(&access?),
            }
            Ok(entry)
        });
        let is_on = match &entry {
            Ok(entry) => !entry.access.is_disabled,
            Err(_) if self.app == Some(App::Codex) => {
                written.is_object() && written.get("enabled").is_none_or(|flag| flag == true)
            }
            // It only adjusts an entry in another of the app's configs.
            Err(_) if self.app == Some(App::OpenCode) => defines_server(written),
            Err(_) => true,
        };
        let may_restrict =
            app.is_some() && self.is_on_disk && !settings.is_connected(scope.project.as_deref());
        let section = section.to_vec();
        Server { name: name.to_owned(), rename: None, section, scope, may_restrict, entry, is_on }
    }

    pub(super) fn subject<'a>(&'a self, name: &'a str, written: &'a Value) -> Subject<'a> {
        Subject { name, written, is_shared: self.project.is_some(), plugin: self.plugin.as_deref() }
    }

    /// Pasted text must not be able to probe this machine's disk.
    fn resolve(&self, folder: &Path) -> PathBuf {
        if self.is_on_disk { real_path(folder) } else { folder.components().collect() }
    }
}
