//! Holds a call while a person decides.
//!
//! A held request takes no lock. Each time it wakes, it is judged again and rereads its approval,
//! and every change is a compare-and-swap in the store. So the call starts at most once, however
//! many repeats, processes and crashes there are.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use toolcrib_policy::Outcome;
use toolcrib_shares::{inherit, step_aside};

use super::approval_request::{ApprovalKey, is_outdated};
use super::approved_run::{ApprovedRun, Reply};
use super::{ClearedCall, Gate, Judged, Refusal};
use crate::approvals::{AskCause, MAX_PENDING};
use crate::{
    Approval, CallError, Insertion, Request, State, Status, StoreError, input_request_digest,
};

/// Another process's decision does not wake us, so poll.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How long a task follows its approval in one go. Its caller's token may be renewed in between.
const FOLLOW_TIMEOUT: Duration = Duration::from_secs(10);
/// How many rounds of caller input one approval covers.
const MAX_ROUNDS: u32 = 16;

/// What a held request remembers between steps.
#[derive(Default)]
struct HoldState {
    approval: Option<String>,
    /// Remembered so that, if the store fails, a started call is never reported as not run.
    has_started: bool,
    /// This request's input has been used, so any input request seen from now on is a new one.
    has_answered: bool,
    /// Why the previous approval was withdrawn, for the person who is asked again.
    replaces: Option<String>,
}

enum Step {
    /// Something changed: take another step at once.
    Again,
    /// A person has yet to decide, or another request runs the call.
    Wait,
    Done(Reply),
}

#[derive(derive_more::From)]
enum Abort {
    Refused(Box<Refusal>),
    Store(StoreError),
}

impl Gate {
    pub(super) async fn hold(&self, request: &Request, first: Judged) -> Reply {
        let time = if request.context.skips_hold {
            Duration::ZERO
        } else {
            self.approvals.settings().hold
        };
        let deadline = Instant::now() + time;
        let mut hold = HoldState::default();
        loop {
            match self.wait(request, &mut hold, deadline).await {
                Ok(Some(reply)) => return reply,
                Ok(None) => {}
                Err(error) => return Err(self.refuse(first.store_failure(request, &error)).await),
            }
        }
    }

    /// Holds `request` for a while under the approval that it once got, and under no other. `None`
    /// if that was withdrawn, in which case the call has not run.
    pub async fn follow(&self, request: &Request, approval: &str) -> Option<Reply> {
        if let Ok(None) = self.approvals.current(approval).await {
            let why = "Outcome unknown: this call's approval is no longer on record. Check whether \
                       it took effect; repeating it asks for a new approval.";
            return Some(Err(CallError::Failed(why.to_owned())));
        }
        let mut hold = HoldState { approval: Some(approval.to_owned()), ..HoldState::default() };
        self.wait(request, &mut hold, Instant::now() + FOLLOW_TIMEOUT).await.ok().flatten()
    }

    /// `None` if it is left without an approval, and must start over. Only then can it fail.
    async fn wait(
        &self,
        request: &Request,
        hold: &mut HoldState,
        deadline: Instant,
    ) -> Result<Option<Reply>, StoreError> {
        // Each step judges the call again, and a caller can have many held.
        step_aside().await;
        let mut changes = self.approvals.changes(&request.client);
        loop {
            changes.mark_unchanged();
            match self.step(request, hold).await {
                Ok(Step::Again) if hold.approval.is_none() => return Ok(None),
                Ok(Step::Again) => continue,
                Ok(Step::Wait) => {}
                Ok(Step::Done(reply)) => return Ok(Some(reply)),
                Err(Abort::Refused(refusal)) => return Ok(Some(Err(self.refuse(refusal).await))),
                Err(Abort::Store(error)) if hold.approval.is_none() => return Err(error),
                // The approval is safe, and the store may be back before the hold runs out.
                Err(Abort::Store(error)) => tracing::warn!(%error, "an approval could not be read"),
            }
            let now = Instant::now();
            if now >= deadline || self.approvals.is_stopping() || !request.is_connected() {
                let approval = hold.approval.take().unwrap_or_default();
                return Ok(Some(Err(CallError::Pending { approval, running: hold.has_started })));
            }
            let _ = timeout_at(deadline.min(now + POLL_INTERVAL), changes.changed()).await;
        }
    }

    async fn step(&self, request: &Request, hold: &mut HoldState) -> Result<Step, Abort> {
        let Some(id) = &hold.approval else { return self.join(request, hold).await };
        let approval = match self.approvals.current(id).await? {
            Some(approval) if approval.state != State::Withdrawn => approval,
            // Starting over for a caller who has left would run the call beside its retry.
            _ if !request.is_connected() => return Ok(Step::Wait),
            withdrawn => {
                let why = withdrawn.and_then(|approval| approval.withdrawal_reason);
                let replaces = why.map(|why| format!("approval {id} was withdrawn: {why}"));
                *hold = HoldState { replaces, ..HoldState::default() };
                return Ok(Step::Again);
            }
        };
        hold.has_started =
            matches!(approval.state, State::Running | State::Finished | State::Unknown);
        if let Some(step) = self.next_round(request, &approval, hold).await? {
            return Ok(step);
        }
        let reply = match approval.state {
            State::Pending | State::Allowed => return self.recheck(request, &approval).await,
            State::Running => return Ok(Step::Wait),
            _ => final_reply(&approval),
        };
        // If the caller has left, the approval stays open so that a retry gets the reply.
        if approval.open && request.is_connected() && !self.close(request, approval).await? {
            return Ok(Step::Again);
        }
        Ok(Step::Done(reply))
    }

    /// An approved call that asks for input keeps its approval open, and continues for the request
    /// that brings the input. Any other request gets the same input request, so the call never
    /// starts over.
    async fn next_round(
        &self,
        request: &Request,
        approval: &Approval,
        hold: &mut HoldState,
    ) -> Result<Option<Step>, StoreError> {
        hold.has_answered |= matches!(approval.state, State::Allowed | State::Running);
        let awaits_input =
            approval.open && matches!(approval.state, State::Finished | State::Allowed);
        let Some(Ok(result)) = approval.reply.as_ref().filter(|_| awaits_input) else {
            return Ok(None);
        };
        let Some(digest) = input_request_digest(result) else { return Ok(None) };
        let answers = request.context.answers.as_ref() == Some(&digest);
        match approval.state {
            State::Allowed if answers => Ok(None),
            State::Finished if answers && !hold.has_answered => {
                let rounds = approval.rounds + 1;
                let next = if rounds <= MAX_ROUNDS {
                    let why = format!("its caller's input led to round {}", rounds + 1);
                    Approval { rounds, ..approval.moved_to(State::Allowed).because(why) }
                } else {
                    let why = format!(
                        "The call was ended: it still asked for input after {MAX_ROUNDS} answers."
                    );
                    let mut ended = approval.moved_to(State::Finished).because(&why);
                    ended.record.status = Status::Error;
                    Approval { reply: Some(Err(CallError::Failed(why))), ..ended }
                };
                let approvals = self.approvals.clone();
                self.detached(async move { approvals.replace(&next).await }).await?;
                hold.has_answered = true;
                Ok(Some(Step::Again))
            }
            _ => Ok(Some(Step::Done(Ok(result.clone())))),
        }
    }

    /// Joins the call's open approval, runs it under a standing one, or creates a new one.
    async fn join(&self, request: &Request, hold: &mut HoldState) -> Result<Step, Abort> {
        let mut judged = self.judge(request).await.map_err(Abort::Refused)?;
        if judged.ruling.outcome == Outcome::Allow {
            return Ok(Step::Done(self.run(request, &judged, judged.record(request), None).await));
        }
        let key = ApprovalKey::new(request, &mut judged, &self.seats).await;
        let refused = |error| Abort::Refused(judged.refusal(request, error));
        let key = key.map_err(refused)?;

        if let Some(open) = self.open_approval(&key).await? {
            // `current` may expire and close it, and then this request must not join it.
            let current = self.approvals.current(&open.id).await?;
            hold.approval = current.filter(|approval| approval.open).map(|approval| approval.id);
            return Ok(Step::Again);
        }
        if let Some(standing) = self.standing_for(&key, &judged).await? {
            let record = judged.record(request).approved_under(standing);
            return Ok(Step::Done(self.run(request, &judged, record, None).await));
        }

        let last_run = self.last_run(&key).await?;
        let mut approval = key.draft(request, &judged).await.map_err(refused)?;
        // Only its hosts hold it then, and taking a scope again would not help.
        if !approval.hosts.is_empty() && self.approvals.taken(&approval.similar).await?.is_some() {
            approval.similar.clear();
            approval.cause = AskCause::Hosts;
        }
        approval.record.reasons.extend(hold.replaces.clone());
        // A caller that never got its result asks again, and the person may not want a second run.
        approval.record.reasons.extend(last_run.map(|last| {
            let is_known = last.record.status != Status::Unknown;
            let ran = if is_known { "has already run" } else { "may already have run" };
            format!("the same call {ran}, on approval {}", last.id)
        }));
        self.charge(request, &judged).await.map_err(Abort::Refused)?;
        if let Some(relay) = &request.context.session.relay {
            self.end_with_session(relay.clone(), &approval.similar);
        }
        let id = approval.id.clone();
        let approvals = self.approvals.clone();
        match self.detached(async move { approvals.insert(approval).await }).await? {
            Insertion::Stored(_) => hold.approval = Some(id),
            Insertion::Duplicate => {}
            Insertion::TooMany => {
                return Err(refused(CallError::Failed(format!(
                    "This call needs a person's approval, but {MAX_PENDING} of your calls are \
                     already waiting for one. It did not run. Try again when they are decided."
                ))));
            }
        }
        Ok(Step::Again)
    }

    /// Judges the call again: grants, rules, the tool or the file may have changed during the wait.
    async fn recheck(&self, request: &Request, approval: &Approval) -> Result<Step, Abort> {
        let mut judged = match self.judge(request).await {
            Ok(judged) => judged,
            Err(refusal) => {
                let is_withdrawn = self.withdraw(approval, refusal.record.reasons.join("; "));
                // If another change came first, it may have been the call's start.
                let refused = Step::Done(Err(refusal.error));
                return Ok(if is_withdrawn.await? { refused } else { Step::Again });
            }
        };
        let start_over =
            async |why: &str| Ok(self.withdraw(approval, why.into()).await.map(|_| Step::Again)?);
        if judged.ruling.outcome == Outcome::Allow && approval.state == State::Pending {
            return start_over("it no longer needs approval").await;
        }
        let key = ApprovalKey::new(request, &mut judged, &self.seats).await.ok();
        let Some(key) = key.filter(|key| key.call_scope == approval.call_scope()) else {
            return start_over("the tool or its target changed").await;
        };

        let mut running = Approval { is_covered: false, ..approval.moved_to(State::Running) };
        if approval.state == State::Pending || approval.is_covered {
            // Stored together with the start, so that it cannot outlive the standing approval.
            let Some(standing) = self.standing_for(&key, &judged).await? else {
                if approval.is_covered {
                    return start_over("no standing approval covers it any more").await;
                }
                return Ok(Step::Wait);
            };
            running.record.approved_by = Some(standing.answer.by.clone());
            running.answer = Some(standing.answer);
        }
        if is_outdated(approval, &judged).await {
            return start_over("the file changed after the diff was shown").await;
        }
        if !request.is_connected() {
            return Ok(Step::Wait);
        }
        // The file check takes time, during which the grant may have been revoked.
        if !Arc::ptr_eq(&judged.snapshot, &self.snapshot()) {
            return Ok(Step::Again);
        }
        self.audit.check_current()?;
        let call = ClearedCall::new(request, &judged, approval.basis.clone(), approval.record.id);
        let run = ApprovedRun { request: request.clone(), judged, call, running };
        Ok(self.start_approved(run).await?.map_or(Step::Again, Step::Done))
    }

    /// `false` means that another change came first.
    async fn withdraw(&self, approval: &Approval, reason: String) -> Result<bool, StoreError> {
        let Some(withdrawn) = approval.withdrawn(reason) else { return Ok(false) };
        let approvals = self.approvals.clone();
        self.detached(async move { approvals.transition(&withdrawn).await }).await
    }

    /// Runs in a task, so that a cancelled request cannot store a change without announcing it.
    async fn detached<T: Send + 'static>(
        &self,
        change: impl Future<Output = Result<T, StoreError>> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.tasks.spawn(inherit(change)).await.map_err(|error| StoreError(error.to_string()))?
    }
}

fn final_reply(approval: &Approval) -> Reply {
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
