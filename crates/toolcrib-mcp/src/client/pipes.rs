//! The stdio transport: many requests at once over one pair of pipes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Semaphore, SetOnce, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use toolcrib_json::Json;

use super::inbound::Inbound;
use super::link::{Failure, Outgoing, Progress, cancellation, own_id};
use super::{Delivery, RequestError};
use crate::message::{MAX_REPLY_BYTES, Message};
use crate::protocol::method;
use crate::wire::{Line, Lines, Outline, write_line};

/// The most requests that await an answer. Further callers wait their turn.
const MAX_IN_FLIGHT: usize = 1024;
/// The most notifications and responses that wait to be written. Further ones are dropped.
const MAX_NOTICES: usize = 2 * MAX_IN_FLIGHT;
/// How long a server that has closed its input may go on answering.
const LAST_WORDS: Duration = Duration::from_secs(1);

pub(super) struct PipeLink {
    shared: Arc<Shared>,
    /// Only ids wait here, so a request that is cancelled in time is never written.
    unwritten: mpsc::Sender<u64>,
    places: Semaphore,
}

struct Shared {
    /// Once the pipes have ended, the cause.
    pending: Mutex<Result<HashMap<u64, Pending>, String>>,
    notices: mpsc::Sender<Bytes>,
    inbound: Arc<Inbound>,
    ended: Arc<SetOnce<String>>,
}

struct Pending {
    method: &'static str,
    unwritten: Option<Bytes>,
    progress: Option<Progress>,
    answer: oneshot::Sender<Result<Json, Failure>>,
}

impl PipeLink {
    /// Serves the pipes until they end or `stop` is cancelled, then puts the cause in `ended`.
    pub(super) fn start(
        reader: impl AsyncRead + Send + Unpin + 'static,
        mut writer: impl AsyncWrite + Send + Unpin + 'static,
        inbound: Arc<Inbound>,
        stop: CancellationToken,
        ended: Arc<SetOnce<String>>,
    ) -> Self {
        let (unwritten, requests) = mpsc::channel(MAX_IN_FLIGHT);
        let (notices, queued_notices) = mpsc::channel(MAX_NOTICES);
        let pending = Mutex::new(Ok(HashMap::new()));
        let shared = Arc::new(Shared { pending, notices, inbound, ended });
        let link =
            Self { shared: Arc::clone(&shared), unwritten, places: Semaphore::new(MAX_IN_FLIGHT) };
        tokio::spawn(async move {
            let cause = tokio::select! {
                cause = shared.read(reader) => cause,
                cause = shared.write(&mut writer, requests, queued_notices) => cause,
                () = stop.cancelled() => super::connection::CLOSED.to_owned(),
            };
            writer.shutdown().now_or_never();
            drop(writer);
            shared.end(cause);
        });
        link
    }

    pub(super) async fn request(&self, request: Outgoing<'_>) -> Result<Json, Failure> {
        let _place = self.places.acquire().await;
        let (answer, answered) = oneshot::channel();
        let (id, is_cancellable) = (request.id, request.is_cancellable());
        let pending = Pending {
            method: request.method,
            unwritten: Some(request.message),
            progress: request.progress.cloned(),
            answer,
        };
        match &mut *self.shared.pending.lock() {
            Ok(table) => table.insert(id, pending),
            Err(cause) => return Err(Failure::Shut(RequestError::never_sent(cause.as_str()))),
        };
        let _withdrawal = Withdrawal { shared: &self.shared, id, is_cancellable };
        // If the pipes have just ended, the answer says so.
        let _ = self.unwritten.send(id).await;
        let lost = |_| Err(Failure::Shut(RequestError::possibly_ran(super::connection::CLOSED)));
        answered.await.unwrap_or_else(lost)
    }

    /// Queues a notification ahead of all requests that are not yet written.
    pub(super) fn notify(&self, notification: Bytes) {
        self.shared.notice(notification);
    }
}

/// Cancels a request whose caller stops waiting.
struct Withdrawal<'a> {
    shared: &'a Shared,
    id: u64,
    is_cancellable: bool,
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        let was_written = self.shared.take(self.id).is_some_and(|it| it.unwritten.is_none());
        if was_written && self.is_cancellable {
            self.shared.notice(cancellation(self.id));
        }
    }
}

impl Shared {
    fn notice(&self, message: Bytes) {
        let _ = self.notices.try_send(message);
    }

    fn take(&self, id: u64) -> Option<Pending> {
        self.pending.lock().as_mut().ok()?.remove(&id)
    }

    fn with_pending<T>(&self, id: u64, read: impl FnOnce(&mut Pending) -> Option<T>) -> Option<T> {
        read(self.pending.lock().as_mut().ok()?.get_mut(&id)?)
    }

    fn settle(&self, id: &Json, outcome: Result<Json, RequestError>) {
        if let Some(pending) = own_id(id).and_then(|id| self.take(id)) {
            let _ = pending.answer.send(outcome.map_err(Failure::Other));
        }
    }

    fn end(&self, cause: String) {
        let table = std::mem::replace(&mut *self.pending.lock(), Err(cause.clone()));
        for pending in table.into_iter().flat_map(HashMap::into_values) {
            let delivery = if pending.unwritten.is_some() {
                Delivery::NeverSent
            } else {
                Delivery::PossiblyRan
            };
            let error = RequestError::Transport { cause: cause.clone(), delivery };
            let _ = pending.answer.send(Err(Failure::Shut(error)));
        }
        let _ = self.ended.set(cause);
    }

    async fn write(
        &self,
        writer: &mut (impl AsyncWrite + Unpin),
        mut requests: mpsc::Receiver<u64>,
        mut notices: mpsc::Receiver<Bytes>,
    ) -> String {
        loop {
            let message = tokio::select! {
                biased;
                notice = notices.recv() => notice,
                Some(id) = requests.recv() => self.with_pending(id, |it| it.unwritten.take()),
            };
            if let Some(message) = message
                && let Err(error) = write_line(writer, message).await
            {
                tokio::time::sleep(LAST_WORDS).await;
                return format!("cannot write to the server: {error}");
            }
        }
    }

    async fn read(&self, reader: impl AsyncRead + Unpin) -> String {
        let mut lines = Lines::new(reader, MAX_REPLY_BYTES);
        loop {
            match lines.next().await {
                Ok(Some(Line::Text(line))) => self.receive_line(&line),
                Ok(Some(Line::TooLong(outline))) => {
                    let fault = format!("is larger than {} MiB", MAX_REPLY_BYTES >> 20);
                    self.inbound.log(format!("skipped a line that {fault}"));
                    self.fail_unreadable(outline, &fault);
                }
                Ok(None) => return "the server closed its output".to_owned(),
                Err(error) => return format!("cannot read from the server: {error}"),
            }
        }
    }

    fn receive_line(&self, line: &Bytes) {
        let Some(messages) = Message::read_all(line.clone()) else {
            self.inbound.log(line);
            return self.fail_unreadable(Outline::of(line), "is not valid JSON");
        };
        for message in messages {
            self.receive(message);
        }
    }

    fn fail_unreadable(&self, outline: Outline, fault: &str) {
        if let Some(Message::Response { id, .. }) = outline.message() {
            self.settle(&id, Err(RequestError::possibly_ran(format!("the reply {fault}"))));
        }
    }

    fn receive(&self, message: Message) {
        match message {
            Message::Response { id, outcome: Err(error) } if own_id(&id).is_none() => {
                self.inbound.log(format!("error about no request: {error}"));
            }
            Message::Response { id, outcome } => self.settle(&id, outcome.map_err(Into::into)),
            Message::Request { id, method, .. } => self.notice(Inbound::response_to(&id, &method)),
            Message::Notification { method, params } if method == method::CANCELLED => {
                // Only a subscription ends this way. Any other id is one of the server's own.
                if let Some(id) = params.get("requestId")
                    && let Some(own) = own_id(id)
                    && self.with_pending(own, |it| Some(it.method)) == Some(method::LISTEN)
                {
                    self.settle(id, Ok(Json::EMPTY_OBJECT));
                }
            }
            Message::Notification { method, params } => {
                let progress_of = |id| self.with_pending(id, |it| it.progress.clone());
                self.inbound.notification(&method, params, progress_of);
            }
        }
    }
}
