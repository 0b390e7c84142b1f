//! The MCP apps that servers can be imported from, and how their configs differ.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The name of toolcrib's own entry in an app's config.
pub const OWN_ENTRY: &str = "toolcrib";
/// The name of its entry for one project. Under the same name it would hide the other, and under a
/// longer one, some apps' names for its tools would exceed 64 characters.
pub const PROJECT_ENTRY: &str = "crib-proj";
/// Where `toolcrib stdio` finds its client's token.
pub const TOKEN_VARIABLE: &str = "TOOLCRIB_TOKEN";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[derive(Serialize, Deserialize, JsonSchema, strum::EnumIter, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum App {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    #[serde(rename = "vscode")]
    #[strum(serialize = "vscode")]
    VsCode,
    Codex,
    Gemini,
    Windsurf,
    #[serde(rename = "opencode")]
    #[strum(serialize = "opencode")]
    OpenCode,
    Zed,
    Copilot,
    Antigravity,
}

impl App {
    pub fn all() -> impl Iterator<Item = Self> {
        <Self as strum::IntoEnumIterator>::iter()
    }

    /// Its name on the command line.
    pub fn id(self) -> &'static str {
        self.into()
    }

    /// The app that `connect` would give a client of this name.
    pub fn of_client(name: &str) -> Option<Self> {
        Self::all().find(|app| name.split('@').next() == Some(app.id()))
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::Cursor => "Cursor",
            Self::VsCode => "VS Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Windsurf => "Windsurf",
            Self::OpenCode => "OpenCode",
            Self::Zed => "Zed",
            Self::Copilot => "Copilot CLI",
            Self::Antigravity => "Antigravity",
        }
    }

    /// The key under which its servers are.
    pub fn section(self) -> &'static str {
        match self {
            Self::VsCode => "servers",
            Self::Codex => "mcp_servers",
            Self::OpenCode => "mcp",
            Self::Zed => "context_servers",
            _ => "mcpServers",
        }
    }

    /// The key of an entry's time limit for calls, and how many of its units make a second.
    pub fn timeout_key(self) -> Option<(&'static str, u32)> {
        match self {
            Self::Codex => Some(("tool_timeout_sec", 1)),
            Self::Zed => Some(("timeout", 1)),
            Self::ClaudeCode | Self::Gemini | Self::OpenCode | Self::Copilot => {
                Some(("timeout", 1000))
            }
            _ => None,
        }
    }
}

/// Recognises toolcrib's own entry by its command or its client token.
pub fn is_own_entry(written: &Value) -> bool {
    let command = written.pointer("/command/0").or(written.get("command")).and_then(Value::as_str);
    let program = command.unwrap_or_default().rsplit(['/', '\\']).next().unwrap_or_default();
    let has_token = |key| written.get(key).is_some_and(|env| env.get(TOKEN_VARIABLE).is_some());
    program.trim_end_matches(".exe") == "toolcrib"
        || ["env", "environment"].into_iter().any(has_token)
        || written.to_string().contains("Bearer tcc_")
}
