//! The supervisors of all sources, by name.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwap;
use futures_util::future::join_all;
use toolcrib_engine::Catalog;
use toolcrib_policy::Client;

use crate::environment::Environment;
use crate::plan::Plan;
use crate::supervisor::{Health, Instance, Supervisor, WaitMode};

pub struct Sources {
    environment: Arc<Environment>,
    current: ArcSwap<BTreeMap<String, Arc<Supervisor>>>,
    /// A gateway starts every source at once. A single command starts only those that it needs.
    is_eager: AtomicBool,
}

impl Sources {
    pub(crate) fn new(environment: Environment) -> Self {
        let environment = Arc::new(environment);
        Self { environment, current: ArcSwap::default(), is_eager: AtomicBool::new(false) }
    }

    /// Brings the sources in line with `plans`. Only one whose launch has changed is restarted.
    pub(crate) fn reconcile(&self, plans: &[Arc<Plan>]) {
        let mut retired = BTreeMap::clone(&self.current.load());
        let mut next = BTreeMap::new();
        for plan in plans {
            let name = plan.settings.name.clone();
            let supervisor = match retired.remove(&name) {
                Some(running) if running.update_plan(plan) => running,
                before => Supervisor::new(self.environment.clone(), plan, before.as_deref()),
            };
            next.insert(name, supervisor);
        }
        self.current.store(Arc::new(next));
        for supervisor in retired.values() {
            supervisor.stop();
        }
    }

    /// Starts all sources, and those that come later.
    pub fn start_all(&self) {
        self.is_eager.store(true, Ordering::Relaxed);
        self.start_new();
    }

    pub(crate) fn start_new(&self) {
        if self.is_eager.load(Ordering::Relaxed) {
            self.all().iter().for_each(Supervisor::resume);
        }
    }

    /// Waits for the sources that are starting for the first time: briefly in a gateway, which
    /// notifies its clients of late tools, and until they have started in a single command.
    pub async fn wait_for_start(&self) {
        self.wait_for_all(self.wait_mode()).await;
    }

    pub fn wait_mode(&self) -> WaitMode {
        if self.is_eager.load(Ordering::Relaxed) { WaitMode::Brief } else { WaitMode::Full }
    }

    /// Starts all sources, and waits for them.
    pub async fn wait_for_all(&self, mode: WaitMode) {
        let all = self.all();
        all.iter().for_each(Supervisor::start);
        for supervisor in all {
            supervisor.wait_for_start(mode).await;
        }
    }

    pub fn environment(&self) -> &Arc<Environment> {
        &self.environment
    }

    pub fn get(&self, name: &str) -> Option<Arc<Supervisor>> {
        self.current.load().get(name).cloned()
    }

    /// See [`Supervisor::wanting_folder`].
    pub fn wanting_folder(&self, client: &Client) -> Vec<Arc<Instance>> {
        self.current.load().values().filter_map(|source| source.wanting_folder(client)).collect()
    }

    /// Lends `folder` to those, and waits a while for them to start there.
    pub async fn lend_folder(&self, client: &Client, folder: Arc<str>) {
        let wanting = self.wanting_folder(client);
        join_all(wanting.iter().map(|instance| instance.lend_folder(folder.clone()))).await;
    }

    /// In the order of their names.
    pub fn all(&self) -> Vec<Arc<Supervisor>> {
        self.current.load().values().cloned().collect()
    }

    pub(crate) fn catalog(&self) -> Catalog {
        Catalog::joined(self.all().iter().map(|supervisor| supervisor.catalog()))
    }

    /// The sources whose tools `catalog` does not know yet. A source has its tools a moment before
    /// they are published, so its own list cannot tell.
    pub fn missing_from(&self, catalog: &Catalog) -> Vec<String> {
        let mut sources = BTreeMap::clone(&self.current.load());
        sources.retain(|name, _| !catalog.has_source(name));
        sources
            .retain(|_, source| source.health() != Health::Ready || !source.entries().is_empty());
        sources.into_keys().collect()
    }

    /// Ends the processes and connections that were `client`'s alone.
    pub fn stop_copies(&self, client: &str) {
        self.all().iter().for_each(|source| source.stop_copies(client));
    }

    /// Stops every source, without waiting for calls in flight.
    pub(crate) async fn close(&self) {
        self.environment.closing.cancel();
        self.environment.tasks.close();
        self.environment.tasks.wait().await;
    }
}
