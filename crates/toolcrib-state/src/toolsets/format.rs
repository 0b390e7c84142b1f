//! The text of `toolsets.json`.

use std::collections::HashSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use toolcrib_engine::{Problem, line_at};
use toolcrib_policy::Toolset;

use super::patch::patch;
use super::{BUILT_IN, Toolsets, backup_path, normalized};
use crate::config::{ALL, jsonc};

const VERSION: u64 = 1;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    #[expect(dead_code, reason = "required here, and judged before the rest is read")]
    version: u64,
    toolsets: Vec<Toolset>,
    default_toolset_id: Option<String>,
}

impl Toolsets {
    /// A file that is damaged, or from a newer version, is an error and never an empty store.
    pub fn parse(text: &str, path: &Path) -> Result<Self, Problem> {
        let damaged = |cause: String, line| {
            let restore = if backup_path(path).exists() {
                ", or go back to the version before it with `toolcrib toolset restore`"
            } else {
                ", or move it away to start without custom toolsets"
            };
            Problem::new(format!("the toolset store cannot be read: {cause}"))
                .hint(format!("mend the file{restore}"))
                .at(path, line)
        };
        let whole: Value = jsonc::read_json(text, path).map_err(|problem| {
            let damage = damaged(problem.message, problem.line);
            Problem { hint: problem.hint.or(damage.hint), ..damage }
        })?;
        if let Some(version) =
            whole.get("version").and_then(Value::as_u64).filter(|&version| version > VERSION)
        {
            let newer = format!("the toolset store has version {version}, from a newer toolcrib");
            return Err(Problem::new(newer).hint("upgrade toolcrib").at(path, None));
        }
        let plain = jsonc::to_plain(text);
        let mut reader = serde_json::Deserializer::from_str(&plain);
        let stored: Stored = serde_path_to_error::deserialize(&mut reader)
            .map_err(|error| damaged(jsonc::cause_at(&error), Some(error.inner().line())))?;
        let custom = stored.toolsets.into_iter().map(normalized);
        let toolsets = Self { custom: custom.collect(), default_id: stored.default_toolset_id };

        let conflict =
            misspelt_permissions(whole.get("toolsets")).or_else(|| toolsets.find_conflict());
        let Some((cause, culprit)) = conflict else { return Ok(toolsets) };
        Err(damaged(cause, plain.rfind(&json!(culprit).to_string()).map(|at| line_at(&plain, at))))
    }

    /// Finds a blank or duplicate id or name. Returns the message and the offending value.
    pub fn find_conflict(&self) -> Option<(String, String)> {
        let mut ids: HashSet<&str> = BUILT_IN.iter().map(|set| set.id.as_str()).collect();
        let mut names: HashSet<String> =
            BUILT_IN.iter().map(|set| set.name.to_lowercase()).collect();
        self.custom.iter().find_map(|Toolset { id, name, .. }| {
            if id.trim().is_empty() || name.trim().is_empty() {
                Some(("a toolset has a blank id or name".to_owned(), id.clone()))
            } else if id == ALL || !ids.insert(id) {
                Some((format!("the id `{id}` is taken"), id.clone()))
            } else if name == ALL || !names.insert(name.trim().to_lowercase()) {
                Some((format!("the name `{name}` is taken"), name.clone()))
            } else {
                None
            }
        })
    }

    /// The text for these sets. `before` is the file so far, whose comments and unknown fields stay.
    pub fn render(&self, before: Option<(&str, &Self)>) -> Result<String, Problem> {
        match before {
            Some((text, old)) => patch(text, &old.to_value(), &self.to_value()),
            None => Ok(format!("{:#}\n", self.to_value())),
        }
    }

    fn to_value(&self) -> Value {
        let mut value = json!({"version": VERSION, "toolsets": self.custom});
        if let (Some(id), Some(fields)) = (&self.default_id, value.as_object_mut()) {
            fields.insert("defaultToolsetId".to_owned(), json!(id));
        }
        value
    }
}

/// Unknown fields are kept and ignored, but ignoring this one would widen an entry.
pub(super) fn misspelt_permissions(sets: Option<&Value>) -> Option<(String, String)> {
    let entries = sets?.as_array()?.iter().filter_map(|set| set.get("tools")?.as_array()).flatten();
    let mut keys = entries.filter_map(Value::as_object).flat_map(serde_json::Map::keys);
    let is_typo = |key: &&String| {
        *key != "permissions"
            && key.chars().count().abs_diff("permissions".len()) <= 2
            && strsim::damerau_levenshtein(&key.to_lowercase(), "permissions") <= 2
    };
    keys.find(is_typo)
        .map(|key| (format!("unknown key `{key}`; did you mean `permissions`?"), key.clone()))
}
