//! An upstream server or a folder, as an application describes it.

use std::fmt;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde_json::json;
use toolcrib_engine::{Problem, SourceSettings, credentials};
use toolcrib_policy::guard::Guards;
use toolcrib_sources::drivers::{FilesDriver, HttpDriver, StdioDriver};
use toolcrib_sources::{FileSettings, Launch, Plan, Program, RunOptions, SourceDriver};

/// A check on the calls of a [`Source`] that asks the [approver](super::Options::approver), whatever
/// the tool's effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guard {
    /// A command's tool is given a file such as `.env`. It also keeps such files out of diffs.
    PrivateFiles,
    /// The arguments hold a credential. It also masks well-known keys in what reads return.
    Keys,
    /// A tool that may reach any host is given one. A [`Rule::allow`](super::Rule::allow) lifts it.
    Destinations,
}

/// An upstream MCP server or a folder. It starts when it is first needed, and is brought back when
/// it fails.
#[derive(Clone)]
pub struct Source {
    target: Target,
    env: IndexMap<String, String>,
    headers: IndexMap<String, String>,
    read_only: bool,
    guards: Guards,
}

#[derive(Clone)]
enum Target {
    Command(PathBuf, Vec<String>),
    Url(String),
    Folder(PathBuf),
}

impl Source {
    fn new(target: Target) -> Self {
        Self {
            target,
            env: IndexMap::new(),
            headers: IndexMap::new(),
            read_only: false,
            guards: Guards::ALL,
        }
    }

    /// A server that speaks over stdio. It inherits only a minimal environment.
    pub fn command(
        program: impl Into<PathBuf>,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self::new(Target::Command(program.into(), args.into_iter().map(Into::into).collect()))
    }

    /// A server that speaks Streamable HTTP.
    pub fn url(url: impl Into<String>) -> Self {
        Self::new(Target::Url(url.into()))
    }

    /// The five file tools, confined to `root`, with the usual secrets in it out of reach.
    pub fn files(root: impl Into<PathBuf>) -> Self {
        Self::new(Target::Folder(root.into()))
    }

    /// Sets a variable for a [`command`](Self::command). One with a name like a credential's is
    /// masked in results.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Sends a header to a [`url`](Self::url). One with a name like a credential's is masked in
    /// results.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    /// Hides and blocks every tool that is not a read, whatever the rules say.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.read_only = true;
        self
    }

    /// Switches one of its guards off. All are on by default.
    #[must_use]
    pub fn without_guard(mut self, guard: Guard) -> Self {
        let guards = &mut self.guards;
        *match guard {
            Guard::PrivateFiles => &mut guards.private_files,
            Guard::Keys => &mut guards.keys,
            Guard::Destinations => &mut guards.destinations,
        } = false;
        self
    }

    /// Those that are typed into its settings, for masking.
    pub(super) fn credentials(&self) -> Vec<String> {
        credentials::in_settings(&match &self.target {
            Target::Command(program, args) => {
                json!({"command": program.to_string_lossy(), "args": args, "env": self.env})
            }
            Target::Url(url) => json!({"url": url, "headers": self.headers}),
            Target::Folder(_) => json!({}),
        })
    }

    pub(super) fn into_plan(self, name: &str) -> Result<Plan, Problem> {
        let Self { target, env, headers, read_only, guards } = self;
        let driver: Box<dyn SourceDriver> = match target {
            Target::Command(command, args) if headers.is_empty() => {
                let env = env.into_iter().collect();
                Box::new(StdioDriver(Program { command, args, env, ..Program::default() }))
            }
            Target::Url(url) if env.is_empty() => {
                Box::new(HttpDriver::new(&url, &headers).map_err(|(_, problem)| problem)?)
            }
            Target::Folder(root) if env.is_empty() && headers.is_empty() => {
                let settings =
                    FileSettings { root, deny: Vec::new(), hidden: Vec::new(), read_only };
                Box::new(FilesDriver(settings))
            }
            _ => {
                let message = "`env` goes only with a command, and `header` only with a URL";
                return Err(Problem::new(message));
            }
        };
        let settings = SourceSettings { read_only, guards, ..SourceSettings::new(name) };
        Ok(Plan::new(settings, RunOptions::default(), Launch::Driver(driver), &[]))
    }
}

/// Leaves out the settings, which can hold credentials.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.target {
            Target::Command(..) => "Stdio",
            Target::Url(_) => "Http",
            Target::Folder(_) => "Files",
        };
        f.debug_struct("Source").field("kind", &format_args!("{kind}")).finish_non_exhaustive()
    }
}
