//! Gets records to the store: at once for a call that must wait for its record, and otherwise in
//! batches, off the call's path.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use tokio::sync::{Notify, mpsc, oneshot};
use tokio::time::{Instant, timeout};
use toolcrib_shares::{Permit, Pool, caller};

use super::writer::Writer;
use crate::clock::millis;
use crate::event::Events;
use crate::{Completion, Record, Status, Store, StoreError};

/// Records that wait to be written. A running call has none yet, and its own is never turned away.
const MAX_QUEUED: usize = 32_768;
const MAX_QUEUED_PER_CALLER: usize = 8192;
/// How long reads go on without the store.
const READ_GRACE_PERIOD: Duration = Duration::from_mins(1);
/// How long a call waits for room in the queue, and then for the store.
const STORE_TIMEOUT: Duration = Duration::from_secs(10);
const UNSET: i64 = -1;

pub(super) enum Write {
    /// Kept and retried until the store takes it.
    Batched(Box<Record>, Permit),
    /// Tried once, since its call is refused if it fails.
    Immediate(Entry, oneshot::Sender<Result<Entry, StoreError>>),
    Flush(oneshot::Sender<()>),
}

#[derive(Clone)]
pub struct AuditLog {
    /// Bounded by `room`, and by the calls in flight.
    queue: mpsc::UnboundedSender<Write>,
    room: Pool,
    shared: Arc<Shared>,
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

    fn is_older(&self, mark: &AtomicI64, age: Duration) -> bool {
        let since = mark.load(Ordering::Relaxed);
        since != UNSET && millis(self.epoch.elapsed()) - since > millis(age)
    }
}

impl AuditLog {
    /// Starts the task that writes to `store`. It ends with the last clone of the log.
    pub(crate) fn start(store: Arc<dyn Store>, events: Events) -> Self {
        let (queue, receiver) = mpsc::unbounded_channel();
        let shared = Arc::new(Shared {
            epoch: Instant::now(),
            failing_since: AtomicI64::new(UNSET),
            confirmed_at: AtomicI64::new(UNSET),
            flush_now: Notify::new(),
        });
        tokio::spawn(Writer::new(store, events, shared.clone()).run(receiver));
        Self { queue, room: Pool::new(MAX_QUEUED, MAX_QUEUED_PER_CALLER), shared }
    }

    /// Opens a record that is on disk when this returns.
    pub async fn open_durably(&self, mut record: Record) -> Result<Entry, StoreError> {
        self.check_current()?;
        record.status = Status::Running;
        let (done, stored) = oneshot::channel();
        let write = Write::Immediate(self.admit(record).await?, done);
        self.queue.send(write).map_err(|_| closed())?;
        self.shared.flush_now.notify_one();
        let timed_out = |_| StoreError("it does not answer".to_owned());
        timeout(STORE_TIMEOUT, stored).await.map_err(timed_out)?.map_err(|_| closed())?
    }

    /// Opens a record that is written only after its call.
    pub(crate) async fn open(&self, record: Record) -> Result<Entry, StoreError> {
        if self.shared.is_older(&self.shared.failing_since, READ_GRACE_PERIOD) {
            return Err(StoreError("it has been failing for more than a minute".to_owned()));
        }
        self.check_reads_allowed()?;
        self.admit(record).await
    }

    /// Notes that the definitions in force were the stored ones at `time`. Once called, it must be
    /// called regularly: a disconnected node cannot know what has been revoked.
    pub fn confirm_current(&self, time: Instant) {
        let time = millis(time.saturating_duration_since(self.shared.epoch));
        self.shared.confirmed_at.store(time, Ordering::Relaxed);
    }

    /// Fails once this node has been disconnected for too long to allow even a read.
    pub fn check_reads_allowed(&self) -> Result<(), StoreError> {
        self.check_confirmed_within(READ_GRACE_PERIOD)
    }

    /// Fails once it has been disconnected for too long to allow anything but a read.
    pub(crate) fn check_current(&self) -> Result<(), StoreError> {
        self.check_confirmed_within(STORE_TIMEOUT)
    }

    fn check_confirmed_within(&self, time: Duration) -> Result<(), StoreError> {
        if self.shared.is_older(&self.shared.confirmed_at, time) {
            let why = format!("the database has been out of reach for over {} s", time.as_secs());
            return Err(StoreError(why));
        }
        Ok(())
    }

    /// Fails while a write has been outstanding for longer than a call would wait for one.
    pub fn health(&self) -> Result<(), StoreError> {
        if self.shared.is_older(&self.shared.failing_since, STORE_TIMEOUT) {
            return Err(StoreError("the audit log cannot be written".to_owned()));
        }
        self.check_current()
    }

    /// Queues the record of something that did not run.
    pub async fn append(&self, record: Record) {
        match self.reserve().await {
            Ok(permit) => drop(self.queue.send(Write::Batched(Box::new(record), permit))),
            Err(error) => tracing::error!(%error, "a refusal could not be recorded"),
        }
    }

    /// Waits until a write of every record queued so far has been attempted.
    pub async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        if self.queue.send(Write::Flush(done)).is_ok() {
            self.shared.flush_now.notify_one();
            let _ = timeout(STORE_TIMEOUT, flushed).await;
        }
    }

    /// Lets a call begin only while its caller has room in the queue.
    async fn admit(&self, record: Record) -> Result<Entry, StoreError> {
        let mut permit = self.reserve().await?;
        permit.resize(0);
        let open = Some((Box::new(record), permit));
        Ok(Entry { open, queue: self.queue.clone(), started: Instant::now() })
    }

    async fn reserve(&self) -> Result<Permit, StoreError> {
        let caller = caller();
        if let Some(permit) = self.room.try_take(&caller, 1) {
            return Ok(permit);
        }
        let full = |_| StoreError("too many records are waiting to be written".to_owned());
        Box::pin(timeout(STORE_TIMEOUT, self.room.take(&caller, 1))).await.map_err(full)
    }
}

fn closed() -> StoreError {
    StoreError("the gateway is shutting down".to_owned())
}

/// The record of something that is running. If dropped without `close`, it ends as `cancelled`.
pub struct Entry {
    open: Option<(Box<Record>, Permit)>,
    queue: mpsc::UnboundedSender<Write>,
    started: Instant,
}

impl Entry {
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
