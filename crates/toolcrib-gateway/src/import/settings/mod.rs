//! An app's settings outside a server's own entry that switch it or its tools off, or ask about
//! them. They name the server, so they stop applying once its tools come through toolcrib.

mod agent_file;
mod claude;
mod editors;
mod gemini;
mod lists;
mod profiles;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};
use toolcrib_engine::Problem;
use toolcrib_state::home::disk;

use super::access::Access;
use super::entry::defines_server;
use super::{App, History, OWN_ENTRY, PROJECT_ENTRY, fragments, is_own_entry, real_path, syntax};
use crate::admin::params::merge;

const CONDITIONAL: &str =
    "the app denies some of its calls, on a condition that cannot be imported";

/// One file of settings.
struct Layer {
    file: PathBuf,
    root: Value,
}

/// The server that the settings are asked about.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub name: &'a str,
    pub written: &'a Value,
    /// Whether it is in a project's own config.
    pub is_shared: bool,
    /// The Claude Code plugin that it belongs to.
    pub plugin: Option<&'a str>,
}

pub(super) struct Settings {
    app: Option<App>,
    user: Vec<Layer>,
    projects: IndexMap<PathBuf, Vec<Layer>>,
}

impl Settings {
    /// Those in one config. Reads no file.
    pub(super) fn within(root: &Value, app: Option<App>) -> Self {
        let mut settings = Self { app, user: Vec::new(), projects: IndexMap::new() };
        settings.add(PathBuf::new(), root.clone(), |folder| folder.components().collect());
        settings
    }

    /// Those that apply to the config `file`, which is for `project` or else for all. The projects
    /// that are known then are those that the app lists, those of `history`, and the current folder.
    /// What `history` has as switched off is read as on.
    pub(super) fn read(
        app: App,
        file: &Path,
        project: Option<&Path>,
        history: &History,
    ) -> Result<Self, Problem> {
        let mut settings = Self { app: Some(app), user: Vec::new(), projects: IndexMap::new() };
        let mut files = app.user_configs()?;
        if project.is_none() && !files.iter().any(|own| own == file) {
            files = vec![file.to_owned()];
        }
        files.extend(app.user_settings()?);
        for file in files {
            if let Some(root) = read(&file, app, history)? {
                settings.add(file, root, real_path);
            }
        }
        for folder in &history.projects {
            settings.projects.entry(folder.clone()).or_default();
        }
        for (folder, file) in app.workspace_databases()? {
            if project.is_none_or(|only| only == folder)
                && let Some(root) = editors::read(&file)?
            {
                settings.projects.entry(folder).or_default().push(Layer { file, root });
            }
        }
        if let Some(project) = project {
            settings.projects.retain(|folder, _| folder == project);
        }
        let current = project.map(Path::to_owned).or(std::env::current_dir().ok());
        if let Some(folder) = current {
            settings.projects.entry(real_path(&folder)).or_default();
        }
        for (folder, layers) in &mut settings.projects {
            let mut files = app.project_settings(folder)?;
            if project.is_some() && !files.iter().any(|own| real_path(own) == real_path(file)) {
                files.push(file.to_owned());
            }
            for file in files {
                let root = match read(&file, app, history) {
                    // The app cannot use it either, and it must not stop an import for all others.
                    Err(_) if project.is_none() => None,
                    read => read?,
                };
                layers.extend(root.map(|root| Layer { file, root }));
            }
        }
        Ok(settings)
    }

    /// Claude Code and Codex keep settings for each project in the user's config.
    fn add(&mut self, file: PathBuf, mut root: Value, resolve: fn(&Path) -> PathBuf) {
        if let Some(Value::Object(projects)) = root.get_mut("projects").map(Value::take) {
            for (folder, root) in projects {
                let layers = self.projects.entry(resolve(Path::new(&folder))).or_default();
                layers.push(Layer { file: file.clone(), root });
            }
        }
        self.user.push(Layer { file, root });
    }

    /// What they leave of a server, in `project` or else outside all projects.
    pub(super) fn access(
        &self,
        server: &Subject<'_>,
        project: Option<&Path>,
    ) -> Result<Access, String> {
        let layers: Vec<_> = self.user.iter().chain(self.of_project(project)).collect();
        if self.app == Some(App::OpenCode) {
            let level = if server.is_shared { self.of_project(project) } else { &self.user };
            let mut defined = self.entries(level, server.name).filter(|it| defines_server(it));
            // Switching one off would bring out the other.
            if defined.next().is_some_and(|first| defined.any(|other| other != first)) {
                return Err("two of the app's configs define it; merge them into one".to_owned());
            }
        }
        let apps = match &self.app {
            Some(app) => std::slice::from_ref(app),
            None => &[App::ClaudeCode, App::Gemini, App::OpenCode, App::Zed],
        };
        let mut access = match self.app {
            Some(App::Cursor) => editors::cursor(&layers, server, project),
            Some(App::VsCode) => editors::vs_code(&layers, server),
            _ => Access::default(),
        };
        for app in apps {
            access.narrow(&match app {
                App::ClaudeCode => claude::access(&layers, server)?,
                App::Gemini => gemini::access(&layers, server.name)?,
                App::OpenCode => profiles::opencode(&layers, server.name)?,
                App::Zed => profiles::zed(&layers, server.name)?,
                App::Cursor => lists::cursor(&layers, server.name),
                App::VsCode => lists::vs_code(&layers, server.name),
                App::Copilot => lists::copilot(&layers, server.name),
                App::Antigravity => lists::antigravity(&layers, server.name),
                App::ClaudeDesktop | App::Codex | App::Windsurf => Access::default(),
            });
        }
        Ok(access)
    }

    /// Codex and OpenCode lay a project's entry over the user's, so it can leave out what to start.
    pub(super) fn completed(&self, name: &str, written: &Value) -> Option<Value> {
        let is_partial = matches!(self.app, Some(App::Codex | App::OpenCode))
            && defines_server(written)
            && written.get("command").or(written.get("url")).is_none();
        let mut whole =
            self.entries(&self.user, name).find(|it| is_partial && defines_server(it))?.clone();
        merge(&mut whole, written.clone());
        Some(whole)
    }

    pub(super) fn projects(&self) -> impl Iterator<Item = &Path> {
        self.projects.keys().map(PathBuf::as_path)
    }

    /// A project's own entries, except those that the user has declined to load.
    pub(super) fn servers_of(&self, project: &Path) -> Vec<(&str, &Value)> {
        let own = self.of_project(Some(project));
        let layers: Vec<_> = self.user.iter().chain(own).collect();
        let declined: Vec<_> = texts(&layers, "/disabledMcpjsonServers").collect();
        let section = self.app.map_or("mcpServers", App::section);
        let mut servers = Vec::new();
        for layer in own {
            let entries = layer.root.get(section).and_then(Value::as_object).into_iter().flatten();
            let entries = entries.map(|(name, written)| (name.as_str(), written));
            let can_be_declined = layer.file.ends_with(".mcp.json");
            servers
                .extend(entries.filter(|(name, _)| !can_be_declined || !declined.contains(name)));
        }
        servers
    }

    /// Whether the app has toolcrib's entry for `project`, or else for all projects.
    pub(super) fn is_connected(&self, project: Option<&Path>) -> bool {
        let layers = if project.is_some() { self.of_project(project) } else { &self.user };
        [OWN_ENTRY, PROJECT_ENTRY].iter().any(|name| self.entries(layers, name).any(is_own_entry))
    }

    fn of_project(&self, project: Option<&Path>) -> &[Layer] {
        project.and_then(|folder| self.projects.get(folder)).map_or(&[], Vec::as_slice)
    }

    fn entries<'a>(&self, layers: &'a [Layer], name: &'a str) -> impl Iterator<Item = &'a Value> {
        let section = self.app.map_or("mcpServers", App::section);
        layers.iter().filter_map(move |layer| layer.root.get(section)?.get(name))
    }
}

fn read(file: &Path, app: App, history: &History) -> Result<Option<Value>, Problem> {
    let parse = match file.extension().and_then(OsStr::to_str) {
        _ if app == App::Codex => syntax::toml,
        Some("vscdb") => return editors::read(file),
        Some("toml") => syntax::toml,
        Some("md") => agent_file::parse,
        _ => syntax::any_json,
    };
    let Some(text) = disk::read(file)? else { return Ok(None) };
    let mut root = parse(&text.clean, file)?;
    if file.ends_with(".mcp.json")
        && root.get(app.section()).is_none()
        && let Some(servers) = fragments::bare_servers(&root)
    {
        root = json!({app.section(): servers});
    }
    history.restore(file, &mut root);
    Ok(Some(root))
}

/// What each layer has at a JSON pointer.
fn values<'a>(layers: &'a [&Layer], pointer: &'a str) -> impl Iterator<Item = &'a Value> {
    layers.iter().filter_map(move |layer| layer.root.pointer(pointer))
}

/// The items of a list, or the one value that stands in its place.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The texts in all layers' lists at a JSON pointer.
fn texts<'a>(layers: &'a [&Layer], pointer: &'a str) -> impl Iterator<Item = &'a str> {
    values(layers, pointer).flat_map(items).filter_map(Value::as_str).map(str::trim)
}

/// The members of all layers' objects at a JSON pointer.
fn members<'a>(
    layers: &'a [&Layer],
    pointer: &'a str,
) -> impl Iterator<Item = (&'a String, &'a Value)> {
    values(layers, pointer).filter_map(Value::as_object).flatten()
}
