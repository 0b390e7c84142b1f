//! The config that a new home starts with.

use std::path::Path;

use toolcrib_engine::Problem;

use super::settle::Debouncer;
use crate::home::Home;
use crate::home::disk::Access;

/// The client that a new home has.
pub const DEFAULT_CLIENT: &str = "default";

/// Whether `folder` is the root, contains the user's home or lies inside toolcrib's.
pub fn is_too_wide(folder: &Path, home: &Home) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = real(folder);
    folder.parent().is_none()
        || std::env::home_dir().is_some_and(|user| real(&user).starts_with(&folder))
        || folder.starts_with(real(home.path()))
}

/// Makes the home and its config, with a file source on `folder` if one is given. `false` if there
/// was a config already.
pub async fn create(home: &Home, folder: Option<&str>) -> Result<bool, Problem> {
    home.create()?;
    if home.config().symlink_metadata().is_ok() {
        return Ok(false);
    }
    // Some editors take the file away for a moment while they save it.
    let (_lock, files) = Debouncer::new(home).lock_settled().await?;
    let is_new = home.config().symlink_metadata().is_err();
    if is_new {
        files.write(&home.config(), text(folder).into(), Access::AsBefore)?;
    }
    Ok(is_new)
}

fn text(folder: Option<&str>) -> String {
    let files = match folder {
        Some(folder) => {
            let root = toml_edit::Value::from(folder.replace("${", "$${"));
            format!("[sources.files]\nroot = {root}")
        }
        None => "# [sources.files]\n# root = \"~/project\"".to_owned(),
    };
    format!(
        r#"# toolcrib's settings. Edits take effect within 3 seconds; `toolcrib check` finds mistakes.
# The file is safe to commit: keep keys in `toolcrib secret set NAME` and write "${{secret:NAME}}".
version = 1

[server]
listen = "127.0.0.1:7878"

# Sources are where tools come from: a folder, or an MCP server.
#
# [sources.git]
# command = "uvx"
# args = ["mcp-server-git"]
#
# [sources.tracker]
# url = "https://tracker.example.com/mcp"
# headers = {{ Authorization = "Bearer ${{secret:tracker}}" }}

{files}

# Reads run at once, and other calls wait for `toolcrib approvals`. Rules change that:
#
# [[rules]]
# tools = ["files.write_file", "files.edit_file"]
# when = 'within(args.path, "docs")'
# then = "allow"    # or "ask", "block"

# Each agent is a client with a token of its own: `toolcrib client add NAME`.
# It sees only its toolsets: "builtin-minimal" reads, "builtin-standard" also writes,
# "builtin-full" has everything, and `toolcrib toolset create` makes your own.

[clients.{DEFAULT_CLIENT}]
toolsets = ["builtin-standard"]
"#
    )
}
