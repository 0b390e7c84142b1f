//! The Streamable HTTP transport: a POST for each message.

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Method};
use scopeguard::ScopeGuard;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use toolcrib_json::Json;

use super::inbound::{Inbound, ParentRequest};
use super::request::{Failure, Negotiated, Outgoing, Response, cancellation, own_id};
use super::{Delivery, RequestError};
use crate::headers::HeaderList;
use crate::message::Message;
use crate::wire::{ErrorResponse, MessageStream, Outline, Remote, SendError, SendResult};
use crate::{Era, ListKind, Version, headers, method};

/// How long a notification, a response or the end of a session may take to deliver.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);
/// The most cancellations in flight. Further ones are dropped.
const MAX_CANCELLATIONS: usize = 1024;
/// The pause before an interrupted answer is resumed, unless the server names one.
const RESUME_INTERVAL: Duration = Duration::from_secs(1);
/// The shortest such pause that a server can ask for.
const MIN_RESUME_INTERVAL: Duration = Duration::from_millis(50);
/// The longest such pause that a server can ask for.
const MAX_RESUME_INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct HttpLink {
    remote: Remote,
    inbound: Arc<Inbound>,
    cancellations: Semaphore,
    may_be_http_sse: AtomicBool,
}

/// How an attempt at the legacy GET stream ended.
pub(super) enum StreamEnd {
    /// It was open.
    Closed,
    Unreachable,
    Refused(ErrorResponse),
}

impl HttpLink {
    pub(super) fn new(remote: Remote, inbound: Arc<Inbound>) -> Arc<Self> {
        let cancellations = Semaphore::new(MAX_CANCELLATIONS);
        Arc::new(Self { remote, inbound, cancellations, may_be_http_sse: AtomicBool::new(false) })
    }

    /// Whether the server has rejected a POST in the way that an HTTP+SSE server would.
    pub(super) fn may_be_http_sse(&self) -> bool {
        self.may_be_http_sse.load(Ordering::Relaxed)
    }

    pub(super) async fn request(
        self: &Arc<Self>,
        negotiated: &Negotiated,
        mut request: Outgoing<'_>,
    ) -> Result<Response, Failure> {
        // A modern request is cancelled by dropping it, which closes its HTTP stream.
        let needs_cancellation =
            negotiated.version.era() == Era::Legacy && request.is_cancellable();
        let guard = needs_cancellation
            .then(|| scopeguard::guard(request.id, |id| self.cancel(negotiated.clone(), id)));
        let outcome = self.exchange(negotiated, &mut request).await;
        guard.map(ScopeGuard::into_inner);
        outcome
    }

    /// Tells a legacy server that the caller of request `id` has stopped waiting.
    fn cancel(self: &Arc<Self>, negotiated: Negotiated, id: u64) {
        let Ok(runtime) = Handle::try_current() else { return };
        let link = self.clone();
        runtime.spawn(async move {
            if let Ok(_permit) = link.cancellations.try_acquire() {
                let _ = link.deliver(&negotiated, cancellation(id)).await;
            }
        });
    }

    async fn exchange(
        self: &Arc<Self>,
        negotiated: &Negotiated,
        request: &mut Outgoing<'_>,
    ) -> Result<Response, Failure> {
        let is_initialize = request.method == method::INITIALIZE;
        if !is_initialize {
            request.headers = with_session_headers(take(&mut request.headers), negotiated);
        }
        let sent = self.remote.send(Method::POST, &request.headers, take(&mut request.message));
        let mut replies = self.accepted(negotiated, sent.await)?;
        if is_initialize || request.method == method::DISCOVER {
            self.remote.keep_handshake_cookies(&replies);
        }
        let named = is_initialize.then(|| replies.head.headers.remove(headers::SESSION));
        // The server may ask something in the new session before it answers.
        let opened = named.map(|session| Negotiated { session, ..*negotiated });
        let result =
            self.answer(opened.as_ref().unwrap_or(negotiated), &mut replies, request).await;
        let result = result.map_err(Failure::Other)?;
        replies.release();
        Ok(Response { result, session: opened.and_then(|negotiated| negotiated.session) })
    }

    async fn answer(
        self: &Arc<Self>,
        negotiated: &Negotiated,
        replies: &mut MessageStream,
        request: &Outgoing<'_>,
    ) -> Result<Json, RequestError> {
        loop {
            if let Some(result) = self.read(negotiated, replies, Some(request)).await? {
                return Ok(result);
            }
            // A legacy server may end the stream early and expect its client to come back.
            let resumption =
                replies.resumption().filter(|_| negotiated.version.era() == Era::Legacy);
            let (last_event, pause) = resumption.ok_or_else(|| self.no_answer(replies))?;
            let pause = pause.unwrap_or(RESUME_INTERVAL);
            tokio::time::sleep(pause.clamp(MIN_RESUME_INTERVAL, MAX_RESUME_INTERVAL)).await;
            *replies = Box::pin(self.resume(negotiated, last_event)).await.map_err(|cause| {
                RequestError::possibly_ran(format!("cannot resume the interrupted reply: {cause}"))
            })?;
        }
    }

    async fn resume(
        &self,
        negotiated: &Negotiated,
        last_event: HeaderValue,
    ) -> Result<MessageStream, String> {
        let mut headers = with_session_headers(HeaderList::default(), negotiated);
        headers.add(HeaderName::from_static("last-event-id"), Some(last_event));
        let sent = self.remote.send(Method::GET, &headers, Bytes::new()).await;
        let response = sent.map_err(|unreachable| unreachable.cause)?;
        response.map_err(|rejected| rejected.to_string())
    }

    fn no_answer(&self, replies: &MessageStream) -> RequestError {
        let cause = format!("the reply (HTTP {}) ended without an answer", replies.head.status);
        RequestError::possibly_ran(match self.remote.excerpt(replies.prefix()) {
            prefix if prefix.is_empty() => cause,
            prefix => format!("{cause}; it began: {prefix}"),
        })
    }

    /// Reads up to the answer to `request`, or to the end.
    async fn read(
        self: &Arc<Self>,
        negotiated: &Negotiated,
        replies: &mut MessageStream,
        request: Option<&Outgoing<'_>>,
    ) -> Result<Option<Json>, RequestError> {
        let own = |id| request.filter(|request| request.id == id);
        let parent =
            request.map(|request| ParentRequest { id: request.id, recipient: request.recipient });
        while let Some(text) = replies.next().await.map_err(RequestError::possibly_ran)? {
            let Some(messages) = Message::read_all(text.clone()) else {
                if let Some(Message::Response { id, .. }) = Outline::of(&text).message()
                    && own_id(&id).and_then(own).is_some()
                {
                    return Err(RequestError::possibly_ran("the reply is not valid JSON"));
                }
                continue;
            };
            for message in messages {
                match message {
                    // An error that names no request can only be about this one.
                    Message::Response { id, outcome } => match own_id(&id) {
                        Some(id) if own(id).is_some() => return Ok(Some(outcome?)),
                        None if request.is_some() => drop(outcome?),
                        _ => {}
                    },
                    Message::Request { id, method, params } => {
                        let link = self.clone();
                        let negotiated = negotiated.clone();
                        let respond = move |response| async move {
                            let _ = link.deliver(&negotiated, response).await;
                        };
                        self.inbound.request((id, &method, params), parent, respond);
                    }
                    Message::Notification { method, params } => {
                        let recipient_of = |id| own(id)?.recipient.cloned();
                        self.inbound.notification(&method, params, parent, recipient_of);
                    }
                }
            }
        }
        Ok(None)
    }

    /// Sends a notification or a response.
    pub(super) async fn deliver(
        &self,
        negotiated: &Negotiated,
        message: Bytes,
    ) -> Result<(), Failure> {
        let headers = with_session_headers(HeaderList::default(), negotiated);
        let sent = timeout(DELIVERY_TIMEOUT, self.remote.send(Method::POST, &headers, message));
        let late = |_| Failure::Other(RequestError::possibly_ran("the server does not answer"));
        self.accepted(negotiated, sent.await.map_err(late)?).map(drop)
    }

    /// The replies to a post, unless it failed.
    fn accepted(
        &self,
        negotiated: &Negotiated,
        sent: SendResult,
    ) -> Result<MessageStream, Failure> {
        match sent {
            Ok(response) => response.map_err(|rejected| {
                let may_be_http_sse = matches!(rejected.status.as_u16(), 400 | 404 | 405);
                self.may_be_http_sse.store(may_be_http_sse, Ordering::Relaxed);
                failure(rejected, negotiated)
            }),
            Err(SendError { cause, delivery: Delivery::PossiblyRan, .. }) => {
                Err(Failure::Other(RequestError::possibly_ran(cause)))
            }
            Err(SendError { cause, .. }) => {
                self.inbound.observer.unreachable();
                Err(Failure::Unavailable(RequestError::never_sent(cause)))
            }
        }
    }

    /// Follows the legacy GET stream until it ends. `kinds` are the lists whose changes it
    /// announces.
    pub(super) async fn follow(
        self: &Arc<Self>,
        negotiated: &Negotiated,
        kinds: &[ListKind],
    ) -> StreamEnd {
        let headers = with_session_headers(HeaderList::default(), negotiated);
        match self.remote.send(Method::GET, &headers, Bytes::new()).await {
            Ok(Ok(mut replies)) => {
                self.inbound.stream_opened(kinds);
                let _ = self.read(negotiated, &mut replies, None).await;
                StreamEnd::Closed
            }
            Ok(Err(rejected)) => StreamEnd::Refused(rejected),
            Err(_) => {
                self.inbound.observer.unreachable();
                StreamEnd::Unreachable
            }
        }
    }

    pub(super) async fn end_session(&self, negotiated: &Negotiated) {
        if negotiated.session.is_some() {
            let headers = with_session_headers(HeaderList::default(), negotiated);
            let sent = self.remote.send(Method::DELETE, &headers, Bytes::new());
            let _ = timeout(DELIVERY_TIMEOUT, sent).await;
        }
    }
}

fn with_session_headers(mut headers: HeaderList, negotiated: &Negotiated) -> HeaderList {
    let version = HeaderValue::from_static(negotiated.version.as_str());
    headers.add(headers::VERSION, (negotiated.version >= Version::V2025_06_18).then_some(version));
    headers.add(headers::SESSION, negotiated.session.clone());
    headers
}

fn failure(rejected: ErrorResponse, negotiated: &Negotiated) -> Failure {
    let cause = format!("the server answered {rejected}");
    if rejected.is_about_credentials() {
        return Failure::Unavailable(RequestError::never_sent(cause));
    }
    if negotiated.session.is_some() && rejected.is_about_session() {
        return Failure::SessionLost(cause);
    }
    let delivery = rejected.delivery();
    Failure::Other(match rejected.error {
        Some((id, error)) if own_id(&id).is_some() || error.is_modern_refusal() => error.into(),
        _ => RequestError::Transport { cause, delivery },
    })
}
