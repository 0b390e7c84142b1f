//! An app's settings outside a server's own entry that switch it or its tools off, or ask about
//! them. They name the server, so they stop applying once its tools come through toolcrib.

mod claude;
mod gemini;
mod lists;
mod profiles;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::Value;
use toolcrib_engine::Problem;
use toolcrib_state::home::disk;

use super::access::Access;
use super::entry::switches;
use super::{App, OWN_ENTRY, PROJECT_ENTRY, is_own_entry, real_path, syntax};

const CONDITIONAL: &str =
    "the app denies some of its calls, on a condition that cannot be imported";

/// One file of settings.
struct Layer {
    file: PathBuf,
    root: Value,
}

/// The server that the settings are asked about.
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
    /// that are known then are those that the app lists, and the current folder.
    pub(super) fn read(app: App, file: &Path, project: Option<&Path>) -> Result<Self, Problem> {
        let mut settings = Self { app: Some(app), user: Vec::new(), projects: IndexMap::new() };
        let mut files = app.user_settings()?;
        if project.is_some() || app.user_configs()?.iter().any(|own| own == file) {
            files.extend(app.user_configs()?);
        } else {
            files.push(file.to_owned());
        }
        for file in files {
            if let Some(root) = read(&file, app)? {
                settings.add(file, root, real_path);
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
                let root = match read(&file, app) {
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
        let apps = match &self.app {
            Some(app) => std::slice::from_ref(app),
            None => &[App::ClaudeCode, App::Gemini, App::OpenCode, App::Zed],
        };
        let mut access = Access::default();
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

    /// The projects in which less is left of a user-wide server than `usual`, and what is.
    pub(super) fn exceptions(
        &self,
        server: &Subject<'_>,
        usual: &Access,
    ) -> Result<Vec<(PathBuf, Access)>, String> {
        let mut exceptions = Vec::new();
        for folder in self.projects.keys().filter(|_| !usual.is_disabled) {
            let namesakes: Vec<_> =
                self.entries(self.of_project(Some(folder)), server.name).collect();
            // `connect` switches the project's own entry off, which says nothing of this server.
            if !namesakes.is_empty() && self.is_connected(Some(folder)) {
                continue;
            }
            let mut access = usual.clone();
            access.narrow(&self.access(server, Some(folder))?);
            for fields in namesakes.into_iter().filter_map(Value::as_object) {
                access.narrow(&switches::take(&mut fields.clone())?);
            }
            if access != *usual {
                exceptions.push((folder.clone(), access));
            }
        }
        Ok(exceptions)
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

fn read(file: &Path, app: App) -> Result<Option<Value>, Problem> {
    let is_toml =
        app == App::Codex || file.extension().is_some_and(|extension| extension == "toml");
    let parse = if is_toml { syntax::toml } else { syntax::any_json };
    disk::read(file)?.map(|text| parse(&text.clean, file)).transpose()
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
