//! Gemini CLI's lists of servers and tools, and its policies.

use serde_json::Value;
use toolcrib_policy::Outcome;

use super::{CONDITIONAL, Layer, items, texts, values};
use crate::import::access::Access;
use crate::import::locations::{GEMINI_ENABLEMENT, gemini_admin_policies};
use crate::import::tool_name::ToolName;

/// The settings' lists of tools, with the priorities that they have among the user's policies.
const LISTS: [(&str, u64, Outcome); 4] = [
    ("/tools/core", 250, Outcome::Allow),
    ("/tools/allowed", 300, Outcome::Allow),
    ("/tools/confirmationRequired", 350, Outcome::Ask),
    ("/tools/exclude", 400, Outcome::Block),
];
/// `tools.core` denies every tool that it does not list.
const CORE_DENIAL_PRIORITY: u64 = 240;
/// An administrator's policies outrank all of the user's.
const ADMIN_PRIORITY: u64 = 1000;
/// With one of these, a policy applies to some calls only.
const CONDITION_KEYS: [&str; 4] = ["argsPattern", "toolAnnotations", "subagent", "interactive"];

pub(super) fn access(layers: &[&Layer], server: &str) -> Result<Access, String> {
    let prefix = format!("mcp_{server}_").replace(|c: char| !is_valid(c), "_");
    let mut rules = Vec::new();
    for (pointer, priority, outcome) in LISTS {
        for name in texts(layers, pointer).filter(|name| !name.contains('(')) {
            let mut tools = ToolName::after(&prefix, name);
            // A tool is also excluded by its own name, whichever server has it.
            if outcome == Outcome::Block && tools.is_empty() && !name.starts_with("mcp_") {
                let unqualified = name.strip_prefix(&format!("{server}__")).unwrap_or(name);
                tools.push(ToolName::glob(unqualified));
            }
            rules.push((priority, outcome, tools));
        }
    }
    if values(layers, "/tools/core").any(Value::is_array) {
        rules.push((CORE_DENIAL_PRIORITY, Outcome::Block, vec![ToolName::all()]));
    }
    for layer in layers {
        let tier = if layer.file.starts_with(gemini_admin_policies()) { ADMIN_PRIORITY } else { 0 };
        for policy in layer.root.get("rule").map(items).unwrap_or_default() {
            let priority = policy.get("priority").and_then(Value::as_u64).unwrap_or_default();
            let read = read_policy(policy, server, &prefix)?;
            rules.extend(
                read.map(|(outcome, tools)| (priority.saturating_add(tier), outcome, tools)),
            );
        }
    }
    rules.sort_by_key(|(priority, outcome, _)| (*priority, *outcome));
    let mut access = Access { is_disabled: is_disabled(layers, server), ..Access::default() };
    for (_, outcome, tools) in rules {
        access.set_each(&tools, outcome);
    }
    Ok(access)
}

fn is_valid(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-.:".contains(c)
}

fn is_disabled(layers: &[&Layer], server: &str) -> bool {
    let id = server.trim().to_lowercase();
    let is_in = |list: &Value| {
        items(list).iter().filter_map(Value::as_str).any(|name| name.trim().to_lowercase() == id)
    };
    let enablement = layers.iter().filter(|layer| layer.file.ends_with(GEMINI_ENABLEMENT));
    enablement.filter_map(|layer| layer.root.get(&id)?.get("enabled")).any(|flag| flag == false)
        || ["/mcp/excluded", "/excludeMCPServers"]
            .iter()
            .flat_map(|key| values(layers, key))
            .any(is_in)
        || ["/mcp/allowed", "/allowMCPServers"]
            .iter()
            .flat_map(|key| values(layers, key))
            .any(|list| list.is_array() && !is_in(list))
}

fn read_policy(
    policy: &Value,
    server: &str,
    prefix: &str,
) -> Result<Option<(Outcome, Vec<ToolName>)>, String> {
    let text = |key| policy.get(key).and_then(Value::as_str);
    let names: Vec<_> = match policy.get("toolName") {
        Some(names) => items(names).iter().filter_map(Value::as_str).collect(),
        None => vec!["*"],
    };
    let tools: Vec<_> = match text("mcpName") {
        Some(name) if name == server || name == "*" => {
            names.iter().map(|name| ToolName::glob(name)).collect()
        }
        Some(_) => Vec::new(),
        None => names.iter().flat_map(|name| ToolName::after(prefix, name)).collect(),
    };
    let outcome = match text("decision") {
        Some("allow") => Outcome::Allow,
        Some("deny") => Outcome::Block,
        _ => Outcome::Ask,
    };
    let modes = policy.get("modes").map(items).unwrap_or_default();
    let is_conditional = CONDITION_KEYS.iter().any(|key| policy.get(key).is_some())
        || !modes.is_empty() && !modes.iter().any(|mode| mode == "default");
    // Such a policy applies to toolcrib's tools as well, so the app goes on enforcing it.
    let is_for_all = text("mcpName").is_none_or(|name| name == "*")
        && names.iter().all(|name| matches!(*name, "*" | "mcp_*"));
    match outcome {
        _ if !is_conditional => Ok(Some((outcome, tools))),
        _ if is_for_all || tools.is_empty() => Ok(None),
        Outcome::Allow => Ok(None),
        Outcome::Ask => Ok(Some((outcome, tools))),
        Outcome::Block => Err(CONDITIONAL.to_owned()),
    }
}
