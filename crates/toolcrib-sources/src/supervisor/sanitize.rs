//! Checks and repairs the definitions that an upstream lists. Clients reject a whole list for one
//! malformed entry, which would hide every other source's tools too.

use std::collections::HashSet;

use toolcrib_json::{Json, Kind, Object};
use toolcrib_policy::ToolId;

use super::text_pins::Pinned;

/// Leaves room for the envelope under the 128 levels that JSON readers commonly allow.
const MAX_DEPTH: usize = 100;
const MAX_NAME_BYTES: usize = 1024;
const OPTIONAL_MEMBERS: [(&str, Kind); 7] = [
    ("title", Kind::String),
    ("description", Kind::String),
    ("annotations", Kind::Object),
    ("outputSchema", Kind::Object),
    ("execution", Kind::Object),
    ("_meta", Kind::Object),
    ("icons", Kind::Array),
];
/// Of prompts, resources and templates, and of their arguments, icons and annotations.
const ENTRY_MEMBERS: [(&str, Kind); 14] = [
    ("name", Kind::String),
    ("title", Kind::String),
    ("description", Kind::String),
    ("mimeType", Kind::String),
    ("lastModified", Kind::String),
    ("size", Kind::Number),
    ("priority", Kind::Number),
    ("required", Kind::Boolean),
    ("annotations", Kind::Object),
    ("_meta", Kind::Object),
    ("arguments", Kind::Array),
    ("icons", Kind::Array),
    ("audience", Kind::Array),
    ("sizes", Kind::Array),
];

/// The usable definitions with their names. A well-formed one passes unchanged.
pub(super) fn tools(listed: Vec<Json>, log: impl Fn(&str)) -> Vec<(String, Json)> {
    let mut names = HashSet::new();
    let sanitized = listed.into_iter().filter_map(|definition| {
        let members = definition.object().unwrap_or_default();
        let name = members.text("name").unwrap_or_default().into_owned();
        let usable =
            if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
                Err("its name is missing or unusable")
            } else if ToolId::new("", &name).is_stand_in() || Pinned::of(&name) != Pinned::Tool {
                Err("its name is reserved")
            } else if definition.is_deeper_than(MAX_DEPTH) {
                Err("its definition is nested too deeply")
            } else if !names.insert(name.clone()) {
                Err("an earlier tool has the same name")
            } else {
                repaired(&members).map(|repaired| repaired.map_or(definition, Json::from))
            };
        let usable =
            usable.inspect_err(|why| log(&format!("skipped the tool `{name:.100}`: {why}")));
        usable.ok().map(|definition| (name, definition))
    });
    sanitized.collect()
}

/// `None` if nothing needs repair. Only unambiguous mistakes are repaired.
fn repaired(original: &Object) -> Result<Option<Object>, &'static str> {
    let mut members = original.clone();
    for (key, kind) in OPTIONAL_MEMBERS {
        match members.get(key).map(Json::kind) {
            Some(Kind::Null) => drop(members.remove(key)),
            Some(found) if found != kind => {
                return Err("a member of its definition has the wrong type");
            }
            _ => {}
        }
    }
    let schema = members.get("inputSchema").filter(|schema| schema.kind() != Kind::Null);
    let schema = schema
        .map_or(Some(Object::new()), Json::object)
        .ok_or("its inputSchema is not an object")?;
    if schema.get("type").is_none() {
        members.set("inputSchema", schema.with("type", "object"));
    } else if schema.text("type").as_deref() != Some("object") {
        return Err("its inputSchema does not describe an object");
    }
    Ok((members != *original).then_some(members))
}

/// A prompt, resource or template without its nulls. `None` if a member has the wrong type.
pub(super) fn repaired_entry(original: &Object) -> Option<Json> {
    let mut members = original.clone();
    for (key, kind) in ENTRY_MEMBERS {
        let Some(value) = original.get(key) else { continue };
        let each = |needed: &str| {
            let item = |item: &Json| {
                repaired_entry(&item.object().filter(|item| item.text(needed).is_some())?)
            };
            Some(Json::array(&value.items()?.iter().map(item).collect::<Option<Vec<_>>>()?))
        };
        match (key, value.kind()) {
            (_, Kind::Null) => drop(members.remove(key)),
            (_, found) if found != kind => return None,
            ("annotations", _) => members.set(key, repaired_entry(&value.object()?)?),
            ("arguments", _) => members.set(key, each("name")?),
            ("icons", _) => members.set(key, each("src")?),
            _ => {}
        }
    }
    Some(members.into())
}
