//! The outgoing queue of one socket, so that a slow reader blocks nothing else.

use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, TryStreamExt};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use toolcrib_json::Json;

use super::{CloseReason, GONE, MAX_BACKLOG_BYTES, TOO_SLOW};

/// How long the peer has to read the remaining frames and the close frame.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a full backlog may stay full.
const STALL_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Outbox {
    /// Bounded by `backlog`.
    queue: mpsc::UnboundedSender<Message>,
    /// The bytes in `queue`.
    backlog: watch::Sender<usize>,
    writer: AbortOnDropHandle<()>,
}

impl Outbox {
    pub(super) fn new(mut sink: SplitSink<WebSocket, Message>) -> Self {
        let (queue, mut messages) = mpsc::unbounded_channel();
        let backlog = watch::Sender::new(0);
        let written = backlog.clone();
        let writer = tokio::spawn(async move {
            while let Some(message) = messages.recv().await {
                let size = if let Message::Text(text) = &message { text.len() } else { 0 };
                if sink.send(message).await.is_err() {
                    return;
                }
                written.send_modify(|bytes| *bytes -= size);
            }
        });
        Self { queue, backlog, writer: AbortOnDropHandle::new(writer) }
    }

    /// Fails if the reader is too far behind, or gone.
    pub(super) async fn send(&self, frame: &Json) -> Result<(), CloseReason> {
        let mut backlog = self.backlog.subscribe();
        if timeout(STALL_TIMEOUT, backlog.wait_for(|bytes| *bytes <= MAX_BACKLOG_BYTES))
            .await
            .is_err()
        {
            return Err(TOO_SLOW);
        }
        self.backlog.send_modify(|bytes| *bytes += frame.as_str().len());
        self.queue.send(Message::text(frame.as_str())).map_err(|_| GONE)
    }

    /// Reads `incoming` to its end meanwhile. A connection that is dropped with unread input is
    /// reset, and its peer then loses what it has not read, the close frame included.
    pub(super) async fn close(self, (code, reason): CloseReason, incoming: SplitStream<WebSocket>) {
        let Self { queue, writer, .. } = self;
        let _ = queue.send(Message::Close(Some(CloseFrame { code, reason: reason.into() })));
        drop(queue);
        let incoming = incoming.try_for_each(async |_| Ok(()));
        let _ = timeout(CLOSE_TIMEOUT, async { tokio::join!(writer, incoming) }).await;
    }
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::timed;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_socket_may_be_over_1536_kib_behind_for_10_seconds() {
        let (queue, _unread) = mpsc::unbounded_channel();
        let writer = AbortOnDropHandle::new(tokio::spawn(std::future::pending()));
        let outbox = Outbox { queue, backlog: watch::Sender::new(0), writer };
        let (filling, byte) = (Json::string(&"x".repeat((1536 << 10) - 2)), Json::of(&0));
        for frame in [&filling, &byte] {
            assert_eq!(timed(outbox.send(frame)).await, (Duration::ZERO, Ok(())));
        }
        assert_eq!(timed(outbox.send(&byte)).await, (Duration::from_secs(10), Err(TOO_SLOW)));
    }
}
