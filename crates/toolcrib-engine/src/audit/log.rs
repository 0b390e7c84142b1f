//! Gets records to the store: at once for a call that must wait for its record, and otherwise in
//! batches, off the call's path.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout};
use toolcrib_shares::{Permit, Pool, caller};

use super::queue::{Entry, Shared, Write};
use super::writer::Writer;
use crate::event::Events;
use crate::{Record, Status, Store, StoreError};

/// Records that wait to be written. A running call has none yet, and its own is never turned away.
const MAX_QUEUED: usize = 32_768;
const MAX_QUEUED_PER_CALLER: usize = 8192;
/// How long reads go on without the store.
const READ_GRACE_PERIOD: Duration = Duration::from_mins(1);
/// How long a call waits for room in the queue, and then for the store.
const STORE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct AuditLog {
    /// Bounded by `room`, and by the calls in flight.
    queue: mpsc::UnboundedSender<Write>,
    room: Pool,
    shared: Arc<Shared>,
}

impl AuditLog {
    /// Starts the task that writes to `store`. It ends with the last clone of the log.
    pub(crate) fn start(store: Arc<dyn Store>, events: Events) -> Self {
        let (queue, receiver) = mpsc::unbounded_channel();
        let shared = Arc::new(Shared::new());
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
        if self.shared.is_failing_for(READ_GRACE_PERIOD) {
            return Err(StoreError("it has been failing for more than a minute".to_owned()));
        }
        self.check_reads_allowed()?;
        self.admit(record).await
    }

    /// Notes that the definitions in force were the stored ones at `time`. Once called, it must be
    /// called regularly: a disconnected node cannot know what has been revoked.
    pub fn confirm_current(&self, time: Instant) {
        self.shared.confirm(time);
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
        if self.shared.is_unconfirmed_for(time) {
            let why = format!("the database has been out of reach for over {} s", time.as_secs());
            return Err(StoreError(why));
        }
        Ok(())
    }

    /// Fails while a write has been outstanding for longer than a call would wait for one.
    pub fn health(&self) -> Result<(), StoreError> {
        if self.shared.is_failing_for(STORE_TIMEOUT) {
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
        Ok(Entry::new(record, permit, self.queue.clone()))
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
