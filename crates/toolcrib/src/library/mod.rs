//! The library: the binary's gate and MCP server, around an application's own tools and its own
//! idea of who may use them. It reads no file and keeps no database.

mod cache;
mod catalog;
mod client_info;
mod clients;
mod error;
mod exposure;
mod grant;
mod module;
mod options;
mod request_client;
mod resolved;
mod resolver;
mod routes;
mod rule;
mod server;
mod setup;
mod source;
mod tool;

use std::sync::Arc;

pub use catalog::{Catalog, Toolset};
pub use client_info::ClientInfo;
pub use error::{BoxError, Error};
pub use exposure::{ExposurePolicy, Mode};
pub use grant::Grant;
pub use options::Options;
pub use resolver::{BearerResolver, ResolveError, Resolver, StaticResolver};
pub use rule::{ApprovalRequest, Rule, Verdict};
pub use server::{Server, create_mcp_server, create_permission_based_mcp_server};
pub use source::{Guard, Source};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
pub use tool::{Caller, NoArguments, Tool};
use toolcrib_engine::{Mask, NoStore, Problem, Snapshot, random};
use toolcrib_mcp::ListKind;
use toolcrib_mcp::server::Endpoint;
use toolcrib_serve::{GateService, HostCheck};
use toolcrib_sources::{Change, Host, InForce, Plan, Publisher};

use self::clients::Clients;
use self::resolved::Lists;
use self::setup::Setup;

/// What a server's routes and tasks share.
struct Core {
    options: Options,
    publisher: Publisher<Self>,
    host_check: HostCheck,
    endpoint: Endpoint<GateService>,
    setup: Arc<Setup>,
    clients: Clients,
    lists: Lists,
    rules: Vec<Arc<toolcrib_policy::Rule>>,
    mask: Arc<Mask>,
    stopping: CancellationToken,
    /// Listeners, and requests that are being answered.
    busy: TaskTracker,
}

impl Core {
    fn new(setup: Setup, resolver: impl Resolver, options: Options) -> Result<Arc<Self>, Error> {
        check(&setup, &options)?;
        let compile = |(number, rule): (usize, &Rule)| {
            let compiled = toolcrib_policy::Rule::compile(number, rule.0.clone());
            compiled.map(Arc::new).map_err(|error| Error(format!("rule {number}: {error}")))
        };
        let rules: Vec<_> = (1..).zip(&options.rules).map(compile).collect::<Result<_, _>>()?;
        let mask = Mask::new(setup.credentials.iter().map(String::as_str))
            .map_err(|error| Error(error.to_string()))?;
        let endpoint = Endpoint::new(GateService::new(random()?));
        let setup = Arc::new(setup);
        let core = Arc::new_cyclic(|core| Self {
            publisher: Publisher::new(core.clone(), setup.clone(), Arc::new(NoStore), None),
            host_check: HostCheck::new(None, &options.allowed_hosts, &options.allowed_origins),
            setup: setup.clone(),
            clients: Clients::new(resolver, &options),
            lists: Lists::default(),
            mask: Arc::new(mask),
            stopping: CancellationToken::new(),
            busy: TaskTracker::new(),
            options,
            endpoint,
            rules,
        });
        core.publisher.apply(setup);
        Ok(core)
    }
}

impl Host for Core {
    type Setup = Setup;
    type Derived = ();

    fn publisher(&self) -> &Publisher<Self> {
        &self.publisher
    }

    fn plans(setup: &Setup) -> &[Arc<Plan>] {
        &setup.plans
    }

    /// The application's own tools win over a source's of the same id.
    fn build(&self, setup: &Setup, tools: toolcrib_engine::Catalog) -> (Snapshot, ()) {
        let catalog = tools.tools().cloned().chain(setup.own_tools().into_values()).collect();
        (Snapshot::new(catalog, [], self.rules.clone(), self.mask.clone()), ())
    }

    /// Every client is told of prompts and resources, since grants are only cached here.
    fn source_changed(&self, change: Change) {
        if let Change::Contents(kind, _) = change {
            for principal in self.endpoint.principals() {
                self.endpoint.list_changed(&principal, kind);
            }
        }
    }

    /// Tells the clients whose list of tools has changed.
    fn published(&self, _: &InForce<Self>, after: &InForce<Self>) {
        let changed = self.lists.changed(&after.snapshot);
        if self.options.mode == Mode::Search {
            return;
        }
        let cached = self
            .clients
            .principals(|client| changed.iter().any(|list| Arc::ptr_eq(list, &client.list)));
        for principal in self.endpoint.principals() {
            // One that only listens can have dropped out of the cache, and its list with it.
            if cached.get(principal.as_str()) != Some(&false) {
                self.endpoint.list_changed(&principal, ListKind::Tools);
            }
        }
    }
}

/// A misspelt key or tool would leave a denylist or a rule silently without effect.
fn check(setup: &Setup, options: &Options) -> Result<(), Problem> {
    if !matches!(options.separator.as_str(), "__" | ".") {
        return Err(Problem::new("the separator must be \"__\" or \".\""));
    }
    if let Some(key) = options.exposure.0.keys().find(|key| !setup.has(key)) {
        return Err(Problem::new(format!("the exposure policy names the unknown toolset `{key}`"))
            .suggest(key, setup.keys()));
    }
    let own = setup.own_tools();
    let rules = (1..).zip(&options.rules);
    let named =
        rules.flat_map(|(number, rule)| rule.0.tools.iter().map(move |tool| (number, tool)));
    for (number, text) in named {
        let pattern = toolcrib_policy::Pattern::new(text);
        let may_be_of = |key: &str| match text.split_once('.') {
            Some((of, _)) => toolcrib_policy::Pattern::new(of).matches(key),
            None => !pattern.is_exact(),
        };
        if !own.values().any(|tool| pattern.selects(&tool.facts))
            && !setup.keys().any(|key| may_be_of(key) && !setup.is_inline(key))
        {
            let problem =
                Problem::new(format!("rule {number} names `{text}`, which matches no tool"));
            return Err(problem.suggest(text, own.keys().map(String::as_str)));
        }
    }
    Ok(())
}
