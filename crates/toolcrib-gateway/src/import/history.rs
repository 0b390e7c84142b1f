//! What earlier imports and connections did with an app, and its configs no longer tell.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::{Server, real_path};

/// Claude Code's list of the servers that are off in a project.
pub const DISABLED_LIST: &str = "disabledMcpServers";

#[derive(Clone, Default)]
pub struct History {
    /// The folders of the projects that were imported or connected.
    pub projects: Vec<PathBuf>,
    pub switched_off: Vec<SwitchedOff>,
}

/// A direct entry that `connect` switched off. It holds credentials, so it has no `Debug`.
#[derive(Clone)]
pub struct SwitchedOff {
    /// The [real path](real_path) of the config that was changed.
    pub file: PathBuf,
    /// The keys that lead to the servers in it.
    pub section: Vec<String>,
    pub name: String,
    pub switch: Switch,
    /// Whether `connect` did that in the main work tree, and this one got it through git.
    pub is_inherited: bool,
}

#[derive(Clone)]
pub enum Switch {
    Removed(Value),
    /// It got `enabled = false`.
    Disabled,
    /// It was put on the [`DISABLED_LIST`] beside the section.
    Listed,
}

impl History {
    /// Switches back on, in `root`, what `connect` switched off in `file`.
    pub(super) fn restore(&self, file: &Path, root: &mut Value) {
        for entry in self.switched_off_in(file) {
            entry.restore(root);
        }
    }

    /// The same, for only the entries that this work tree never had on.
    pub fn restore_inherited(&self, file: &Path, root: &mut Value) {
        for entry in self.switched_off_in(file).filter(|entry| entry.is_inherited) {
            entry.restore(root);
        }
    }

    pub(super) fn has_switched_off(&self, file: &Path, server: &Server) -> bool {
        let file = real_path(file);
        let mut namesakes = self.switched_off.iter().filter(|entry| entry.name == server.name);
        namesakes.any(|entry| match (&entry.switch, entry.section.as_slice()) {
            // The list is in the user's config, under the project's folder.
            (Switch::Listed, [_, folder, _]) => {
                server.scope.project == Some(real_path(Path::new(folder)))
            }
            _ => entry.file == file && entry.section == server.section,
        })
    }

    pub fn switched_off_in(&self, file: &Path) -> impl Iterator<Item = &SwitchedOff> {
        let file = real_path(file);
        self.switched_off.iter().filter(move |entry| entry.file == file)
    }
}

impl SwitchedOff {
    /// `None` if its place has been edited into something else.
    fn restore(&self, root: &mut Value) -> Option<()> {
        let name = self.name.as_str();
        match &self.switch {
            Switch::Removed(written) => {
                object_at(root, &self.section)?.entry(name).or_insert_with(|| written.clone());
            }
            Switch::Disabled => {
                let entry = object_at(root, &self.section)?.get_mut(name)?;
                entry.as_object_mut()?.shift_remove("enabled");
            }
            Switch::Listed => {
                let list = object_at(root, self.section.split_last()?.1)?.get_mut(DISABLED_LIST)?;
                list.as_array_mut()?.retain(|listed| listed != name);
            }
        }
        Some(())
    }
}

/// Makes the objects that are missing, since apps drop empty ones.
fn object_at<'a>(root: &'a mut Value, keys: &[String]) -> Option<&'a mut Map<String, Value>> {
    keys.iter().try_fold(root.as_object_mut()?, |object, key| {
        object.entry(key).or_insert(json!({})).as_object_mut()
    })
}
