//! Holds a call while a person decides.
//!
//! A held request owns nothing. Each time it wakes, it is judged afresh and reads its approval
//! again; every step is a compare-and-swap in the store. So any number of repeats, processes and
//! crashes agree on one history, in which the call starts at most once.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use toolcrib_policy::Outcome;

use super::once::{Reply, Run};
use super::question::{Question, is_outdated};
use super::{ClearedCall, Gate, Judged, Refusal};
use crate::approvals::MOST_PENDING;
use crate::{
    Approval, Approvals, CallError, Insertion, Record, Request, State, Status, StoreError,
    input_request_digest,
};

/// A decision by another process makes no sound here, so held calls also look this often.
const POLL: Duration = Duration::from_secs(1);
/// How often one approval lets a call go on with its caller's input.
const MOST_ROUNDS: u32 = 16;

/// What a held request remembers between two looks.
#[derive(Default)]
struct Joined {
    approval: Option<String>,
    /// Kept for when the store fails, so that a call that has run is never said not to have.
    has_started: bool,
    /// The input that it brings has been taken up, so a question that stands now is a new one.
    has_answered: bool,
    /// Why it starts over, for the person who is asked a second time.
    replaces: Option<String>,
}

enum Step {
    /// Something changed: look again at once.
    Again,
    /// A person has yet to decide, or another request runs the call.
    Wait,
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
        let mut joined = Joined::default();
        loop {
            changes.mark_unchanged();
            match self.step(request, &mut joined).await {
                Ok(Step::Again) => continue,
                Ok(Step::Wait) => {}
                Ok(Step::Done(reply)) => return reply,
                Err(Halt::Refused(refusal)) => return Err(self.refuse(refusal).await),
                Err(Halt::Store(error)) if joined.approval.is_none() => {
                    return Err(self.refuse(first.unrecordable(request, &error)).await);
                }
                // The approval is safe, and the store may be back before the hold runs out.
                Err(Halt::Store(error)) => tracing::warn!(%error, "an approval could not be read"),
            }
            let now = Instant::now();
            if now >= deadline || *changes.borrow() || !request.is_listening() {
                let (approval, running) = (joined.approval.unwrap_or_default(), joined.has_started);
                return Err(CallError::Pending { approval, running });
            }
            let _ = timeout_at(deadline.min(now + POLL), changes.changed()).await;
        }
    }

    async fn step(&self, request: &Request, joined: &mut Joined) -> Result<Step, Halt> {
        let Some(id) = &joined.approval else { return self.join(request, joined).await };
        let approval = match self.approvals.current(id).await? {
            Some(approval) if approval.state != State::Withdrawn => approval,
            // Starting over for a caller who has left would run the call beside its retry.
            _ if !request.is_listening() => return Ok(Step::Wait),
            withdrawn => {
                let why = withdrawn.and_then(|mut it| it.record.reasons.pop());
                let replaces = why.map(|why| format!("approval {id} was withdrawn: {why}"));
                *joined = Joined { replaces, ..Joined::default() };
                return Ok(Step::Again);
            }
        };
        joined.has_started =
            matches!(approval.state, State::Running | State::Finished | State::Unknown);
        if let Some(step) = self.next_round(request, &approval, joined).await? {
            return Ok(step);
        }
        let reply = match approval.state {
            State::Pending | State::Allowed => return self.reconsider(request, &approval).await,
            State::Running => return Ok(Step::Wait),
            _ => ending(&approval),
        };
        // An ending that nobody heard stays open for the retry.
        if approval.open && request.is_listening() && !self.close(request, approval).await? {
            return Ok(Step::Again);
        }
        Ok(Step::Done(reply))
    }

    /// An approved call that has asked for input keeps its approval open. It goes on for the request
    /// that brings that input. Any other is given the question again, so the call never starts over.
    async fn next_round(
        &self,
        request: &Request,
        approval: &Approval,
        joined: &mut Joined,
    ) -> Result<Option<Step>, StoreError> {
        joined.has_answered |= matches!(approval.state, State::Allowed | State::Running);
        let awaits_input =
            approval.open && matches!(approval.state, State::Finished | State::Allowed);
        let Some(Ok(result)) = approval.reply.as_ref().filter(|_| awaits_input) else {
            return Ok(None);
        };
        let Some(question) = input_request_digest(result) else { return Ok(None) };
        let answers = request.context.answers.as_ref() == Some(&question);
        match approval.state {
            State::Allowed if answers => Ok(None),
            State::Finished if answers && !joined.has_answered => {
                let rounds = approval.rounds + 1;
                let next = if rounds <= MOST_ROUNDS {
                    let why = format!("its caller's input led to round {}", rounds + 1);
                    Approval { rounds, ..approval.moved_to(State::Allowed).because(why) }
                } else {
                    let why = format!(
                        "The call was ended: it still asked for input after {MOST_ROUNDS} answers."
                    );
                    let mut ended = approval.moved_to(State::Finished).because(&why);
                    ended.record.status = Status::Error;
                    Approval { reply: Some(Err(CallError::Failed(why))), ..ended }
                };
                let approvals = self.approvals.clone();
                self.detached(async move { approvals.replace(&next).await }).await?;
                joined.has_answered = true;
                Ok(Some(Step::Again))
            }
            _ => Ok(Some(Step::Done(Ok(result.clone())))),
        }
    }

    /// Finds the call's approval, or a standing one, or asks for one.
    async fn join(&self, request: &Request, joined: &mut Joined) -> Result<Step, Halt> {
        let mut judged = self.judge(request).await.map_err(Halt::Refused)?;
        if judged.ruling.outcome == Outcome::Allow {
            return Ok(Step::Done(self.run(request, &judged, judged.record(request)).await));
        }
        let question = Question::new(request, &mut judged).await;
        let refused = |error| Halt::Refused(judged.refusal(request, error));
        let question = question.map_err(refused)?;

        let store = &self.approvals.store;
        if let Some(open) = store.open_approval(&question.fingerprint).await? {
            // One that expires only now is over, and was never this request's.
            let current = self.approvals.current(&open.id).await?;
            joined.approval = current.filter(|it| it.open).map(|it| it.id);
            return Ok(Step::Again);
        }
        if let Some(standing) = self.standing_for(&question, &judged).await? {
            let (approval_id, approved_by) = (Some(standing.id), Some(standing.answer.by));
            let record = Record { approval_id, approved_by, ..judged.record(request) };
            return Ok(Step::Done(self.run(request, &judged, record).await));
        }

        let mut approval = question.draft(request, &judged).await.map_err(refused)?;
        approval.record.reasons.extend(joined.replaces.clone());
        // A caller that never got its result asks again, and the person may not want a second run.
        approval.record.reasons.extend(store.last_run(&approval.fingerprint).await?.map(|last| {
            let is_sure = last.record.status != Status::Unknown;
            let ran = if is_sure { "has already run" } else { "may already have run" };
            format!("the same call {ran}, on approval {}", last.id)
        }));
        self.count(request, &judged).map_err(Halt::Refused)?;
        let (id, approvals) = (approval.id.clone(), self.approvals.clone());
        match self.detached(async move { approvals.insert(approval).await }).await? {
            Insertion::Stored(_) => joined.approval = Some(id),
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
        let question = Question::new(request, &mut judged).await.ok();
        let Some(question) = question.filter(|it| it.fingerprint == approval.fingerprint) else {
            return start_over("the tool or its target changed").await;
        };

        let mut running = Approval { is_covered: false, ..approval.moved_to(State::Running) };
        if approval.state == State::Pending || approval.is_covered {
            // In one step with the start, so that no answer outlives the standing one it came from.
            let Some(standing) = self.standing_for(&question, &judged).await? else {
                if approval.is_covered {
                    return start_over("no standing approval covers it any more").await;
                }
                return Ok(Step::Wait);
            };
            running.record.approved_by = Some(standing.answer.by.clone());
            running.answer = Some(standing.answer);
        }
        if is_outdated(approval, request, &judged).await {
            return start_over("the file changed after the diff was shown").await;
        }
        if !request.is_listening() {
            return Ok(Step::Wait);
        }
        // Looking at a file takes time, in which a grant can have gone.
        if !Arc::ptr_eq(&judged.snapshot, &self.snapshot()) {
            return Ok(Step::Again);
        }
        self.audit.check_current()?;
        let call = ClearedCall::new(request, &judged, approval.basis.clone(), approval.record.id);
        let reply = self.start(Run { request: request.clone(), judged, call, running }).await?;
        Ok(reply.map_or(Step::Again, Step::Done))
    }

    /// `false` means that another change came first.
    async fn withdraw(&self, approval: &Approval, reason: String) -> Result<bool, StoreError> {
        let Some(withdrawn) = Approvals::withdrawn(approval, reason) else { return Ok(false) };
        let approvals = self.approvals.clone();
        self.detached(async move { approvals.conclude(&withdrawn).await }).await
    }

    /// Stores and announces in a task, so that a caller who leaves cannot part the two.
    async fn detached<T: Send + 'static>(
        &self,
        change: impl Future<Output = Result<T, StoreError>> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.approved.spawn(change).await.map_err(|error| StoreError(error.to_string()))?
    }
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
