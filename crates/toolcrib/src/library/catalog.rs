//! What an application offers, as it describes it. Nothing here runs.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::{BoxError, Tool};
use crate::config::SourceSpec;

pub(super) type Loader =
    Box<dyn Fn() -> BoxFuture<'static, Result<Vec<Tool>, BoxError>> + Send + Sync>;

/// Toolsets by key, and the modules that they can draw on. `C` is the context that module loaders
/// share.
pub struct Catalog<C = ()> {
    context: Arc<C>,
    pub(super) toolsets: Vec<(String, Toolset)>,
    pub(super) modules: Vec<(String, Loader)>,
}

impl Catalog {
    /// An empty catalog whose loaders need no context.
    pub fn new() -> Self {
        Self::with_context(())
    }
}

impl Default for Catalog {
    fn default() -> Self {
        Self::new()
    }
}

impl<C: Send + Sync + 'static> Catalog<C> {
    /// An empty catalog whose loaders are given `context`, such as a database pool.
    pub fn with_context(context: C) -> Self {
        Self { context: Arc::new(context), toolsets: Vec::new(), modules: Vec::new() }
    }

    /// Adds a toolset. Its key is what grants name, and starts its tools' ids: `key.tool`. A key
    /// has up to 64 letters, digits, `_` and `-`, and `_meta` is reserved.
    #[must_use]
    pub fn toolset(mut self, key: impl Into<String>, toolset: Toolset) -> Self {
        self.toolsets.push((key.into(), toolset));
        self
    }

    /// Adds a module. `loader` runs when a toolset that [names](Toolset::module) it is first
    /// needed, and once it has succeeded never again. A failure is logged, shown by
    /// [`Server::failures`](super::Server::failures), and retried.
    #[must_use]
    pub fn module<F>(
        mut self,
        name: impl Into<String>,
        loader: impl Fn(Arc<C>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<Tool>, BoxError>> + Send + 'static,
    {
        let context = self.context.clone();
        self.modules.push((name.into(), Box::new(move || loader(context.clone()).boxed())));
        self
    }
}

impl<C> fmt::Debug for Catalog<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Catalog").field("toolsets", &self.toolsets).finish_non_exhaustive()
    }
}

/// Tools that are granted together.
#[derive(Clone, Debug)]
pub struct Toolset {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) decision_criteria: Option<String>,
    pub(super) tools: Vec<Tool>,
    pub(super) modules: Vec<String>,
    pub(super) source: Option<Source>,
}

impl Toolset {
    /// An empty toolset. In dynamic mode a model chooses by its name and description.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        let (name, description) = (name.into(), description.into());
        Self {
            name,
            description,
            decision_criteria: None,
            tools: Vec::new(),
            modules: Vec::new(),
            source: None,
        }
    }

    /// Adds a tool. It runs once granted, unless a [`Rule`](super::Rule) says otherwise.
    #[must_use]
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Adds the tools of one of the catalog's [modules](Catalog::module).
    #[must_use]
    pub fn module(mut self, name: impl Into<String>) -> Self {
        self.modules.push(name.into());
        self
    }

    /// Adds the tools of an upstream server or a folder, in place of an earlier source. They are
    /// not the application's own, so all but their reads ask unless a [`Rule`](super::Rule) allows.
    #[must_use]
    pub fn source(self, source: Source) -> Self {
        Self { source: Some(source), ..self }
    }

    /// Tells a model in dynamic mode when to enable this toolset.
    #[must_use]
    pub fn decision_criteria(self, criteria: impl Into<String>) -> Self {
        Self { decision_criteria: Some(criteria.into()), ..self }
    }
}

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
    pub(super) spec: SourceSpec,
    /// The program or the folder, which need not be text.
    pub(super) path: PathBuf,
}

impl Source {
    /// A server that speaks over stdio. It inherits only a minimal environment.
    pub fn command(
        program: impl Into<PathBuf>,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let (path, args) = (program.into(), args.into_iter().map(Into::into).collect());
        Self {
            spec: SourceSpec {
                command: Some(path.display().to_string()),
                args,
                ..SourceSpec::default()
            },
            path,
        }
    }

    /// A server that speaks Streamable HTTP.
    pub fn url(url: impl Into<String>) -> Self {
        Self {
            spec: SourceSpec { url: Some(url.into()), ..SourceSpec::default() },
            path: PathBuf::new(),
        }
    }

    /// The five file tools, confined to `root`, with the usual secrets in it out of reach.
    pub fn files(root: impl Into<PathBuf>) -> Self {
        let path = root.into();
        Self {
            spec: SourceSpec { root: Some(path.display().to_string()), ..SourceSpec::default() },
            path,
        }
    }

    /// Sets a variable for a [`command`](Self::command). One with a name like a credential's is
    /// masked in results.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.spec.env.insert(name.into(), value.into());
        self
    }

    /// Sends a header to a [`url`](Self::url). One with a name like a credential's is masked in
    /// results.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.spec.headers.insert(name.into(), value.into());
        self
    }

    /// Hides and blocks every tool that is not a read, whatever the rules say.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.spec.read_only = Some(true);
        self
    }

    /// Switches one of its guards off. All are on by default.
    #[must_use]
    pub fn without_guard(mut self, guard: Guard) -> Self {
        let guards = &mut self.spec.guards;
        *match guard {
            Guard::PrivateFiles => &mut guards.private_files,
            Guard::Keys => &mut guards.keys,
            Guard::Destinations => &mut guards.destinations,
        } = Some(false);
        self
    }
}

/// Leaves out the settings, which can hold credentials.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("kind", &self.spec.kind()).finish_non_exhaustive()
    }
}
