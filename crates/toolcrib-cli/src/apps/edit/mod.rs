//! Changes to the text of an app's config, each of which can be undone after other edits.

mod json;
mod toml;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use toolcrib_engine::Problem;
use toolcrib_gateway::import::{
    App, ConfigFile, DISABLED_LIST, Server, Switch, SwitchedOff, real_path,
};

const BOM: &str = "\u{feff}";

/// What undoing a change needs to know.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "camelCase")]
pub(super) enum Change {
    /// The file held no JSON, and got an empty object.
    Seeded,
    /// The file had no section for servers. `depth` counts the keys above the one that was added.
    AddedSection {
        hollow: Option<String>,
        #[serde(default)]
        depth: usize,
    },
    /// `hollow` is the white space of an object that was empty.
    AddedEntry { hollow: Option<String> },
    /// Most JSON dialects cannot mark an entry as off.
    Removed { section: Vec<String>, name: String, cutting: json::RemovedProperty },
    /// `was_stated` if it said `enabled = true`.
    Disabled { name: String, was_stated: bool },
    /// The server is in another file, and was put on the project's list of disabled ones.
    Listed { name: String, is_new_list: bool },
}

impl Change {
    /// The entry that it switched off in `file`, where toolcrib's own is in `slot`.
    pub(super) fn switched_off(&self, file: &Path, slot: &Slot) -> Option<SwitchedOff> {
        let (section, name, switch) = match self {
            Self::Removed { section, name, cutting } => {
                (section, name, Switch::Removed(cutting.value()?))
            }
            Self::Disabled { name, .. } => (&slot.section, name, Switch::Disabled),
            Self::Listed { name, .. } => (&slot.section, name, Switch::Listed),
            Self::Seeded | Self::AddedSection { .. } | Self::AddedEntry { .. } => return None,
        };
        Some(SwitchedOff {
            file: real_path(file),
            section: section.clone(),
            name: name.clone(),
            switch,
            is_inherited: false,
        })
    }
}

/// Where toolcrib's entry goes.
pub(super) struct Slot {
    /// The keys that lead to the object that it is in.
    pub section: Vec<String>,
    pub name: &'static str,
}

/// A config while it is being changed.
pub(super) struct Draft {
    app: App,
    slot: Slot,
    /// The whole file as it was read.
    pub original: String,
    text: String,
    pub file: ConfigFile,
    pub changes: Vec<Change>,
}

impl Draft {
    pub(super) fn new(text: &str, path: &Path, app: App, slot: Slot) -> Result<Self, Problem> {
        Ok(Self {
            app,
            slot,
            original: text.to_owned(),
            text: text.strip_prefix(BOM).unwrap_or(text).to_owned(),
            file: ConfigFile::parse(text, path, Some(app))?,
            changes: Vec::new(),
        })
    }

    pub(super) fn text(&self) -> String {
        format!("{}{}", if self.original.starts_with(BOM) { BOM } else { "" }, self.text)
    }

    pub(super) fn own_entry(&self) -> Option<&Value> {
        self.get(&self.section(), self.slot.name)
    }

    pub(super) fn set_own_entry(&mut self, entry: &Value) -> Result<(), Problem> {
        let (section, old) = (self.section(), self.own_entry().cloned());
        if old.as_ref() == Some(entry) {
            return Ok(());
        }
        if self.app == App::Codex {
            self.changes.extend(old.is_none().then_some(Change::AddedEntry { hollow: None }));
            let text = toml::set(&self.text, self.slot.name, &old.unwrap_or(json!({})), entry);
            return self.accept(text, &section, self.slot.name, Some(entry));
        }
        if old.is_some() {
            return self.replace(&section, self.slot.name, entry);
        }
        if json::is_blank(&self.text) {
            json::seed(&mut self.text);
            self.changes.push(Change::Seeded);
        }
        for (depth, key) in section.iter().enumerate() {
            let above = section.get(..depth).unwrap_or_default();
            if self.get(above, key).is_none() {
                let hollow = self.add(above, key, &json!({}))?;
                self.changes.push(Change::AddedSection { hollow, depth });
            }
        }
        let hollow = self.add(&section, self.slot.name, entry)?;
        self.changes.push(Change::AddedEntry { hollow });
        Ok(())
    }

    /// `server` must be on, because undoing this change switches it on.
    pub(super) fn switch_off(&mut self, server: &Server) -> Result<(), Problem> {
        let (section, name) = (server.section.clone(), server.name.clone());
        if self.app == App::Codex {
            let was_stated =
                self.get(&section, &name).is_some_and(|entry| entry.get("enabled").is_some());
            self.set_enabled(&name, Some(false))?;
            self.changes.push(Change::Disabled { name, was_stated });
            return Ok(());
        }
        let (text, cutting) =
            json::cut(&self.text, &section, &name).ok_or_else(|| self.unsafe_edit())?;
        self.accept(Some(text), &section, &name, None)?;
        self.changes.push(Change::Removed { section, name, cutting });
        Ok(())
    }

    /// Switches off a server of a project's `.mcp.json` for this user alone.
    pub(super) fn list_as_disabled(&mut self, name: &str) -> Result<(), Problem> {
        let (project, mut list) = self.disabled_list();
        let is_new_list = self.get(&project, DISABLED_LIST).is_none();
        list.push(name.into());
        if is_new_list {
            self.add(&project, DISABLED_LIST, &list.into())?;
        } else {
            self.replace(&project, DISABLED_LIST, &list.into())?;
        }
        self.changes.push(Change::Listed { name: name.to_owned(), is_new_list });
        Ok(())
    }

    /// The keys that lead to the project's settings, and the list that they have.
    fn disabled_list(&self) -> (Vec<String>, Vec<Value>) {
        let mut project = self.section();
        project.pop();
        let list = self.get(&project, DISABLED_LIST).and_then(Value::as_array).cloned();
        (project, list.unwrap_or_default())
    }

    /// Undoes `change`, unless its place was edited since. Returns the name of a restored entry.
    pub(super) fn undo(&mut self, change: &Change) -> Result<Option<String>, Problem> {
        let own_section = self.section();
        match change {
            Change::Seeded => json::unseed(&mut self.text),
            Change::AddedSection { hollow, depth } => {
                if let Some((key, above)) = own_section.get(..=*depth).and_then(<[_]>::split_last)
                    && self.get(above, key) == Some(&json!({}))
                {
                    self.undo_add(above, key, hollow.as_deref())?;
                }
            }
            Change::Listed { name, is_new_list } => {
                let (project, mut list) = self.disabled_list();
                if list.contains(&json!(name)) {
                    list.retain(|listed| listed != name);
                    if *is_new_list && list.is_empty() {
                        self.undo_add(&project, DISABLED_LIST, None)?;
                    } else {
                        self.replace(&project, DISABLED_LIST, &list.into())?;
                    }
                    return Ok(Some(name.clone()));
                }
            }
            Change::AddedEntry { hollow } => {
                if self.own_entry().is_some() {
                    self.undo_add(&own_section, self.slot.name, hollow.as_deref())?;
                }
            }
            Change::Removed { section, name, cutting } => {
                if self.get(section, name).is_none() {
                    self.make_section(section)?;
                    let text = json::paste(&self.text, section, cutting);
                    self.accept(text, section, name, cutting.value().as_ref())?;
                    return Ok(Some(name.clone()));
                }
            }
            Change::Disabled { name, was_stated } => {
                let enabled = self.get(&own_section, name).and_then(|entry| entry.get("enabled"));
                if enabled == Some(&json!(false)) {
                    self.set_enabled(name, was_stated.then_some(true))?;
                    return Ok(Some(name.clone()));
                }
            }
        }
        Ok(None)
    }

    /// Recreates a missing section. Apps drop empty ones, and people delete whole files.
    fn make_section(&mut self, section: &[String]) -> Result<(), Problem> {
        if json::is_blank(&self.text) {
            json::seed(&mut self.text);
        }
        let Some((name, above)) = section.split_last() else { return Ok(()) };
        if self.get(above, name).is_none() {
            self.make_section(above)?;
            self.add(above, name, &json!({}))?;
        }
        Ok(())
    }

    fn add(&mut self, at: &[String], name: &str, new: &Value) -> Result<Option<String>, Problem> {
        let (text, hollow) =
            json::add(&self.text, at, name, new).ok_or_else(|| self.unsafe_edit())?;
        self.accept(Some(text), at, name, Some(new)).map(|()| hollow)
    }

    fn replace(&mut self, at: &[String], name: &str, new: &Value) -> Result<(), Problem> {
        self.accept(json::replace(&self.text, at, name, new), at, name, Some(new))
    }

    fn undo_add(&mut self, at: &[String], name: &str, hollow: Option<&str>) -> Result<(), Problem> {
        let text = match self.app {
            App::Codex => toml::remove(&self.text, name),
            _ => json::undo_add(&self.text, at, name, hollow),
        };
        self.accept(text, at, name, None)
    }

    fn set_enabled(&mut self, name: &str, enabled: Option<bool>) -> Result<(), Problem> {
        let section = self.section();
        let old = self.get(&section, name).cloned().unwrap_or_default();
        let mut new = old.clone();
        put(&mut new, &[], "enabled", enabled.map(Value::Bool).as_ref());
        self.accept(toml::set(&self.text, name, &old, &new), &section, name, Some(&new))
    }

    /// Accepts `text` only if it parses to the same config, except for `value` at this one place.
    fn accept(
        &mut self,
        text: Option<String>,
        at: &[String],
        name: &str,
        value: Option<&Value>,
    ) -> Result<(), Problem> {
        let mut expected = self.file.root.clone();
        put(&mut expected, at, name, value);
        let reread = |text: String| {
            let mut file = ConfigFile::parse(&text, &self.file.path, Some(self.app)).ok()?;
            // In TOML, a section without a header of its own disappears with its last entry.
            if self.app == App::Codex {
                file.root.as_object_mut()?.entry(self.app.section()).or_insert(json!({}));
            }
            (file.root == expected).then_some((text, file))
        };
        (self.text, self.file) = text.and_then(reread).ok_or_else(|| self.unsafe_edit())?;
        Ok(())
    }

    fn unsafe_edit(&self) -> Problem {
        Problem::new("this file cannot be edited without changing something else in it")
            .hint("look for a key that is there twice, or mixed line endings; or edit it by hand")
            .at(&self.file.path, None)
    }

    fn section(&self) -> Vec<String> {
        self.slot.section.clone()
    }

    fn get(&self, at: &[String], name: &str) -> Option<&Value> {
        at.iter().try_fold(&self.file.root, |value, key| value.get(key))?.get(name)
    }
}

fn put(root: &mut Value, at: &[String], name: &str, value: Option<&Value>) {
    let Some(fields) = root.as_object_mut() else { return };
    match (at.split_first(), value) {
        (Some((key, below)), _) => {
            put(fields.entry(key).or_insert(Map::new().into()), below, name, value);
        }
        (None, Some(value)) => drop(fields.insert(name.to_owned(), value.clone())),
        (None, None) => drop(fields.shift_remove(name)),
    }
}
