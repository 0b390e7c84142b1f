//! The MCP apps that servers can be imported from, and where their configs are.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::Problem;
use toolcrib_state::home::expand_tilde;

/// The name of toolcrib's own entry in an app's config.
pub const OWN_ENTRY: &str = "toolcrib";
/// Where `toolcrib stdio` finds its client's token.
pub const TOKEN_VARIABLE: &str = "TOOLCRIB_TOKEN";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

impl App {
    pub fn all() -> impl Iterator<Item = Self> {
        <Self as strum::IntoEnumIterator>::iter()
    }

    /// Its name on the command line.
    pub fn id(self) -> &'static str {
        self.into()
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
        }
    }

    /// The config that holds for all of the user's projects. It need not exist.
    pub fn user_config(self) -> Result<PathBuf, Problem> {
        let user = expand_tilde(Path::new("~"))?;
        let settings = app_settings(&user);
        let moved =
            |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = match self {
            Self::ClaudeDesktop => settings.join("Claude/claude_desktop_config.json"),
            Self::ClaudeCode => moved("CLAUDE_CONFIG_DIR").unwrap_or(user).join(".claude.json"),
            Self::Cursor => user.join(".cursor/mcp.json"),
            Self::VsCode => settings.join("Code/User/mcp.json"),
            Self::Codex => moved("CODEX_HOME").unwrap_or(user.join(".codex")).join("config.toml"),
            Self::Gemini => user.join(".gemini/settings.json"),
            Self::Windsurf => {
                let editor = user.join(".codeium/windsurf/mcp_config.json");
                let plugin = user.join(".codeium/mcp_config.json");
                if plugin.exists() && !editor.exists() { plugin } else { editor }
            }
        };
        Ok(path.components().collect())
    }

    /// Where in a project's folder it keeps that project's servers.
    pub fn project_config(self) -> Option<&'static Path> {
        let path = match self {
            Self::ClaudeCode => ".mcp.json",
            Self::Cursor => ".cursor/mcp.json",
            Self::VsCode => ".vscode/mcp.json",
            Self::Codex => ".codex/config.toml",
            Self::Gemini => ".gemini/settings.json",
            Self::ClaudeDesktop | Self::Windsurf => return None,
        };
        Some(Path::new(path))
    }

    /// The app whose config a file of this name is, if the name tells.
    pub(super) fn owning(path: &Path) -> Option<Self> {
        let by_name = match path.file_name()?.to_str()? {
            "claude_desktop_config.json" => Some(Self::ClaudeDesktop),
            ".claude.json" => Some(Self::ClaudeCode),
            "mcp_config.json" => Some(Self::Windsurf),
            _ => path.extension()?.eq_ignore_ascii_case("toml").then_some(Self::Codex),
        };
        let by_place = |app: &Self| app.project_config().is_some_and(|file| path.ends_with(file));
        by_name.or_else(|| Self::all().find(by_place))
    }

    /// The key under which its servers are.
    pub fn section(self) -> &'static str {
        match self {
            Self::VsCode => "servers",
            Self::Codex => "mcp_servers",
            _ => "mcpServers",
        }
    }
}

/// The folder of desktop apps' settings, for the user whose home is `user`.
fn app_settings(user: &Path) -> PathBuf {
    let chosen = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    if cfg!(target_os = "macos") {
        user.join("Library/Application Support")
    } else if cfg!(windows) {
        chosen("APPDATA").unwrap_or_else(|| user.join("AppData").join("Roaming"))
    } else {
        chosen("XDG_CONFIG_HOME").unwrap_or_else(|| user.join(".config"))
    }
}
