//! Runs the work of one POST, and chooses between a plain answer and a stream.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::{BoxFuture, ready};
use futures_util::{FutureExt, StreamExt, stream};
use http::StatusCode;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::answer::Answer;
use super::outbox::{Outbox, Reader};
use super::response::{self, Response};

/// How long an answer may take before its response becomes a stream with keep-alives.
const PLAIN_ANSWER_TIMEOUT: Duration = Duration::from_secs(2);

/// Yields the answer to a POST, or `None` if the client cancelled it.
pub(super) struct Work {
    future: Option<BoxFuture<'static, Option<Answer>>>,
    /// If a permit is free when this is dropped, the work continues in a task of its own.
    detach_permits: Option<Arc<Semaphore>>,
}

impl Work {
    pub(super) fn new(
        future: BoxFuture<'static, Option<Answer>>,
        detach_permits: Option<Arc<Semaphore>>,
    ) -> Self {
        Self { future: Some(future), detach_permits }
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
        if let Some((future, detach_permits)) = self.future.take().zip(self.detach_permits.take())
            && let Ok(permit) = detach_permits.try_acquire_owned()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(future.map(|_| drop(permit)));
        }
    }
}

pub(super) async fn respond(mut work: Work, outbox: Arc<Outbox>, may_stream: bool) -> Response {
    let reader = Reader { outbox };
    if !may_stream {
        let cancelled = || response::empty(StatusCode::ACCEPTED);
        return work.await.map_or_else(cancelled, Answer::into_response);
    }
    tokio::select! {
        biased;
        answer = &mut work => return match answer {
            Some(answer) if reader.outbox.is_empty() => answer.into_response(),
            answer => stream(reader, ready(answer)),
        },
        () = reader.outbox.filled.notified() => {}
        () = tokio::time::sleep(PLAIN_ANSWER_TIMEOUT) => {}
    }
    // In a task of its own, the work does not stall when the client stops reading.
    let task = AbortOnDropHandle::new(tokio::spawn(work));
    stream(reader, task.map(|joined| joined.ok().flatten()))
}

/// Notifications as they come, then the answer.
fn stream(
    reader: Reader,
    answer: impl Future<Output = Option<Answer>> + Send + Unpin + 'static,
) -> Response {
    let batches = stream::unfold(Some((reader, answer)), async |state| {
        let (reader, mut answer) = state?;
        let mut finished = None;
        if reader.outbox.is_empty() {
            tokio::select! {
                answer = &mut answer => finished = Some(answer),
                () = reader.outbox.filled.notified() => {}
            }
        }
        let mut messages: Vec<_> = reader.outbox.take().into_iter().map(Into::into).collect();
        let state = finished.is_none().then_some((reader, answer));
        messages.extend(finished.flatten().map(|answer| answer.text));
        Some((stream::iter(messages), state))
    });
    response::events(batches.flatten())
}
