//! OpenCode's agents and Zed's profiles, and the permissions beside them. To toolcrib an app is
//! one client, so only what its default agent or profile has can be carried over.

use indexmap::IndexMap;
use serde_json::Value;
use toolcrib_policy::Outcome;

use super::{Layer, members, texts, values};
use crate::import::access::Access;
use crate::import::tool_name::{ToolName, sanitized};

pub(super) fn opencode(layers: &[&Layer], server: &str) -> Result<Access, String> {
    let prefix = format!("{}_", sanitized(server));
    let roots: Vec<_> = layers.iter().map(|layer| &layer.root).collect();
    let global = opencode_rules(&roots);
    let agents = by_name(members(layers, "/agent").chain(members(layers, "/mode")));
    let rules_of =
        |agent: &str| agents.get(agent).map(|own| opencode_rules(own)).unwrap_or_default();
    let access_of = |agent: &str| {
        let mut access = Access::default();
        // The last rule that matches wins.
        for (glob, outcome) in global.iter().chain(&rules_of(agent)) {
            access.set_each(&ToolName::after(&prefix, glob), *outcome);
        }
        access
    };
    let names_server = |agent: &&str| {
        rules_of(agent)
            .keys()
            .any(|glob| *glob != "*" && !ToolName::after(&prefix, glob).is_empty())
    };
    let usual = access_of(texts(layers, "/default_agent").last().unwrap_or("build"));
    let access =
        agree(usual, agents.keys().copied().filter(names_server).map(access_of), "agents")?;
    Ok(Access { is_disabled: is_off_in_opencode(layers, server), ..access })
}

/// OpenCode merges the entries of one name. A later config overrides an earlier one, and each
/// overrides `config.json`.
fn is_off_in_opencode(layers: &[&Layer], server: &str) -> bool {
    let stated = layers.iter().filter_map(|layer| {
        let is_on = layer.root.get("mcp")?.get(server)?.get("enabled")?.as_bool()?;
        Some((!layer.file.ends_with("config.json"), is_on))
    });
    stated.max_by_key(|(rank, _)| *rank).is_some_and(|(_, is_on)| !is_on)
}

/// `tools` is the older form of `permission`, which overrides it.
fn opencode_rules<'a>(objects: &[&'a Value]) -> IndexMap<&'a str, Outcome> {
    let mut rules = IndexMap::new();
    let tools = objects.iter().filter_map(|object| object.get("tools")?.as_object()).flatten();
    for (glob, is_on) in tools.filter_map(|(glob, flag)| Some((glob, flag.as_bool()?))) {
        rules.insert(glob.as_str(), if is_on { Outcome::Allow } else { Outcome::Block });
    }
    for permission in objects.iter().filter_map(|object| object.get("permission")) {
        rules.extend(outcome(permission).map(|outcome| ("*", outcome)));
        for (glob, action) in permission.as_object().into_iter().flatten() {
            // An object has patterns over a call's input, which for a server's tool is always `*`.
            let outcome = outcome(action.get("*").unwrap_or(action));
            rules.extend(outcome.map(|outcome| (glob.as_str(), outcome)));
        }
    }
    rules
}

pub(super) fn zed(layers: &[&Layer], server: &str) -> Result<Access, String> {
    let profiles = by_name(members(layers, "/agent/profiles"));
    let switches_of = |profile: &str| {
        let objects = profiles.get(profile).into_iter().flatten();
        objects
            .filter_map(|own| own.get("context_servers")?.get(server)?.get("tools")?.as_object())
            .flatten()
    };
    let access_of = |profile: &str| {
        let objects = profiles.get(profile).into_iter().flatten();
        let mut stated = objects.filter_map(|own| own.get("enable_all_context_servers")?.as_bool());
        let mut access = Access::default();
        access.offered.set(&ToolName::all(), stated.next_back().unwrap_or(profile == "write"));
        for (tool, is_on) in switches_of(profile) {
            access.offered.set(&ToolName::exact(tool), is_on == true);
        }
        access
    };
    let usual = access_of(texts(layers, "/agent/default_profile").last().unwrap_or("write"));
    let others = profiles.keys().copied().filter(|profile| switches_of(profile).next().is_some());
    let mut access = agree(usual, others.map(access_of), "profiles")?;

    let mut permitted = Access::default();
    if let Some(outcome) =
        values(layers, "/agent/tool_permissions/default").last().and_then(outcome)
    {
        permitted.set(&ToolName::all(), outcome);
    }
    for (name, settings) in members(layers, "/agent/tool_permissions/tools") {
        if let Some(tool) = name.strip_prefix(&format!("mcp:{server}:"))
            && let Some(outcome) = settings.get("default").and_then(outcome)
        {
            permitted.set(&ToolName::exact(tool), outcome);
        }
    }
    access.narrow(&permitted);
    Ok(access)
}

/// Fails if another agent or profile has settings of its own for the server, which would be lost.
fn agree(
    usual: Access,
    mut others: impl Iterator<Item = Access>,
    kind: &str,
) -> Result<Access, String> {
    if usual.offered.is_closed() || others.all(|other| other == usual) {
        return Ok(usual);
    }
    Err(format!("its tools differ between the app's {kind}, which toolcrib cannot tell apart"))
}

fn by_name<'a>(
    members: impl Iterator<Item = (&'a String, &'a Value)>,
) -> IndexMap<&'a str, Vec<&'a Value>> {
    let mut named = IndexMap::<_, Vec<_>>::new();
    for (name, value) in members {
        named.entry(name.as_str()).or_default().push(value);
    }
    named
}

fn outcome(action: &Value) -> Option<Outcome> {
    Some(match action.as_str()? {
        "allow" => Outcome::Allow,
        "deny" => Outcome::Block,
        _ => Outcome::Ask,
    })
}
