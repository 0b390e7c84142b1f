//! Gets records to the store: at once for a call that must wait for its record, and otherwise in
//! batches, off the call's path.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use tokio::sync::{Notify, broadcast, mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};

use crate::clock::millis;
use crate::monitor::Monitor;
use crate::{Completion, Event, Record, Status, Store, StoreError};

/// Records that are unwritten, or whose calls are running.
const QUEUE: usize = 16_384;
const BATCH: usize = 1024;
/// Gathering is what makes a read's record cheap; it still is on disk within 100 ms.
const GATHER: Duration = Duration::from_millis(40);
const RETRY: Duration = Duration::from_millis(500);
/// How long reads go on without the store.
const GRACE: Duration = Duration::from_mins(1);
/// How long a call waits for room in the queue, and then for the store.
const PATIENCE: Duration = Duration::from_secs(10);
const HEALTHY: i64 = -1;

enum Write {
    /// Kept and retried until the store takes it.
    Soon(Box<Record>),
    /// Tried once, since its call is refused if it fails.
    Now(Entry, oneshot::Sender<Result<Entry, StoreError>>),
    Flush(oneshot::Sender<()>),
}

/// The way into the audit log.
#[derive(Clone)]
pub struct AuditLog {
    queue: mpsc::Sender<Write>,
    shared: Arc<Shared>,
}

struct Shared {
    epoch: Instant,
    /// Milliseconds after `epoch` since which the store has owed a write, be it failing or silent.
    failing_since: AtomicI64,
    /// The same for when a node last knew its definitions to be the stored ones. Unset for a gateway
    /// that runs alone, whose definitions nobody else can change.
    current_at: AtomicI64,
    hurry: Notify,
}

impl Shared {
    fn is_older(&self, mark: &AtomicI64, age: Duration) -> bool {
        let since = mark.load(Ordering::Relaxed);
        since != HEALTHY && millis(self.epoch.elapsed()) - since > millis(age)
    }
}

impl AuditLog {
    /// Starts the task that writes to `store`. It ends with the last clone of the log.
    pub(crate) fn start(
        store: Arc<dyn Store>,
        events: broadcast::Sender<Event>,
        monitor: Monitor,
    ) -> Self {
        let (queue, writes) = mpsc::channel(QUEUE);
        let shared = Arc::new(Shared {
            epoch: Instant::now(),
            failing_since: AtomicI64::new(HEALTHY),
            current_at: AtomicI64::new(HEALTHY),
            hurry: Notify::new(),
        });
        tokio::spawn(
            Writer { store, events, monitor, shared: shared.clone(), unwritten: Vec::new() }
                .run(writes),
        );
        Self { queue, shared }
    }

    /// Opens a record that is on disk when this returns.
    pub async fn open_durably(&self, mut record: Record) -> Result<Entry, StoreError> {
        self.check_current()?;
        record.status = Status::Running;
        let (room, room_to_complete) = (self.room().await?, self.room().await?);
        let (done, stored) = oneshot::channel();
        room.send(Write::Now(Entry::new(record, room_to_complete), done));
        self.shared.hurry.notify_one();
        let slow = |_| StoreError("it does not answer".to_owned());
        timeout(PATIENCE, stored).await.map_err(slow)?.map_err(|_| closed())?
    }

    /// Opens a record that is written only after its call. Its place in the queue is certain.
    pub(crate) async fn open(&self, record: Record) -> Result<Entry, StoreError> {
        if self.shared.is_older(&self.shared.failing_since, GRACE) {
            return Err(StoreError("it has been failing for more than a minute".to_owned()));
        }
        self.check_reads_allowed()?;
        Ok(Entry::new(record, self.room().await?))
    }

    /// Notes that the definitions in force were the stored ones at `time`. From the first call on,
    /// the next must follow soon: a node that hears nothing cannot know what has been revoked.
    pub fn confirm_current(&self, time: Instant) {
        let time = millis(time.saturating_duration_since(self.shared.epoch));
        self.shared.current_at.store(time, Ordering::Relaxed);
    }

    /// Fails once a node has been out of touch for too long to allow even a read.
    pub fn check_reads_allowed(&self) -> Result<(), StoreError> {
        self.check_heard_within(GRACE)
    }

    /// The same, for anything but a read.
    pub(crate) fn check_current(&self) -> Result<(), StoreError> {
        self.check_heard_within(PATIENCE)
    }

    fn check_heard_within(&self, time: Duration) -> Result<(), StoreError> {
        if self.shared.is_older(&self.shared.current_at, time) {
            let seconds = time.as_secs();
            return Err(StoreError(format!(
                "the database has been out of reach for over {seconds} s"
            )));
        }
        Ok(())
    }

    /// Fails while the store has owed a write for longer than a call would wait for one.
    pub fn health(&self) -> Result<(), StoreError> {
        if self.shared.is_older(&self.shared.failing_since, PATIENCE) {
            return Err(StoreError("the audit log cannot be written".to_owned()));
        }
        self.check_current()
    }

    /// Queues the record of something that did not run.
    pub async fn append(&self, record: Record) {
        match self.room().await {
            Ok(room) => drop(room.send(Write::Soon(Box::new(record)))),
            Err(error) => tracing::error!(%error, "a refusal could not be recorded"),
        }
    }

    /// Waits until the store has been offered every record queued so far.
    pub async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        if let Ok(room) = self.room().await {
            room.send(Write::Flush(done));
            self.shared.hurry.notify_one();
            let _ = timeout(PATIENCE, flushed).await;
        }
    }

    async fn room(&self) -> Result<mpsc::OwnedPermit<Write>, StoreError> {
        if let Ok(room) = self.queue.clone().try_reserve_owned() {
            return Ok(room);
        }
        let full = |_| StoreError(format!("{QUEUE} records are waiting to be written"));
        let room = timeout(PATIENCE, self.queue.clone().reserve_owned()).await;
        room.map_err(full)?.map_err(|_| closed())
    }
}

fn closed() -> StoreError {
    StoreError("the gateway is shutting down".to_owned())
}

/// The record of something that is running. Dropped without an end, it reads `cancelled`.
pub struct Entry {
    open: Option<(Box<Record>, mpsc::OwnedPermit<Write>)>,
    started: Instant,
}

impl Entry {
    fn new(record: Record, room: mpsc::OwnedPermit<Write>) -> Self {
        Self { open: Some((Box::new(record), room)), started: Instant::now() }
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

    /// For a record that was not stored: its call is refused, and recorded as that.
    fn discard(mut self) {
        self.open.take();
    }

    /// Ends the record with what `completion` makes of the time since it was opened.
    pub fn close(mut self, completion: impl FnOnce(Duration) -> Completion) {
        self.send(completion);
    }

    fn send(&mut self, completion: impl FnOnce(Duration) -> Completion) {
        if let Some((mut record, room)) = self.open.take() {
            record.complete(completion(self.started.elapsed()));
            room.send(Write::Soon(record));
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
    events: broadcast::Sender<Event>,
    monitor: Monitor,
    shared: Arc<Shared>,
    unwritten: Vec<Record>,
}

impl Writer {
    async fn run(mut self, mut writes: mpsc::Receiver<Write>) {
        let mut batch = Vec::new();
        loop {
            if self.unwritten.is_empty() && writes.recv_many(&mut batch, BATCH).await == 0 {
                return;
            }
            let is_urgent = batch.iter().any(|write| !matches!(write, Write::Soon(_)));
            if !is_urgent && batch.len() < BATCH {
                tokio::select! {
                    () = sleep(if self.unwritten.is_empty() { GATHER } else { RETRY }) => {}
                    () = self.shared.hurry.notified() => {}
                }
            }
            // While the store is down, the queue is left to fill, which bounds the backlog.
            while self.unwritten.len() + batch.len() < QUEUE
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
        let (mut urgent, mut flushes) = (Vec::new(), Vec::new());
        for write in batch {
            match write {
                Write::Soon(record) => {
                    self.monitor.hear(&record);
                    self.unwritten.push(*record);
                }
                Write::Now(entry, done) => urgent.push((entry, done)),
                Write::Flush(done) => flushes.push(done),
            }
        }
        if urgent.is_empty() && self.unwritten.is_empty() {
            return true;
        }
        let failing_since = &self.shared.failing_since;
        let was_healthy = failing_since.load(Ordering::Relaxed) == HEALTHY;
        if was_healthy {
            failing_since.store(millis(self.shared.epoch.elapsed()), Ordering::Relaxed);
        }
        let opened = urgent.iter().filter_map(|(entry, _)| Some(&*entry.open.as_ref()?.0));
        let owed = self.unwritten.len();
        let records: Arc<[Record]> = self.unwritten.drain(..).chain(opened.cloned()).collect();
        let written = self.store.write_records(records.clone()).await;
        match &written {
            Ok(ids) => {
                let ids = ids.iter().skip(owed);
                for ((entry, done), &id) in urgent.into_iter().zip(ids) {
                    // If its caller has left, or leaves before looking, dropping it ends it.
                    drop(done.send(Ok(entry.stored_as(id))));
                }
                let _ = self.events.send(Event::Recorded);
            }
            Err(error) => {
                self.unwritten.extend(records.iter().take(owed).cloned());
                for (entry, done) in urgent {
                    entry.discard();
                    drop(done.send(Err(error.clone())));
                }
                if was_healthy {
                    tracing::error!(%error, "the audit log cannot be written");
                }
            }
        }
        // With nothing to retry, nothing would ever show that the store is back.
        if self.unwritten.is_empty() {
            failing_since.store(HEALTHY, Ordering::Relaxed);
        }
        drop(flushes);
        written.is_ok()
    }
}
