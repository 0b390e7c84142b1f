//! Runs an approved call once, and keeps its end until a caller has heard it. Both happen in tasks
//! of their own, since a request can be dropped at any moment. Decides nothing.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};
use tokio::time::{Instant, sleep};
use toolcrib_json::Json;

use super::{ClearedCall, Gate, Judged};
use crate::{Approval, Approvals, CallError, Completion, Request, SourceError, State, StoreError};

/// How often the end of an approved call is offered to a failing store, until the gateway stops.
/// No call starts meanwhile, which bounds how many wait.
const RETRY: Duration = Duration::from_secs(1);
/// Starts whose storing failed, and may have happened all the same.
static DOUBTFUL_STARTS: Semaphore = Semaphore::const_new(4096);

pub(super) type Reply = Result<Json, CallError>;
/// Holds the reply only if that is not in the store, where every waiting request finds it.
type Report = Result<Option<Reply>, StoreError>;

/// An approved call that is ready to start.
pub(super) struct Run {
    pub request: Request,
    pub judged: Judged,
    pub call: ClearedCall,
    /// The revision of its approval that claims the one run.
    pub running: Approval,
}

impl Gate {
    /// Runs the call to its end, unless another request claims it first.
    pub(super) async fn start(&self, run: Run) -> Report {
        let (report, reported) = oneshot::channel();
        self.approved.spawn(run.once(self.approvals.clone(), report));
        reported.await.unwrap_or(Ok(None))
    }

    /// Closes an approval whose end `request` is about to be told, and opens it again if the caller
    /// leaves while that is stored. `false` means that another change came first.
    pub(super) async fn close(
        &self,
        request: &Request,
        approval: Approval,
    ) -> Result<bool, StoreError> {
        let ((report, reported), (confirm, confirmed)) = (oneshot::channel(), oneshot::channel());
        let approvals = self.approvals.clone();
        self.approved.spawn(async move {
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
        let _ = confirm.send(request.is_listening());
        stored
    }
}

impl Run {
    async fn once(self, approvals: Arc<Approvals>, report: oneshot::Sender<Report>) {
        let Self { request, judged, call, running } = self;
        let running = Approval { claim: Some(uuid::Uuid::new_v4().to_string()), ..running };
        let claimed = approvals.replace(&running).await;
        if claimed.is_err()
            && let Ok(place) = DOUBTFUL_STARTS.try_acquire()
        {
            let (approvals, running) = (approvals.clone(), running.clone());
            tokio::spawn(async move { (take_back(&approvals, &running).await, place) });
        }
        if claimed != Ok(true) {
            return drop(report.send(claimed.map(|_| None)));
        }
        let started = Instant::now();
        let result = call.run().await;
        // A call that reached no tool has not spent its approval.
        let is_spent = !matches!(result, Err(SourceError::NeverSent(_)));
        let completion = is_spent.then(|| Completion::of(&result, started.elapsed()));
        let mut end = End { completion, reply: judged.reply(&request, result), is_heard: false };

        let error = match end.store(&approvals, &running).await {
            Ok(is_kept) => return drop(report.send(Ok((!is_kept).then_some(end.reply)))),
            Err(error) => error,
        };
        tracing::error!(%error, "the end of an approved call cannot be stored yet");
        end.is_heard = report.send(Ok(Some(end.reply.clone()))).is_ok() && request.is_listening();
        loop {
            sleep(RETRY).await;
            if end.store(&approvals, &running).await.is_ok() || *approvals.changes().borrow() {
                return;
            }
        }
    }
}

/// A database that is lost during a commit may have stored the start of a call that never ran. Left
/// so, its approval would be running for as long as this process lives.
async fn take_back(approvals: &Approvals, running: &Approval) {
    while !*approvals.changes().borrow() {
        sleep(RETRY).await;
        let next = match approvals.store.approval(&running.id).await {
            Err(_) => continue,
            Ok(Some(it)) if it.claim == running.claim && it.state == State::Running => {
                it.moved_to(State::Allowed)
            }
            // Takes the revision, so that a commit which is still on its way fails.
            Ok(Some(it)) if it.revision < running.revision => it.moved_to(it.state),
            Ok(_) => return,
        };
        if approvals.replace(&next).await == Ok(true) {
            return;
        }
    }
}

struct End {
    /// `None` if the call never reached its tool.
    completion: Option<Completion>,
    reply: Reply,
    /// Whether the caller already has the reply.
    is_heard: bool,
}

impl End {
    /// Whether the store now has the reply.
    async fn store(&self, approvals: &Approvals, running: &Approval) -> Result<bool, StoreError> {
        // A node that was cut off may have been taken for dead, and the approval closed meanwhile.
        let is_ours = |it: &Approval| it.claim == running.claim;
        while let Some(current) = approvals.store.approval(&running.id).await?.filter(is_ours) {
            let next = match self.completion {
                Some(completion) => {
                    let mut finished = approvals.extended(&current, State::Finished);
                    finished.record.complete(completion);
                    let open = current.open && !self.is_heard;
                    Approval { open, reply: Some(self.reply.clone()), ..finished }
                }
                None if !current.open => break,
                // With the term that it had, or retries could keep it alive for ever.
                None => current.moved_to(State::Allowed),
            };
            if approvals.conclude(&next).await? {
                return Ok(next.open && self.completion.is_some());
            }
        }
        Ok(false)
    }
}
