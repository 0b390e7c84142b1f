//! Runs an approved call at most once, and stores its result until a caller has received it. Both
//! happen in separate tasks, since a request can be dropped at any moment.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};
use tokio::time::{Instant, sleep};
use toolcrib_json::Json;

use super::{ClearedCall, Gate, Judged};
use crate::{Approval, Approvals, CallError, Completion, Request, SourceError, State, StoreError};

/// How often a failed write is retried, until the gateway stops. No call starts while the store
/// fails, which bounds how many results wait.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// Bounds the tasks that undo a start whose write failed but may have been committed.
static ROLLBACKS: Semaphore = Semaphore::const_new(4096);

pub(super) type Reply = Result<Json, CallError>;
/// Holds the reply only if it was not stored. Otherwise waiting requests read it from the store.
type Report = Result<Option<Reply>, StoreError>;

/// An approved call that is ready to start.
pub(super) struct ApprovedRun {
    pub request: Request,
    pub judged: Judged,
    pub call: ClearedCall,
    /// The approval's next revision. Whoever stores it runs the call.
    pub running: Approval,
}

impl Gate {
    /// Runs the call to its end, unless another request claims it first.
    pub(super) async fn start_approved(&self, run: ApprovedRun) -> Report {
        let (report, reported) = oneshot::channel();
        self.spawn(run.execute(self.approvals.clone(), report));
        reported.await.unwrap_or(Ok(None))
    }

    /// Closes an approval before its reply goes to `request`, and reopens it if the caller leaves
    /// during the write. `false` means that another change came first.
    pub(super) async fn close(
        &self,
        request: &Request,
        approval: Approval,
    ) -> Result<bool, StoreError> {
        let (report, reported) = oneshot::channel();
        let (confirm, confirmed) = oneshot::channel();
        let approvals = self.approvals.clone();
        self.spawn(async move {
            let closed = approval.closed();
            let stored = approvals.replace(&closed).await;
            let is_closed = stored == Ok(true);
            let _ = report.send(stored);
            if is_closed && confirmed.await != Ok(true) {
                let reopened = Approval { open: true, ..closed.moved_to(closed.state) };
                if let Err(error) = approvals.replace(&reopened).await {
                    tracing::warn!(%error, "an unheard result could not be kept for a retry");
                }
            }
        });
        let stored = reported.await.unwrap_or(Ok(false));
        let _ = confirm.send(request.is_connected());
        stored
    }
}

impl ApprovedRun {
    async fn execute(self, approvals: Arc<Approvals>, report: oneshot::Sender<Report>) {
        let Self { request, judged, call, running } = self;
        let running = Approval { claim: Some(uuid::Uuid::new_v4().to_string()), ..running };
        let claimed = approvals.replace(&running).await;
        if claimed.is_err()
            && let Ok(permit) = ROLLBACKS.try_acquire()
        {
            let (approvals, running) = (approvals.clone(), running.clone());
            tokio::spawn(async move { (roll_back_start(&approvals, &running).await, permit) });
        }
        if claimed != Ok(true) {
            return drop(report.send(claimed.map(|_| None)));
        }
        let started = Instant::now();
        let result = call.run().await;
        // A call that never reached its tool does not use up its approval.
        let was_sent = !matches!(result, Err(SourceError::NeverSent(_)));
        let completion = was_sent.then(|| Completion::of(&result, started.elapsed()));
        let reply = judged.reply(result);
        let mut end = RunResult { completion, reply, is_delivered: false };

        let error = match end.store(&approvals, &running).await {
            Ok(is_stored) => return drop(report.send(Ok((!is_stored).then_some(end.reply)))),
            Err(error) => error,
        };
        tracing::error!(%error, "the end of an approved call cannot be stored yet");
        end.is_delivered =
            report.send(Ok(Some(end.reply.clone()))).is_ok() && request.is_connected();
        loop {
            sleep(RETRY_INTERVAL).await;
            if end.store(&approvals, &running).await.is_ok() || approvals.is_stopping() {
                return;
            }
        }
    }
}

/// If the connection is lost during a commit, the database may record the start of a call that
/// never ran. Unless undone, the approval stays `running` for as long as this process lives.
async fn roll_back_start(approvals: &Approvals, running: &Approval) {
    let is_ours =
        |stored: &Approval| stored.claim == running.claim && stored.state == State::Running;
    while !approvals.is_stopping() {
        sleep(RETRY_INTERVAL).await;
        let next = match approvals.store.approval(&running.id).await {
            Err(_) => continue,
            Ok(Some(stored)) if is_ours(&stored) => stored.moved_to(State::Allowed),
            // Uses up the revision, so that a commit that is still in flight fails.
            Ok(Some(stored)) if stored.revision < running.revision => stored.moved_to(stored.state),
            Ok(_) => return,
        };
        if approvals.replace(&next).await == Ok(true) {
            return;
        }
    }
}

struct RunResult {
    /// `None` if the call never reached its tool.
    completion: Option<Completion>,
    reply: Reply,
    is_delivered: bool,
}

impl RunResult {
    /// Whether the store now has the reply.
    async fn store(&self, approvals: &Approvals, running: &Approval) -> Result<bool, StoreError> {
        // A disconnected node may have been presumed dead, and the approval closed meanwhile.
        let is_ours = |stored: &Approval| stored.claim == running.claim;
        while let Some(current) = approvals.store.approval(&running.id).await?.filter(is_ours) {
            let next = match self.completion {
                Some(completion) => {
                    let mut finished = approvals.extended(&current, State::Finished);
                    finished.record.complete(completion);
                    let open = current.open && !self.is_delivered;
                    Approval { open, reply: Some(self.reply.clone()), ..finished }
                }
                None if !current.open => break,
                // Keeps the old expiry, or retries could keep the approval alive for ever.
                None => current.moved_to(State::Allowed),
            };
            if approvals.transition(&next).await? {
                return Ok(next.open && self.completion.is_some());
            }
        }
        Ok(false)
    }
}
