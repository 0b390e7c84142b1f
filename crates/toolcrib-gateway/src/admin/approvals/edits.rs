//! Finds the changes to text that a call's arguments describe, by the names that servers give them.
//! No file is read, so these say what was asked for, and not what a file holds.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use similar::{Algorithm, capture_diff_slices_deadline};
use toolcrib_engine::visible;
use toolcrib_json::Json;

/// Edits past these limits are shown as ordinary arguments.
const MAX_EDITS: usize = 100;
const MAX_DEPTH: usize = 8;
/// A key is copied into the pointer of everything below it.
const MAX_KEY_BYTES: usize = 256;
/// Shared by all edits of a call. After it, a diff is still complete but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

// Names are in lower case, without `_` and `-`.
const PAIRS: [(&str, &str); 9] = [
    ("old", "new"),
    ("search", "replace"),
    ("search", "replacement"),
    ("find", "replace"),
    ("find", "replacement"),
    ("original", "new"),
    ("original", "modified"),
    ("original", "updated"),
    ("original", "replacement"),
];
/// What may follow both names of a pair. Not `path` or `name`: a move is no edit.
const SUFFIXES: [&str; 9] =
    ["", "text", "string", "str", "content", "contents", "code", "source", "body"];
const PATCHES: [&str; 5] = ["patch", "diff", "unifieddiff", "patchtext", "diffcontent"];
const CONTENTS: [&str; 6] =
    ["content", "contents", "text", "filetext", "filecontent", "newcontent"];
const FILES: [&str; 6] = ["path", "file", "filepath", "filename", "relativepath", "targetfile"];

/// A change to text, as arguments describe it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ArgumentEdit")]
pub struct Edit {
    pub kind: EditKind,
    /// JSON pointers to the strings that it is made of.
    pub pointers: Vec<String>,
    /// Every line of those, with hidden characters spelled out. Each starts with `-`, `+` or a
    /// space, but a patch is as it was sent.
    pub diff: String,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EditKind {
    /// Old text and new text.
    Replace,
    /// The new content of a file.
    Write,
    /// A diff that the caller made.
    Patch,
}

pub(super) fn edits_in(arguments: &Json) -> Vec<Edit> {
    let mut search = Search { edits: Vec::new(), deadline: Instant::now() + DIFF_TIMEOUT };
    search.visit(&arguments.to().unwrap_or_default(), "", 0);
    search.edits
}

struct Search {
    edits: Vec<Edit>,
    deadline: Instant,
}

impl Search {
    fn visit(&mut self, value: &Value, pointer: &str, depth: usize) {
        if depth == MAX_DEPTH || self.edits.len() == MAX_EDITS {
            return;
        }
        match value {
            Value::Object(members) => {
                self.edits.extend(self.edit_of(members, pointer));
                for (key, member) in members.iter().filter(|(key, _)| key.len() <= MAX_KEY_BYTES) {
                    self.visit(member, &child_pointer(pointer, key), depth + 1);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.visit(item, &format!("{pointer}/{index}"), depth + 1);
                }
            }
            _ => {}
        }
    }

    fn edit_of(&self, members: &Map<String, Value>, pointer: &str) -> Option<Edit> {
        let strings: Vec<_> = (members.iter())
            .filter_map(|(key, value)| Some((value.as_str()?, key)))
            .map(|(text, key)| (key.to_lowercase().replace(['_', '-'], ""), key, text))
            .collect();
        if strings.is_empty() {
            return None;
        }
        let named = |start: &str, suffix: &str| {
            let found = strings.iter().find(|(name, ..)| name.strip_prefix(start) == Some(suffix));
            found.map(|&(_, key, text)| (child_pointer(pointer, key), text))
        };
        let any_of = |names: &[&str]| names.iter().find_map(|name| named(name, ""));
        let edit =
            |kind, pointers, diff: &str| Edit { kind, pointers, diff: visible(diff).into_owned() };

        let pair = |(old, new): &(&str, &str)| {
            SUFFIXES.iter().find_map(|suffix| named(old, suffix).zip(named(new, suffix)))
        };
        if let Some(((old_at, old), (new_at, new))) = PAIRS.iter().find_map(pair) {
            return Some(edit(EditKind::Replace, vec![old_at, new_at], &self.compare(old, new)));
        }
        let has_changes = |text: &str| text.lines().any(|line| line.starts_with(['+', '-']));
        if let Some((at, patch)) = any_of(&PATCHES).filter(|(_, text)| has_changes(text)) {
            return Some(edit(EditKind::Patch, vec![at], patch));
        }
        let (at, content) = any_of(&FILES).and(any_of(&CONTENTS))?;
        let added = content.split_terminator('\n').flat_map(|line| ["+", line, "\n"]);
        Some(edit(EditKind::Write, vec![at], &added.collect::<String>()))
            .filter(|edit| !edit.diff.is_empty())
    }

    /// No line is left out, and a line break at the end shows as an empty last line.
    fn compare(&self, old: &str, new: &str) -> String {
        let [old, new] = [old, new].map(|text| match text {
            "" => Vec::new(),
            _ => text.split('\n').collect(),
        });
        let steps = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(self.deadline));
        let lines = steps.iter().flat_map(|step| step.iter_changes(&old, &new));
        lines.fold(String::new(), |diff, line| diff + &line.tag().to_string() + line.value() + "\n")
    }
}

fn child_pointer(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(arguments: Value) -> Value {
        let edits = edits_in(&arguments.into());
        edits.iter().map(|edit| json!([edit.kind, edit.pointers, edit.diff])).collect()
    }

    #[test]
    fn old_and_new_text_is_found_under_the_names_that_servers_use() {
        for (old, new) in [
            ("oldText", "newText"),
            ("old_string", "new_string"),
            ("old_str", "new_str"),
            ("search", "replace"),
            ("find_text", "replace_text"),
        ] {
            let pointers = [old, new].map(|key| format!("/a~1b/0/{key}"));
            assert_eq!(
                found(json!({"a/b": [{old: "one\ntwo", new: "one\n\u{202e}2\n"}]})),
                json!([["replace", pointers, " one\n-two\n+\\u202e2\n+\n"]])
            );
        }
    }

    #[test]
    fn writes_and_patches_are_found_and_look_alikes_are_not() {
        let write = json!({"path": "a.md", "content": "one\r\n\n"});
        assert_eq!(found(write), json!([["write", ["/content"], "+one\\u000d\n+\n"]]));
        let patch = "--- a\n+++ b\n-x";
        assert_eq!(found(json!({"diff": patch})), json!([["patch", ["/diff"], patch]]));
        for other in [
            json!({"old_path": "a", "new_path": "b"}),
            json!({"old": "a", "new": 1}),
            json!({"content": "no file"}),
            json!({"path": "a.md", "content": ""}),
            json!({"patch": "3"}),
        ] {
            assert_eq!(found(other), json!([]));
        }
    }

    #[test]
    fn a_call_shows_100_edits_from_8_levels_of_its_arguments() {
        let edit = json!({"old": "a", "new": "b"});
        assert_eq!(edits_in(&json!({"all": vec![&edit; 101]}).into()).len(), 100);
        for (levels, count) in [(8, 1), (9, 0)] {
            let nested = (1..levels).fold(edit.clone(), |inner, _| json!({"in": inner}));
            assert_eq!(edits_in(&nested.into()).len(), count);
        }
    }

    #[test]
    fn a_diff_that_is_out_of_time_still_has_every_line() {
        let search = Search { edits: Vec::new(), deadline: Instant::now() };
        let [old, new] =
            [3, 7].map(|step| (0..5000).map(|n| (n * step % 997).to_string()).collect::<Vec<_>>());
        let diff = search.compare(&old.join("\n"), &new.join("\n"));
        for (sign, lines) in [('-', old), ('+', new)] {
            let side = diff.lines().filter_map(|line| line.strip_prefix([sign, ' ']));
            assert_eq!(side.collect::<Vec<_>>(), lines);
        }
    }
}
