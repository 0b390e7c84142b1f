//! One source, as the rest of the gateway sees it: its tools, its health and its log.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use toolcrib_engine::{Offer, Pins, StoreError, Tool};
use toolcrib_json::Json;
use toolcrib_mcp::{ListKind, Version};
use toolcrib_policy::ToolId;

use super::instance::Surroundings;
use super::listing::Listing;
use super::log::SourceLog;
use super::stock::Stock;
use super::{
    Health, Host, Instance, Instances, Launch, LogLine, Patience, Pinned, Plan, Unreviewed, texts,
};
use crate::config::SourceSpec;

pub(crate) struct Supervisor {
    pub instances: Arc<Instances>,
    host: Arc<Host>,
    log: Arc<SourceLog>,
    /// Held from reading the pins until they are in force, so that none that is accepted is undone.
    pinning: tokio::sync::Mutex<()>,
    stock: Mutex<Stock>,
}

impl Supervisor {
    /// Stops `before`, whose log it continues.
    pub(super) fn new(host: Arc<Host>, plan: &Arc<Plan>, before: Option<&Self>) -> Arc<Self> {
        let new_log = || Arc::new(SourceLog::new(&plan.settings.name, host.gate.clone()));
        let log = before.map_or_else(new_log, |before| before.log.clone());
        Arc::new_cyclic(|supervisor: &Weak<Self>| {
            let around = Surroundings {
                host: host.clone(),
                log: log.clone(),
                supervisor: supervisor.clone(),
            };
            let instances = Arc::new(Instances::new(around, plan, before.map(|it| &*it.instances)));
            let (pinning, stock) = Default::default();
            Self { instances, host, log, pinning, stock }
        })
    }

    /// Takes on `plan` if it starts the same thing.
    pub(super) fn adopt(&self, plan: &Arc<Plan>) -> bool {
        let before = self.plan();
        let is_same = before.runs_like(plan);
        if is_same && (self.instances.adopt(plan) || before.spec != plan.spec) {
            self.stock.lock().rebuild(&self.instances);
        }
        is_same
    }

    /// Does nothing if it has started before, or cannot start.
    pub(crate) fn start(self: &Arc<Self>) {
        self.instances.configured().iter().for_each(|instance| instance.begin(false));
    }

    /// Like [`start`](Self::start), with its last known tools listed meanwhile.
    pub(super) fn resume(self: &Arc<Self>) {
        self.instances.configured().iter().for_each(|instance| instance.begin(true));
    }

    /// Calls in flight finish on the old connections.
    pub(crate) fn restart(&self) {
        self.instances.dismiss(|_| true);
        self.instances.configured().iter().for_each(Instance::restart);
    }

    pub(super) fn stop(&self) {
        self.instances.configured().iter().for_each(|instance| instance.stopping.cancel());
    }

    pub(crate) async fn settle(&self, patience: Patience) {
        for instance in self.instances.configured() {
            instance.settle(patience).await;
        }
    }

    pub(crate) fn plan(&self) -> Arc<Plan> {
        self.instances.shared.plan()
    }

    /// That of the shared instance. Where there is none, the best of the clients'.
    pub(crate) fn health(&self) -> Health {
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
            health => health,
        }
    }

    /// That of each client with settings of its own.
    pub(crate) fn own_health(&self) -> Vec<(Arc<str>, Health)> {
        self.instances.own.load().iter().map(|(client, it)| (client.clone(), it.health())).collect()
    }

    /// The revision of MCP that a connected upstream speaks.
    pub(crate) fn version(&self) -> Option<Version> {
        self.instances.configured().iter().find_map(|instance| instance.version())
    }

    /// Without the stand-ins for its prompts and resources.
    pub(crate) fn tools(&self) -> Vec<Arc<Tool>> {
        self.entries().into_iter().filter(|tool| !tool.id().is_stand_in()).collect()
    }

    /// Its tools, instructions and prompts that differ from their pins.
    pub(crate) fn unreviewed(&self) -> Vec<Unreviewed> {
        let tools = self.tools().into_iter().filter_map(|tool| {
            let (name, definition) = (tool.id().name().to_owned(), tool.definition.clone());
            Some(Unreviewed { name, definition, review: tool.review? })
        });
        tools.chain(self.instances.unreviewed_texts()).collect()
    }

    /// Its part of the catalog.
    pub(super) fn entries(&self) -> Vec<Arc<Tool>> {
        self.stock.lock().tools.clone()
    }

    /// What its part of the catalog would be with these settings, if it listed the same.
    pub(crate) fn entries_under(&self, spec: SourceSpec) -> Vec<Arc<Tool>> {
        let plan = Plan::new(&self.plan().settings.name, spec, Launch::Disabled);
        self.stock.lock().tools_under(&plan, &self.instances)
    }

    pub(crate) fn log(&self) -> Vec<LogLine> {
        self.log.lines()
    }

    /// The accepted definition that goes by `name`.
    pub(crate) fn pinned(&self, name: &str) -> Option<Json> {
        self.instances.pins.load().0.get(name).cloned()
    }

    /// Pins these definitions.
    pub(crate) async fn accept(&self, accepted: Pins) -> Result<(), StoreError> {
        let Some(store) = &self.host.memory else { return Ok(()) };
        let has_prompts = accepted.0.keys().any(|name| Pinned::of(name) == Pinned::Prompt);
        let _pinning = self.pinning.lock().await;
        let pins = store.pin(&self.plan().settings.name, accepted).await?;
        self.restock(|_| self.instances.pins.store(Arc::new(pins)));
        if has_prompts {
            let id = ToolId::new(&self.plan().settings.name, ToolId::PROMPTS);
            let _ = self.host.content_changes.send((ListKind::Prompts, id));
        }
        Ok(())
    }

    /// Pins those of `instance`'s instructions and prompts that are seen for the first time. A failure
    /// leaves that to the next list.
    pub(super) async fn pin_first_texts(&self, instance: &Instance, has_read_prompts: bool) {
        let first = |pins: &Pins| texts::first_seen(instance, pins, has_read_prompts);
        let Some(store) = &self.host.memory else { return };
        if !self.plan().pins() || first(&self.instances.pins.load()).0.is_empty() {
            return;
        }
        let (_pinning, source) = (self.pinning.lock().await, &self.plan().settings.name.clone());
        // Read again, since another node may have seen them first.
        let pinned =
            async { store.pin(source, first(&store.pin(source, Pins::default()).await?)).await };
        match pinned.await {
            Ok(pins) => self.instances.pins.store(Arc::new(pins)),
            Err(error) => drop(instance.log(&format!("its texts could not be pinned: {error}"))),
        }
    }

    /// Puts the tools of a file source in force.
    pub(super) fn offer(&self, offers: Vec<Offer>) {
        self.restock(|stock| stock.built_in = offers);
    }

    /// Puts an instance's `listing` in force, which `store` gives it once the pins are known.
    pub(super) async fn take_stock(
        &self,
        instance: &Instance,
        listing: &Listing,
        store: impl FnOnce(),
    ) -> Result<(), String> {
        // A source's first list is pinned unasked, and that should be the one that most clients get.
        if instance.plan().client.is_some() {
            self.instances.shared.settle(Patience::Brief).await;
        }
        let _pinning = self.pinning.lock().await;
        let first = Pins(listing.tools.iter().cloned().collect());
        let pins = match &self.host.memory {
            Some(memory) => memory.pins_or(&self.plan().settings.name, first).await,
            None => Ok(first),
        };
        let pins =
            pins.map_err(|error| format!("its pinned definitions cannot be read: {error}"))?;
        // In this order, so that no changed text is ever taken for one that has no pin.
        self.instances.pins.store(Arc::new(pins));
        store();
        self.restock(|_| {});
        Ok(())
    }

    fn restock(&self, change: impl FnOnce(&mut Stock)) {
        {
            let mut stock = self.stock.lock();
            change(&mut stock);
            stock.rebuild(&self.instances);
        }
        (self.host.tools_changed)();
    }
}
