//! An app's config, and the servers in it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toolcrib_engine::Problem;
use toolcrib_state::home::disk::{self, Text};

use super::entry::Entry;
use super::inputs::Inputs;
use super::references::References;
use super::{App, OWN_ENTRY, TOKEN_VARIABLE, fragments, syntax};

pub struct ConfigFile {
    /// Empty for pasted text.
    pub path: PathBuf,
    /// `None` for a file that several apps could have written.
    pub app: Option<App>,
    pub root: Value,
    inputs: Inputs,
    /// Pasted text, or a file of no known app. Its servers can be under any app's key.
    is_fragment: bool,
}

/// One entry of a config. It holds credentials, so it has no `Debug`.
pub struct Server {
    pub name: String,
    /// What a person wants its source called.
    pub rename: Option<String>,
    /// The keys that lead to the object that it is in.
    pub section: Vec<String>,
    /// The project that it is for, if it is not for all.
    pub project: Option<PathBuf>,
    /// The entry, or why it cannot be imported.
    pub entry: Result<Entry, String>,
    /// An entry that cannot be carried over counts as on, unless Codex has it switched off.
    pub is_on: bool,
}

impl Server {
    /// A server that is reported as skipped, and that `connect` leaves alone.
    fn skipped(name: &str, why: String) -> Self {
        let name = name.to_owned();
        Self { name, rename: None, section: vec![], project: None, entry: Err(why), is_on: false }
    }
}

impl ConfigFile {
    /// `None` if there is no such file. Without `app`, the file's name or content tells.
    pub fn read(path: &Path, app: Option<App>) -> Result<Option<Self>, Problem> {
        let path = std::path::absolute(path).map_err(|error| Problem::io("use", path, &error))?;
        disk::read(&path)?.map(|text| Self::parse(&text.clean, &path, app)).transpose()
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
        Ok(Self { path: path.to_owned(), app, root, inputs, is_fragment })
    }

    /// Sets the input `id`, and returns whether the file refers to it.
    pub fn set_input(&mut self, id: &str, value: &str) -> Result<bool, Problem> {
        self.inputs.set(id, value)?;
        let reference = json!(format!("${{input:{id}}}")).to_string();
        Ok(self.root.to_string().contains(reference.trim_matches('"')))
    }

    /// All but toolcrib's own entry in an app's file.
    pub fn servers(&self) -> Result<Vec<Server>, Problem> {
        let mut servers = Vec::new();
        for (section, project) in self.sections() {
            let found = section.iter().try_fold(&self.root, |value, key| value.get(key));
            let Some(found) = found.filter(|found| !found.is_null()) else { continue };
            let entries = found.as_object().ok_or_else(|| {
                let message = format!("`{}` is not a map of names to servers", section.join("."));
                Problem::new(message).at(&self.path, None)
            })?;
            for (name, written) in entries {
                if is_own(written) {
                    let why = || Server::skipped(name, "it is toolcrib itself".into());
                    servers.extend(self.is_fragment.then(why));
                    continue;
                }
                if name == OWN_ENTRY {
                    let why = "that name is for toolcrib's own entry; give it another";
                    servers.push(Server::skipped(name, why.into()));
                    continue;
                }
                let references = References::new(self.app, project.as_deref(), &self.inputs);
                let mut entry = Entry::read(written, references, self.is_pasted());
                if let Ok(entry) = &mut entry {
                    entry.is_disabled |= self.excludes(name, project.as_deref());
                }
                let is_on = match &entry {
                    Ok(entry) => !entry.is_disabled,
                    Err(_) if self.app == Some(App::Codex) => {
                        written.is_object()
                            && written.get("enabled").is_none_or(|flag| flag == true)
                    }
                    Err(_) => true,
                };
                let (name, section, project) = (name.clone(), section.clone(), project.clone());
                servers.push(Server { name, rename: None, section, project, entry, is_on });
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

    /// Whether a setting outside the server's own entry keeps it off.
    pub fn excludes(&self, name: &str, project: Option<&Path>) -> bool {
        let names = |list: Option<&Value>| Some(list?.as_array()?.contains(&json!(name)));
        let project = project.and_then(|path| self.root.get("projects")?.get(path.to_str()?));
        names(project.and_then(|settings| settings.get("disabledMcpServers"))) == Some(true)
            || names(self.root.pointer("/mcp/excluded")) == Some(true)
            || names(self.root.pointer("/mcp/allowed")) == Some(false)
    }

    fn section(&self) -> &'static str {
        self.app.map_or("mcpServers", App::section)
    }

    /// Where servers can be, each with the project that they are for.
    fn sections(&self) -> Vec<(Vec<String>, Option<PathBuf>)> {
        let keys = |keys: &[&str]| keys.iter().map(|&key| key.to_owned()).collect::<Vec<_>>();
        let section = self.section();
        let mut sections = vec![(keys(&[section]), self.project())];
        if self.app == Some(App::VsCode) {
            // As in `settings.json`.
            sections.push((keys(&["mcp", section]), self.project()));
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

    fn project(&self) -> Option<PathBuf> {
        let app = self.app?;
        let inside = app.project_config().filter(|inside| self.path.ends_with(inside))?;
        let is_users = app.user_config().is_ok_and(|path| path == self.path);
        let folder = self.path.ancestors().nth(inside.components().count())?;
        (!is_users).then(|| folder.to_owned())
    }
}

/// Recognises toolcrib's own entry by its command or its client token.
fn is_own(written: &Value) -> bool {
    let text = |pointer| written.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let program = text("/command").rsplit(['/', '\\']).next().unwrap_or_default();
    program.trim_end_matches(".exe") == "toolcrib"
        || written.get("env").is_some_and(|env| env.get(TOKEN_VARIABLE).is_some())
        || written.to_string().contains("Bearer tcc_")
}
