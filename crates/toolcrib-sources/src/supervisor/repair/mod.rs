//! Checks and repairs the entries that an upstream lists. Clients reject a whole list for one
//! malformed entry, which would hide every other source's too.
//!
//! What has a clear meaning is repaired. What has none is left out: an optional member if that is
//! enough, and otherwise the entry. A well-formed entry passes unchanged.

mod output_schema;
mod pattern;
mod schemas;
mod shapes;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use indexmap::IndexMap;
use toolcrib_engine::{truncate, visible_line};
use toolcrib_json::Json;
use toolcrib_mcp::client::{List, Listed};
use toolcrib_policy::ToolId;

use super::pinned::Pinned;

/// Leaves room for the envelope under the 128 levels that JSON readers commonly allow.
const MAX_DEPTH: usize = 100;
const MAX_NAME_BYTES: usize = 1024;
/// Under the 10 MiB that the TypeScript SDK reads of one message on stdio.
const MAX_ENTRY_BYTES: usize = 8 << 20;
/// The longest number that Python reads.
const MAX_DIGITS: usize = 4300;
/// The most flaws that are reported of one list, and the most entries that are named for one.
const MAX_REPORTED: usize = 100;
const MAX_FLAW_BYTES: usize = 400;

/// A usable entry.
pub(super) struct Entry {
    /// Its name or URI.
    pub id: String,
    pub original: Json,
    pub repaired: Json,
}

pub(super) struct Checked {
    pub entries: Vec<Entry>,
    /// What was repaired or left out, for people.
    pub flaws: Vec<String>,
}

pub(super) fn list(list: List, listed: Listed) -> Checked {
    let mut seen = HashMap::new();
    let mut entries = Vec::new();
    let mut affected: IndexMap<(&str, String), Vec<String>> = IndexMap::new();
    for original in listed.entries {
        let id: String =
            original.get(list.id_key()).and_then(|id| id.to().ok()).unwrap_or_default();
        let mut notes = Vec::new();
        let repaired = match seen.get(&id) {
            // Pages can overlap.
            Some(earlier) if *earlier == original => continue,
            Some(_) => Err(format!("an earlier one has the same {}", list.id_key())),
            None => check(list, &id, &original, &mut notes),
        };
        let (verb, notes) = match &repaired {
            Ok(_) => ("repaired", notes),
            Err(why) => ("skipped", vec![why.clone()]),
        };
        for note in notes.into_iter().take(MAX_REPORTED) {
            affected.entry((verb, note)).or_default().push(format!("`{id:.100}`"));
        }
        if let Ok(repaired) = repaired {
            seen.insert(id.clone(), original.clone());
            entries.push(Entry { id, original, repaired });
        }
    }
    // What was skipped matters most.
    affected.sort_by(|(first, _), _, (second, _), _| second.cmp(first));
    let described =
        affected.into_iter().map(|((verb, note), ids)| describe(list, verb, &note, &ids));
    let mut flaws: Vec<_> = listed.flaws.into_iter().chain(described).collect();
    let unreported = flaws.drain(MAX_REPORTED.min(flaws.len())..).count();
    flaws.extend(
        (unreported > 0).then(|| format!("its {} have {unreported} more flaws", list.key())),
    );
    Checked { entries, flaws: flaws.iter().map(|flaw| visible_line(flaw)).collect() }
}

/// One entry as clients are to get it. `None` if it is unusable.
pub(super) fn entry(list: List, original: &Json) -> Option<Json> {
    let id: String = original.get(list.id_key())?.to().ok()?;
    check(list, &id, original, &mut Vec::new()).ok()
}

fn describe(list: List, verb: &str, note: &str, ids: &[String]) -> String {
    let noun = if ids.len() == 1 { list.key().trim_end_matches('s') } else { list.key() };
    let named = ids.get(..MAX_REPORTED).unwrap_or(ids).join(", ");
    let others = ids.len().saturating_sub(MAX_REPORTED);
    let others = if others > 0 { format!(" and {others} more") } else { String::new() };
    format!("{verb} the {noun} {named}{others}: {}", truncate(note, MAX_FLAW_BYTES))
}

/// Adds each repair to `notes`. The error is why the entry is unusable.
fn check(list: List, id: &str, original: &Json, notes: &mut Vec<String>) -> Result<Json, String> {
    if list == List::Tools {
        check_tool(id, original)?;
    }
    if original.as_str().len() > MAX_ENTRY_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_ENTRY_BYTES >> 20));
    }
    if original.scalars().any(|scalar| !scalar.is_text() && scalar.text().len() > MAX_DIGITS) {
        return Err(format!("it has a number of more than {MAX_DIGITS} digits"));
    }
    let entry = with_whole_characters(original, notes);
    let mut members = entry.object().unwrap_or_default();
    let (key, default) = match list {
        List::Tools => ("inputSchema", schemas::any_object()),
        _ => ("name", Json::string(id)),
    };
    let is_missing = match list {
        List::Tools => members.get(key).is_none_or(|value| *value == Json::NULL),
        _ => members.text(key).is_none(),
    };
    if !is_missing {
        return shapes::of(list).repair(&entry, "", notes);
    }
    notes.push(format!("added `{key}`, which was missing"));
    members.set(key, default);
    shapes::of(list).repair(&members.into(), "", notes)
}

fn check_tool(name: &str, definition: &Json) -> Result<(), &'static str> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        Err("its name is missing or unusable")
    } else if ToolId::new("", name).is_stand_in() || Pinned::of(name) != Pinned::Tool {
        Err("its name is reserved")
    } else if definition.is_deeper_than(MAX_DEPTH) {
        Err("its definition is nested too deeply")
    } else {
        Ok(())
    }
}

/// JavaScript can cut a text within a surrogate pair, and Python then cannot read the message.
fn with_whole_characters(entry: &Json, notes: &mut Vec<String>) -> Json {
    let repaired = entry.replace_scalars(|scalar| {
        Some(scalar.text())
            .filter(|text| text.contains(char::REPLACEMENT_CHARACTER))
            .map(Into::into)
    });
    if repaired.is_equivalent(entry) {
        return entry.clone();
    }
    notes.push("replaced half a surrogate pair in a text".to_owned());
    repaired
}
