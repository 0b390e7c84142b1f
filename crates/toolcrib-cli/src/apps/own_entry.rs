//! toolcrib's entry, as each app wants it written.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Map, Value, json};
use toolcrib_engine::Problem;
use toolcrib_gateway::import::{App, TOKEN_VARIABLE};
use toolcrib_state::home::{Home, expand_tilde};

/// Where an app has the project's folder, if it may start the entry elsewhere.
pub(crate) const PROJECT_VARIABLE: &str = "TOOLCRIB_PROJECT";

/// Codex waits 10 s by default, and the first start of a source can take longer.
const CODEX_START_SECONDS: u32 = 60;
/// Gemini CLI waits this long for a call by default, which a stated limit must not undercut.
const GEMINI_CALL_TIMEOUT: Duration = Duration::from_mins(10);
/// As long as a source without a limit of its own gets.
const CALL_TIMEOUT: Duration = Duration::from_mins(5);

pub(super) struct OwnEntry<'a> {
    pub app: App,
    pub home: &'a Home,
    /// `None` if the relay finds it in the home.
    pub token: Option<&'a str>,
    /// Whether it is that of `connect --project`.
    pub is_for_project: bool,
    /// Whether it is in a project's own config, which other people may get.
    pub is_shared: bool,
    /// The longest time that one of the app's sources is set to allow a call.
    pub longest_call: Option<Duration>,
}

impl OwnEntry<'_> {
    /// Keeps whatever the user added to the `old` entry.
    pub(super) fn build(&self, old: Option<&Value>) -> Result<Value, Problem> {
        let fields =
            |value: Option<&Value>| value.and_then(Value::as_object).cloned().unwrap_or_default();
        let env_key = env_key(self.app);
        let mut entry = fields(old);
        let env = self.environment(fields(entry.get(env_key)));
        let kind = match self.app {
            App::ClaudeCode | App::VsCode => Some("stdio"),
            App::OpenCode | App::Copilot => Some("local"),
            _ => None,
        };
        entry.extend(kind.map(|kind| ("type".to_owned(), kind.into())));
        let program = self.program()?;
        if self.app == App::OpenCode {
            entry.insert("command".into(), json!([vec![program], self.arguments()?].concat()));
        } else {
            entry.insert("command".into(), program.into());
            entry.insert("args".into(), self.arguments()?.into());
        }
        if env.is_empty() {
            entry.shift_remove(env_key);
        } else {
            entry.insert(env_key.into(), env.into());
        }
        if self.app == App::Copilot {
            entry.entry("tools").or_insert(json!(["*"]));
        }
        self.set_timeouts(&mut entry);
        Ok(entry.into())
    }

    fn environment(&self, mut env: Map<String, Value>) -> Map<String, Value> {
        if !self.is_shared {
            // Desktop apps start commands with a bare environment. The gateway inherits this one.
            env.insert("PATH".into(), search_path().into());
        } else if self.app == App::Cursor {
            env.insert(PROJECT_VARIABLE.into(), "${workspaceFolder}".into());
        }
        match self.token {
            Some(token) => env.insert(TOKEN_VARIABLE.into(), token.into()),
            None => env.shift_remove(TOKEN_VARIABLE),
        };
        env
    }

    /// Prefers the one on the `PATH`, which stays valid after an upgrade. A shared entry names no
    /// folder of this machine if it need not.
    fn program(&self) -> Result<String, Problem> {
        let running = std::env::current_exe()
            .map_err(|error| Problem::new(format!("cannot tell where toolcrib is: {error}")))?;
        let real = running.canonicalize().ok();
        let is_same = |path: &PathBuf| path.is_absolute() && path.canonicalize().ok() == real;
        match which::which("toolcrib").ok().filter(is_same) {
            Some(_) if self.is_shared => Ok("toolcrib".to_owned()),
            found => unicode(&found.unwrap_or(running)),
        }
    }

    fn arguments(&self) -> Result<Vec<String>, Problem> {
        let mut arguments = vec!["stdio".to_owned()];
        if !self.is_shared || expand_tilde(Path::new("~/.toolcrib"))? != self.home.path() {
            arguments.extend(["--home".to_owned(), unicode(self.home.path())?]);
        }
        if self.token.is_none() {
            arguments.extend(["--app", self.app.id()].map(str::to_owned));
        }
        arguments.extend(self.is_for_project.then(|| "--project".to_owned()));
        Ok(arguments)
    }

    /// The app's limit for this entry now applies to the calls of all its servers.
    fn set_timeouts(&self, entry: &mut Map<String, Value>) {
        if self.app == App::Codex {
            entry.entry("startup_timeout_sec").or_insert(CODEX_START_SECONDS.into());
        }
        let Some((key, per_second)) = self.app.timeout_key() else { return };
        let wanted = match self.app {
            // It waits for hours by default.
            App::ClaudeCode => None,
            App::Gemini => self.longest_call.filter(|limit| *limit > GEMINI_CALL_TIMEOUT),
            // Its one limit is also for the start.
            App::OpenCode => Some(self.longest_call.unwrap_or_default()),
            _ => self.longest_call,
        };
        let Some(wanted) = wanted else { return };
        let limit = (wanted.max(CALL_TIMEOUT) * per_second).as_secs_f64().ceil();
        if entry.get(key).and_then(Value::as_f64).is_none_or(|stated| stated < limit) {
            entry.insert(key.into(), Duration::from_secs_f64(limit).as_secs().into());
        }
    }
}

/// The token that is written in an entry.
pub(super) fn token_in(app: App, entry: &Value) -> Option<&str> {
    entry.get(env_key(app))?.get(TOKEN_VARIABLE)?.as_str()
}

fn env_key(app: App) -> &'static str {
    if app == App::OpenCode { "environment" } else { "env" }
}

/// This process's `PATH`, without the folders that depend on where it runs.
fn search_path() -> String {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    std::env::join_paths(folders).unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn unicode(path: &Path) -> Result<String, Problem> {
    let not_unicode = || Problem::new(format!("the path {} is not Unicode", path.display()));
    path.to_str().map(str::to_owned).ok_or_else(not_unicode)
}
