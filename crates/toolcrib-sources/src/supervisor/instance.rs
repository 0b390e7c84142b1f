//! One process of a source, or one session with it. It outlives its connections, so its lists stay
//! available while it is idle or restarting.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use toolcrib_engine::Sharing;
use toolcrib_http::Backoff;
use toolcrib_mcp::{AgentSession, Bearer, Relay};

use super::Supervisor;
use super::callers::CallerTracker;
use super::connection::{Connection, InFlight};
use super::listing::{ListFreshness, Listing};
use super::log::SourceLog;
use crate::environment::{Change, Environment};
use crate::plan::{Launch, Plan};

/// The longest that a client's list waits for a source, counted from the source's start.
const START_GRACE: Duration = Duration::from_secs(4);
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(500);
/// Also how long an instance must stay up for its retries to start over.
pub(super) const MAX_RETRY_DELAY: Duration = Duration::from_mins(1);

/// Paces the restarts of an instance, and the attempts to list it.
pub(super) fn backoff() -> Backoff {
    Backoff::new(FIRST_RETRY_DELAY, MAX_RETRY_DELAY).with_jitter()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// Not running, since nothing needs it.
    Idle,
    /// It has not listed its tools yet.
    Starting,
    Ready,
    Failed(Failure),
    /// It is switched off, or was stopped.
    Disabled,
}

/// Secrets are masked in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, derive_more::Display)]
#[display("{cause}")]
pub struct Failure {
    pub cause: String,
    /// If its process exited, the part of `cause` that the process itself wrote.
    pub last_output: Option<String>,
    /// Whether a person's login would cure it.
    pub needs_login: bool,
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

/// The folders that sessions have lent to an instance that only lists.
#[derive(Default)]
pub(super) struct FolderLoan {
    pub offered: Option<Arc<str>>,
    /// The last one that it was started in.
    pub tried: Option<Arc<str>>,
    /// Whether that was its latest start.
    pub is_in_use: bool,
}

pub struct Instance {
    pub(super) context: Context,
    pub(super) plan: ArcSwap<Plan>,
    /// Set if it is one caller's own copy of that instance.
    pub(super) original: Option<Arc<Self>>,
    /// A copy's session, as of its latest call.
    pub(super) owner: ArcSwapOption<AgentSession>,
    pub(super) loan: Mutex<FolderLoan>,
    pub(super) connection: ArcSwapOption<Connection>,
    pub(super) health: watch::Sender<Health>,
    /// Why it failed, until it next starts. A copy that has failed waits for a call as an idle one does.
    pub(super) last_failure: Mutex<Option<Failure>>,
    pub(super) listing: ArcSwapOption<Listing>,
    pub(super) freshness: ListFreshness,
    /// Of its process, or of the one that is about to start.
    pub(super) callers: ArcSwap<CallerTracker>,
    pub(super) restart: Notify,
    /// Ends the pause after a failure, and never a start.
    pub(super) retry: Notify,
    pub(super) stopping: CancellationToken,
    /// Cancelled when its last process has gone.
    pub(super) ended: CancellationToken,
    /// The `ended` of the instance that this one replaces.
    pub(super) predecessor: Option<CancellationToken>,
    /// Cancelled once it has a list, even a cached one.
    pub(super) listed: CancellationToken,
    pub(super) started: OnceLock<Instant>,
    /// That of its latest connection.
    bearer: Mutex<Option<Arc<dyn Bearer>>>,
}

impl Instance {
    /// Stops `before`, which it replaces.
    pub(super) fn new(context: Context, plan: Arc<Plan>, before: Option<&Self>) -> Self {
        before.inspect(|before| before.stopping.cancel());
        let health = match &plan.launch {
            Launch::Disabled => Health::Disabled,
            Launch::Invalid(problem) => {
                Health::Failed(Failure { cause: problem.message.clone(), ..Failure::default() })
            }
            Launch::Driver(_) => Health::Idle,
        };
        Self {
            plan: ArcSwap::new(plan),
            original: None,
            owner: ArcSwapOption::empty(),
            loan: Mutex::default(),
            connection: ArcSwapOption::empty(),
            health: watch::Sender::new(health),
            last_failure: Mutex::default(),
            listing: ArcSwapOption::empty(),
            freshness: ListFreshness::default(),
            callers: ArcSwap::default(),
            restart: Notify::new(),
            retry: Notify::new(),
            stopping: context.environment.closing.child_token(),
            ended: CancellationToken::new(),
            predecessor: before
                .filter(|before| before.started.get().is_some())
                .map(|before| before.ended.clone()),
            listed: CancellationToken::new(),
            started: OnceLock::new(),
            bearer: Mutex::default(),
            context,
        }
    }

    /// A copy for one caller, which stops when this one does.
    pub(super) fn copy(self: &Arc<Self>, owner: AgentSession) -> Self {
        Self {
            original: Some(self.clone()),
            owner: ArcSwapOption::from_pointee(owner),
            stopping: self.stopping.child_token(),
            ..Self::new(self.context.clone(), self.plan(), None)
        }
    }

    pub(super) fn sharing(&self) -> Sharing {
        self.plan.load().settings.sharing
    }

    /// The relay that a copy ends with.
    pub(super) fn relay(&self) -> Option<Arc<Relay>> {
        self.owner.load().as_ref()?.relay.clone()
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

    pub(super) async fn wait_for_start(&self, mode: WaitMode) {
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

    pub fn health(&self) -> Health {
        self.health.borrow().clone()
    }

    pub(super) fn new_bearer(&self, login: &str) -> Option<Arc<dyn Bearer>> {
        let bearer = self.context.environment.bearer(login);
        self.bearer.lock().clone_from(&bearer);
        bearer
    }

    pub(super) fn failed(&self, cause: String, last_output: Option<String>) -> Health {
        let needs_login = self.bearer.lock().as_ref().is_some_and(|bearer| bearer.needs_login());
        Health::Failed(Failure { cause, last_output, needs_login })
    }

    pub(super) fn set_health(&self, health: Health) {
        match &health {
            Health::Failed(failure) => *self.last_failure.lock() = Some(failure.clone()),
            Health::Idle => {}
            _ => *self.last_failure.lock() = None,
        }
        self.health.send_replace(health);
        self.context.environment.report(Change::Health);
    }

    /// Adds a line to the source's log, and gives it as it was kept, but for its session's folder.
    pub(super) fn log(&self, line: &str) -> String {
        let client = self.plan.load().client.as_ref().map(|client| format!("for {client}: "));
        let folder =
            self.session_folder().map(|folder| format!("in {folder}: ")).unwrap_or_default();
        let kept = self.context.log.push(&(client.unwrap_or_default() + &folder + line));
        kept.replacen(&folder, "", 1)
    }

    pub(super) fn enter(&self) -> Option<InFlight> {
        self.connection.load_full()?.enter()
    }
}
