//! Claude Code's permissions, and its lists of servers.

use serde_json::Value;
use toolcrib_policy::Outcome;

use super::{CONDITIONAL, Layer, Subject, items, members, texts, values};
use crate::import::access::Access;
use crate::import::tool_name::{ToolName, sanitized};

pub(super) fn access(layers: &[&Layer], server: &Subject<'_>) -> Result<Access, String> {
    let name = match server.plugin {
        Some(plugin) => format!("plugin:{plugin}:{}", server.name),
        None => server.name.to_owned(),
    };
    let lists = |pointer| texts(layers, pointer).any(|listed| listed == name);
    let is_plugin_off = members(layers, "/enabledPlugins")
        .filter(|(id, _)| id.split('@').next() == server.plugin)
        .last()
        .is_some_and(|(_, enabled)| enabled == false);
    let is_disabled = lists("/disabledMcpServers")
        || server.is_shared && lists("/disabledMcpjsonServers")
        || is_plugin_off
        || !is_admitted(layers, server);

    let mut access = Access { is_disabled, ..Access::default() };
    let whole = format!("mcp__{}", sanitized(&name));
    // A denial wins over an ask, and both over any `allow`.
    for (pointer, outcome) in
        [("/permissions/ask", Outcome::Ask), ("/permissions/deny", Outcome::Block)]
    {
        for rule in texts(layers, pointer) {
            let (tool, condition) = rule.split_once('(').unwrap_or((rule, ""));
            let is_whole = tool == whole || tool == format!("mcp__{name}");
            let tools = if is_whole {
                vec![ToolName::all()]
            } else {
                ToolName::after(&format!("{whole}__"), tool)
            };
            if outcome == Outcome::Block
                && !tools.is_empty()
                && !matches!(condition, "" | ")" | "*)")
            {
                return Err(CONDITIONAL.to_owned());
            }
            access.set_each(&tools, outcome);
        }
    }
    Ok(access)
}

/// Whether it passes `deniedMcpServers` and `allowedMcpServers`.
fn is_admitted(layers: &[&Layer], server: &Subject<'_>) -> bool {
    let written = server.written;
    let url = written.get("url").and_then(Value::as_str);
    let matches = |entry: &Value, key: &str| {
        entry.get(key).is_some_and(|wanted| match key {
            "serverName" => wanted == server.name,
            "serverCommand" => {
                let args = written.get("args").map(items).unwrap_or_default();
                items(wanted).iter().eq(written.get("command").into_iter().chain(args))
            }
            _ => wanted.as_str().zip(url).is_some_and(|(glob, url)| matches_url(glob, url)),
        })
    };
    let own_key = if url.is_some() { "serverUrl" } else { "serverCommand" };
    let mut denied = values(layers, "/deniedMcpServers").flat_map(items);
    if denied.any(|entry| matches(entry, own_key) || matches(entry, "serverName")) {
        return false;
    }
    let allowed = || values(layers, "/allowedMcpServers").flat_map(items);
    // A name counts only where no entry is stricter.
    let key =
        if allowed().any(|entry| entry.get(own_key).is_some()) { own_key } else { "serverName" };
    values(layers, "/allowedMcpServers").next().is_none()
        || allowed().any(|entry| matches(entry, key))
}

/// A pattern without a path matches any path.
fn matches_url(glob: &str, url: &str) -> bool {
    let has_path = glob.split_once("://").is_some_and(|(_, rest)| rest.contains('/'));
    let url = ToolName::exact(&url.to_lowercase());
    let covers = |glob: &str| ToolName::glob(&glob.to_lowercase()).covers(&url);
    covers(glob) || !has_path && covers(&format!("{glob}/*"))
}
