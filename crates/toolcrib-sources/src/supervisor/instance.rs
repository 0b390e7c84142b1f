//! One process of a source, or one session with it. It outlasts its connections, so that its lists
//! stay known while it is asleep or brought back.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use toolcrib_json::Json;
use toolcrib_mcp::Version;

use super::Supervisor;
use super::callers::Callers;
use super::connection::{Connection, InFlight};
use super::contents::Freshness;
use super::listing::Listing;
use super::log::SourceLog;
use crate::environment::{Change, Environment};
use crate::plan::{Launch, Plan};

/// The longest that a client's list waits for a source, counted from the source's start.
const START_GRACE: Duration = Duration::from_secs(4);

/// How an instance is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// Not running, since nothing needs it.
    Idle,
    /// It has yet to list its tools.
    Starting,
    /// It takes calls.
    Ready,
    /// With the cause, fit to be shown.
    Failed(String),
    /// It is switched off, or was stopped.
    Disabled,
}

/// How long to wait for an instance that is starting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WaitMode {
    /// Until it has a list, or its first start is 4 s old.
    Brief,
    /// Until the start succeeds or fails.
    Full,
}

/// What the instances of one source have in common.
#[derive(Clone)]
pub(super) struct Context {
    pub environment: Arc<Environment>,
    pub log: Arc<SourceLog>,
    pub supervisor: Weak<Supervisor>,
}

/// One process of a source, or one session with it.
pub struct Instance {
    pub(super) context: Context,
    pub(super) plan: ArcSwap<Plan>,
    /// Set if it is one caller's own copy of that instance. Its lists are then no part of the catalog.
    pub(super) original: Option<Arc<Self>>,
    pub(super) connection: ArcSwapOption<Connection>,
    pub(super) health: watch::Sender<Health>,
    pub(super) listing: ArcSwapOption<Listing>,
    pub(super) freshness: Freshness,
    /// Of its process, or of the one that is about to start.
    pub(super) callers: ArcSwap<Callers>,
    pub(super) restart: Notify,
    pub(super) stopping: CancellationToken,
    /// Cancelled when its last process has gone.
    pub(super) ended: CancellationToken,
    /// The `ended` of the instance that this one replaces.
    pub(super) predecessor: Option<CancellationToken>,
    /// Cancelled once it has a list, even a remembered one.
    pub(super) listed: CancellationToken,
    started: OnceLock<Instant>,
}

impl Instance {
    /// Stops `before`, which it replaces.
    pub(super) fn new(context: Context, plan: Arc<Plan>, before: Option<&Self>) -> Self {
        before.inspect(|before| before.stopping.cancel());
        let health = match &plan.launch {
            Launch::Disabled => Health::Disabled,
            Launch::Invalid(problem) => Health::Failed(problem.message.clone()),
            Launch::Driver(_) => Health::Idle,
        };
        Self {
            plan: ArcSwap::new(plan),
            original: None,
            connection: ArcSwapOption::empty(),
            health: watch::Sender::new(health),
            listing: ArcSwapOption::empty(),
            freshness: Freshness::default(),
            callers: ArcSwap::default(),
            restart: Notify::new(),
            stopping: context.environment.closing.child_token(),
            ended: CancellationToken::new(),
            predecessor: before.filter(|it| it.started.get().is_some()).map(|it| it.ended.clone()),
            listed: CancellationToken::new(),
            started: OnceLock::new(),
            context,
        }
    }

    /// A copy for one caller, which stops when this one does.
    pub(super) fn copy(self: &Arc<Self>) -> Self {
        let (original, stopping) = (Some(self.clone()), self.stopping.child_token());
        Self { original, stopping, ..Self::new(self.context.clone(), self.plan(), None) }
    }

    /// Does nothing if it has started before, or cannot start. If it `recalls`, its last known tools
    /// are listed meanwhile.
    pub(super) fn begin(self: &Arc<Self>, recalls: bool) {
        if self.started.get().is_none() && self.health() == Health::Idle {
            self.started.get_or_init(|| {
                self.set_health(Health::Starting);
                self.context.environment.tasks.spawn(super::lifecycle::run(self.clone(), recalls));
                Instant::now()
            });
        }
    }

    /// Calls in flight finish on the old connection.
    pub fn restart(self: &Arc<Self>) {
        if self.started.get().is_none() {
            return self.begin(false);
        }
        self.set_health(Health::Starting);
        self.restart.notify_one();
    }

    pub(super) fn wake(&self) {
        self.health.send_if_modified(|health| {
            let is_asleep = *health == Health::Idle;
            if is_asleep {
                *health = Health::Starting;
            }
            is_asleep
        });
    }

    pub(super) async fn settle(&self, mode: WaitMode) {
        let Some(&started) = self.started.get() else { return };
        let mut health = self.health.subscribe();
        let settled = async { drop(health.wait_for(|health| *health != Health::Starting).await) };
        match mode {
            WaitMode::Full => settled.await,
            WaitMode::Brief if started.elapsed() >= START_GRACE => {}
            WaitMode::Brief => drop(
                timeout_at(started + START_GRACE, self.listed.run_until_cancelled(settled)).await,
            ),
        }
    }

    pub(crate) fn plan(&self) -> Arc<Plan> {
        self.plan.load_full()
    }

    /// How it is doing.
    pub fn health(&self) -> Health {
        self.health.borrow().clone()
    }

    pub(super) fn set_health(&self, health: Health) {
        self.health.send_replace(health);
        self.context.environment.report(Change::Health);
    }

    pub(super) fn version(&self) -> Option<Version> {
        self.connection.load().as_ref().map(|connection| connection.peer.version())
    }

    /// Adds a line to the source's log, and gives it as it was kept.
    pub(super) fn log(&self, line: &str) -> String {
        match &self.plan.load().client {
            Some(client) => self.context.log.push(&format!("for {client}: {line}")),
            None => self.context.log.push(line),
        }
    }

    pub(super) fn enter(&self) -> Option<InFlight> {
        self.connection.load_full()?.enter()
    }

    /// For a call that finds it down: wakes it if it is asleep, and waits for a start.
    pub(super) async fn reconnected(
        self: &Arc<Self>,
        tool: Option<&Json>,
    ) -> Result<InFlight, String> {
        let lists = |tool: &Json| self.listing.load().as_ref().is_some_and(|it| it.has(tool));
        // Another instance can be the one whose definition is in the catalog.
        let is_shared = self.original.is_none() && self.plan.load().client.is_none();
        let cleared_for = tool.filter(|tool| is_shared || lists(tool));
        let mut health = self.health.subscribe();
        self.begin(false);
        let in_flight = loop {
            self.wake();
            match &*health.borrow_and_update() {
                Health::Failed(cause) => return Err(cause.clone()),
                Health::Disabled => return Err("it was stopped".to_owned()),
                _ => {}
            }
            if let Some(in_flight) = self.enter() {
                break in_flight;
            }
            health.changed().await.map_err(|error| error.to_string())?;
        };
        cleared_for
            .is_none_or(lists)
            .then_some(in_flight)
            .ok_or_else(|| "it restarted, and this tool changed".to_owned())
    }
}
