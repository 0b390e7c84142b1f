//! One source, as the rest of the gateway sees it: its tools, its health and its log.

mod admission;
mod callers;
mod calls;
mod connection;
mod contents;
mod copies;
mod folders;
mod idle;
mod instance;
mod instances;
mod lifecycle;
mod limiter;
mod links;
mod listing;
mod log;
mod pinned;
mod refresh;
mod repair;
mod text_pins;
mod tools;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use indexmap::IndexSet;
use parking_lot::Mutex;
use toolcrib_engine::{Catalog, Pins, StoreError, Tool};
use toolcrib_json::Json;
use toolcrib_mcp::{ListKind, Version};
use toolcrib_policy::{Client, Coverage, ToolId};

pub use self::copies::CopyStatus;
use self::instance::Context;
pub use self::instance::{Failure, Health, Instance, WaitMode};
pub use self::instances::Instances;
use self::listing::Listing;
pub use self::log::LogLine;
use self::log::SourceLog;
pub use self::pinned::Pinned;
pub use self::text_pins::Unreviewed;
use self::tools::SourceTools;
use crate::environment::{Change, Environment};
use crate::plan::Plan;

pub struct Supervisor {
    pub instances: Arc<Instances>,
    context: Context,
    /// Held from reading the pins until they are in force, so that none that is accepted is undone.
    pinning: tokio::sync::Mutex<()>,
    tools: Mutex<SourceTools>,
}

impl Supervisor {
    /// Stops `before`, whose log it continues.
    pub fn new(
        environment: Arc<Environment>,
        plan: &Arc<Plan>,
        before: Option<&Self>,
    ) -> Arc<Self> {
        let new_log = || Arc::new(SourceLog::new(&plan.settings.name, environment.gate.clone()));
        let log = before.map_or_else(new_log, |before| before.context.log.clone());
        Arc::new_cyclic(|supervisor: &Weak<Self>| {
            let context = Context { environment, log, supervisor: supervisor.clone() };
            let before = before.map(|before| &*before.instances);
            let instances = Arc::new(Instances::new(context.clone(), plan, before));
            let (pinning, tools) = Default::default();
            Self { instances, context, pinning, tools }
        })
    }

    /// Switches to `plan` without a restart, if it starts the same thing.
    pub(crate) fn update_plan(&self, plan: &Arc<Plan>) -> bool {
        let before = self.plan();
        let is_same = before.runs_like(plan);
        if is_same
            && (self.instances.update_plan(plan)
                || before.settings != plan.settings
                || before.options != plan.options)
        {
            self.tools.lock().rebuild(&self.instances);
        }
        is_same
    }

    /// Does nothing if it has started before, or cannot start.
    pub fn start(self: &Arc<Self>) {
        self.instances.configured().iter().for_each(|instance| instance.start(false));
    }

    /// Like [`start`](Self::start), with its last known tools listed meanwhile.
    pub(crate) fn resume(self: &Arc<Self>) {
        self.instances.configured().iter().for_each(|instance| instance.start(true));
    }

    /// Puts the last known lists in force, for a command that does not start it.
    pub async fn recall(&self) {
        for instance in self.instances.configured() {
            if instance.started.get().is_none() && instance.health() == Health::Idle {
                refresh::load_cached(&instance).await;
            }
        }
    }

    /// Calls in flight finish on the old connections.
    pub fn restart(&self) {
        self.instances.copies.stop(|_| true);
        self.instances.configured().iter().for_each(Instance::restart);
    }

    /// The instance with `client`'s credentials, if it [wants a folder](Instance::wants_folder) and
    /// the client is granted any part of the source. No other server may be started in its folder.
    pub fn wanting_folder(&self, client: &Client) -> Option<Arc<Instance>> {
        let instance = self.instances.configured_for(&client.name);
        let is_granted = || client.grant.coverage(&self.plan().settings.name) != Coverage::None;
        (instance.wants_folder() && is_granted()).then_some(instance)
    }

    pub(crate) fn stop(&self) {
        self.instances.configured().iter().for_each(|instance| instance.stopping.cancel());
    }

    pub async fn wait_for_start(&self, mode: WaitMode) {
        for instance in self.instances.configured() {
            instance.wait_for_start(mode).await;
        }
    }

    pub fn plan(&self) -> Arc<Plan> {
        self.instances.shared.plan()
    }

    /// That of the shared instance. Where there is none, the best of the clients'.
    pub fn health(&self) -> Health {
        let rank = |health: &Health| match health {
            Health::Ready => 0,
            Health::Starting => 1,
            Health::Idle => 2,
            Health::Failed(_) => 3,
            Health::Disabled => 4,
        };
        match self.instances.shared.health() {
            Health::Disabled => {
                let own = self.own_health().into_iter().map(|(_, health)| health);
                own.min_by_key(rank).unwrap_or(Health::Disabled)
            }
            Health::Idle if self.copies().iter().any(|copy| copy.health == Health::Ready) => {
                Health::Ready
            }
            health => health,
        }
    }

    /// What `per_client` or `per_session` has started.
    pub fn copies(&self) -> Vec<CopyStatus> {
        self.instances.copies.statuses()
    }

    /// Ends those of `client`.
    pub(crate) fn stop_copies(&self, client: &str) {
        self.instances.copies.stop(|owner| owner == client);
    }

    /// That of each client with settings of its own.
    pub fn own_health(&self) -> Vec<(Arc<str>, Health)> {
        let own = self.instances.own.load();
        own.iter().map(|(client, instance)| (client.clone(), instance.health())).collect()
    }

    /// The revision of MCP that a connected upstream speaks.
    pub fn version(&self) -> Option<Version> {
        let instances = self.instances.configured();
        instances.iter().find_map(|instance| Some(instance.connection.load_full()?.peer.version()))
    }

    /// Without the stand-ins for its prompts and resources.
    pub fn tools(&self) -> Vec<Arc<Tool>> {
        self.entries().into_iter().filter(|tool| !tool.id().is_stand_in()).collect()
    }

    /// Its tools, instructions and prompts that differ from their pins.
    pub fn unreviewed(&self) -> Vec<Unreviewed> {
        let tools = self.tools().into_iter().filter_map(|tool| {
            let (name, definition) = (tool.id().name().to_owned(), tool.original.clone());
            Some(Unreviewed { name, definition, review: tool.review? })
        });
        tools.chain(self.instances.unreviewed_texts()).collect()
    }

    /// What was repaired or left out of its lists, for people.
    pub fn flaws(&self) -> IndexSet<String> {
        let instances = self.instances.configured();
        let listings = instances.iter().filter_map(|instance| instance.listing.load_full());
        listings.flat_map(|listing| listing.flaws.clone().into_values().flatten()).collect()
    }

    /// Its part of the catalog.
    pub fn entries(&self) -> Vec<Arc<Tool>> {
        self.tools.lock().tools.clone()
    }

    pub(crate) fn catalog(&self) -> Catalog {
        self.tools.lock().catalog.clone()
    }

    /// What its part of the catalog would be under `plan`, if it listed the same.
    pub fn entries_under(&self, plan: &Plan) -> Vec<Arc<Tool>> {
        self.tools.lock().tools_under(plan, &self.instances)
    }

    pub fn log(&self) -> Vec<LogLine> {
        self.context.log.lines()
    }

    pub fn pinned(&self, name: &str) -> Option<Json> {
        self.instances.pins.load().0.get(name).cloned()
    }

    /// Pins these definitions of each source, all or none, and puts them in force.
    pub async fn accept(mut accepted: Vec<(Arc<Self>, Pins)>) -> Result<(), StoreError> {
        let store =
            accepted.first().and_then(|(source, _)| source.context.environment.pin_store.clone());
        let Some(store) = store else { return Ok(()) };
        let name = |source: &Self| source.plan().settings.name.clone();
        // Locked in one order, so that two reviews never wait for each other.
        accepted.sort_by_key(|(source, _)| name(source));
        let mut pinning = Vec::new();
        for (source, _) in &accepted {
            pinning.push(source.pinning.lock().await);
        }
        let by_name: BTreeMap<_, _> =
            accepted.iter().map(|(source, pins)| (name(source), pins.clone())).collect();
        let mut stored = store.pin_all(by_name).await?;
        for (source, added) in &accepted {
            let pins = Arc::new(stored.remove(&name(source)).unwrap_or_default());
            source.rebuild_tools(|_| source.instances.pins.store(pins));
            if added.0.keys().any(|name| Pinned::of(name) == Pinned::Prompt) {
                let id = ToolId::new(&name(source), ToolId::PROMPTS);
                source.context.environment.report(Change::Contents(ListKind::Prompts, id));
            }
        }
        Ok(())
    }

    /// Pins those of `instance`'s instructions and prompts that are seen for the first time. A failure
    /// leaves that to the next list.
    async fn pin_first_texts(&self, instance: &Instance, has_read_prompts: bool) {
        let first = |pins: &Pins| text_pins::first_seen(instance, pins, has_read_prompts);
        let Some(store) = &self.context.environment.pin_store else { return };
        if !self.plan().pins() || first(&self.instances.pins.load()).0.is_empty() {
            return;
        }
        let _pinning = self.pinning.lock().await;
        let source = &self.plan().settings.name;
        // Read again, since another node may have seen them first.
        let pinned =
            async { store.pin(source, first(&store.pin(source, Pins::default()).await?)).await };
        match pinned.await {
            Ok(pins) => self.instances.pins.store(Arc::new(pins)),
            Err(error) => drop(instance.log(&format!("its texts could not be pinned: {error}"))),
        }
    }

    /// Publishes an instance's `listing`. `store` saves it in the instance once the pins are
    /// loaded.
    async fn update_tools(
        &self,
        instance: &Instance,
        listing: &Listing,
        store: impl FnOnce(),
    ) -> Result<(), String> {
        // A source's first list is pinned without review, so let the shared instance list first.
        if instance.plan().client.is_some() {
            self.instances.shared.wait_for_start(WaitMode::Brief).await;
        }
        let _pinning = self.pinning.lock().await;
        let first = Pins(listing.tools.iter().cloned().collect());
        let pins = match &self.context.environment.pin_store {
            Some(pin_store) => pin_store.pins_or(&self.plan().settings.name, first).await,
            None => Ok(first),
        };
        let pins =
            pins.map_err(|error| format!("its pinned definitions cannot be read: {error}"))?;
        // Pins first, so that a changed text is never mistaken for one without a pin.
        self.instances.pins.store(Arc::new(pins));
        store();
        self.rebuild_tools(|_| {});
        Ok(())
    }

    fn rebuild_tools(&self, change: impl FnOnce(&mut SourceTools)) {
        let mut tools = self.tools.lock();
        change(&mut tools);
        tools.rebuild(&self.instances);
        drop(tools);
        self.context.environment.report(Change::Tools);
    }
}
