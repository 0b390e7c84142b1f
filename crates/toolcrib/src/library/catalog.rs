//! What an application offers, as it describes it. Nothing here runs.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::{BoxError, Source, Tool};

pub(super) type Loader =
    Box<dyn Fn() -> BoxFuture<'static, Result<Vec<Tool>, BoxError>> + Send + Sync>;

/// Toolsets by key, and the modules that they can draw on. `C` is the context that module loaders
/// share.
#[derive(derive_more::Debug)]
pub struct Catalog<C = ()> {
    #[debug(skip)]
    context: Arc<C>,
    pub(super) toolsets: Vec<(String, Toolset)>,
    #[debug(skip)]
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
