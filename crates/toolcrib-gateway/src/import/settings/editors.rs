//! The switches in Cursor's and VS Code's own pages, which they keep in SQLite databases: one for the
//! user, and one for each folder that was opened.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};
use serde_json::{Map, Value};
use toolcrib_engine::{Problem, truncate};
use toolcrib_policy::Outcome;

use super::{Layer, Subject, items, members, texts, values};
use crate::import::access::Access;
use crate::import::tool_name::ToolName;

/// The databases also hold chats and tokens, which are never read.
const QUERY: &str = "\
    SELECT key, CAST(value AS TEXT) FROM ItemTable \
    WHERE key IN ('cursor/disabledGlobalMcpServers', 'cursor/disabledMcpServers', \
                  'mcp.enablement', 'chat/selectedTools', 'mcpToolCache') \
       OR key GLOB 'src.vs.platform.reactivestorage.*'";
/// How much of a server's name VS Code puts into a tool's id, and how long that id can be.
const MAX_LABEL_BYTES: usize = 13;
const MAX_ID_BYTES: usize = 64;

/// An object with a member for each key that can hold a switch. `None` if it has none.
pub(super) fn read(file: &Path) -> Result<Option<Value>, Problem> {
    let select = || -> rusqlite::Result<Vec<(String, Option<String>)>> {
        let database = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        database.prepare(QUERY)?.query_map([], |row| row.try_into())?.collect()
    };
    // SQLite makes an empty file before it makes any table.
    if file.metadata().is_ok_and(|file| file.len() == 0) || !file.exists() {
        return Ok(None);
    }
    let rows = select().map_err(|error| {
        Problem::new(format!("cannot read what is switched off in the app: {error}"))
            .hint("close the app and try again")
            .at(file, None)
    })?;
    let parse = |(key, text): (_, Option<String>)| Some((key, serde_json::from_str(&text?).ok()?));
    let root: Map<_, _> = rows.into_iter().filter_map(parse).collect();
    Ok((!root.is_empty()).then(|| root.into()))
}

/// A server's id is `user-NAME` or `project-INDEX-FOLDER-NAME`, and a tool's is `SERVER|NAME`.
pub(super) fn cursor(layers: &[&Layer], server: &Subject<'_>, project: Option<&Path>) -> Access {
    let folder = project.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let is_it = |id: &str| {
        if !server.is_shared {
            return id.strip_prefix("user-") == Some(server.name);
        }
        let indexed = id.strip_prefix("project-").and_then(|rest| rest.split_once('-'));
        indexed.is_some_and(|(_, rest)| rest == format!("{folder}-{}", server.name))
    };
    let lists = ["/cursor~1disabledGlobalMcpServers", "/cursor~1disabledMcpServers"];
    let is_disabled = lists.iter().flat_map(|list| texts(layers, list)).any(is_it);
    let mut access = Access { is_disabled, ..Access::default() };
    let tools = members(layers, "").filter_map(|(_, state)| state.get("mcpDisabledTools"));
    let tools = tools.flat_map(items).filter_map(|id| id.as_str()?.split_once('|'));
    for (_, tool) in tools.filter(|(owner, _)| is_it(owner)) {
        access.set(&ToolName::exact(tool), Outcome::Block);
    }
    access
}

/// A server's id is `mcp.config.usrlocal.NAME` or `mcp.config.wsINDEX.NAME`.
pub(super) fn vs_code(layers: &[&Layer], server: &Subject<'_>) -> Access {
    let place = if server.is_shared { "ws" } else { "usrlocal" };
    let is_it = |(id, _): &(&str, &Value)| {
        let parts = id.strip_prefix("mcp.config.").and_then(|rest| rest.split_once('.'));
        parts.is_some_and(|(own, name)| own.starts_with(place) && name == server.name)
    };
    let switch = pairs(layers, "/mcp.enablement").filter(is_it).last();
    let is_disabled = switch.is_some_and(|(_, is_on)| is_on == false);
    let mut access = Access { is_disabled, ..Access::default() };

    // Its cache has the name that the server gives itself, and the tools' names in full.
    let cached = pairs(layers, "/mcpToolCache/serverTools").filter(is_it).last();
    let cached = |key| cached.and_then(|(_, entry)| entry.get(key));
    let tools = cached("tools").into_iter().flat_map(items);
    let names: Vec<_> = tools.filter_map(|tool| tool.get("name")?.as_str()).collect();
    let ticks = pairs(layers, "/chat~1selectedTools/toolEntries");
    let unticked = ticks.filter(|(_, is_on)| *is_on == false).map(|(id, _)| id);
    for id in unticked.chain(texts(layers, "/chat~1selectedTools/disabledTools")) {
        let mut labels =
            cached("serverName").and_then(Value::as_str).into_iter().chain([server.name]);
        let Some(shown) = labels.find_map(|label| tool_in(id, label)) else { continue };
        let is_shown_so = |name: &&str| {
            let name = name.replace('.', "_");
            name == shown || id.len() == MAX_ID_BYTES && name.starts_with(shown)
        };
        let name = names.iter().copied().find(is_shown_so).unwrap_or(shown);
        access.set(&ToolName::exact(name), Outcome::Block);
    }
    access
}

/// The tool in VS Code's id `mcp_LABEL_TOOL`. A number follows a label that two servers share.
fn tool_in<'a>(id: &'a str, label: &str) -> Option<&'a str> {
    let is_odd = |c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c);
    let mut characters: Vec<_> = label.to_lowercase().chars().collect();
    characters.dedup_by(|next, earlier| is_odd(*next) && is_odd(*earlier));
    let label = String::from_iter(characters).replace(|c| is_odd(c) || c == '.', "_");
    let rest = id.strip_prefix("mcp_")?.strip_prefix(truncate(&label, MAX_LABEL_BYTES))?;
    rest.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix('_')
}

/// The entries of all layers' maps at a JSON pointer, which are stored as lists of pairs.
fn pairs<'a>(layers: &'a [&Layer], pointer: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let lists = values(layers, pointer).flat_map(items);
    lists.filter_map(|pair| Some((pair.get(0)?.as_str()?, pair.get(1)?)))
}
