//! Starts the configured sources, keeps them running and gathers their tools. Each has a task of
//! its own, so one's failure or slowness costs only its own tools.

mod callers;
mod calls;
mod child;
mod connection;
mod contents;
mod definitions;
mod host;
mod instance;
mod instances;
mod last_words;
mod lifecycle;
mod links;
mod listing;
mod log;
mod places;
mod plan;
mod stock;
mod supervisor;
mod texts;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwap;
pub(crate) use host::Host;
pub(crate) use instance::{Health, Instance, Patience};
pub(crate) use instances::{Caller, Instances};
pub(crate) use log::LogLine;
pub(crate) use plan::{Launch, Plan, Program};
pub(crate) use supervisor::Supervisor;
pub(crate) use texts::{Pinned, Unreviewed};
use toolcrib_engine::Catalog;

pub(crate) struct Sources {
    host: Arc<Host>,
    current: ArcSwap<BTreeMap<String, Arc<Supervisor>>>,
    /// A gateway starts every source at once. A single command starts only those that it needs.
    is_eager: AtomicBool,
}

impl Sources {
    pub(crate) fn new(host: Host) -> Self {
        Self { host: Arc::new(host), current: ArcSwap::default(), is_eager: AtomicBool::new(false) }
    }

    /// Brings the sources in line with `plans`. Only one whose launch has changed is restarted.
    pub(crate) fn reconcile(&self, plans: &[Arc<Plan>]) {
        let mut retired = BTreeMap::clone(&self.current.load());
        let mut next = BTreeMap::new();
        for plan in plans {
            let name = plan.settings.name.clone();
            let supervisor = match retired.remove(&name) {
                Some(running) if running.adopt(plan) => running,
                before => Supervisor::new(self.host.clone(), plan, before.as_deref()),
            };
            next.insert(name, supervisor);
        }
        self.current.store(Arc::new(next));
        for supervisor in retired.values() {
            supervisor.stop();
        }
    }

    /// Starts all sources, and those that come later.
    pub(crate) fn start_all(&self) {
        self.is_eager.store(true, Ordering::Relaxed);
        self.start_new();
    }

    pub(crate) fn start_new(&self) {
        if self.is_eager.load(Ordering::Relaxed) {
            self.all().iter().for_each(Supervisor::resume);
        }
    }

    /// Waits for the sources that are starting for the first time: briefly in a gateway, whose
    /// clients hear of latecomers, and to the end in a single command.
    pub(crate) async fn settle(&self) {
        self.settle_with(self.patience()).await;
    }

    pub(crate) fn patience(&self) -> Patience {
        if self.is_eager.load(Ordering::Relaxed) { Patience::Brief } else { Patience::Full }
    }

    pub(crate) async fn settle_with(&self, patience: Patience) {
        let all = self.all();
        all.iter().for_each(Supervisor::start);
        for supervisor in all {
            supervisor.settle(patience).await;
        }
    }

    pub(crate) fn host(&self) -> &Arc<Host> {
        &self.host
    }

    pub(crate) fn get(&self, name: &str) -> Option<Arc<Supervisor>> {
        self.current.load().get(name).cloned()
    }

    /// In the order of their names.
    pub(crate) fn all(&self) -> Vec<Arc<Supervisor>> {
        self.current.load().values().cloned().collect()
    }

    pub(crate) fn catalog(&self) -> Catalog {
        self.all().iter().flat_map(|supervisor| supervisor.entries()).collect()
    }

    /// Ends the processes and sessions that were `client`'s alone, by `per_client`.
    pub(crate) fn dismiss(&self, client: &str) {
        self.all().iter().for_each(|source| source.instances.dismiss(|owner| owner == client));
    }

    /// Stops every source, without waiting for calls in flight.
    pub(crate) async fn close(&self) {
        self.host.closing.cancel();
        self.host.tasks.close();
        self.host.tasks.wait().await;
    }
}
