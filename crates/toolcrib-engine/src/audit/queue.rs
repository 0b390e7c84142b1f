//! What passes between the log and its writer.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use tokio::sync::{Notify, mpsc, oneshot};
use tokio::time::Instant;
use toolcrib_shares::Permit;

use crate::clock::millis;
use crate::{Completion, Record, Status, StoreError};

const UNSET: i64 = -1;

pub(super) enum Write {
    /// Kept and retried until the store takes it.
    Batched(Box<Record>, Permit),
    /// Tried once, since its call is refused if it fails.
    Immediate(Entry, oneshot::Sender<Result<Entry, StoreError>>),
    Flush(oneshot::Sender<()>),
}

pub(super) struct Shared {
    epoch: Instant,
    /// When the oldest write that the store has not completed began, in milliseconds after `epoch`.
    failing_since: AtomicI64,
    /// When this node last confirmed that its definitions are the stored ones, in the same unit.
    /// Unset for a gateway that runs alone, whose definitions nobody else can change.
    confirmed_at: AtomicI64,
    pub flush_now: Notify,
}

impl Shared {
    pub(super) fn new() -> Self {
        let [failing_since, confirmed_at] = [UNSET; 2].map(AtomicI64::new);
        Self { epoch: Instant::now(), failing_since, confirmed_at, flush_now: Notify::new() }
    }

    /// Notes that a write begins. `false` if an earlier one is still not completed.
    pub(super) fn begin_write(&self) -> bool {
        let now = millis(self.epoch.elapsed());
        self.failing_since
            .compare_exchange(UNSET, now, Ordering::Relaxed, Ordering::Relaxed)
            .is_ok()
    }

    pub(super) fn end_write(&self) {
        self.failing_since.store(UNSET, Ordering::Relaxed);
    }

    pub(super) fn confirm(&self, time: Instant) {
        let time = millis(time.saturating_duration_since(self.epoch));
        self.confirmed_at.store(time, Ordering::Relaxed);
    }

    pub(super) fn is_failing_for(&self, age: Duration) -> bool {
        self.is_older(&self.failing_since, age)
    }

    pub(super) fn is_unconfirmed_for(&self, age: Duration) -> bool {
        self.is_older(&self.confirmed_at, age)
    }

    fn is_older(&self, mark: &AtomicI64, age: Duration) -> bool {
        let since = mark.load(Ordering::Relaxed);
        since != UNSET && millis(self.epoch.elapsed()) - since > millis(age)
    }
}

/// The record of something that is running. If dropped without `close`, it ends as `cancelled`.
pub struct Entry {
    open: Option<(Box<Record>, Permit)>,
    queue: mpsc::UnboundedSender<Write>,
    started: Instant,
}

impl Entry {
    pub(super) fn new(record: Record, permit: Permit, queue: mpsc::UnboundedSender<Write>) -> Self {
        Self { open: Some((Box::new(record), permit)), queue, started: Instant::now() }
    }

    /// The record, while it is open.
    pub(super) fn record(&self) -> Option<&Record> {
        Some(&self.open.as_ref()?.0)
    }

    /// Set if it was opened durably.
    pub(crate) fn id(&self) -> Option<i64> {
        self.record()?.id
    }

    pub(super) fn stored_as(mut self, id: i64) -> Self {
        self.open.iter_mut().for_each(|(record, _)| record.id = Some(id));
        self.started = Instant::now();
        self
    }

    /// Drops a record that could not be stored. Its call is refused, which gets its own record.
    pub(super) fn discard(mut self) {
        self.open.take();
    }

    /// Completes the record. `completion` is given the time since it was opened.
    pub fn close(mut self, completion: impl FnOnce(Duration) -> Completion) {
        self.send(completion);
    }

    fn send(&mut self, completion: impl FnOnce(Duration) -> Completion) {
        if let Some((mut record, mut permit)) = self.open.take() {
            record.complete(completion(self.started.elapsed()));
            permit.resize(1);
            drop(self.queue.send(Write::Batched(record, permit)));
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.send(|duration| Completion::new(Status::Cancelled, duration));
    }
}
