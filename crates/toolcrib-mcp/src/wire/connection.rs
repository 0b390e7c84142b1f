//! One HTTP connection. Whoever awaits a response drives it, so a call wakes no other task.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use bytes::buf::Chain;
use bytes::{Buf, Bytes, BytesMut};
use futures_util::FutureExt;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::task::coop::unconstrained;

use super::dial::Stream;
use super::http1::{self, Framing, Head};

/// The least room that a read is given.
const MIN_READ_BYTES: usize = 4 << 10;
/// The room for reading a body that has not said how long it is.
const STREAM_READ_BYTES: usize = 32 << 10;
/// How much is reserved on the strength of an announced length alone.
const MAX_READ_BYTES: usize = 1 << 20;

pub(super) struct Connection {
    stream: Stream,
    /// The rest of the request, until it is flushed. A server may answer before it has read it all.
    unsent: Option<Chain<Bytes, Bytes>>,
    has_failed: bool,
    received: BytesMut,
}

impl Connection {
    pub(super) fn new(stream: Stream) -> Self {
        Self { stream, unsent: None, has_failed: false, received: BytesMut::new() }
    }

    pub(super) async fn send(&mut self, head: Bytes, body: Bytes) -> io::Result<(Head, Framing)> {
        self.unsent = Some(head.chain(body));
        loop {
            if poll_fn(|context| self.poll_fill(context, MIN_READ_BYTES)).await? == 0 {
                return Err(http1::closed_early());
            }
            if let Some(response) = http1::response_head(&mut self.received)? {
                return Ok(response);
            }
        }
    }

    /// The next piece of a body, or `None` at its end.
    pub(super) fn poll_body(
        &mut self,
        context: &mut Context<'_>,
        framing: &mut Framing,
    ) -> Poll<io::Result<Option<Bytes>>> {
        loop {
            let announced = framing.left().map(|left| left.min(MAX_READ_BYTES));
            let missing = announced.map(|it| it.saturating_sub(self.received.len()));
            // All that has arrived is read first: a body in one piece needs no copying.
            if let Some(missing @ 1..) = missing
                && matches!(self.poll_fill(context, missing)?, Poll::Ready(1..))
            {
                continue;
            }
            let piece = framing.take(&mut self.received)?;
            if piece.is_some() || framing.has_ended() {
                return Poll::Ready(Ok(piece));
            }
            if ready!(self.poll_fill(context, missing.unwrap_or(STREAM_READ_BYTES)))? == 0 {
                framing.close()?;
            }
        }
    }

    /// Passes over what has been read of a body, and says whether that was all of it.
    pub(super) fn skip_body(&mut self, framing: &mut Framing) -> bool {
        while let Ok(Some(_)) = framing.take(&mut self.received) {}
        framing.has_ended()
    }

    /// Whether the last request is all sent, and the server has neither closed nor said anything
    /// since its response. That takes no system call unless it has.
    pub(super) fn is_ready(&mut self) -> bool {
        (self.unsent.is_none() && !self.has_failed && self.received.is_empty())
            && unconstrained(self.stream.read_u8()).now_or_never().is_none()
    }

    fn poll_fill(&mut self, context: &mut Context<'_>, room: usize) -> Poll<io::Result<usize>> {
        // A failure shows in the read too, but only after a refusal that says what was wrong.
        if let Poll::Ready(outcome) = self.poll_send(context) {
            self.unsent = None;
            self.has_failed |= outcome.is_err();
        }
        self.received.reserve(room);
        pin!(self.stream.read_buf(&mut self.received)).poll(context)
    }

    fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Some(unsent) = &mut self.unsent else { return Poll::Pending };
        while unsent.has_remaining() {
            if ready!(pin!(self.stream.write_buf(unsent)).poll(context))? == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
        }
        Pin::new(&mut self.stream).poll_flush(context)
    }
}
