//! Many requests at once over one stream in each direction, as on stdio and the old HTTP+SSE.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SetOnce, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use toolcrib_json::Json;
use toolcrib_shares::{LARGE_BYTES, blocking, weigh};

use super::RequestError;
use super::inbound::Inbound;
use super::request::{CLOSED, Failure, Outgoing, Recipient, cancellation, is_handshake, own_id};
use crate::message::Message;
use crate::method;
use crate::wire::Outline;

/// The most requests that await an answer. Further callers wait.
const MAX_IN_FLIGHT: usize = 1024;
/// The most notifications and responses that wait to be written. Further ones are dropped.
const MAX_ONE_WAY_MESSAGES: usize = 2 * MAX_IN_FLIGHT;

pub(super) struct DuplexLink {
    shared: Arc<Shared>,
    /// Only ids wait here, so a request that is cancelled in time is never written.
    unwritten: mpsc::Sender<u64>,
    permits: Semaphore,
}

pub(super) struct Shared {
    /// `Err`, with the cause, once the streams have ended.
    pending: Mutex<Result<HashMap<u64, Pending>, String>>,
    one_way: mpsc::Sender<Bytes>,
    pub(super) inbound: Arc<Inbound>,
    stop: CancellationToken,
    ended: Arc<SetOnce<String>>,
}

struct Pending {
    method: &'static str,
    unwritten: Option<Bytes>,
    recipient: Option<Recipient>,
    answer: oneshot::Sender<Result<Json, Failure>>,
}

impl DuplexLink {
    /// A link, and the queue that its transport sends from. When the transport ends, `ended` gets
    /// the cause.
    pub(super) fn new(
        inbound: Arc<Inbound>,
        stop: CancellationToken,
        ended: Arc<SetOnce<String>>,
    ) -> (Self, Queue) {
        let (unwritten, requests) = mpsc::channel(MAX_IN_FLIGHT);
        let (one_way, queued_one_way) = mpsc::channel(MAX_ONE_WAY_MESSAGES);
        let pending = Mutex::new(Ok(HashMap::new()));
        let shared = Arc::new(Shared { pending, one_way, inbound, stop, ended });
        let queue = Queue { shared: shared.clone(), requests, one_way: queued_one_way };
        (Self { shared, unwritten, permits: Semaphore::new(MAX_IN_FLIGHT) }, queue)
    }

    pub(super) async fn request(&self, request: Outgoing<'_>) -> Result<Json, Failure> {
        let _permit = self.permits.acquire().await;
        let (answer, answered) = oneshot::channel();
        let id = request.id;
        let is_cancellable = request.is_cancellable();
        let pending = Pending {
            method: request.method,
            unwritten: Some(request.message),
            recipient: request.recipient.cloned(),
            answer,
        };
        match &mut *self.shared.pending.lock() {
            Ok(table) => table.insert(id, pending),
            Err(cause) => return Err(Failure::Unavailable(RequestError::never_sent(&*cause))),
        };
        // Cancels the request if its caller stops waiting.
        let _guard = scopeguard::guard(&self.shared, |shared| {
            let was_written = shared.take(id).is_some_and(|pending| pending.unwritten.is_none());
            if was_written && is_cancellable {
                shared.send_one_way(cancellation(id));
            }
        });
        // If the streams have just ended, the answer says so.
        let _ = self.unwritten.send(id).await;
        let lost = |_| Err(Failure::Unavailable(RequestError::possibly_ran(CLOSED)));
        let result = answered.await.unwrap_or_else(lost)?;
        weigh(result.as_str().len()).await;
        Ok(result)
    }

    /// Queues a notification ahead of all requests that are not yet written.
    pub(super) fn notify(&self, notification: Bytes) {
        self.shared.send_one_way(notification);
    }
}

impl Shared {
    fn send_one_way(&self, message: Bytes) {
        let _ = self.one_way.try_send(message);
    }

    fn take(&self, id: u64) -> Option<Pending> {
        self.pending.lock().as_mut().ok()?.remove(&id)
    }

    fn with_pending<T>(&self, id: u64, read: impl FnOnce(&mut Pending) -> Option<T>) -> Option<T> {
        read(self.pending.lock().as_mut().ok()?.get_mut(&id)?)
    }

    pub(super) fn complete(&self, id: u64, outcome: Result<Json, RequestError>) {
        if let Some(pending) = self.take(id) {
            let _ = pending.answer.send(outcome.map_err(Failure::Other));
        }
    }

    /// Resolves, with the cause, when this side closes the link.
    pub(super) async fn stopped(&self) -> String {
        self.stop.cancelled().await;
        CLOSED.to_owned()
    }

    pub(super) fn end(&self, cause: &str) {
        self.inbound.cancel_all();
        let table = std::mem::replace(&mut *self.pending.lock(), Err(cause.to_owned()));
        // First, so that a caller whose request fails can tell that the streams have ended.
        let _ = self.ended.set(cause.to_owned());
        for pending in table.into_iter().flat_map(HashMap::into_values) {
            let error = match pending.unwritten {
                Some(_) => RequestError::never_sent(cause),
                None => RequestError::possibly_ran(cause),
            };
            let _ = pending.answer.send(Err(Failure::Unavailable(error)));
        }
    }

    pub(super) async fn receive_text(self: &Arc<Self>, text: Bytes) {
        if text.len() <= LARGE_BYTES {
            return self.receive_now(&text);
        }
        let shared = self.clone();
        blocking(move || shared.receive_now(&text)).await;
    }

    fn receive_now(&self, line: &Bytes) {
        let Some(messages) = Message::read_leniently(line) else {
            self.inbound.log(line);
            return self.fail_unreadable(Outline::of(line), "is not valid JSON");
        };
        for message in messages {
            self.receive(message);
        }
    }

    pub(super) fn fail_unreadable(&self, outline: Outline, fault: &str) {
        if let Some(Message::Response { id, .. }) = outline.message()
            && let Some(id) = own_id(&id)
        {
            self.complete(id, Err(RequestError::possibly_ran(format!("the reply {fault}"))));
        }
    }

    /// A server that cannot start may answer without an id, and then answers in order.
    fn oldest_in_handshake(&self) -> Option<u64> {
        let table = self.pending.lock();
        let written = table.as_ref().ok()?.iter().filter(|(_, it)| it.unwritten.is_none());
        written.filter(|(_, it)| is_handshake(it.method)).map(|(id, _)| *id).min()
    }

    fn receive(&self, message: Message) {
        match message {
            Message::Response { id, outcome } => match (own_id(&id), outcome) {
                (Some(id), outcome) => self.complete(id, outcome.map_err(Into::into)),
                (None, Err(error)) => match self.oldest_in_handshake() {
                    Some(id) => self.complete(id, Err(error.into())),
                    None => self.inbound.log(format!("error about no request: {error}")),
                },
                (None, Ok(_)) => {}
            },
            Message::Request { id, method, params } => {
                let one_way = self.one_way.clone();
                let respond = move |response| async move { drop(one_way.send(response).await) };
                self.inbound.request((id, &method, params), None, respond);
            }
            Message::Notification { method, params } => {
                // A server ends our subscriptions by cancelling them. Any other id names a request
                // of its own.
                if method == method::CANCELLED
                    && let Some(id) = params.get("requestId").and_then(own_id)
                    && self.with_pending(id, |pending| Some(pending.method)) == Some(method::LISTEN)
                {
                    return self.complete(id, Ok(Json::EMPTY_OBJECT));
                }
                let recipient_of = |id| self.with_pending(id, |pending| pending.recipient.clone());
                self.inbound.notification(&method, params, None, recipient_of);
            }
        }
    }
}

/// What waits to be sent.
pub(super) struct Queue {
    pub(super) shared: Arc<Shared>,
    requests: mpsc::Receiver<u64>,
    one_way: mpsc::Receiver<Bytes>,
}

pub(super) struct Unsent {
    pub(super) message: Bytes,
    /// Its id, if it is a request.
    pub(super) request: Option<u64>,
}

impl Queue {
    /// The next message, which from now on counts as possibly delivered.
    pub(super) async fn next(&mut self) -> Unsent {
        loop {
            let (request, message) = tokio::select! {
                biased;
                message = self.one_way.recv() => (None, message),
                Some(id) = self.requests.recv() => {
                    (Some(id), self.shared.with_pending(id, |pending| pending.unwritten.take()))
                }
            };
            if let Some(message) = message {
                return Unsent { message, request };
            }
        }
    }
}
