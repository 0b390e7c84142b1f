//! Runs the work of one POST, and chooses between a plain answer and a stream.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{BoxFuture, ready};
use futures_util::{FutureExt, StreamExt, stream};
use http::StatusCode;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Notify, Semaphore};
use tokio_util::task::AbortOnDropHandle;
use toolcrib_json::Json;

use super::answer::Answer;
use super::response::{self, Response};
use crate::message;
use crate::notifier::Sink;

/// How long an answer may take before its response becomes a stream with keep-alives.
const STREAM_AFTER: Duration = Duration::from_secs(2);
/// The most notifications that wait for one client. The oldest makes room.
const MAX_QUEUED: usize = 256;
/// The largest params of a notification that is passed on, in bytes.
const MAX_NOTIFICATION_BYTES: usize = 64 << 10;

/// The notifications that wait to be written to one response.
#[derive(Default)]
pub(super) struct Outbox {
    queue: Mutex<VecDeque<Bytes>>,
    filled: Notify,
    abandoned: AtomicBool,
}

/// The response's hold on its outbox. It is dropped when the client hangs up.
struct Reader(Arc<Outbox>);

impl Drop for Reader {
    fn drop(&mut self) {
        self.0.abandoned.store(true, Ordering::Relaxed);
    }
}

impl std::ops::Deref for Reader {
    type Target = Outbox;

    fn deref(&self) -> &Outbox {
        &self.0
    }
}

impl Sink for Outbox {
    fn accept(&self, method: &str, params: Json) {
        if params.as_str().len() > MAX_NOTIFICATION_BYTES {
            return;
        }
        let notification = message::notification(method, &params);
        let mut queue = self.queue.lock();
        if queue.len() >= MAX_QUEUED {
            queue.pop_front();
        }
        queue.push_back(notification);
        self.filled.notify_one();
    }

    fn is_heard(&self) -> bool {
        !self.abandoned.load(Ordering::Relaxed)
    }
}

/// Yields the answer to a POST, or `None` if the client cancelled it.
pub(super) struct Work {
    future: Option<BoxFuture<'static, Option<Answer>>>,
    /// Where there is room, the work goes on alone once it is dropped.
    orphanage: Option<Arc<Semaphore>>,
}

impl Work {
    pub(super) fn new(
        future: impl Future<Output = Option<Answer>> + Send + 'static,
        orphanage: Option<Arc<Semaphore>>,
    ) -> Self {
        Self { future: Some(future.boxed()), orphanage }
    }
}

impl Future for Work {
    type Output = Option<Answer>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(mut future) = self.future.take() else { return Poll::Ready(None) };
        let poll = future.poll_unpin(context);
        self.future = poll.is_pending().then_some(future);
        poll
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        if let Some((future, orphanage)) = self.future.take().zip(self.orphanage.take())
            && let Ok(place) = orphanage.try_acquire_owned()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(future.map(|_| drop(place)));
        }
    }
}

pub(super) async fn respond(mut work: Work, outbox: Arc<Outbox>, may_stream: bool) -> Response {
    let outbox = Reader(outbox);
    if !may_stream {
        let cancelled = || response::empty(StatusCode::ACCEPTED);
        return work.await.map_or_else(cancelled, Answer::into_response);
    }
    tokio::select! {
        biased;
        answer = &mut work => return match answer {
            Some(answer) if outbox.queue.lock().is_empty() => answer.into_response(),
            answer => stream(outbox, ready(answer)),
        },
        () = outbox.filled.notified() => {}
        () = tokio::time::sleep(STREAM_AFTER) => {}
    }
    // In a task of its own, the work does not stall when the client stops reading.
    let task = AbortOnDropHandle::new(tokio::spawn(work));
    stream(outbox, task.map(|joined| joined.ok().flatten()))
}

/// Notifications as they come, then the answer.
fn stream(
    outbox: Reader,
    answer: impl Future<Output = Option<Answer>> + Send + Unpin + 'static,
) -> Response {
    let batches = stream::unfold(Some((outbox, answer)), async |state| {
        let (outbox, mut answer) = state?;
        let mut finished = None;
        if outbox.queue.lock().is_empty() {
            tokio::select! {
                answer = &mut answer => finished = Some(answer),
                () = outbox.filled.notified() => {}
            }
        }
        let mut messages: Vec<_> = outbox.queue.lock().drain(..).map(Into::into).collect();
        let state = finished.is_none().then_some((outbox, answer));
        messages.extend(finished.flatten().map(|answer| answer.text));
        Some((stream::iter(messages), state))
    });
    response::events(batches.flatten())
}
