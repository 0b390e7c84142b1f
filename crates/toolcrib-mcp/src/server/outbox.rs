//! The messages that wait to be written to one response, ahead of its answer.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;
use toolcrib_json::Json;

use crate::message;

/// The most notifications that wait for one client. Beyond it, the oldest is dropped.
const MAX_QUEUED: usize = 256;
/// The largest params of a notification that is passed on, in bytes.
const MAX_NOTIFICATION_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Outbox {
    queue: Mutex<VecDeque<Queued>>,
    pub(super) filled: Notify,
    abandoned: AtomicBool,
}

struct Queued {
    message: Bytes,
    is_input_request: bool,
}

impl Outbox {
    pub(super) fn notify(&self, method: &str, params: &Json) {
        if params.as_str().len() <= MAX_NOTIFICATION_BYTES {
            let message = message::notification(method, params);
            self.push(Queued { message, is_input_request: false });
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
