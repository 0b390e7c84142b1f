//! Gets records to the store: at once for a call that must wait for its record, and otherwise in
//! batches, off the call's path.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use tokio::sync::{Notify, mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};

use crate::clock::millis;
use crate::event::Events;
use crate::{Completion, Event, Record, Status, Store, StoreError};

/// Records that are unwritten, or whose calls are running.
const MAX_QUEUED: usize = 16_384;
const MAX_BATCH: usize = 1024;
/// Batching makes a read's record cheap, and it is still on disk within 100 ms.
const BATCH_INTERVAL: Duration = Duration::from_millis(40);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// How long reads go on without the store.
const READ_GRACE_PERIOD: Duration = Duration::from_mins(1);
/// How long a call waits for room in the queue, and then for the store.
const STORE_TIMEOUT: Duration = Duration::from_secs(10);
const UNSET: i64 = -1;

enum Write {
    /// Kept and retried until the store takes it.
    Batched(Box<Record>),
    /// Tried once, since its call is refused if it fails.
    Immediate(Entry, oneshot::Sender<Result<Entry, StoreError>>),
    Flush(oneshot::Sender<()>),
}

#[derive(Clone)]
pub struct AuditLog {
    queue: mpsc::Sender<Write>,
    shared: Arc<Shared>,
}

struct Shared {
    epoch: Instant,
    /// When the oldest write that the store has not completed began, in milliseconds after `epoch`.
    failing_since: AtomicI64,
    /// When this node last confirmed that its definitions are the stored ones, in the same unit.
    /// Unset for a gateway that runs alone, whose definitions nobody else can change.
    confirmed_at: AtomicI64,
    flush_now: Notify,
}

impl Shared {
    fn is_older(&self, mark: &AtomicI64, age: Duration) -> bool {
        let since = mark.load(Ordering::Relaxed);
        since != UNSET && millis(self.epoch.elapsed()) - since > millis(age)
    }
}

impl AuditLog {
    /// Starts the task that writes to `store`. It ends with the last clone of the log.
    pub(crate) fn start(store: Arc<dyn Store>, events: Events) -> Self {
        let (queue, receiver) = mpsc::channel(MAX_QUEUED);
        let shared = Arc::new(Shared {
            epoch: Instant::now(),
            failing_since: AtomicI64::new(UNSET),
            confirmed_at: AtomicI64::new(UNSET),
            flush_now: Notify::new(),
        });
        let writer = Writer { store, events, shared: shared.clone(), unwritten: Vec::new() };
        tokio::spawn(writer.run(receiver));
        Self { queue, shared }
    }

    /// Opens a record that is on disk when this returns.
    pub async fn open_durably(&self, mut record: Record) -> Result<Entry, StoreError> {
        self.check_current()?;
        record.status = Status::Running;
        let permit = self.reserve().await?;
        let completion_permit = self.reserve().await?;
        let (done, stored) = oneshot::channel();
        permit.send(Write::Immediate(Entry::new(record, completion_permit), done));
        self.shared.flush_now.notify_one();
        let timed_out = |_| StoreError("it does not answer".to_owned());
        timeout(STORE_TIMEOUT, stored).await.map_err(timed_out)?.map_err(|_| closed())?
    }

    /// Opens a record that is written only after its call. Its place in the queue is reserved now.
    pub(crate) async fn open(&self, record: Record) -> Result<Entry, StoreError> {
        if self.shared.is_older(&self.shared.failing_since, READ_GRACE_PERIOD) {
            return Err(StoreError("it has been failing for more than a minute".to_owned()));
        }
        self.check_reads_allowed()?;
        Ok(Entry::new(record, self.reserve().await?))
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
            Ok(permit) => drop(permit.send(Write::Batched(Box::new(record)))),
            Err(error) => tracing::error!(%error, "a refusal could not be recorded"),
        }
    }

    /// Waits until a write of every record queued so far has been attempted.
    pub async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        if let Ok(permit) = self.reserve().await {
            permit.send(Write::Flush(done));
            self.shared.flush_now.notify_one();
            let _ = timeout(STORE_TIMEOUT, flushed).await;
        }
    }

    async fn reserve(&self) -> Result<mpsc::OwnedPermit<Write>, StoreError> {
        if let Ok(permit) = self.queue.clone().try_reserve_owned() {
            return Ok(permit);
        }
        let full = |_| StoreError(format!("{MAX_QUEUED} records are waiting to be written"));
        let permit = timeout(STORE_TIMEOUT, self.queue.clone().reserve_owned()).await;
        permit.map_err(full)?.map_err(|_| closed())
    }
}

fn closed() -> StoreError {
    StoreError("the gateway is shutting down".to_owned())
}

/// The record of something that is running. If dropped without `close`, it ends as `cancelled`.
pub struct Entry {
    open: Option<(Box<Record>, mpsc::OwnedPermit<Write>)>,
    started: Instant,
}

impl Entry {
    fn new(record: Record, permit: mpsc::OwnedPermit<Write>) -> Self {
        Self { open: Some((Box::new(record), permit)), started: Instant::now() }
    }

    /// Set if it was opened durably.
    pub(crate) fn id(&self) -> Option<i64> {
        self.open.as_ref()?.0.id
    }

    fn stored_as(mut self, id: i64) -> Self {
        self.open.iter_mut().for_each(|(record, _)| record.id = Some(id));
        self.started = Instant::now();
        self
    }

    /// Drops a record that could not be stored. Its call is refused, which gets its own record.
    fn discard(mut self) {
        self.open.take();
    }

    /// Completes the record. `completion` is given the time since it was opened.
    pub fn close(mut self, completion: impl FnOnce(Duration) -> Completion) {
        self.send(completion);
    }

    fn send(&mut self, completion: impl FnOnce(Duration) -> Completion) {
        if let Some((mut record, permit)) = self.open.take() {
            record.complete(completion(self.started.elapsed()));
            permit.send(Write::Batched(record));
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.send(|duration| Completion::new(Status::Cancelled, duration));
    }
}

struct Writer {
    store: Arc<dyn Store>,
    events: Events,
    shared: Arc<Shared>,
    unwritten: Vec<Record>,
}

impl Writer {
    async fn run(mut self, mut writes: mpsc::Receiver<Write>) {
        let mut batch = Vec::new();
        loop {
            if self.unwritten.is_empty() && writes.recv_many(&mut batch, MAX_BATCH).await == 0 {
                return;
            }
            let is_urgent = batch.iter().any(|write| !matches!(write, Write::Batched(_)));
            if !is_urgent && batch.len() < MAX_BATCH {
                tokio::select! {
                    () = sleep(if self.unwritten.is_empty() { BATCH_INTERVAL } else { RETRY_INTERVAL }) => {}
                    () = self.shared.flush_now.notified() => {}
                }
            }
            // While the store is down, the queue is left to fill, which bounds the backlog.
            while self.unwritten.len() + batch.len() < MAX_QUEUED
                && let Ok(write) = writes.try_recv()
            {
                batch.push(write);
            }
            if !self.write(std::mem::take(&mut batch)).await && writes.is_closed() {
                return;
            }
        }
    }

    async fn write(&mut self, batch: Vec<Write>) -> bool {
        let mut urgent = Vec::new();
        let mut flushes = Vec::new();
        for write in batch {
            match write {
                Write::Batched(record) => {
                    self.events.report_if_ended(&record);
                    self.unwritten.push(*record);
                }
                Write::Immediate(entry, done) => urgent.push((entry, done)),
                Write::Flush(done) => flushes.push(done),
            }
        }
        if urgent.is_empty() && self.unwritten.is_empty() {
            return true;
        }
        let failing_since = &self.shared.failing_since;
        let was_healthy = failing_since.load(Ordering::Relaxed) == UNSET;
        if was_healthy {
            failing_since.store(millis(self.shared.epoch.elapsed()), Ordering::Relaxed);
        }
        let opened = urgent.iter().filter_map(|(entry, _)| Some(&*entry.open.as_ref()?.0));
        let backlog = self.unwritten.len();
        let records: Arc<[Record]> = self.unwritten.drain(..).chain(opened.cloned()).collect();
        let written = self.store.write_records(records.clone()).await;
        match &written {
            Ok(ids) => {
                let ids = ids.iter().skip(backlog);
                for ((entry, done), &id) in urgent.into_iter().zip(ids) {
                    // If the caller has left, dropping the entry ends it as cancelled.
                    drop(done.send(Ok(entry.stored_as(id))));
                }
                self.events.send(Event::Recorded);
            }
            Err(error) => {
                self.unwritten.extend(records.iter().take(backlog).cloned());
                for (entry, done) in urgent {
                    entry.discard();
                    drop(done.send(Err(error.clone())));
                }
                if was_healthy {
                    tracing::error!(%error, "the audit log cannot be written");
                }
            }
        }
        // Reset even after a failure: with nothing to retry, no later write would reset it.
        if self.unwritten.is_empty() {
            failing_since.store(UNSET, Ordering::Relaxed);
        }
        drop(flushes);
        written.is_ok()
    }
}
