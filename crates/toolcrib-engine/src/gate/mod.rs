//! The one way to a tool: decide, record, and only then run.

mod approval_hold;
mod approval_request;
mod approved_run;
mod approver;
mod cleared;
mod counters;
mod forecast;
mod inner_calls;
mod judge;
mod lineage;
mod offers;
mod rate_limits;
mod rules;
mod seats;

use std::sync::Arc;

use arc_swap::ArcSwap;
use tokio::sync::{broadcast, watch};
use tokio_util::task::TaskTracker;
use toolcrib_json::Json;
use toolcrib_policy::guard::Destination;
use toolcrib_policy::{Effect, Outcome, Ruling};
use toolcrib_shares::{Pool, caller, inherit};

pub use self::approval_request::MAX_REVIEW_BYTES;
pub use self::cleared::ClearedCall;
pub use self::counters::{Count, RateLimits};
pub use self::forecast::Forecast;
use self::judge::{Judged, Refusal};
use self::lineage::Lineage;
use self::rules::Case;
use self::seats::Seats;
use crate::event::Events;
use crate::snapshot::CurrentSnapshot;
use crate::{
    Approvals, AuditLog, CallError, Caller, Completion, Event, Record, Request, Snapshot, Store,
    truncate,
};

const MAX_REASON_BYTES: usize = 1024;
/// Calls that run, or are held for approval.
const MAX_CALLS: usize = 16_384;
const MAX_CALLS_PER_CALLER: usize = 1024;

/// Stands between every client and every tool.
pub struct Gate {
    snapshot: CurrentSnapshot,
    snapshot_changes: watch::Sender<()>,
    audit: AuditLog,
    approvals: Arc<Approvals>,
    calls_in_flight: Pool,
    rate_limits: RateLimits,
    seats: Seats,
    /// Where this process listens.
    listeners: ArcSwap<Vec<Destination>>,
    events: Events,
    /// Approved calls and MCP tasks, which run to their end whatever their callers do.
    tasks: TaskTracker,
}

impl Gate {
    /// A gate that calls `snapshot` whenever it needs the current one, so that the owner can swap
    /// the snapshot together with its other state. Needs a Tokio runtime.
    pub fn new(
        store: Arc<dyn Store>,
        snapshot: impl Fn() -> Arc<Snapshot> + Send + Sync + 'static,
    ) -> Self {
        let snapshot: CurrentSnapshot = Arc::new(snapshot);
        let events = Events::new();
        Self {
            snapshot: snapshot.clone(),
            snapshot_changes: watch::Sender::new(()),
            audit: AuditLog::start(store.clone(), events.clone()),
            approvals: Arc::new(Approvals::new(store, snapshot, events.clone())),
            calls_in_flight: Pool::new(MAX_CALLS, MAX_CALLS_PER_CALLER),
            rate_limits: RateLimits::default(),
            seats: Seats::new(),
            listeners: ArcSwap::default(),
            events,
            tasks: TaskTracker::new(),
        }
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        (self.snapshot)()
    }

    /// Wakes held calls to be judged by the new snapshot. Running calls finish.
    pub fn snapshot_changed(&self) {
        self.approvals.wake();
        self.snapshot_changes.send_replace(());
    }

    /// Tells the `home` guard of a URL that this process listens at.
    pub fn add_listener(&self, url: &str) {
        let added = Destination::of_url(url);
        self.listeners.rcu(|known| known.iter().chain(&added).cloned().collect::<Vec<_>>());
    }

    /// Changes with each snapshot that is published from now on.
    pub fn snapshot_changes(&self) -> watch::Receiver<()> {
        self.snapshot_changes.subscribe()
    }

    pub fn audit(&self) -> &AuditLog {
        &self.audit
    }

    pub fn approvals(&self) -> &Approvals {
        &self.approvals
    }

    pub fn rate_limits(&self) -> &RateLimits {
        &self.rate_limits
    }

    pub fn events(&self) -> broadcast::Receiver<Event> {
        self.events.sender.subscribe()
    }

    /// Gives `listener` the record of each call that ends here, once, and never on the path of an
    /// allowed call. It must not block. A gate keeps its first listener.
    pub fn on_call_ended(&self, listener: impl Fn(&Record) + Send + Sync + 'static) {
        let _ = self.events.on_call_ended.set(Box::new(listener));
    }

    /// Broadcasts an event from another node.
    pub fn relay(&self, event: Event) {
        self.events.send(event);
    }

    /// Decides `request`, and runs it if it may run. Dropping the future cancels the call, unless a
    /// person approved it and it has started.
    pub async fn call(&self, request: &Request) -> Result<Json, CallError> {
        let Some(_in_flight) = self.calls_in_flight.try_take(&caller(), 1) else {
            return Err(self.refuse(Refusal::crowded(&self.snapshot(), request)).await);
        };
        match self.judge(request).await {
            Ok(judged) if judged.ruling.outcome == Outcome::Allow => {
                self.run(request, &judged, judged.record(request), None).await
            }
            // Boxed, so that the rare paths do not make every call's future large.
            Ok(judged) => match request.context.caller.as_deref().and_then(Caller::approver) {
                Some(approver) => Box::pin(self.ask_approver(request, judged, approver)).await,
                None => Box::pin(self.hold(request, judged)).await,
            },
            Err(refusal) => Err(self.refuse(refusal).await),
        }
    }

    /// Records a request that was refused before it reached the gate.
    pub async fn record_refusal(&self, request: &Request, reason: &str) {
        let mask = self.snapshot().mask().clone();
        let reasons = vec![truncate(&mask.text(reason), MAX_REASON_BYTES).to_owned()];
        self.audit.append(request.record(&request.tool, reasons, &mask)).await;
    }

    /// What [`call`](Self::call) would decide, and the arguments that rules would see. Runs and
    /// records nothing.
    pub async fn explain(&self, request: &Request) -> Result<(Ruling, Json), CallError> {
        let Judged { ruling, arguments, resolved, .. } =
            self.dry_run(self.snapshot(), request).await?;
        Ok((ruling, resolved.unwrap_or(arguments)))
    }

    /// Like [`explain`](Self::explain), and fails too if the source would refuse the arguments as it
    /// resolves them, as the file tools do with a denied path.
    pub async fn explain_in_full(&self, request: &Request) -> Result<Ruling, CallError> {
        let judged = self.dry_run(self.snapshot(), request).await?;
        if judged.ruling.outcome != Outcome::Block {
            let resolved = judged.tool.resolve(&judged.client, &judged.arguments).await;
            resolved.map_err(|error| judged.source_error(error))?;
        }
        Ok(judged.ruling)
    }

    /// See [`Snapshot::depends_on_workspace`].
    pub fn depends_on_workspace(&self, request: &Request) -> bool {
        let snapshot = self.snapshot();
        let granted = judge::granted_tool(&snapshot, request);
        granted.is_some_and(|(tool, client)| snapshot.depends_on_workspace(&client, &tool))
    }

    /// Runs `work`, which no request waits for, so that [`drain`](Self::drain) waits for it.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(inherit(work));
    }

    /// Waits for the calls that run without a request, and for the audit log.
    pub async fn drain(&self) {
        self.tasks.close();
        self.tasks.wait().await;
        self.audit.flush().await;
    }

    /// Records and runs an admitted call. `basis` identifies the preview that a person approved.
    async fn run(
        &self,
        request: &Request,
        judged: &Judged,
        record: Record,
        basis: Option<String>,
    ) -> Result<Json, CallError> {
        if let Err(refusal) = self.charge(request, judged).await {
            return Err(self.refuse(refusal).await);
        }
        // A tool that calls others is recorded first, so that their records can refer to it.
        let entry = if judged.effect() == Effect::Read && judged.tool.declared().is_empty() {
            self.audit.open(record).await
        } else {
            self.audit.open_durably(record).await
        };
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => return Err(self.refuse(judged.store_failure(request, &error)).await),
        };
        let result = ClearedCall::new(request, judged, basis, entry.id()).run().await;
        entry.close(|duration| Completion::of(&result, duration));
        judged.reply(result)
    }

    async fn refuse(&self, refusal: Box<Refusal>) -> CallError {
        self.audit.append(refusal.record).await;
        refusal.error
    }
}
