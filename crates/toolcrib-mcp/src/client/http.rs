//! The Streamable HTTP transport: a POST for each message.

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Method};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use toolcrib_json::Json;

use super::inbound::{Carrier, Inbound};
use super::request::{Answered, Failure, Outgoing, Terms, cancellation, own_id};
use super::{Delivery, RequestError};
use crate::headers::Fields;
use crate::message::Message;
use crate::wire::{Outline, Refusal, Remote, Replies, Sent, Unreachable};
use crate::{Era, ListKind, Version, headers, method};

/// How long a notification, a response or the end of a session may take to deliver.
const DELIVERY_DEADLINE: Duration = Duration::from_secs(10);
/// The most cancellations on their way. Further ones are dropped.
const MAX_CANCELLATIONS: usize = 1024;
/// The pause before an interrupted answer is resumed, unless the server names one.
const RESUME_PAUSE: Duration = Duration::from_secs(1);
/// The shortest such pause that a server can ask for.
const SHORTEST_RESUME_PAUSE: Duration = Duration::from_millis(50);
/// The longest such pause that a server can ask for.
const LONGEST_RESUME_PAUSE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct HttpLink(Arc<Shared>);

struct Shared {
    remote: Remote,
    inbound: Arc<Inbound>,
    cancellations: Semaphore,
    may_be_old: AtomicBool,
}

/// How an attempt at the legacy GET stream ended.
pub(super) enum StreamEnd {
    /// It was open.
    Closed,
    Unreachable,
    Refused(Refusal),
}

impl HttpLink {
    pub(super) fn new(remote: Remote, inbound: Arc<Inbound>) -> Self {
        let cancellations = Semaphore::new(MAX_CANCELLATIONS);
        Self(Arc::new(Shared {
            remote,
            inbound,
            cancellations,
            may_be_old: AtomicBool::new(false),
        }))
    }

    /// Whether the server has turned a post away as one of the old HTTP+SSE transport would.
    pub(super) fn may_be_old(&self) -> bool {
        self.0.may_be_old.load(Ordering::Relaxed)
    }

    pub(super) async fn request(
        &self,
        terms: &Terms,
        mut request: Outgoing<'_>,
    ) -> Result<Answered, Failure> {
        // Dropping a modern request closes its connection, which is all that it takes.
        let must_tell = terms.version.era() == Era::Legacy && request.is_cancellable();
        let mut withdrawal = Withdrawal { link: self, terms, id: must_tell.then_some(request.id) };
        let outcome = self.exchange(terms, &mut request).await;
        withdrawal.id = None;
        outcome
    }

    async fn exchange(
        &self,
        terms: &Terms,
        request: &mut Outgoing<'_>,
    ) -> Result<Answered, Failure> {
        let is_opening = request.method == method::INITIALIZE;
        if !is_opening {
            request.headers = stamped(take(&mut request.headers), terms);
        }
        let sent = self.0.remote.send(Method::POST, &request.headers, take(&mut request.message));
        let mut replies = self.accepted(terms, sent.await)?;
        let named = is_opening.then(|| replies.head.headers.remove(headers::SESSION));
        // The server may ask something in the new session before it answers.
        let opened = named.map(|session| Terms { session, ..*terms });
        let result = self.answer(opened.as_ref().unwrap_or(terms), &mut replies, request).await;
        let result = result.map_err(Failure::Other)?;
        replies.release();
        Ok(Answered { result, session: opened.and_then(|terms| terms.session) })
    }

    async fn answer(
        &self,
        terms: &Terms,
        replies: &mut Replies,
        request: &Outgoing<'_>,
    ) -> Result<Json, RequestError> {
        loop {
            if let Some(result) = self.read(terms, replies, Some(request)).await? {
                return Ok(result);
            }
            // A legacy server may end the stream early and expect its client to come back.
            let resumption = replies.resumption().filter(|_| terms.version.era() == Era::Legacy);
            let Some((last_event, pause)) = resumption else {
                return Err(self.no_answer(replies));
            };
            let pause = pause.unwrap_or(RESUME_PAUSE);
            tokio::time::sleep(pause.clamp(SHORTEST_RESUME_PAUSE, LONGEST_RESUME_PAUSE)).await;
            *replies = Box::pin(self.resume(terms, last_event)).await.map_err(|cause| {
                RequestError::possibly_ran(format!("cannot resume the interrupted reply: {cause}"))
            })?;
        }
    }

    async fn resume(&self, terms: &Terms, last_event: HeaderValue) -> Result<Replies, String> {
        let mut headers = stamped(Fields::default(), terms);
        headers.add(HeaderName::from_static("last-event-id"), Some(last_event));
        let sent = self.0.remote.send(Method::GET, &headers, Bytes::new()).await;
        let response = sent.map_err(|unreachable| unreachable.cause)?;
        response.map_err(|refusal| refusal.to_string())
    }

    fn no_answer(&self, replies: &Replies) -> RequestError {
        let cause = format!("the reply (HTTP {}) ended without an answer", replies.head.status);
        RequestError::possibly_ran(match self.0.remote.excerpt(replies.opening()) {
            opening if opening.is_empty() => cause,
            opening => format!("{cause}; it began: {opening}"),
        })
    }

    /// Reads up to the answer to `request`, or to the end.
    async fn read(
        &self,
        terms: &Terms,
        replies: &mut Replies,
        request: Option<&Outgoing<'_>>,
    ) -> Result<Option<Json>, RequestError> {
        let own = |id| request.filter(|request| request.id == id);
        let carrier = request.map(|it| Carrier { id: it.id, addressee: it.addressee });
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
                        let (link, terms) = (self.clone(), terms.clone());
                        let respond = move |it| async move { drop(link.deliver(&terms, it).await) };
                        self.0.inbound.request((id, &method, params), carrier, respond);
                    }
                    Message::Notification { method, params } => {
                        let addressee_of = |id| own(id)?.addressee.cloned();
                        self.0.inbound.notification(&method, params, carrier, addressee_of);
                    }
                }
            }
        }
        Ok(None)
    }

    /// Sends a notification or a response.
    pub(super) async fn deliver(&self, terms: &Terms, message: Bytes) -> Result<(), Failure> {
        let headers = stamped(Fields::default(), terms);
        let sent = timeout(DELIVERY_DEADLINE, self.0.remote.send(Method::POST, &headers, message));
        let late = |_| Failure::Other(RequestError::possibly_ran("the server does not answer"));
        self.accepted(terms, sent.await.map_err(late)?).map(drop)
    }

    /// The replies to a post, unless it failed.
    fn accepted(&self, terms: &Terms, sent: Sent) -> Result<Replies, Failure> {
        match sent {
            Ok(response) => response.map_err(|refusal| {
                let may_be_old = matches!(refusal.status.as_u16(), 400 | 404 | 405);
                self.0.may_be_old.store(may_be_old, Ordering::Relaxed);
                failure(refusal, terms)
            }),
            Err(Unreachable { cause, delivery: Delivery::PossiblyRan, .. }) => {
                Err(Failure::Other(RequestError::possibly_ran(cause)))
            }
            Err(Unreachable { cause, .. }) => {
                self.0.inbound.unreachable();
                Err(Failure::Shut(RequestError::never_sent(cause)))
            }
        }
    }

    /// Follows the legacy GET stream until it ends. `kinds` are the lists that it speaks of.
    pub(super) async fn follow(&self, terms: &Terms, kinds: &[ListKind]) -> StreamEnd {
        let headers = stamped(Fields::default(), terms);
        match self.0.remote.send(Method::GET, &headers, Bytes::new()).await {
            Ok(Ok(mut replies)) => {
                self.0.inbound.stream_opened(kinds);
                let _ = self.read(terms, &mut replies, None).await;
                StreamEnd::Closed
            }
            Ok(Err(refusal)) => StreamEnd::Refused(refusal),
            Err(_) => {
                self.0.inbound.unreachable();
                StreamEnd::Unreachable
            }
        }
    }

    pub(super) async fn end_session(&self, terms: &Terms) {
        if terms.session.is_some() {
            let headers = stamped(Fields::default(), terms);
            let sent = self.0.remote.send(Method::DELETE, &headers, Bytes::new());
            let _ = timeout(DELIVERY_DEADLINE, sent).await;
        }
    }
}

fn stamped(mut headers: Fields, terms: &Terms) -> Fields {
    let version = HeaderValue::from_static(terms.version.as_str());
    headers.add(headers::VERSION, (terms.version >= Version::V2025_06_18).then_some(version));
    headers.add(headers::SESSION, terms.session.clone());
    headers
}

fn failure(refusal: Refusal, terms: &Terms) -> Failure {
    let cause = format!("the server answered {refusal}");
    if refusal.is_about_credentials() {
        return Failure::Shut(RequestError::never_sent(cause));
    }
    if terms.session.is_some() && refusal.is_about_session() {
        return Failure::SessionLost(cause);
    }
    let delivery = refusal.delivery();
    Failure::Other(match refusal.error {
        Some((id, error)) if own_id(&id).is_some() || error.is_modern_refusal() => error.into(),
        _ => RequestError::Transport { cause, delivery },
    })
}

/// Tells a legacy server that the caller of request `id` has stopped waiting.
struct Withdrawal<'a> {
    link: &'a HttpLink,
    terms: &'a Terms,
    id: Option<u64>,
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        let (Some(id), Ok(runtime)) = (self.id, Handle::try_current()) else { return };
        let (link, terms) = (self.link.clone(), self.terms.clone());
        runtime.spawn(async move {
            if let Ok(_place) = link.0.cancellations.try_acquire() {
                let _ = link.deliver(&terms, cancellation(id)).await;
            }
        });
    }
}
