//! Servers as READMEs and chats show them: a part of a config, or one server without a name.

use serde_json::{Map, Value};

/// Where the apps keep their servers.
pub(super) const SECTIONS: [&[&str]; 6] = [
    &["mcpServers"],
    &["servers"],
    &["mcp", "servers"],
    &["mcp_servers"],
    &["context_servers"],
    &["mcp"],
];
/// Any of these makes an object a server.
const LAUNCH_KEYS: [&str; 4] = ["command", "url", "serverUrl", "httpUrl"];
/// Their first plain argument is the package that they run.
const PACKAGE_RUNNERS: [&str; 3] = ["npx", "bunx", "uvx"];

/// Blanks Markdown's fences, and the prose around them. Every other line keeps its number.
pub(super) fn unfenced(text: &str) -> String {
    let keeping = |wanted: bool| {
        let mut is_inside = false;
        let lines = text.lines().map(|line| {
            let is_fence = line.trim().starts_with("```");
            is_inside ^= is_fence;
            if is_inside == wanted && !is_fence { line } else { "" }
        });
        lines.collect::<Vec<_>>().join("\n")
    };
    // There is no fence, or only the closing one was copied.
    Some(keeping(true)).filter(|inside| !inside.trim().is_empty()).unwrap_or_else(|| keeping(false))
}

/// Whether it has a table of Codex's.
pub(super) fn is_toml(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with("[mcp_servers"))
}

/// Adds the outer braces if only an object's members were copied.
pub(super) fn braced(plain: &str) -> String {
    let members = plain.trim_end().trim_end_matches(',');
    if plain.trim_start().starts_with('"') { format!("{{{members}}}") } else { members.to_owned() }
}

/// The keys that lead to servers in `root`, whichever app's they are.
pub(super) fn sections_in(root: &Value) -> impl Iterator<Item = &'static [&'static str]> {
    SECTIONS.into_iter().filter(move |keys| {
        let section = keys.iter().try_fold(root, |value, key| value.get(key));
        section.and_then(Value::as_object).is_some_and(|entries| entries.values().any(is_server))
    })
}

/// The servers by name, if `root` is one server, or nothing but a map of them.
pub(super) fn bare_servers(root: &Value) -> Option<Value> {
    if is_server(root) {
        return Some(Map::from_iter([(name_of(root), root.clone())]).into());
    }
    let mut entries = root.as_object()?.clone();
    entries.retain(|key, value| value.is_object() || !matches!(key.as_str(), "inputs" | "$schema"));
    let are_servers = entries.values().all(Value::is_object) && entries.values().any(is_server);
    are_servers.then(|| entries.into())
}

pub(super) fn holds_server(value: &Value) -> bool {
    is_server(value) || value.as_object().is_some_and(|map| map.values().any(holds_server))
}

/// Apps' hooks and status lines have a `command` too, and say so in their `type`.
pub(super) fn is_server(value: &Value) -> bool {
    let is_launch = |key| value.get(key).is_some_and(|field| field.is_string() || field.is_array());
    (LAUNCH_KEYS.into_iter().any(is_launch) || value.pointer("/command/path").is_some())
        && value.get("type").is_none_or(|kind| kind != "command")
}

/// Its `name`, or else that of its host, package or program.
fn name_of(server: &Value) -> String {
    let text = |key| server.get(key)?.as_str();
    let host = || {
        let url: http::Uri = LAUNCH_KEYS.into_iter().skip(1).find_map(text)?.parse().ok()?;
        url.host().map(str::to_owned)
    };
    let program = || {
        let args = server.get("args").and_then(Value::as_array).into_iter().flatten();
        let mut words = text("command")?.split_whitespace().chain(args.filter_map(Value::as_str));
        let mut program = words.next()?;
        if PACKAGE_RUNNERS.contains(&program) {
            // After any other flag, the next word could be the flag's value, and so a credential.
            let package = words.find(|word| !matches!(*word, "-y" | "--yes"));
            program = package.filter(|word| !word.starts_with('-')).unwrap_or(program);
        }
        program.rsplit(['/', '\\']).next()?.split(['@', '=', '.']).next().map(str::to_owned)
    };
    let name = text("name").map(str::to_owned).or_else(host).or_else(program);
    name.filter(|name| !name.is_empty()).unwrap_or_else(|| "server".to_owned())
}
