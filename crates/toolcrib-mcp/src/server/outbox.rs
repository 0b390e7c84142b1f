//! The messages that wait to be written to one response, ahead of its answer.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;
use toolcrib_json::Json;
use toolcrib_shares::{Caller, Pool, caller};

use crate::message;

/// The most notifications that wait for one client. Beyond it, the oldest is dropped.
const MAX_QUEUED: usize = 256;
/// The largest params of a notification that is passed on, in bytes.
const MAX_NOTIFICATION_BYTES: usize = 64 << 10;
/// Smaller ones take none of the caller's share, so that a change of a list always gets through.
const MAX_SMALL_BYTES: usize = 512;

pub(super) struct Outbox {
    /// For the bytes of notifications, which the current caller is charged until they are sent.
    room: (Pool, Caller),
    queue: Mutex<VecDeque<Queued>>,
    pub(super) filled: Notify,
    abandoned: AtomicBool,
}

struct Queued {
    message: Bytes,
    is_input_request: bool,
}

impl Outbox {
    pub(super) fn new(room: Pool) -> Self {
        let (queue, filled, abandoned) = Default::default();
        Self { room: (room, caller()), queue, filled, abandoned }
    }

    pub(super) fn notify(&self, method: &str, params: &Json) {
        if params.as_str().len() <= MAX_NOTIFICATION_BYTES
            && let Some(message) = self.with_room(message::notification(method, params))
        {
            self.push(Queued { message, is_input_request: false });
        }
    }

    /// Drops older notifications to make room. `None` if other responses have taken it all.
    fn with_room(&self, message: Bytes) -> Option<Bytes> {
        if message.len() <= MAX_SMALL_BYTES {
            return Some(message);
        }
        let (pool, caller) = &self.room;
        loop {
            if let Some(permit) = pool.try_take(caller, message.len()) {
                return Some(permit.attach(message));
            }
            let mut queue = self.queue.lock();
            let oldest = queue.iter().position(|waiting| {
                !waiting.is_input_request && waiting.message.len() > MAX_SMALL_BYTES
            })?;
            queue.remove(oldest);
        }
    }

    /// Notifications are dropped before any input request is. The session bounds how many are open.
    pub(super) fn ask(&self, message: Bytes) {
        self.push(Queued { message, is_input_request: true });
    }

    fn push(&self, queued: Queued) {
        let mut queue = self.queue.lock();
        if queue.len() >= MAX_QUEUED {
            let oldest = queue.iter().position(|waiting| !waiting.is_input_request);
            queue.remove(oldest.unwrap_or_default());
        }
        queue.push_back(queued);
        self.filled.notify_one();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queue.lock().is_empty()
    }

    pub(super) fn take(&self) -> Vec<Bytes> {
        self.queue.lock().drain(..).map(|queued| queued.message).collect()
    }

    pub(super) fn is_connected(&self) -> bool {
        !self.abandoned.load(Ordering::Relaxed)
    }
}

/// The response's handle on its outbox. It is dropped when the client disconnects.
pub(super) struct Reader {
    pub(super) outbox: Arc<Outbox>,
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.outbox.abandoned.store(true, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use toolcrib_shares::Scheduler;

    use super::super::in_flight::InFlight;
    use super::*;

    #[tokio::test]
    async fn a_caller_has_16_mib_of_notifications_waiting_and_small_ones_besides() {
        let (in_flight, scheduler) = (Arc::new(InFlight::new()), Scheduler::default());
        let filled = async |caller: &str| {
            let in_flight = in_flight.clone();
            let outbox = scheduler.job(caller.into()).run(async move { in_flight.outbox() }).await;
            for number in 0..200 {
                outbox.notify("large", &Json::string(&format!("{number:60000}")));
            }
            outbox.notify("small", &Json::string(""));
            outbox.take()
        };
        let (first, second, third) =
            (filled("ann").await, filled("ann").await, filled("ann").await);
        assert_eq!([first.len(), second.len(), third.len()], [201, 80, 1]);
        assert!(second[78].ends_with(b"199\"}"));
        assert_eq!(filled("ben").await.len(), 201);
        drop((first, second));
        assert_eq!(filled("ann").await.len(), 201);
    }
}
