//! Where approvals are decided and where they expire. Runs no tool.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{broadcast, watch};

use crate::clock::millis;
use crate::monitor::Monitor;
use crate::snapshot::CurrentSnapshot;
use crate::{
    Answer, Approval, ApprovalSettings, Decision, Event, Insertion, Standing, State, Store,
    StoreError, now_ms,
};

/// Per client and subject.
pub(crate) const MOST_PENDING: usize = 100;

/// An operator's answer.
#[derive(Clone, Debug)]
pub struct Resolution {
    /// What they decide.
    pub decision: Decision,
    /// Who they are.
    pub by: String,
    /// Their words.
    pub note: Option<String>,
    /// How long [`Decision::AllowTool`] lasts.
    pub duration: Duration,
}

/// Why a verdict was not taken.
#[derive(Debug, thiserror::Error)]
pub enum ResolveError {
    /// No approval has that id.
    #[error("approval not found: {0}")]
    NotFound(String),
    /// The approval is no longer pending.
    #[error("approval {} is no longer pending", .0.id)]
    Settled(Box<Approval>),
    /// The call is the operator's own, and someone else must allow it.
    #[error("this is a call of your own, so someone else must allow it")]
    OwnCall,
    /// The verdict allows hosts, and the call is not asked about for one.
    #[error("this call names no new host, so there is none to allow")]
    NoHost,
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The approvals of one gateway.
pub struct Approvals {
    pub(crate) store: Arc<dyn Store>,
    snapshot: CurrentSnapshot,
    events: broadcast::Sender<Event>,
    monitor: Monitor,
    /// Wakes held calls. `true` once the gateway is stopping.
    changes: watch::Sender<bool>,
}

impl Approvals {
    pub(crate) fn new(
        store: Arc<dyn Store>,
        snapshot: CurrentSnapshot,
        events: broadcast::Sender<Event>,
        monitor: Monitor,
    ) -> Self {
        Self { store, snapshot, events, monitor, changes: watch::Sender::new(false) }
    }

    /// The settings in force.
    pub fn settings(&self) -> ApprovalSettings {
        (self.snapshot)().approvals
    }

    /// Stores `verdict`, if it is the first on the approval `id`.
    pub async fn resolve(&self, id: &str, verdict: Resolution) -> Result<Approval, ResolveError> {
        let Resolution { decision, by, note, duration } = verdict;
        let answer = Answer { decision, by, at_ms: now_ms(), note };
        loop {
            let approval =
                self.current(id).await?.ok_or_else(|| ResolveError::NotFound(id.into()))?;
            if approval.state != State::Pending {
                return Err(ResolveError::Settled(Box::new(approval)));
            }
            let subject = approval.record.subject.as_deref();
            if decision != Decision::Deny && !self.settings().lets(&answer.by, subject) {
                return Err(ResolveError::OwnCall);
            }
            if decision == Decision::AllowHost && approval.hosts.is_empty() {
                return Err(ResolveError::NoHost);
            }
            let standing = Standing::all_from(&approval, &answer, duration);
            let answered = self.answered(&approval, answer.clone());
            if self.store.replace_approval(&answered, &standing).await? {
                self.announce(Event::ApprovalChanged, &answered);
                self.monitor.hear(&answered.record);
                // The decision stands either way, and a call that was missed runs when repeated.
                if !standing.is_empty()
                    && let Err(error) = self.cover_others(&answered).await
                {
                    tracing::warn!(%error, "calls that an answer covers are still listed as waiting");
                }
                return Ok(answered);
            }
        }
    }

    /// Ends the approvals whose time has run out. To be called every few seconds.
    pub async fn expire(&self) -> Result<(), StoreError> {
        for id in self.store.open_approvals(now_ms()).await? {
            self.current(&id).await?;
        }
        Ok(())
    }

    /// Marks the calls that a process left running when it died. See [`Store::abandoned_approvals`].
    pub async fn recover(&self) -> Result<(), StoreError> {
        self.change_each(self.store.abandoned_approvals().await?, |approval| {
            (approval.state == State::Running).then(|| self.extended(approval, State::Unknown))
        })
        .await
        .map(drop)
    }

    /// Withdraws the unused approvals for which `reason` gives one, and counts them.
    pub async fn withdraw(
        &self,
        reason: impl Fn(&Approval) -> Option<String> + Sync,
    ) -> Result<usize, StoreError> {
        let open = self.store.open_approvals(i64::MAX).await?;
        self.change_each(open, |approval| Self::withdrawn(approval, reason(approval)?)).await
    }

    /// Tells held calls and listeners that another node has stored or changed the approval `id`.
    pub async fn notify_remote_change(&self, id: &str, is_new: bool) -> Result<(), StoreError> {
        self.wake();
        let event = if is_new { Event::ApprovalRequestedElsewhere } else { Event::ApprovalChanged };
        if let Some(approval) = self.store.approval(id).await? {
            let _ = self.events.send(event(Arc::new(Approval { reply: None, ..approval })));
        }
        Ok(())
    }

    async fn change_each(
        &self,
        ids: Vec<String>,
        change: impl Fn(&Approval) -> Option<Approval> + Sync,
    ) -> Result<usize, StoreError> {
        let mut changed = 0;
        for id in ids {
            while let Some(next) = self.store.approval(&id).await?.as_ref().and_then(&change) {
                if self.conclude(&next).await? {
                    changed += 1;
                    break;
                }
            }
        }
        Ok(changed)
    }

    /// The approval `id`, expired first if that is due.
    pub async fn current(&self, id: &str) -> Result<Option<Approval>, StoreError> {
        loop {
            let approval = self.store.approval(id).await?;
            let is_due = |it: &&Approval| it.open && it.expires_at_ms <= now_ms();
            let Some(due) = approval.as_ref().filter(is_due) else { return Ok(approval) };
            let next = match due.state {
                // Stays open, so that a caller who comes back hears of it.
                State::Pending => {
                    self.extended(due, State::Expired).because("nobody answered in time")
                }
                State::Allowed => Approval { open: false, ..due.moved_to(State::Expired) }
                    .because("it was allowed, but the caller did not come back"),
                State::Running => self.extended(due, State::Running),
                _ => due.closed(),
            };
            if next.state == due.state {
                self.replace(&next).await?;
            } else {
                self.conclude(&next).await?;
            }
        }
    }

    /// A standing approval in force. One that people gave themselves counts only while they may.
    pub(crate) async fn standing_for(&self, scope: &str) -> Result<Option<Standing>, StoreError> {
        let standing = self.store.standing_for(scope, now_ms()).await?;
        Ok(standing.filter(|it| self.settings().lets(&it.answer.by, it.subject.as_deref())))
    }

    pub(crate) async fn insert(&self, mut approval: Approval) -> Result<Insertion, StoreError> {
        approval.expires_at_ms = self.deadline();
        let insertion = self.store.insert_approval(&approval, MOST_PENDING).await?;
        if let Insertion::Stored(record) = insertion {
            approval.record.id = Some(record);
            self.announce(Event::ApprovalRequested, &approval);
        }
        Ok(insertion)
    }

    /// Stores the next revision of an approval. `false` means that another change came first.
    pub(crate) async fn replace(&self, next: &Approval) -> Result<bool, StoreError> {
        let stored = self.store.replace_approval(next, &[]).await?;
        if stored {
            self.announce(Event::ApprovalChanged, next);
        }
        Ok(stored)
    }

    /// Like [`replace`](Self::replace), for a change of state, which may be the call's end.
    pub(crate) async fn conclude(&self, next: &Approval) -> Result<bool, StoreError> {
        let stored = self.replace(next).await?;
        if stored {
            self.monitor.hear(&next.record);
        }
        Ok(stored)
    }

    pub(super) fn answered(&self, approval: &Approval, answer: Answer) -> Approval {
        let mut next = if answer.decision == Decision::Deny {
            self.extended(approval, State::Denied).because(format!("denied by {}", answer.by))
        } else {
            let mut allowed = self.extended(approval, State::Allowed);
            allowed.record.approved_by = Some(answer.by.clone());
            allowed
        };
        next.answer = Some(answer);
        next
    }

    /// `None` for an approval that has been used or has ended.
    pub(crate) fn withdrawn(approval: &Approval, reason: String) -> Option<Approval> {
        matches!(approval.state, State::Pending | State::Allowed).then(|| {
            Approval { open: false, ..approval.moved_to(State::Withdrawn) }.because(reason)
        })
    }

    /// The next revision, with a full term for the caller to come back in.
    pub(crate) fn extended(&self, approval: &Approval, state: State) -> Approval {
        Approval { expires_at_ms: self.deadline(), ..approval.moved_to(state) }
    }

    /// Ends every hold, now and from now on, so that the gateway can stop. The approvals stay.
    pub fn release_held(&self) {
        self.changes.send_replace(true);
    }

    /// Wakes every held call, to look again.
    pub(crate) fn wake(&self) {
        self.changes.send_modify(|_| {});
    }

    pub(crate) fn changes(&self) -> watch::Receiver<bool> {
        self.changes.subscribe()
    }

    fn deadline(&self) -> i64 {
        now_ms().saturating_add(millis(self.settings().expiry).max(1))
    }

    fn announce(&self, event: fn(Arc<Approval>) -> Event, approval: &Approval) {
        self.wake();
        let _ = self.events.send(event(Arc::new(Approval { reply: None, ..approval.clone() })));
        let _ = self.events.send(Event::Recorded);
    }
}
