//! Holds a call while a person decides.
//!
//! A held request owns nothing. Each time it wakes, it is judged afresh and reads its approval
//! again; every step is a compare-and-swap in the store. So any number of repeats, processes and
//! crashes agree on one history, in which the call starts at most once.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use toolcrib_json::Json;
use toolcrib_policy::Outcome;

use super::question::{Question, preview};
use super::{ClearedCall, Gate, Judged, Refusal};
use crate::approvals::MOST_PENDING;
use crate::{
    Approval, Approvals, CallError, Completion, Insertion, Record, Request, SourceError, State,
    StoreError, now_ms,
};

/// A decision by another process makes no sound here, so held calls also look this often.
const POLL: Duration = Duration::from_secs(1);
/// How often, a second apart, the end of an approved call is offered to a failing store.
const FINISH_ATTEMPTS: u32 = 60;

type Reply = Result<Json, CallError>;

enum Step {
    /// Something changed: look again at once.
    Again,
    /// A person has yet to decide.
    Wait,
    /// Another request runs the call.
    Running,
    Done(Reply),
}

enum Halt {
    Refused(Box<Refusal>),
    Store(StoreError),
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl Gate {
    pub(super) async fn hold(&self, request: &Request, first: Judged) -> Reply {
        let deadline = Instant::now() + self.approvals.settings().hold;
        let mut changes = self.approvals.changes();
        let mut joined = None;
        loop {
            changes.mark_unchanged();
            let step = self.step(request, &mut joined).await;
            let running = matches!(step, Ok(Step::Running));
            match step {
                Ok(Step::Again) => continue,
                Ok(Step::Wait | Step::Running) => {}
                Ok(Step::Done(reply)) => return reply,
                Err(Halt::Refused(refusal)) => return Err(self.refuse(refusal).await),
                Err(Halt::Store(error)) if joined.is_none() => {
                    return Err(self.refuse(first.unrecordable(request, &error)).await);
                }
                // The approval is safe, and the store may be back before the hold runs out.
                Err(Halt::Store(error)) => tracing::warn!(%error, "an approval could not be read"),
            }
            let now = Instant::now();
            if now >= deadline || *changes.borrow() || !request.is_listening() {
                return Err(CallError::Pending { approval: joined.unwrap_or_default(), running });
            }
            let _ = timeout_at(deadline.min(now + POLL), changes.changed()).await;
        }
    }

    async fn step(&self, request: &Request, joined: &mut Option<String>) -> Result<Step, Halt> {
        let approval = match joined {
            Some(id) => self.approvals.current(id).await?,
            None => None,
        };
        let Some(approval) = approval.filter(|approval| approval.state != State::Withdrawn) else {
            *joined = None;
            return self.join(request, joined).await;
        };
        let reply = match approval.state {
            State::Pending | State::Allowed => return self.reconsider(request, &approval).await,
            State::Running => return Ok(Step::Running),
            _ => ending(&approval),
        };
        // An ending that nobody heard stays open for the retry.
        if approval.open
            && request.is_listening()
            && !self.approvals.replace(&approval.closed()).await?
        {
            return Ok(Step::Again);
        }
        Ok(Step::Done(reply))
    }

    /// Finds the call's approval, or a standing one, or asks for one.
    async fn join(&self, request: &Request, joined: &mut Option<String>) -> Result<Step, Halt> {
        let mut judged = Judged::new(self.snapshot(), request).await.map_err(Halt::Refused)?;
        if judged.ruling.outcome == Outcome::Allow {
            return Ok(Step::Done(self.run(request, &judged, judged.record(request)).await));
        }
        let question = Question::new(request, &mut judged).await;
        let refused = |error| Halt::Refused(judged.refusal(request, error));
        let question = question.map_err(refused)?;

        let store = &self.approvals.store;
        if let Some(open) = store.open_approval(&question.fingerprint).await? {
            // One that expires only now is over, and was never this request's.
            *joined = self.approvals.current(&open.id).await?.filter(|it| it.open).map(|it| it.id);
            return Ok(Step::Again);
        }
        let scopes = [question.fingerprint.as_str(), &question.tool_scope];
        if let Some(standing) = store.standing_for(scopes, now_ms()).await? {
            let (approval_id, approved_by) = (Some(standing.id), Some(standing.answer.by));
            let record = Record { approval_id, approved_by, ..judged.record(request) };
            return Ok(Step::Done(self.run(request, &judged, record).await));
        }

        let mut approval = question.draft(request, &judged).await.map_err(refused)?;
        match self.approvals.insert(&mut approval).await? {
            Insertion::Stored(_) => *joined = Some(approval.id),
            Insertion::Duplicate => {}
            Insertion::TooMany => {
                return Err(refused(CallError::Failed(format!(
                    "This call needs a person's approval, but {MOST_PENDING} of your calls are \
                     already waiting for one. It did not run. Try again when they are decided."
                ))));
            }
        }
        Ok(Step::Again)
    }

    /// Grants, rules, the tool or the file may all have changed while the person thought.
    async fn reconsider(&self, request: &Request, approval: &Approval) -> Result<Step, Halt> {
        let mut judged = match Judged::new(self.snapshot(), request).await {
            Ok(judged) => judged,
            Err(refusal) => {
                self.withdraw(approval, refusal.record.reasons.join("; ")).await?;
                return Ok(Step::Done(Err(refusal.error)));
            }
        };
        if judged.ruling.outcome == Outcome::Allow && approval.state == State::Pending {
            return self.withdraw(approval, "it no longer needs approval".to_owned()).await;
        }
        let question = Question::new(request, &mut judged).await;
        if !question.is_ok_and(|question| question.fingerprint == approval.fingerprint) {
            return self.withdraw(approval, "the tool or its target changed".to_owned()).await;
        }

        if approval.state == State::Pending {
            let scopes = [approval.fingerprint.as_str(), &approval.tool_scope];
            let Some(standing) = self.approvals.store.standing_for(scopes, now_ms()).await? else {
                return Ok(Step::Wait);
            };
            self.approvals.replace(&self.approvals.answered(approval, standing.answer)).await?;
            return Ok(Step::Again);
        }
        if approval.basis.is_some() {
            let basis = preview(request, &judged).await.ok().flatten().and_then(|now| now.basis);
            if basis != approval.basis {
                let reason = "the file changed after the diff was shown".to_owned();
                return self.withdraw(approval, reason).await;
            }
        }
        if !request.is_listening() {
            return Ok(Step::Wait);
        }
        self.start(request, judged, approval).await
    }

    async fn withdraw(&self, approval: &Approval, reason: String) -> Result<Step, Halt> {
        if let Some(withdrawn) = Approvals::withdrawn(approval, reason) {
            self.approvals.replace(&withdrawn).await?;
        }
        Ok(Step::Again)
    }

    /// Claiming and running share a task, so that a caller who leaves cannot part them.
    async fn start(
        &self,
        request: &Request,
        judged: Judged,
        approval: &Approval,
    ) -> Result<Step, Halt> {
        let call = ClearedCall::new(request, &judged, approval.basis.clone(), approval.record.id);
        let running = approval.moved_to(State::Running);
        let task = self.approved.spawn(run_once(self.approvals.clone(), running, judged, call));
        let undelivered = task.await.map_err(|error| StoreError(error.to_string()))??;
        Ok(undelivered.map_or(Step::Again, Step::Done))
    }
}

/// Gives the reply only if it is not in the store, where every waiting request finds it.
async fn run_once(
    approvals: Arc<Approvals>,
    running: Approval,
    judged: Judged,
    call: ClearedCall,
) -> Result<Option<Reply>, StoreError> {
    if !approvals.replace(&running).await? {
        return Ok(None);
    }
    let started = Instant::now();
    let result = call.run().await;
    let completion = Completion::of(&result, started.elapsed());
    // A call that reached no tool has not spent its approval.
    let is_spent = !matches!(result, Err(SourceError::NeverSent(_)));
    let reply = judged.reply(result);

    let finish = async || {
        let Some(current) = approvals.store.approval(&running.id).await? else { return Ok(false) };
        let mut next =
            approvals.extended(&current, if is_spent { State::Finished } else { State::Allowed });
        if is_spent {
            next.record.complete(completion);
            next.reply = Some(reply.clone());
        }
        approvals.replace(&next).await
    };
    for _ in 0..FINISH_ATTEMPTS {
        match finish().await {
            Ok(true) => return Ok((!is_spent).then_some(reply)),
            Ok(false) => {}
            Err(error) => {
                tracing::error!(%error, "the end of an approved call could not be stored");
                sleep(POLL).await;
            }
        }
    }
    Ok(Some(reply))
}

fn ending(approval: &Approval) -> Reply {
    let note = approval.answer.as_ref().and_then(|answer| answer.note.as_deref());
    Err(CallError::Failed(match (approval.state, &approval.reply, note) {
        (State::Finished, Some(reply), _) => return reply.clone(),
        (State::Denied, _, Some(note)) => {
            format!("A person denied this call, and it did not run. Their note: {note}")
        }
        (State::Denied, _, None) => "A person denied this call, and it did not run.".to_owned(),
        (State::Expired, ..) => {
            "Nobody approved this call in time, so it counts as denied and did not run.".to_owned()
        }
        _ => "Outcome unknown: this call was approved and had started when the gateway stopped. It \
              was not run again. Check whether it took effect; repeating it asks for a new approval."
            .to_owned(),
    }))
}
