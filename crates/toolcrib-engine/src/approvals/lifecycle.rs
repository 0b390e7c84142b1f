//! Stores approvals and moves them between states: expiry, withdrawal and recovery after a crash.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::clock::millis;
use crate::event::Events;
use crate::snapshot::CurrentSnapshot;
use crate::{
    Approval, ApprovalSettings, Event, Insertion, Standing, State, Store, StoreError, now_ms,
};

/// Pending approvals per client and subject.
pub(crate) const MAX_PENDING: usize = 100;

pub struct Approvals {
    pub(crate) store: Arc<dyn Store>,
    snapshot: CurrentSnapshot,
    pub(super) events: Events,
    /// Wakes the held calls of each client.
    changes: Mutex<HashMap<String, watch::Sender<()>>>,
    is_stopping: AtomicBool,
}

impl Approvals {
    pub(crate) fn new(store: Arc<dyn Store>, snapshot: CurrentSnapshot, events: Events) -> Self {
        Self {
            store,
            snapshot,
            events,
            changes: Mutex::default(),
            is_stopping: AtomicBool::new(false),
        }
    }

    pub fn settings(&self) -> ApprovalSettings {
        (self.snapshot)().approvals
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
        self.change_each(open, |approval| approval.withdrawn(reason(approval)?)).await
    }

    /// Withdraws the approval `id`. `false` if it has been used, or has ended otherwise.
    pub async fn withdraw_one(&self, id: &str, reason: &str) -> Result<bool, StoreError> {
        let withdrawn = |approval: &Approval| approval.withdrawn(reason.to_owned());
        Ok(self.change_each(vec![id.to_owned()], withdrawn).await? > 0)
    }

    /// Tells held calls and listeners that another node has stored or changed the approval `id`.
    pub async fn notify_remote_change(&self, id: &str, is_new: bool) -> Result<(), StoreError> {
        let event = if is_new { Event::ApprovalRequestedElsewhere } else { Event::ApprovalChanged };
        if let Some(approval) = self.store.approval(id).await? {
            self.wake_calls_of(&approval.record.client);
            self.events.send(event(Arc::new(Approval { reply: None, ..approval })));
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
                if self.transition(&next).await? {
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
            let is_due = |approval: &&Approval| approval.open && approval.expires_at_ms <= now_ms();
            let Some(due) = approval.as_ref().filter(is_due) else { return Ok(approval) };
            let next = match due.state {
                // Stays open, so that a caller who comes back is told of the expiry.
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
                self.transition(&next).await?;
            }
        }
    }

    /// The standing approval for `scope`. A self-approval counts only while that setting is on.
    pub(crate) async fn standing_for(&self, scope: &str) -> Result<Option<Standing>, StoreError> {
        let standing = self.store.standing_for(scope, now_ms()).await?;
        let settings = self.settings();
        Ok(standing
            .filter(|found| settings.may_approve(&found.answer.by, found.subject.as_deref())))
    }

    pub(crate) async fn insert(&self, mut approval: Approval) -> Result<Insertion, StoreError> {
        approval.expires_at_ms = self.new_expiry();
        let insertion = self.store.insert_approval(&approval, MAX_PENDING).await?;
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

    /// Like [`replace`](Self::replace), and reports the call if this revision ends it.
    pub(crate) async fn transition(&self, next: &Approval) -> Result<bool, StoreError> {
        let stored = self.replace(next).await?;
        if stored {
            self.events.report_if_ended(&next.record);
        }
        Ok(stored)
    }

    /// The next revision, with its expiry reset.
    pub(crate) fn extended(&self, approval: &Approval, state: State) -> Approval {
        Approval { expires_at_ms: self.new_expiry(), ..approval.moved_to(state) }
    }

    /// Ends every hold, now and from now on, so that the gateway can stop. The approvals stay.
    pub fn release_held(&self) {
        self.is_stopping.store(true, Ordering::SeqCst);
        self.wake();
    }

    /// Whether [`release_held`](Self::release_held) has been called.
    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::SeqCst)
    }

    /// Wakes every held call.
    pub(crate) fn wake(&self) {
        self.changes.lock().retain(|_, changes| changes.send(()).is_ok());
    }

    fn wake_calls_of(&self, client: &str) {
        if let Some(changes) = self.changes.lock().get(client) {
            changes.send_replace(());
        }
    }

    pub(crate) fn changes(&self, client: &str) -> watch::Receiver<()> {
        self.changes.lock().entry(client.to_owned()).or_default().subscribe()
    }

    fn new_expiry(&self) -> i64 {
        now_ms().saturating_add(millis(self.settings().expiry).max(1))
    }

    pub(super) fn announce(&self, event: fn(Arc<Approval>) -> Event, approval: &Approval) {
        self.wake_calls_of(&approval.record.client);
        self.events.send(event(Arc::new(Approval { reply: None, ..approval.clone() })));
        self.events.send(Event::Recorded);
    }
}
