//! The one task that takes queued records to the store.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;
use toolcrib_shares::Permit;

use super::queue::{Shared, Write};
use crate::event::Events;
use crate::{Entry, Event, Record, Store, StoreError};

/// How much of the backlog goes into one transaction. A call that waits for its record passes the rest.
const MAX_BATCH: usize = 512;
/// Batching makes a read's record cheap, and it is still on disk within 100 ms.
const BATCH_INTERVAL: Duration = Duration::from_millis(40);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct Writer {
    store: Arc<dyn Store>,
    events: Events,
    shared: Arc<Shared>,
    backlog: VecDeque<(Box<Record>, Permit)>,
    urgent: Vec<(Entry, oneshot::Sender<Result<Entry, StoreError>>)>,
    /// Each with how much of the backlog is ahead of it.
    flushes: Vec<(usize, oneshot::Sender<()>)>,
}

impl Writer {
    pub(super) fn new(store: Arc<dyn Store>, events: Events, shared: Arc<Shared>) -> Self {
        let (backlog, urgent, flushes) = Default::default();
        Self { store, events, shared, backlog, urgent, flushes }
    }

    pub(super) async fn run(mut self, mut writes: mpsc::UnboundedReceiver<Write>) {
        let mut has_failed = false;
        loop {
            if self.backlog.is_empty() {
                self.backlog.shrink_to(MAX_BATCH);
                has_failed = false;
                let Some(first) = writes.recv().await else { return };
                self.accept(first);
            }
            self.accept_all(&mut writes);
            let is_awaited = !self.urgent.is_empty() || !self.flushes.is_empty();
            if !is_awaited && (has_failed || self.backlog.len() < MAX_BATCH) {
                tokio::select! {
                    () = sleep(if has_failed { RETRY_INTERVAL } else { BATCH_INTERVAL }) => {}
                    () = self.shared.flush_now.notified() => {}
                }
                self.accept_all(&mut writes);
            }
            has_failed = !self.write().await;
            if has_failed && writes.is_closed() {
                return;
            }
        }
    }

    fn accept_all(&mut self, writes: &mut mpsc::UnboundedReceiver<Write>) {
        while let Ok(write) = writes.try_recv() {
            self.accept(write);
        }
    }

    fn accept(&mut self, write: Write) {
        match write {
            Write::Batched(record, permit) => {
                self.events.report_if_ended(&record);
                self.backlog.push_back((record, permit));
            }
            Write::Immediate(entry, done) => self.urgent.push((entry, done)),
            Write::Flush(done) => self.flushes.push((self.backlog.len(), done)),
        }
    }

    /// Whether the store took the batch.
    async fn write(&mut self) -> bool {
        let (urgent, count) = (std::mem::take(&mut self.urgent), self.backlog.len().min(MAX_BATCH));
        if urgent.is_empty() && count == 0 {
            self.flushes.clear();
            return true;
        }
        let was_healthy = self.shared.begin_write();
        let (batched, permits): (Vec<_>, Vec<_>) = self.backlog.drain(..count).unzip();
        let opened = urgent.iter().filter_map(|(entry, _)| entry.record()).cloned();
        let records: Arc<[Record]> =
            batched.into_iter().map(|record| *record).chain(opened).collect();
        let written = self.store.write_records(records.clone()).await;
        match &written {
            Ok(ids) => {
                for ((entry, done), &id) in urgent.into_iter().zip(ids.iter().skip(count)) {
                    // If the caller has left, dropping the entry ends it as cancelled.
                    drop(done.send(Ok(entry.stored_as(id))));
                }
                self.flushes.retain_mut(|(ahead, _)| {
                    *ahead = ahead.saturating_sub(count);
                    *ahead > 0
                });
                self.events.send(Event::Recorded);
            }
            Err(error) => {
                for (record, permit) in records.iter().zip(permits).rev() {
                    self.backlog.push_front((Box::new(record.clone()), permit));
                }
                for (entry, done) in urgent {
                    entry.discard();
                    drop(done.send(Err(error.clone())));
                }
                self.flushes.clear();
                if was_healthy {
                    tracing::error!(%error, "the audit log cannot be written");
                }
            }
        }
        // Even after a failure: with nothing to retry, no later write would end it.
        if written.is_ok() || self.backlog.is_empty() {
            self.shared.end_write();
        }
        written.is_ok()
    }
}
