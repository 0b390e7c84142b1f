//! Reads the replies to a POST and the legacy GET stream, and resumes those that are cut.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_ENCODING;
use http::{HeaderName, Method, StatusCode};
use tokio::time::sleep;
use toolcrib_json::{Json, Kind};

use super::{HttpLink, with_session_headers};
use crate::client::RequestError;
use crate::client::inbound::ParentRequest;
use crate::client::request::{Negotiated, Outgoing, own_id};
use crate::headers::HeaderList;
use crate::message::Message;
use crate::wire::{ErrorResponse, MessageStream, Outline, Resumption, SendResult};
use crate::{Era, ListKind};

/// The pause before an interrupted answer is resumed, unless the server names one.
const RESUME_INTERVAL: Duration = Duration::from_secs(1);
/// The shortest such pause that a server can ask for.
const MIN_RESUME_INTERVAL: Duration = Duration::from_millis(50);
/// The longest such pause that a server can ask for.
const MAX_RESUME_INTERVAL: Duration = Duration::from_secs(30);
/// How often in a row resuming an answer is tried, while the server is busy or out of reach.
const MAX_RESUME_ATTEMPTS: u32 = 5;

/// How an attempt at the legacy GET stream ended.
pub(in crate::client) enum StreamEnd {
    /// It was open.
    Closed {
        had_event_id: bool,
    },
    Unreachable,
    Refused(ErrorResponse),
}

type Outcome = Result<Json, RequestError>;

impl HttpLink {
    pub(super) async fn answer(
        self: &Arc<Self>,
        negotiated: &Negotiated,
        replies: &mut MessageStream,
        request: &Outgoing<'_>,
    ) -> Outcome {
        let mut resumption = Resumption::default();
        loop {
            let cause = match self.read(negotiated, replies, Some(request)).await {
                Ok(Some(outcome)) => return outcome,
                Ok(None) => self.no_answer(replies),
                Err(cause) => cause,
            };
            // Some servers only accept a request, and answer on the GET stream.
            if replies.head.status == StatusCode::ACCEPTED && request.is_cancellable() {
                drop(self.is_following.subscribe().wait_for(|is_open| !is_open).await);
            }
            replies.advance(&mut resumption);
            if resumption.last_event.is_none() || negotiated.version.era() == Era::Modern {
                return Err(RequestError::possibly_ran(cause));
            }
            *replies = Box::pin(self.resume(negotiated, &resumption)).await.map_err(|cause| {
                RequestError::possibly_ran(format!("cannot resume the interrupted reply: {cause}"))
            })?;
        }
    }

    async fn resume(
        &self,
        negotiated: &Negotiated,
        resumption: &Resumption,
    ) -> Result<MessageStream, String> {
        let interval = resume_interval(resumption).unwrap_or(RESUME_INTERVAL);
        let mut cause = String::new();
        for attempt in 0..MAX_RESUME_ATTEMPTS {
            sleep(MAX_RESUME_INTERVAL.min(interval * (1 << attempt))).await;
            cause = match self.get(negotiated, resumption).await {
                Ok(Ok(replies)) => return Ok(replies),
                Ok(Err(rejected)) if rejected.is_transient() => rejected.to_string(),
                Ok(Err(rejected)) => return Err(rejected.to_string()),
                Err(unreachable) => unreachable.cause,
            };
        }
        Err(cause)
    }

    async fn get(&self, negotiated: &Negotiated, resumption: &Resumption) -> SendResult {
        let mut headers = with_session_headers(HeaderList::default(), negotiated);
        headers.add(HeaderName::from_static("last-event-id"), resumption.last_event.clone());
        self.remote.send(Method::GET, &headers, Bytes::new()).await
    }

    fn no_answer(&self, replies: &MessageStream) -> String {
        let cause = format!("the reply (HTTP {}) ended without an answer", replies.head.status);
        let encoding = replies.head.headers.get(CONTENT_ENCODING);
        if let Some(encoding) = encoding.filter(|encoding| *encoding != "identity") {
            let encoding = self.remote.excerpt(encoding.as_bytes());
            return format!("{cause}; its encoding is `{encoding}`, which was not asked for");
        }
        match self.remote.excerpt(replies.prefix()) {
            prefix if prefix.is_empty() => cause,
            prefix => format!("{cause}; it began: {prefix}"),
        }
    }

    /// Follows the legacy GET stream until it ends. `kinds` are the lists whose changes it
    /// announces.
    pub(in crate::client) async fn follow(
        self: &Arc<Self>,
        negotiated: &Negotiated,
        kinds: &[ListKind],
        resumption: &mut Resumption,
    ) -> StreamEnd {
        // From the start, since some servers send no headers until they have an event.
        self.is_following.send_replace(true);
        scopeguard::defer! { self.is_following.send_replace(false); }
        match self.get(negotiated, resumption).await {
            Ok(Ok(mut replies)) => {
                // A resumed stream brings what was missed.
                if resumption.last_event.is_none() {
                    self.inbound.stream_opened(kinds);
                }
                let _ = self.read(negotiated, &mut replies, None).await;
                StreamEnd::Closed { had_event_id: replies.advance(resumption) }
            }
            Ok(Err(rejected)) => StreamEnd::Refused(rejected),
            Err(_) => {
                self.inbound.observer.unreachable();
                StreamEnd::Unreachable
            }
        }
    }

    /// Reads up to the answer to `request`, or to the end. The error is why the stream broke off.
    async fn read(
        self: &Arc<Self>,
        negotiated: &Negotiated,
        replies: &mut MessageStream,
        request: Option<&Outgoing<'_>>,
    ) -> Result<Option<Outcome>, String> {
        let own = |id| request.filter(|request| request.id == id);
        let parent =
            request.map(|request| ParentRequest { id: request.id, recipient: request.recipient });
        // A response that names none of our requests can only be to this one, if no better follows.
        let mut unaddressed = None;
        while let Some(text) = replies.next().await? {
            let Some(messages) = Message::read_leniently(&text) else {
                if let Some(Message::Response { id, .. }) = Outline::of(&text).message()
                    && own_id(&id).and_then(own).is_some()
                {
                    return Ok(Some(Err(RequestError::possibly_ran(
                        "the reply is not valid JSON",
                    ))));
                }
                continue;
            };
            for message in messages {
                match message {
                    Message::Response { id, outcome } => match self.issued(&id) {
                        Some(id) if own(id).is_some() => {
                            return Ok(Some(outcome.map_err(Into::into)));
                        }
                        Some(id) => {
                            if let Some(answer) = self.awaited.lock().remove(&id) {
                                let _ = answer.send(outcome);
                            }
                        }
                        None if id.kind() == Kind::Null
                            || outcome.is_err()
                            || replies.is_event_stream() =>
                        {
                            unaddressed = Some(outcome.map_err(Into::into));
                        }
                        None => {}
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
        Ok(unaddressed)
    }

    /// The number of the request that had `id`, if any had.
    fn issued(&self, id: &Json) -> Option<u64> {
        own_id(id).filter(|id| (1..=self.last_id.load(Ordering::Relaxed)).contains(id))
    }
}

/// The pause that the server has asked for, if any.
pub(in crate::client) fn resume_interval(resumption: &Resumption) -> Option<Duration> {
    resumption.retry.map(|retry| retry.clamp(MIN_RESUME_INTERVAL, MAX_RESUME_INTERVAL))
}
