//! The one way to a tool: decide, record, and only then run.

mod cleared;
mod consult;
mod forecast;
mod hold;
mod inner;
mod judge;
mod lineage;
mod once;
mod question;
mod rates;
mod ruling;

use std::sync::Arc;

use arc_swap::ArcSwap;
use tokio::sync::{broadcast, watch};
use tokio_util::task::TaskTracker;
use toolcrib_json::Json;
use toolcrib_policy::guard::Destination;
use toolcrib_policy::{Effect, Outcome, Ruling};

pub use self::cleared::ClearedCall;
pub use self::forecast::Forecast;
use self::judge::{Judged, Refusal};
pub use self::question::MAX_REVIEW_BYTES;
use self::rates::Rates;
use crate::monitor::Monitor;
use crate::snapshot::CurrentSnapshot;
use crate::{
    Approvals, AuditLog, CallError, Caller, Completion, Event, Record, Request, Snapshot, Store,
    truncate,
};

/// A listener that falls further behind than this misses events, and is told so.
const EVENT_BACKLOG: usize = 1024;
const LONGEST_REASON: usize = 1024;

/// Stands between every client and every tool.
pub struct Gate {
    snapshot: CurrentSnapshot,
    published: watch::Sender<()>,
    audit: AuditLog,
    approvals: Arc<Approvals>,
    rates: Rates,
    /// Where this process listens.
    listeners: ArcSwap<Vec<Destination>>,
    events: broadcast::Sender<Event>,
    monitor: Monitor,
    /// Approved calls, which run to their end whatever their callers do.
    approved: TaskTracker,
}

impl Gate {
    /// A gate that judges by what `snapshot` gives at each moment. So its owner can keep that in one
    /// value with whatever else must change at the same time. Needs a Tokio runtime.
    pub fn new(
        store: Arc<dyn Store>,
        snapshot: impl Fn() -> Arc<Snapshot> + Send + Sync + 'static,
    ) -> Self {
        let snapshot: CurrentSnapshot = Arc::new(snapshot);
        let events = broadcast::Sender::new(EVENT_BACKLOG);
        let monitor = Monitor::default();
        Self {
            snapshot: snapshot.clone(),
            published: watch::Sender::new(()),
            audit: AuditLog::start(store.clone(), events.clone(), monitor.clone()),
            approvals: Arc::new(Approvals::new(store, snapshot, events.clone(), monitor.clone())),
            rates: Rates::default(),
            listeners: ArcSwap::default(),
            events,
            monitor,
            approved: TaskTracker::new(),
        }
    }

    /// What the next call will be judged by.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        (self.snapshot)()
    }

    /// Has the calls that are being held judged by the new snapshot. Running calls finish.
    pub fn snapshot_changed(&self) {
        self.approvals.wake();
        self.published.send_replace(());
    }

    /// Tells the `home` guard of a URL that this process listens at.
    pub fn add_listener(&self, url: &str) {
        let added = Destination::of_url(url);
        self.listeners.rcu(|known| known.iter().chain(&added).cloned().collect::<Vec<_>>());
    }

    /// Changes with each snapshot that is published from now on.
    pub fn snapshot_changes(&self) -> watch::Receiver<()> {
        self.published.subscribe()
    }

    /// The audit log.
    pub fn audit(&self) -> &AuditLog {
        &self.audit
    }

    /// The approvals.
    pub fn approvals(&self) -> &Approvals {
        &self.approvals
    }

    /// Hears what happens from now on.
    pub fn events(&self) -> broadcast::Receiver<Event> {
        self.events.subscribe()
    }

    /// Gives `listener` the record of each call that ends here, once, and never on the path of an
    /// allowed call. It must not block. A gate keeps its first listener.
    pub fn on_call_ended(&self, listener: impl Fn(&Record) + Send + Sync + 'static) {
        self.monitor.set(Box::new(listener));
    }

    /// Passes on what has happened on another node.
    pub fn relay(&self, event: Event) {
        let _ = self.events.send(event);
    }

    /// Decides `request`, and runs it if it may run. Dropping the future cancels the call, unless a
    /// person approved it and it has started.
    pub async fn call(&self, request: &Request) -> Result<Json, CallError> {
        match self.judge(request).await {
            Ok(judged) if judged.ruling.outcome == Outcome::Allow => {
                self.run(request, &judged, judged.record(request)).await
            }
            // Boxed, so that the rare paths do not make every call's future large.
            Ok(judged) => match request.context.caller.as_deref().and_then(Caller::approver) {
                Some(approver) => Box::pin(self.consult(request, judged, approver)).await,
                None => Box::pin(self.hold(request, judged)).await,
            },
            Err(refusal) => Err(self.refuse(refusal).await),
        }
    }

    /// Records a request that its entrance has refused, for this reason.
    pub async fn record_refusal(&self, request: &Request, reason: &str) {
        let mask = self.snapshot().mask().clone();
        let reasons = vec![truncate(&mask.text(reason), LONGEST_REASON).to_owned()];
        self.audit.append(request.record(&request.tool, reasons, &mask)).await;
    }

    /// What [`call`](Self::call) would decide, and the arguments that rules would see. Runs and
    /// records nothing.
    pub async fn explain(&self, request: &Request) -> Result<(Ruling, Json), CallError> {
        let Judged { ruling, resolved, .. } = self.suppose(self.snapshot(), request).await?;
        Ok((ruling, resolved.unwrap_or_else(|| request.arguments.clone())))
    }

    /// Waits for the approved calls that are running, and for the audit log.
    pub async fn drain(&self) {
        self.approved.close();
        self.approved.wait().await;
        self.audit.flush().await;
    }

    fn run(
        &self,
        request: &Request,
        judged: &Judged,
        record: Record,
    ) -> impl Future<Output = Result<Json, CallError>> {
        self.run_on(request, judged, record, None)
    }

    /// `basis` is that of the preview which a person approved.
    async fn run_on(
        &self,
        request: &Request,
        judged: &Judged,
        record: Record,
        basis: Option<String>,
    ) -> Result<Json, CallError> {
        if let Err(refusal) = self.count(request, judged) {
            return Err(self.refuse(refusal).await);
        }
        // A tool that calls others needs its record first, for theirs to point at.
        let entry = if judged.tool.facts.effect == Effect::Read && judged.tool.declared().is_empty()
        {
            self.audit.open(record).await
        } else {
            self.audit.open_durably(record).await
        };
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => return Err(self.refuse(judged.unrecordable(request, &error)).await),
        };
        let result = ClearedCall::new(request, judged, basis, entry.id()).run().await;
        entry.close(|duration| Completion::of(&result, duration));
        judged.reply(request, result)
    }

    async fn refuse(&self, refusal: Box<Refusal>) -> CallError {
        self.audit.append(refusal.record).await;
        refusal.error
    }
}
