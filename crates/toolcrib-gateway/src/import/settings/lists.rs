//! The apps whose settings are plain lists of servers or tools.

use toolcrib_policy::Outcome;

use super::{Layer, members, texts, values};
use crate::import::access::Access;
use crate::import::tool_name::ToolName;

/// The CLI's `Mcp(server:tool)`, and `mcp-disabled.json`, which is a list of servers.
pub(super) fn cursor(layers: &[&Layer], server: &str) -> Access {
    let mut access = permissions(layers, &["/permissions"], ':', server);
    access.is_disabled = texts(layers, "").any(|name| name == server);
    access
}

/// `mcp(server/tool)`, in the CLI's settings and in those that it shares with the editor.
pub(super) fn antigravity(layers: &[&Layer], server: &str) -> Access {
    permissions(layers, &["/permissions", "/userSettings/globalPermissionGrants"], '/', server)
}

pub(super) fn copilot(layers: &[&Layer], server: &str) -> Access {
    let keys = ["/disabledMcpServers", "/disabled_mcp_servers"];
    let is_disabled = keys.iter().flat_map(|key| texts(layers, key)).any(|name| name == server);
    Access { is_disabled, ..Access::default() }
}

/// A tool that is not eligible for automatic approval is always asked about.
pub(super) fn vs_code(layers: &[&Layer], server: &str) -> Access {
    let is_disabled =
        values(layers, "/chat.mcp.access").last().is_some_and(|access| access == "none")
            || values(layers, "/chat.mcp.enabled").last().is_some_and(|flag| flag == false);
    let mut access = Access { is_disabled, ..Access::default() };
    for (name, is_eligible) in members(layers, "/chat.tools.eligibleForAutoApproval") {
        let (owner, tool) = name.rsplit_once('/').unwrap_or((server, name));
        if owner.eq_ignore_ascii_case(server) && is_eligible == false {
            access.set(&ToolName::glob(tool), Outcome::Ask);
        }
    }
    access
}

/// The lists `ask` and `deny` in each of `objects`. A denial wins.
fn permissions(layers: &[&Layer], objects: &[&str], separator: char, server: &str) -> Access {
    let mut access = Access::default();
    for (list, outcome) in [("ask", Outcome::Ask), ("deny", Outcome::Block)] {
        for object in objects {
            for rule in texts(layers, &format!("{object}/{list}")) {
                let Some((kind, target)) = rule.trim_end_matches(')').split_once('(') else {
                    continue;
                };
                let (owner, tool) = match target.rsplit_once(separator) {
                    Some(parts) if target != server => parts,
                    _ => (target, "*"),
                };
                if kind.eq_ignore_ascii_case("mcp")
                    && ToolName::glob(owner.trim()).covers(&ToolName::exact(server))
                {
                    access.set(&ToolName::glob(tool.trim()), outcome);
                }
            }
        }
    }
    access
}
