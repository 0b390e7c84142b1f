//! The keys of an entry that switch it or its tools off, or make the app ask about them.

use serde_json::{Map, Value};
use toolcrib_policy::Outcome;

use super::SkipReason;
use crate::import::access::Access;
use crate::import::tool_name::ToolName;

/// Removes those keys from `fields`.
pub(in crate::import) fn take(fields: &mut Map<String, Value>) -> Result<Access, SkipReason> {
    let mut stated = approval_modes(fields);
    let disabled = flag(fields, "disabled")?;
    stated.is_disabled = flag(fields, "enabled")? == Some(false) || disabled == Some(true);
    for key in ["enabled_tools", "includeTools", "tools"] {
        let Some(names) = names(fields, key)? else { continue };
        // Only Copilot's list has a wildcard.
        if key != "tools" || !names.iter().any(|name| name == "*") {
            let only = stated.offered.only.get_or_insert_default();
            only.extend(names.iter().map(|name| ToolName::exact(name)));
        }
    }
    for key in ["disabled_tools", "disabledTools", "excludeTools"] {
        for name in names(fields, key)?.unwrap_or_default() {
            let tools = if name == "*" { ToolName::all() } else { ToolName::exact(&name) };
            stated.offered.except.insert(tools);
        }
    }
    let mut access = Access::default();
    access.narrow(&stated);
    Ok(access)
}

/// Codex's modes. `auto` and `writes` ask about no more than toolcrib does by default.
fn approval_modes(fields: &mut Map<String, Value>) -> Access {
    let outcome = |mode: &Value| match mode.as_str() {
        Some("auto" | "writes" | "approve") => Outcome::Allow,
        _ => Outcome::Ask,
    };
    let mut access = Access::default();
    if let Some(mode) = fields.shift_remove("default_tools_approval_mode") {
        access.set(&ToolName::all(), outcome(&mode));
    }
    if let Some(tools) = fields.get("tools").and_then(Value::as_object) {
        for (name, settings) in tools {
            if let Some(mode) = settings.get("approval_mode") {
                access.set(&ToolName::exact(name), outcome(mode));
            }
            if settings == false || settings.get("enabled").is_some_and(|flag| flag == false) {
                access.set(&ToolName::exact(name), Outcome::Block);
            }
        }
        fields.shift_remove("tools");
    }
    access
}

fn flag(fields: &mut Map<String, Value>, key: &str) -> Result<Option<bool>, SkipReason> {
    let unclear = || format!("its `{key}` is neither true nor false");
    fields.shift_remove(key).map(|flag| flag.as_bool().ok_or_else(unclear)).transpose()
}

fn names(fields: &mut Map<String, Value>, key: &str) -> Result<Option<Vec<String>>, SkipReason> {
    let items = match fields.shift_remove(key) {
        None => return Ok(None),
        Some(Value::Array(items)) => items,
        Some(Value::String(list)) if key == "tools" => list.split(',').map(Value::from).collect(),
        Some(_) => return Err(format!("its `{key}` is not a list")),
    };
    // Gemini CLI also takes `name(arguments)`.
    let name = |item: &Value| Some(item.as_str()?.split('(').next()?.trim().to_owned());
    let names: Option<Vec<_>> = items.iter().map(name).collect();
    let mut names = names.ok_or_else(|| format!("text is expected in its `{key}`"))?;
    names.retain(|name| !name.is_empty());
    Ok(Some(names))
}
