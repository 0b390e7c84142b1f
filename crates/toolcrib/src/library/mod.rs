//! The library: the binary's gate and MCP server, around an application's own tools and its own
//! idea of who may use them. It reads no file and keeps no database.

mod cache;
mod catalog;
mod client_info;
mod clients;
mod error;
mod exposure;
mod grant;
mod known;
mod module;
mod options;
mod resolver;
mod routes;
mod rule;
mod server;
mod stock;
mod tool;
mod visitor;

use std::sync::{Arc, Weak};

pub use catalog::{Catalog, Guard, Source, Toolset};
pub use client_info::ClientInfo;
pub use error::{BoxError, Error};
pub use exposure::{ExposurePolicy, Mode};
pub use grant::Grant;
pub use options::Options;
pub use resolver::{BearerResolver, ResolveError, Resolver, StaticResolver};
pub use rule::{ApprovalRequest, Rule, Verdict};
pub use server::{Server, create_mcp_server, create_permission_based_mcp_server};
use tokio::sync::broadcast::error::RecvError;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
pub use tool::{Caller, NoArguments, Tool};
use toolcrib_engine::{Gate, Mask, NoStore, Problem, Snapshot, random};
use toolcrib_mcp::ListKind;
use toolcrib_mcp::server::Endpoint;
use toolcrib_serve::{GateService, HostCheck};

use self::clients::Clients;
use self::known::Lists;
use self::stock::{Checked, Stock};
use crate::sources::{Host, Sources};

/// What a server's routes and tasks share.
struct Core {
    options: Options,
    gate: Arc<Gate>,
    host_check: HostCheck,
    endpoint: Endpoint<GateService>,
    stock: Stock,
    clients: Clients,
    lists: Lists,
    rules: Vec<Arc<toolcrib_policy::Rule>>,
    mask: Arc<Mask>,
    publishing: parking_lot::Mutex<()>,
    stopping: CancellationToken,
    /// Listeners, and requests that are being answered.
    busy: TaskTracker,
}

impl Core {
    fn new(
        catalog: Checked,
        resolver: impl Resolver,
        options: Options,
    ) -> Result<Arc<Self>, Error> {
        check(&catalog, &options)?;
        let compile = |(number, rule): (usize, &Rule)| {
            let compiled = toolcrib_policy::Rule::compile(number, rule.0.clone());
            compiled.map(Arc::new).map_err(|error| Error(format!("rule {number}: {error}")))
        };
        let rules: Vec<_> = (1..).zip(&options.rules).map(compile).collect::<Result<_, _>>()?;
        let mask = Mask::new(catalog.credentials().iter().map(String::as_str))
            .map_err(|error| Error(error.to_string()))?;
        let (gate, endpoint) =
            (Arc::new(Gate::new(Arc::new(NoStore))), Endpoint::new(GateService::new(random()?)));

        let core = Arc::new_cyclic(|core: &Weak<Self>| {
            let core = core.clone();
            let tools_changed = move || core.upgrade().iter().for_each(|core| core.publish());
            let sources = Sources::new(Host::new(gate.clone(), None, tools_changed, || {}));
            Self {
                host_check: HostCheck::new(None, &options.allowed_hosts, &options.allowed_origins),
                stock: Stock::new(catalog, sources),
                clients: Clients::new(resolver, &options),
                lists: Lists::default(),
                mask: Arc::new(mask),
                publishing: parking_lot::Mutex::default(),
                stopping: CancellationToken::new(),
                busy: TaskTracker::new(),
                options,
                gate,
                endpoint,
                rules,
            }
        });
        core.publish();
        core.pass_on_content_changes();
        Ok(core)
    }

    /// Every client is told, since grants are only cached here.
    fn pass_on_content_changes(&self) {
        let mut changes = self.stock.sources.host().content_changes.subscribe();
        let endpoint = self.endpoint.clone();
        tokio::spawn(async move {
            loop {
                match changes.recv().await {
                    Ok((kind, _)) => {
                        for principal in endpoint.principals() {
                            endpoint.list_changed(&principal, kind);
                        }
                    }
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return,
                }
            }
        });
    }

    /// Puts the present tools in force, and tells the clients whose list that changes.
    fn publish(&self) {
        let _one_at_a_time = self.publishing.lock();
        let snapshot = Arc::new(Snapshot::new(
            self.stock.catalog(),
            [],
            self.rules.clone(),
            self.mask.clone(),
        ));
        self.gate.publish(snapshot.clone());
        let changed = self.lists.changed(&snapshot);
        if self.options.mode == Mode::Search {
            return;
        }
        let cached =
            self.clients.principals(|known| changed.iter().any(|it| Arc::ptr_eq(it, &known.list)));
        for principal in self.endpoint.principals() {
            // One that only listens can have dropped out of the cache, and its list with it.
            if cached.get(principal.as_str()) != Some(&false) {
                self.endpoint.list_changed(&principal, ListKind::Tools);
            }
        }
    }
}

/// A misspelt key or tool would leave a denylist or a rule silently without effect.
fn check(catalog: &Checked, options: &Options) -> Result<(), Problem> {
    if !matches!(options.separator.as_str(), "__" | ".") {
        return Err(Problem::new("the separator must be \"__\" or \".\""));
    }
    if let Some(key) =
        options.exposure.0.keys().find(|key| catalog.keys().all(|known| known != *key))
    {
        return Err(Problem::new(format!("the exposure policy names the unknown toolset `{key}`"))
            .suggest(key, catalog.keys()));
    }
    let own = catalog.own_tools();
    for (number, text) in (1..)
        .zip(&options.rules)
        .flat_map(|(number, rule)| rule.0.tools.iter().map(move |it| (number, it)))
    {
        let pattern = toolcrib_policy::Pattern::new(text);
        let may_be_of = |key: &str| match text.split_once('.') {
            Some((of, _)) => toolcrib_policy::Pattern::new(of).matches(key),
            None => !pattern.is_exact(),
        };
        if !own.values().any(|tool| pattern.selects(&tool.facts))
            && !catalog.keys().any(|key| may_be_of(key) && !catalog.is_inline(key))
        {
            let problem =
                Problem::new(format!("rule {number} names `{text}`, which matches no tool"));
            return Err(problem.suggest(text, own.keys().map(String::as_str)));
        }
    }
    Ok(())
}
