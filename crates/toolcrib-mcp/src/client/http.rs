//! The Streamable HTTP transport: a POST for each message.

mod replies;

use std::collections::HashMap;
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Method};
use parking_lot::Mutex;
use scopeguard::ScopeGuard;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot, watch};
use tokio::time::timeout;
use toolcrib_json::Json;

pub(super) use self::replies::{StreamEnd, resume_interval};
use super::inbound::Inbound;
use super::request::{Failure, Negotiated, Outgoing, Response, cancellation, own_id};
use super::{Delivery, RequestError};
use crate::headers::HeaderList;
use crate::wire::{ErrorResponse, MessageStream, Remote, SendError, SendResult};
use crate::{Era, RpcError, Version, headers, method};

/// How long a notification, a response or the end of a session may take to deliver.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);
/// The most cancellations in flight. Further ones are dropped.
const MAX_CANCELLATIONS: usize = 1024;

pub(super) struct HttpLink {
    remote: Remote,
    inbound: Arc<Inbound>,
    cancellations: Semaphore,
    may_be_http_sse: AtomicBool,
    /// The legacy requests in flight, whose answers may come on another stream than their own.
    awaited: Mutex<HashMap<u64, oneshot::Sender<Result<Json, RpcError>>>>,
    /// The highest id that a request has had.
    last_id: AtomicU64,
    /// Whether the legacy GET stream is open.
    is_following: watch::Sender<bool>,
}

impl HttpLink {
    pub(super) fn new(remote: Remote, inbound: Arc<Inbound>) -> Arc<Self> {
        Arc::new(Self {
            remote,
            inbound,
            cancellations: Semaphore::new(MAX_CANCELLATIONS),
            may_be_http_sse: AtomicBool::new(false),
            awaited: Mutex::default(),
            last_id: AtomicU64::new(0),
            is_following: watch::Sender::new(false),
        })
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
        let id = request.id;
        self.last_id.fetch_max(id, Ordering::Relaxed);
        // A modern request is cancelled by dropping it, which closes its HTTP stream.
        if negotiated.version.era() == Era::Modern || !request.is_cancellable() {
            return self.exchange(negotiated, &mut request).await;
        }
        let (answer, answered_elsewhere) = oneshot::channel();
        self.awaited.lock().insert(id, answer);
        scopeguard::defer! { self.awaited.lock().remove(&id); }
        let guard = scopeguard::guard(id, |id| self.cancel(negotiated.clone(), id));
        let outcome = tokio::select! {
            biased;
            Ok(outcome) = answered_elsewhere => match outcome {
                Ok(result) => Ok(Response { result, session: None }),
                Err(error) => Err(Failure::Other(error.into())),
            },
            outcome = self.exchange(negotiated, &mut request) => outcome,
        };
        ScopeGuard::into_inner(guard);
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
        let mut replies = self.accepted(negotiated, sent.await).inspect_err(|failure| {
            // A balancer's cookie may name a server that is gone.
            if is_initialize
                && matches!(failure, Failure::Refused(status, _) if status.is_server_error())
            {
                self.remote.forget_cookies();
            }
        })?;
        if is_initialize || request.method == method::DISCOVER {
            self.remote.keep_handshake_cookies(&replies);
        }
        let named = is_initialize
            .then(|| replies.head.headers.remove(headers::SESSION).filter(|id| !id.is_empty()));
        // The server may ask something in the new session before it answers.
        let opened = named.map(|session| Negotiated { session, ..*negotiated });
        let result =
            self.answer(opened.as_ref().unwrap_or(negotiated), &mut replies, request).await;
        let result = result.map_err(Failure::Other)?;
        replies.release();
        Ok(Response { result, session: opened.and_then(|negotiated| negotiated.session) })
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

pub(super) fn failure(rejected: ErrorResponse, negotiated: &Negotiated) -> Failure {
    let cause = format!("the server answered {rejected}");
    let has_session = negotiated.session.is_some();
    let is_legacy = negotiated.version.era() == Era::Legacy;
    if rejected.is_only_about_credentials() || rejected.is_about_credentials() && !has_session {
        return Failure::Unavailable(RequestError::never_sent(cause));
    }
    let is_modern_refusal =
        rejected.error.as_ref().is_some_and(|(_, error)| error.is_modern_refusal());
    if has_session && rejected.is_about_session() && !rejected.answers_request() {
        return Failure::SessionLost(rejected.status, cause);
    }
    let wants_handshake = rejected.wants_handshake() && !is_modern_refusal;
    let status = rejected.status;
    let delivery = rejected.delivery();
    let is_about_credentials = rejected.is_about_credentials();
    let error = match rejected.error {
        Some((id, error))
            if !is_about_credentials && (own_id(&id).is_some() || is_modern_refusal) =>
        {
            error.into()
        }
        _ => RequestError::Transport { cause, delivery },
    };
    if is_legacy || wants_handshake {
        Failure::Refused(status, error)
    } else {
        Failure::Other(error)
    }
}
