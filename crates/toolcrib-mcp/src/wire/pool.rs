//! Keeps connections to one HTTP server between requests.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::Uri;
use http_body::{Frame, SizeHint};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep_until};

use super::connection::Connection;
use super::dial::Dialer;
use super::http1::{Framing, Head};
use super::{PostError, root_cause};

/// Node and uvicorn close a connection after five idle seconds. A call that met such a close
/// could not be sent again, so the pool lets go first.
const POOL_IDLE: Duration = Duration::from_secs(4);
/// The most idle connections kept to one server.
const MAX_POOLED: usize = 64;

pub(super) struct Pool {
    dialer: Dialer,
    idle: Arc<Mutex<Idle>>,
}

#[derive(Default)]
struct Idle {
    /// Each with the time that it expires, soonest first.
    connections: VecDeque<(Instant, Box<Connection>)>,
    is_swept: bool,
}

impl Pool {
    pub(super) async fn for_url(url: &Uri) -> Result<Self, String> {
        Dialer::for_url(url).await.map(Self::new)
    }

    fn new(dialer: Dialer) -> Self {
        Self { dialer, idle: Arc::default() }
    }

    /// Never sends a request twice. Dropping the future, or an unread body, closes the connection.
    pub(super) async fn send(&self, head: Bytes, body: Bytes) -> Result<(Head, Body), PostError> {
        let mut connection = match self.reuse() {
            Some(connection) => connection,
            None => Box::pin(self.connect()).await?,
        };
        let (head, framing) = (connection.send(head, body).await)
            .map_err(|error| PostError { cause: root_cause(&error), connected: true })?;
        let (connection, idle) = (Some(connection), Arc::downgrade(&self.idle));
        Ok((head, Body { connection, framing, idle }))
    }

    async fn connect(&self) -> Result<Box<Connection>, PostError> {
        match self.dialer.dial().await {
            Ok(stream) => Ok(Box::new(Connection::new(stream))),
            Err(error) => Err(PostError { cause: root_cause(&*error), connected: false }),
        }
    }

    fn reuse(&self) -> Option<Box<Connection>> {
        loop {
            let (expiry, mut connection) = self.idle.lock().connections.pop_back()?;
            if Instant::now() < expiry && connection.is_ready() {
                return Some(connection);
            }
        }
    }
}

fn keep(shared: &Arc<Mutex<Idle>>, connection: Box<Connection>) {
    let (mut idle, expiry) = (shared.lock(), Instant::now() + POOL_IDLE);
    if idle.connections.len() < MAX_POOLED {
        idle.connections.push_back((expiry, connection));
    }
    if !idle.is_swept
        && let Ok(runtime) = Handle::try_current()
    {
        idle.is_swept = true;
        runtime.spawn(sweep(Arc::downgrade(shared), expiry));
    }
}

/// Closes connections as they expire, until none is left.
async fn sweep(idle: Weak<Mutex<Idle>>, mut next: Instant) {
    loop {
        sleep_until(next).await;
        let Some(idle) = idle.upgrade() else { return };
        let (mut idle, now) = (idle.lock(), Instant::now());
        idle.connections.retain(|(expiry, _)| now < *expiry);
        let Some((expiry, _)) = idle.connections.front() else {
            idle.is_swept = false;
            return;
        };
        next = *expiry;
    }
}

/// A response's body, which gives its connection back when it has been read.
pub(crate) struct Body {
    connection: Option<Box<Connection>>,
    framing: Framing,
    idle: Weak<Mutex<Idle>>,
}

impl Body {
    /// Passes over what has already been read from the connection, and says whether that was all.
    pub(super) fn skip(&mut self) -> bool {
        self.connection.as_mut().is_none_or(|it| it.skip_body(&mut self.framing))
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        if self.skip()
            && self.framing.keeps_alive
            && let Some((connection, idle)) = self.connection.take().zip(self.idle.upgrade())
        {
            keep(&idle, connection);
        }
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let this = self.get_mut();
        let Some(connection) = &mut this.connection else { return Poll::Ready(None) };
        let piece = ready!(connection.poll_body(context, &mut this.framing));
        if piece.is_err() {
            this.connection = None;
        }
        Poll::Ready(piece.map(|piece| piece.map(Frame::data)).transpose())
    }

    fn is_end_stream(&self) -> bool {
        self.framing.has_ended()
    }

    fn size_hint(&self) -> SizeHint {
        self.framing.left().map_or_else(SizeHint::new, |left| SizeHint::with_exact(left as u64))
    }
}

#[cfg(test)]
mod tests;
