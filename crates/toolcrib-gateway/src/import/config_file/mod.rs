//! An app's config, and the servers in it.

mod exceptions;
mod plugin;
mod server;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toolcrib_engine::Problem;
use toolcrib_state::home::disk::{self, Text};

use self::plugin::Plugin;
pub use self::server::Server;
use super::inputs::Inputs;
use super::settings::{Settings, Subject};
use super::{
    App, History, OWN_ENTRY, PROJECT_ENTRY, fragments, is_own_entry, project_of, real_path, syntax,
};

pub struct ConfigFile {
    /// Empty for pasted text.
    pub path: PathBuf,
    /// `None` for a file that several apps could have written.
    pub app: Option<App>,
    pub root: Value,
    inputs: Inputs,
    /// Pasted text, or a file of no known app. Its servers can be under any app's key.
    is_fragment: bool,
    /// Whether it was read from disk, where the app's other settings are too.
    is_on_disk: bool,
    /// The project that all of it is for.
    project: Option<PathBuf>,
    /// The name of the Claude Code plugin that it belongs to.
    pub plugin: Option<String>,
    pub history: History,
    /// Whether `root` has the entries back that `connect` switched off.
    is_restored: bool,
}

impl ConfigFile {
    /// `None` if there is no such file. Without `app`, the file's name or content tells.
    pub fn read(path: &Path, app: Option<App>) -> Result<Option<Self>, Problem> {
        let path = std::path::absolute(path).map_err(|error| Problem::io("use", path, &error))?;
        let Some(text) = disk::read(&path)? else { return Ok(None) };
        let mut file = Self { is_on_disk: true, ..Self::parse(&text.clean, &path, app)? };
        let bare = file.bare_servers();
        if file.app == Some(App::ClaudeCode)
            && path.ends_with(".mcp.json")
            && let Some(plugin) = path.parent().and_then(Plugin::installed_in)
        {
            (file.plugin, file.project) = (Some(plugin.name), plugin.project);
        }
        if let Some(servers) = bare {
            file.root = json!({file.section(): servers});
        }
        Ok(Some(file))
    }

    /// The config as it would be had `connect` switched nothing off.
    #[must_use]
    pub fn restored(mut self) -> Self {
        self.history.restore(&self.path, &mut self.root);
        Self { is_restored: true, ..self }
    }

    /// Whether `connect` has switched off `server`, which is one of its own.
    pub fn was_switched_off(&self, server: &Server) -> bool {
        self.history.has_switched_off(&self.path, server)
    }

    /// The [real path](real_path) of the project that all of it is for.
    pub fn project(&self) -> Option<PathBuf> {
        self.project.as_deref().map(real_path)
    }

    /// Its servers, if it is nothing but a map of them. Claude Code and Copilot CLI read that form.
    pub fn bare_servers(&self) -> Option<Value> {
        let may_be_bare = matches!(self.app, Some(App::ClaudeCode | App::Copilot))
            && self.project.is_some()
            && self.root.get(self.section()).is_none();
        may_be_bare.then(|| fragments::bare_servers(&self.root)).flatten()
    }

    /// Reads text that has no file, and may be no more than a part of a config.
    pub fn pasted(text: &str, app: Option<App>) -> Result<Self, Problem> {
        let path = Path::new("");
        let text = fragments::unfenced(&Text::decode(text.as_bytes(), path)?.clean);
        let app = app.or(fragments::is_toml(&text).then_some(App::Codex));
        if app == Some(App::Codex) {
            return Self::parse(&text, path, app);
        }
        // Web pages indent with no-break spaces. Trimming is safe, since no JSON string spans
        // lines.
        Self::parse(&text.lines().map(str::trim).collect::<Vec<_>>().join("\n"), path, app)
    }

    pub(super) fn is_pasted(&self) -> bool {
        self.path.as_os_str().is_empty()
    }

    pub fn parse(text: &str, path: &Path, app: Option<App>) -> Result<Self, Problem> {
        let app = app.or_else(|| App::owning(path));
        let text = Text::decode(text.as_bytes(), path)?.clean;
        // Do not guess at an app's own file: it has other objects with a `command`, and `connect`
        // edits it.
        let is_fragment = app.is_none() || path.as_os_str().is_empty();
        let mut root = match app {
            Some(App::Codex) => syntax::toml(&text, path)?,
            _ => syntax::jsonc(&text, path, is_fragment)?,
        };
        let is_vs_code = root.get("servers").or(root.pointer("/mcp/servers")).is_some();
        let app = app.or((is_vs_code && root.get("mcpServers").is_none()).then_some(App::VsCode));
        let inputs = Inputs::declared_in(&root);
        let section = app.map_or("mcpServers", App::section);
        let has_section = is_vs_code && app == Some(App::VsCode)
            || root.get(section).is_some()
            || fragments::sections_in(&root).next().is_some();
        if is_fragment
            && !has_section
            && let Some(servers) = fragments::bare_servers(&root)
        {
            root = json!({section: servers});
        }
        let project = app.and_then(|_| project_of(path));
        let path = path.to_owned();
        Ok(Self {
            path,
            app,
            root,
            inputs,
            is_fragment,
            is_on_disk: false,
            project,
            plugin: None,
            history: History::default(),
            is_restored: false,
        })
    }

    /// Sets the input `id`, and returns whether the file refers to it.
    pub fn set_input(&mut self, id: &str, value: &str) -> Result<bool, Problem> {
        self.inputs.set(id, value)?;
        let reference = json!(format!("${{input:{id}}}")).to_string();
        Ok(self.root.to_string().contains(reference.trim_matches('"')))
    }

    /// All but toolcrib's own entry in an app's file.
    pub fn servers(&self) -> Result<Vec<Server>, Problem> {
        let current =
            (!self.is_restored).then(|| self.settings(&History::default())).transpose()?;
        let original = self.settings(&self.history)?;
        let settings = current.as_ref().unwrap_or(&original);
        let mut servers = Vec::new();
        for (section, project) in self.sections() {
            let found = section.iter().try_fold(&self.root, |value, key| value.get(key));
            let Some(found) = found.filter(|found| !found.is_null()) else { continue };
            let entries = found.as_object().ok_or_else(|| {
                let message = format!("`{}` is not a map of names to servers", section.join("."));
                Problem::new(message).at(&self.path, None)
            })?;
            for (name, written) in entries {
                if is_own_entry(written) {
                    let why = || Server::skipped(name, "it is toolcrib itself".into());
                    servers.extend(self.is_fragment.then(why));
                    continue;
                }
                if name == OWN_ENTRY || name == PROJECT_ENTRY {
                    let why = "that name is for toolcrib's own entry; give it another";
                    servers.push(Server::skipped(name, why.into()));
                    continue;
                }
                let completed = project.as_ref().and_then(|_| original.completed(name, written));
                let written = completed.as_ref().unwrap_or(written);
                let mut server = self.server(settings, &section, project.as_deref(), name, written);
                if project.is_none() {
                    self.add_exceptions(&mut server, &original, written);
                }
                servers.push(server);
            }
        }
        // A misplaced brace can leave a server at the top level, outside its section.
        let beside = self.root.as_object().filter(|_| self.is_fragment).into_iter().flatten();
        for (name, _) in beside.filter(|(_, written)| fragments::is_server(written)) {
            let why = format!("it stands outside `{}`; move it in there", self.section());
            servers.push(Server::skipped(name, why));
        }
        Ok(servers)
    }

    /// Whether the app's settings would keep the entry `name` off, in `project` or else in all.
    pub fn keeps_off(
        &self,
        name: &str,
        written: &Value,
        project: Option<&Path>,
    ) -> Result<bool, Problem> {
        let settings = match self.app {
            Some(app) => Settings::read(app, &self.path, project, &self.history)?,
            None => self.settings(&self.history)?,
        };
        let subject = Subject { name, written, is_shared: self.project.is_some(), plugin: None };
        Ok(settings.access(&subject, project).is_ok_and(|access| access.is_disabled))
    }

    pub fn has_own_entry(&self) -> bool {
        let sections = self.sections();
        let mut found = sections.iter().filter_map(|(keys, _)| {
            keys.iter().try_fold(&self.root, |value, key| value.get(key))?.as_object()
        });
        found.any(|entries| entries.values().any(is_own_entry))
    }

    /// The error for a file in which nothing is or was a server.
    pub fn without_servers(&self) -> Option<Problem> {
        if self.has_own_entry() {
            return None;
        }
        let keys = if self.is_fragment {
            fragments::SECTIONS.map(|keys| keys.join(".")).join("`, `")
        } else {
            self.section().to_owned()
        };
        let hint = match self.app.filter(|_| !self.is_fragment) {
            Some(app) => format!("it was read as {}'s config; --app names another", app.title()),
            None => "a server is an object with a `command` or a `url`".to_owned(),
        };
        let message = format!("found no MCP servers; looked under `{keys}`");
        Some(Problem::new(message).hint(hint).at(&self.path, None))
    }

    fn settings(&self, history: &History) -> Result<Settings, Problem> {
        match self.app.filter(|_| self.is_on_disk && !self.is_fragment) {
            Some(app) => Settings::read(app, &self.path, self.project().as_deref(), history),
            None => Ok(Settings::within(&self.root, self.app)),
        }
    }

    fn section(&self) -> &'static str {
        self.app.map_or("mcpServers", App::section)
    }

    /// Where servers can be, each with the project that they are for.
    fn sections(&self) -> Vec<(Vec<String>, Option<PathBuf>)> {
        let keys = |keys: &[&str]| keys.iter().map(|&key| key.to_owned()).collect::<Vec<_>>();
        let section = self.section();
        let mut sections = vec![(keys(&[section]), self.project.clone())];
        if self.app == Some(App::VsCode) {
            // As in `settings.json`.
            sections.push((keys(&["mcp", section]), self.project.clone()));
        }
        if self.is_fragment {
            for other in fragments::sections_in(&self.root).map(keys) {
                if sections.iter().all(|(known, _)| *known != other) {
                    sections.push((other, None));
                }
            }
        }
        if self.is_fragment || self.app == Some(App::ClaudeCode) {
            let projects = self.root.get("projects").and_then(Value::as_object);
            let folders = projects.into_iter().flat_map(serde_json::Map::keys);
            sections.extend(
                folders.map(|path| (keys(&["projects", path, "mcpServers"]), Some(path.into()))),
            );
        }
        sections
    }
}
