//! Joins a gate to its sources, for the library and the binary alike.

use std::sync::{Arc, Weak};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use toolcrib_engine::{Catalog, Gate, PinStore, Snapshot, Store};
use toolcrib_mcp::Bearer;
use toolcrib_shares::Scheduler;

use crate::environment::{Change, Environment, Listener};
use crate::plan::Plan;
use crate::registry::Sources;

/// The program that runs a gate and its sources.
pub trait Host: Send + Sync + Sized + 'static {
    /// What its user has defined.
    type Setup: Send + Sync;
    /// What follows from a setup and the sources' tools, besides the snapshot.
    type Derived: Default + Send + Sync;

    fn publisher(&self) -> &Publisher<Self>;

    fn plans(setup: &Self::Setup) -> &[Arc<Plan>];

    /// Makes what is to be in force under `setup`, given the sources' `tools`.
    fn build(&self, setup: &Self::Setup, tools: Catalog) -> (Snapshot, Self::Derived);

    /// Called after each swap, in their order.
    fn published(&self, before: &InForce<Self>, after: &InForce<Self>);

    /// Called for each change in a source, once that is in force.
    fn source_changed(&self, change: Change);

    /// Gives a new connection the tokens of the login with this identity.
    fn bearer(self: Arc<Self>, _login: &str) -> Option<Arc<dyn Bearer>> {
        None
    }
}

/// All that is in force at one moment.
pub struct InForce<H: Host> {
    pub setup: Arc<H::Setup>,
    pub snapshot: Arc<Snapshot>,
    pub derived: H::Derived,
}

/// Holds what is in force, and replaces it in one swap when the setup or a source's tools change.
pub struct Publisher<H: Host> {
    /// Reads its snapshot from what is in force.
    pub gate: Arc<Gate>,
    pub sources: Arc<Sources>,
    host: Weak<H>,
    in_force: Arc<ArcSwap<InForce<H>>>,
    /// Keeps an older value from being published after a newer one.
    publishing: Mutex<()>,
}

impl<H: Host> Publisher<H> {
    /// Grants nothing and has no sources until the first [`apply`](Self::apply).
    pub fn new(
        host: Weak<H>,
        setup: Arc<H::Setup>,
        store: Arc<dyn Store>,
        pin_store: Option<Arc<dyn PinStore>>,
    ) -> Self {
        let empty = InForce { setup, snapshot: Arc::default(), derived: H::Derived::default() };
        let in_force = Arc::new(ArcSwap::from_pointee(empty));
        let current = in_force.clone();
        let gate = Arc::new(Gate::new(store, move || current.load().snapshot.clone()));
        let sources = Arc::new(Sources::new(Environment {
            gate: gate.clone(),
            pin_store,
            listener: host.clone(),
            scheduler: Scheduler::default(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        }));
        Self { gate, sources, host, in_force, publishing: Mutex::default() }
    }

    pub fn in_force(&self) -> Arc<InForce<H>> {
        self.in_force.load_full()
    }

    /// Puts `setup` in force. Only the sources whose launch has changed are restarted.
    pub fn apply(&self, setup: Arc<H::Setup>) {
        let _one_at_a_time = self.publishing.lock();
        self.sources.reconcile(H::plans(&setup));
        self.publish(setup);
    }

    /// Stops the sources, and writes what is left of the audit log.
    pub async fn close(&self) {
        self.sources.close().await;
        self.gate.audit().flush().await;
    }

    fn publish(&self, setup: Arc<H::Setup>) {
        let Some(host) = self.host.upgrade() else { return };
        let (snapshot, derived) = host.build(&setup, self.sources.catalog());
        let after = Arc::new(InForce { setup, snapshot: Arc::new(snapshot), derived });
        let before = self.in_force.swap(after.clone());
        self.gate.snapshot_changed();
        // Only now, so that a new source's first output is masked with its own secrets.
        self.sources.start_new();
        host.published(&before, &after);
    }
}

impl<H: Host> Listener for H {
    fn on_change(&self, change: Change) {
        if let Change::Tools = change {
            let publisher = self.publisher();
            let _one_at_a_time = publisher.publishing.lock();
            publisher.publish(publisher.in_force().setup.clone());
        }
        self.source_changed(change);
    }

    fn find_bearer(self: Arc<Self>, login: &str) -> Option<Arc<dyn Bearer>> {
        self.bearer(login)
    }
}
