//! Claude Code's installed plugins. A repository can have a plugin's files too, and is a project.

use std::path::{Path, PathBuf};

use serde_json::Value;
use toolcrib_state::home::disk;

use crate::import::locations::claude_folder;
use crate::import::real_path;

pub(super) struct Plugin {
    pub name: String,
    /// The project that it is installed for, unless that is all of them.
    pub project: Option<PathBuf>,
}

impl Plugin {
    /// The plugin that is installed in `folder`, which is `plugins/cache/MARKETPLACE/NAME/VERSION`.
    pub(super) fn installed_in(folder: &Path) -> Option<Self> {
        let folder = real_path(folder);
        let plugins = claude_folder().ok()?.join("plugins");
        let below = folder.strip_prefix(real_path(&plugins.join("cache"))).ok()?;
        let manifest = read(&folder.join(".claude-plugin/plugin.json"));
        let stated = manifest.get("name").and_then(Value::as_str);
        let name = stated.or_else(|| below.iter().take(2).last()?.to_str())?.to_owned();

        let record = read(&plugins.join("installed_plugins.json"));
        let lists = record.get("plugins").and_then(Value::as_object).into_iter().flatten();
        let path_at =
            |install: &Value, key| Some(real_path(Path::new(install.get(key)?.as_str()?)));
        let projects: Option<Vec<_>> = lists
            .filter_map(|(_, installs)| installs.as_array())
            .flatten()
            // The cache also keeps versions that are no longer installed.
            .filter(|install| {
                path_at(install, "installPath").is_some_and(|it| it.parent() == folder.parent())
            })
            .map(|install| path_at(install, "projectPath"))
            .collect();
        let here = real_path(Path::new("."));
        let project =
            projects.into_iter().flatten().max_by_key(|project| here.starts_with(project));
        Some(Self { name, project })
    }
}

fn read(file: &Path) -> Value {
    let text = disk::read(file).ok().flatten();
    text.and_then(|text| serde_json::from_str(&text.clean).ok()).unwrap_or_default()
}
