//! One source, as the rest of the gateway sees it: its tools, its health and its log.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use toolcrib_engine::{Offer, Pins, StoreError, Tool};
use toolcrib_json::Json;
use toolcrib_mcp::Version;

use super::connection::Line;
use super::log::SourceLog;
use super::plan::Launch;
use super::{Health, Host, LogLine, Plan};

/// The longest that a client's list waits for a source, counted from the source's start.
const START_GRACE: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Patience {
    /// Until it has a list, or its first start is 4 s old.
    Brief,
    /// Until the start succeeds or fails.
    Full,
}

pub(crate) struct Supervisor {
    pub(super) host: Arc<Host>,
    pub(super) line: Arc<Line>,
    pub(super) log: Arc<SourceLog>,
    pub(super) restart: Notify,
    pub(super) stopping: CancellationToken,
    /// Cancelled when its last process has gone.
    pub(super) ended: CancellationToken,
    /// The `ended` of the supervisor that this one replaces.
    pub(super) predecessor: Option<CancellationToken>,
    /// Cancelled once it has a list, even a remembered one.
    pub(super) listed: CancellationToken,
    /// Held from reading the pins until they are in force, so that none that is accepted is undone.
    pub(super) pinning: tokio::sync::Mutex<()>,
    started: OnceLock<Instant>,
    stock: Mutex<Stock>,
}

struct Stock {
    plan: Arc<Plan>,
    offers: Vec<Offer>,
    pins: Pins,
    /// Made of the three above.
    tools: Vec<Arc<Tool>>,
}

impl Stock {
    fn rebuild(&mut self) {
        let tool = |offer: &Offer| {
            let review = self.pins.review(offer).filter(|_| self.plan.pins());
            Arc::new(Tool::new(&self.plan.settings, offer.clone(), review))
        };
        self.tools = self.offers.iter().map(tool).collect();
    }
}

impl Supervisor {
    /// Stops `before`, whose log it continues.
    pub(super) fn new(host: Arc<Host>, plan: Arc<Plan>, before: Option<&Self>) -> Arc<Self> {
        if let Some(before) = before {
            before.stop();
        }
        let health = match &plan.launch {
            Launch::Disabled => Health::Disabled,
            Launch::Invalid(problem) => Health::Failed(problem.message.clone()),
            _ => Health::Idle,
        };
        let new_log = || Arc::new(SourceLog::new(&plan.settings.name, host.gate.clone()));
        Arc::new(Self {
            line: Arc::new(Line::new(health, plan.most_calls())),
            log: before.map_or_else(new_log, |before| before.log.clone()),
            restart: Notify::new(),
            stopping: host.closing.child_token(),
            ended: CancellationToken::new(),
            predecessor: before.filter(|it| it.started.get().is_some()).map(|it| it.ended.clone()),
            listed: CancellationToken::new(),
            pinning: tokio::sync::Mutex::default(),
            started: OnceLock::new(),
            stock: Mutex::new(Stock {
                plan,
                offers: Vec::new(),
                pins: Pins::default(),
                tools: Vec::new(),
            }),
            host,
        })
    }

    /// Takes on `plan` if it starts the same thing.
    pub(super) fn adopt(&self, plan: &Arc<Plan>) -> bool {
        let mut stock = self.stock.lock();
        let is_same = stock.plan.runs_like(plan);
        if is_same && stock.plan.spec != plan.spec {
            stock.plan = plan.clone();
            stock.rebuild();
        }
        is_same
    }

    /// Does nothing if it has started before, or cannot start.
    pub(crate) fn start(self: &Arc<Self>) {
        self.begin(false);
    }

    /// Like [`start`](Self::start), with its last known tools listed meanwhile.
    pub(super) fn resume(self: &Arc<Self>) {
        self.begin(true);
    }

    fn begin(self: &Arc<Self>, recalls: bool) {
        if self.started.get().is_none() && self.health() == Health::Idle {
            self.started.get_or_init(|| {
                self.set_health(Health::Starting);
                self.host.tasks.spawn(super::lifecycle::run(self.clone(), recalls));
                Instant::now()
            });
        }
    }

    /// Calls in flight finish on the old connection.
    pub(crate) fn restart(self: &Arc<Self>) {
        if self.started.get().is_none() {
            return self.start();
        }
        self.set_health(Health::Starting);
        self.restart.notify_one();
    }

    pub(super) fn stop(&self) {
        self.stopping.cancel();
    }

    pub(crate) async fn settle(&self, patience: Patience) {
        let Some(&started) = self.started.get() else { return };
        let mut health = self.line.health.subscribe();
        let settled = async { drop(health.wait_for(|health| *health != Health::Starting).await) };
        match patience {
            Patience::Full => settled.await,
            Patience::Brief if started.elapsed() >= START_GRACE => {}
            Patience::Brief => drop(
                timeout_at(started + START_GRACE, self.listed.run_until_cancelled(settled)).await,
            ),
        }
    }

    pub(crate) fn plan(&self) -> Arc<Plan> {
        self.stock.lock().plan.clone()
    }

    pub(crate) fn health(&self) -> Health {
        self.line.health.borrow().clone()
    }

    /// The revision of MCP that a connected upstream speaks.
    pub(crate) fn version(&self) -> Option<Version> {
        self.line.connection.load().as_ref().map(|connection| connection.upstream.version())
    }

    pub(crate) fn tools(&self) -> Vec<Arc<Tool>> {
        self.stock.lock().tools.clone()
    }

    pub(crate) fn log(&self) -> Vec<LogLine> {
        self.log.lines()
    }

    /// The accepted definition of the tool `name`.
    pub(crate) fn pinned(&self, name: &str) -> Option<Json> {
        self.stock.lock().pins.0.get(name).cloned()
    }

    /// Pins these definitions.
    pub(crate) async fn accept(&self, accepted: Pins) -> Result<(), StoreError> {
        let Some(store) = &self.host.memory else { return Ok(()) };
        let _pinning = self.pinning.lock().await;
        let pins = store.pin(&self.plan().settings.name, accepted).await?;
        self.restock(|stock| stock.pins = pins);
        Ok(())
    }

    /// Puts a list in force.
    pub(super) fn offer(&self, offers: Vec<Offer>, pins: Pins) {
        self.restock(|stock| (stock.offers, stock.pins) = (offers, pins));
    }

    fn restock(&self, change: impl FnOnce(&mut Stock)) {
        {
            let mut stock = self.stock.lock();
            change(&mut stock);
            stock.rebuild();
        }
        (self.host.tools_changed)();
    }

    pub(super) fn set_health(&self, health: Health) {
        self.line.health.send_replace(health);
        (self.host.health_changed)();
    }
}
