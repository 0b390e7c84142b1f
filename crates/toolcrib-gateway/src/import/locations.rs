//! Where each app keeps its servers, and the settings that restrict them.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde_json::Value;
use toolcrib_engine::Problem;
use toolcrib_state::home::{disk, expand_tilde};

use super::App;

impl App {
    /// The config that holds for all of the user's projects. It need not exist.
    pub fn user_config(self) -> Result<PathBuf, Problem> {
        Ok(first_existing(&self.user_places()?))
    }

    /// The user's configs that the app reads together.
    pub fn user_configs(self) -> Result<Vec<PathBuf>, Problem> {
        if self == Self::OpenCode { self.user_places() } else { Ok(vec![self.user_config()?]) }
    }

    /// The config of the project in `folder`, if the app has such a thing. It need not exist.
    pub fn project_config(self, folder: &Path) -> Option<PathBuf> {
        let mut places = within(folder, self.project_places());
        if self != Self::OpenCode {
            places.truncate(1);
        }
        (!places.is_empty()).then(|| first_existing(&places))
    }

    /// All of a project's configs that the app reads together.
    pub fn project_configs(self, folder: &Path) -> Vec<PathBuf> {
        within(folder, self.project_places())
    }

    /// The app whose config a file is, if its path tells.
    pub(super) fn owning(path: &Path) -> Option<Self> {
        let is_in = |folder: &str| path.iter().any(|part| part.eq_ignore_ascii_case(folder));
        let by_name = match path.file_name()?.to_str()? {
            "claude_desktop_config.json" => Some(Self::ClaudeDesktop),
            ".claude.json" => Some(Self::ClaudeCode),
            "mcp_config.json" if is_in(".gemini") || is_in(".agents") => Some(Self::Antigravity),
            "mcp_config.json" => Some(Self::Windsurf),
            "mcp-config.json" if is_in(".copilot") => Some(Self::Copilot),
            _ => path.extension()?.eq_ignore_ascii_case("toml").then_some(Self::Codex),
        };
        let by_place = |app: &Self| app.project_places().iter().any(|file| path.ends_with(file));
        user_of(path).or(by_name).or_else(|| Self::all().find(by_place))
    }

    /// The user's other files that can switch a server or a tool off.
    pub(super) fn user_settings(self) -> Result<Vec<PathBuf>, Problem> {
        let folder = self.folder()?;
        Ok(match self {
            Self::ClaudeCode => {
                let system =
                    system_folder("claude-code", "ClaudeCode", r"C:\Program Files\ClaudeCode");
                let own = claude_folder()?;
                let mut files =
                    vec![own.join("settings.json"), system.join("managed-settings.json")];
                files.extend(files_in(&system.join("managed-settings.d"), "json"));
                files
            }
            Self::Cursor => {
                vec![folder.join("cli-config.json"), editor_folder("Cursor")?.join(USER_DATABASE)]
            }
            Self::VsCode => within(&folder, &["settings.json", USER_DATABASE]),
            Self::OpenCode => agent_files(&folder),
            Self::Gemini => {
                let folders = [folder.join("policies"), gemini_admin_policies()];
                let policies = folders.iter().flat_map(|folder| files_in(folder, "toml"));
                policies.chain([folder.join(GEMINI_ENABLEMENT)]).collect()
            }
            Self::Copilot => within(&folder, &["config.json", "settings.json"]),
            Self::Antigravity => {
                within(&folder, &["antigravity-cli/settings.json", "config/config.json"])
            }
            _ => Vec::new(),
        })
    }

    /// Likewise for a project, its configs included.
    pub(super) fn project_settings(self, project: &Path) -> Result<Vec<PathBuf>, Problem> {
        let others: &[&str] = match self {
            Self::ClaudeCode => &[".claude/settings.json", ".claude/settings.local.json"],
            Self::Cursor => &[".cursor/cli.json"],
            Self::Copilot => {
                &[".github/copilot/settings.json", ".github/copilot/settings.local.json"]
            }
            _ => &[],
        };
        let mut files = within(project, &[self.project_places(), others].concat());
        if self == Self::Cursor {
            let path = project.to_string_lossy();
            let words = path.split(|c: char| !c.is_ascii_alphanumeric());
            let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
            files.push(self.folder()?.join("projects").join(name).join("mcp-disabled.json"));
        }
        if self == Self::OpenCode {
            files.extend(agent_files(&project.join(".opencode")));
        }
        Ok(files)
    }

    /// Each folder that the editor has opened and that still exists, with its database.
    pub(super) fn workspace_databases(self) -> Result<Vec<(PathBuf, PathBuf)>, Problem> {
        let own = match self {
            Self::Cursor => editor_folder("Cursor")?,
            Self::VsCode => self.folder()?,
            _ => return Ok(Vec::new()),
        };
        let opened = |storage: PathBuf| {
            let text = disk::read(&storage.join("workspace.json")).ok()??;
            let record: Value = serde_json::from_str(&text.clean).ok()?;
            let url = url::Url::parse(record.get("folder")?.as_str()?).ok()?;
            let folder =
                url.to_file_path().ok().filter(|it| url.scheme() == "file" && it.is_dir())?;
            Some((real_path(&folder), storage.join("state.vscdb")))
        };
        let storages = own.join("workspaceStorage").read_dir().into_iter().flatten().flatten();
        let mut found: Vec<_> = storages.filter_map(|storage| opened(storage.path())).collect();
        found.sort();
        Ok(found)
    }

    /// The folder of the user's config.
    fn folder(self) -> Result<PathBuf, Problem> {
        let user = expand_tilde(Path::new("~"))?;
        let (xdg, desktop) = (config_folder()?, settings_folder()?);
        Ok(match self {
            Self::ClaudeDesktop => {
                let local = absolute_variable("LOCALAPPDATA");
                local.and_then(|local| claude_package(&local)).unwrap_or(desktop).join("Claude")
            }
            Self::ClaudeCode => variable("CLAUDE_CONFIG_DIR").unwrap_or(user),
            Self::Cursor => user.join(".cursor"),
            Self::VsCode => editor_folder("Code")?,
            Self::Codex => variable("CODEX_HOME").unwrap_or(user.join(".codex")),
            Self::Gemini => variable("GEMINI_CLI_HOME").unwrap_or(user).join(".gemini"),
            Self::Windsurf => user.join(".codeium"),
            Self::OpenCode => xdg.join("opencode"),
            Self::Zed if cfg!(target_os = "macos") => user.join(".config/zed"),
            Self::Zed => desktop.join(if cfg!(windows) { "Zed" } else { "zed" }),
            Self::Copilot => variable("COPILOT_HOME").unwrap_or(user.join(".copilot")),
            Self::Antigravity => user.join(".gemini"),
        })
    }

    /// Where the user's config can be, the usual place first.
    fn user_places(self) -> Result<Vec<PathBuf>, Problem> {
        let names: &[&str] = match self {
            Self::ClaudeDesktop => &["claude_desktop_config.json"],
            Self::ClaudeCode => &[".claude.json"],
            Self::Cursor | Self::VsCode => &["mcp.json"],
            Self::Codex => &["config.toml"],
            Self::Gemini | Self::Zed => &["settings.json"],
            Self::Windsurf => &["windsurf/mcp_config.json", "mcp_config.json"],
            Self::OpenCode => &["opencode.json", "opencode.jsonc", "config.json"],
            Self::Copilot => &["mcp-config.json"],
            Self::Antigravity => &["config/mcp_config.json", "antigravity/mcp_config.json"],
        };
        Ok(within(&self.folder()?, names))
    }

    fn project_places(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &[".mcp.json"],
            Self::Cursor => &[".cursor/mcp.json"],
            Self::VsCode => &[".vscode/mcp.json", ".vscode/settings.json"],
            Self::Codex => &[".codex/config.toml"],
            Self::Gemini => &[".gemini/settings.json"],
            Self::OpenCode => &[
                "opencode.json",
                "opencode.jsonc",
                ".opencode/opencode.json",
                ".opencode/opencode.jsonc",
            ],
            Self::Zed => &[".zed/settings.json"],
            Self::Copilot => &[".github/mcp.json"],
            Self::Antigravity => &[".agents/mcp_config.json"],
            Self::ClaudeDesktop | Self::Windsurf => &[],
        }
    }
}

const USER_DATABASE: &str = "globalStorage/state.vscdb";
pub(super) const GEMINI_ENABLEMENT: &str = "mcp-server-enablement.json";

fn config_folder() -> Result<PathBuf, Problem> {
    absolute_variable("XDG_CONFIG_HOME").map_or_else(|| expand_tilde(Path::new("~/.config")), Ok)
}

/// Where desktop apps keep their settings.
fn settings_folder() -> Result<PathBuf, Problem> {
    let user = expand_tilde(Path::new("~"))?;
    if cfg!(target_os = "macos") {
        Ok(user.join("Library/Application Support"))
    } else if cfg!(windows) {
        Ok(absolute_variable("APPDATA").unwrap_or(user.join("AppData/Roaming")))
    } else {
        config_folder()
    }
}

/// Where VS Code, or an editor that is built on it, keeps the user's state.
fn editor_folder(product: &str) -> Result<PathBuf, Problem> {
    Ok(settings_folder()?.join(product).join("User"))
}

/// OpenCode's agents below one of its folders.
fn agent_files(folder: &Path) -> Vec<PathBuf> {
    let walks = within(folder, &["agent", "agents", "mode", "modes"]).into_iter().flat_map(|top| {
        WalkBuilder::new(top)
            .standard_filters(false)
            .follow_links(true)
            .sort_by_file_name(Ord::cmp)
            .build()
    });
    let files = walks.flatten().map(ignore::DirEntry::into_path);
    files.filter(|file| file.extension().is_some_and(|own| own == "md")).collect()
}

/// Where Claude Code keeps the user's settings and plugins.
pub(super) fn claude_folder() -> Result<PathBuf, Problem> {
    Ok(variable("CLAUDE_CONFIG_DIR").unwrap_or(App::ClaudeCode.folder()?.join(".claude")))
}

pub(super) fn gemini_admin_policies() -> PathBuf {
    system_folder("gemini-cli", "GeminiCli", r"C:\ProgramData\gemini-cli").join("policies")
}

/// The folder of the project whose config the absolute path `file` is, for whichever app.
pub fn project_of(file: &Path) -> Option<PathBuf> {
    // Most disks of macOS and Windows ignore case.
    let lower = PathBuf::from(file.to_string_lossy().to_lowercase());
    let places = App::all().flat_map(App::project_places).filter(|place| lower.ends_with(place));
    let depth = places.map(|place| Path::new(place).components().count()).max()?;
    file.ancestors().nth(depth).filter(|_| user_of(file).is_none()).map(Path::to_owned)
}

/// `path` without links and `..`, if it exists, in the form in which apps write it.
pub fn real_path(path: &Path) -> PathBuf {
    let Ok(real) = path.canonicalize() else { return path.components().collect() };
    let plain = real.to_str().and_then(|text| text.strip_prefix(r"\\?\"));
    plain.filter(|plain| !plain.starts_with("UNC")).map_or(real.clone(), PathBuf::from)
}

/// The app whose user-wide config `file` is.
fn user_of(file: &Path) -> Option<App> {
    let file = real_path(file);
    App::all().find(|app| app.user_places().iter().flatten().any(|own| real_path(own) == file))
}

/// Windows redirects the settings of an app that was installed as a package.
fn claude_package(local: &Path) -> Option<PathBuf> {
    let packages = local.join("Packages").read_dir().ok()?.flatten();
    let own = packages.filter(|entry| entry.file_name().to_string_lossy().starts_with("Claude_"));
    own.map(|entry| entry.path().join("LocalCache/Roaming"))
        .find(|path| path.join("Claude").is_dir())
}

/// Where an administrator puts an app's settings.
fn system_folder(on_linux: &str, on_macos: &str, on_windows: &str) -> PathBuf {
    if cfg!(target_os = "macos") {
        Path::new("/Library/Application Support").join(on_macos)
    } else if cfg!(windows) {
        on_windows.into()
    } else {
        Path::new("/etc").join(on_linux)
    }
}

fn within(folder: &Path, names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(|name| folder.join(name).components().collect()).collect()
}

fn first_existing(places: &[PathBuf]) -> PathBuf {
    places.iter().find(|place| place.exists()).or(places.first()).cloned().unwrap_or_default()
}

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        entries.filter(|file| file.extension().is_some_and(|own| own == extension)).collect();
    files.sort();
    files
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn absolute_variable(name: &str) -> Option<PathBuf> {
    variable(name).filter(|path| path.is_absolute())
}
