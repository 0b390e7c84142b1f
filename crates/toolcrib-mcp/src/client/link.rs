//! What the two transports have in common.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use toolcrib_json::{Json, Object};

use super::RequestError;
use super::http::HttpLink;
use super::pipes::PipeLink;
use crate::protocol::{meta, method};
use crate::{Notifier, Version, message};

pub(super) enum Link {
    Pipes(PipeLink),
    Http(HttpLink),
}

/// What a handshake has settled, and every later message is sent under.
#[derive(Clone)]
pub(super) struct Terms {
    pub(super) version: Version,
    pub(super) session: Option<HeaderValue>,
}

/// A request that is ready to be written.
pub(super) struct Outgoing<'a> {
    /// Unique on its link, and also its progress token there.
    pub(super) id: u64,
    pub(super) method: &'static str,
    pub(super) message: Bytes,
    /// The headers that repeat parts of a modern request.
    pub(super) headers: HeaderMap,
    pub(super) progress: Option<&'a Progress>,
}

impl Outgoing<'_> {
    /// A server that has not finished its handshake would not understand a cancellation.
    pub(super) fn is_cancellable(&self) -> bool {
        !matches!(self.method, method::INITIALIZE | method::DISCOVER)
    }
}

pub(super) fn cancellation(id: u64) -> Bytes {
    message::notification(method::CANCELLED, &Object::new().with("requestId", Json::of(&id)).into())
}

/// The number in an id or progress token of ours. Some servers echo it as a string.
pub(super) fn own_id(echoed: &Json) -> Option<u64> {
    echoed.as_str().trim_matches('"').parse().ok()
}

/// Where a request's progress goes, and the token that its caller knows it by.
#[derive(Clone)]
pub(super) struct Progress {
    pub(super) notifier: Notifier,
    pub(super) token: Json,
}

impl Progress {
    pub(super) fn report(&self, params: Object) {
        let params = params.with(meta::PROGRESS_TOKEN, self.token.clone());
        self.notifier.notify(method::PROGRESS, params.into());
    }
}

pub(super) struct Answered {
    pub(super) result: Json,
    /// The session that an HTTP server named in its response.
    pub(super) session: Option<HeaderValue>,
}

/// A failed request, sorted by what can be done about it.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// The server has forgotten the session, so the request did not run.
    #[error("{0}")]
    SessionLost(String),
    /// No other request would fare better: the server is out of reach, or refuses the credentials.
    #[error(transparent)]
    Shut(RequestError),
    #[error(transparent)]
    Other(RequestError),
}

impl From<Failure> for RequestError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::SessionLost(cause) => Self::never_sent(cause),
            Failure::Shut(error) | Failure::Other(error) => error,
        }
    }
}

impl Link {
    /// Dropping the future cancels the request.
    pub(super) async fn request(
        &self,
        terms: &Terms,
        request: Outgoing<'_>,
    ) -> Result<Answered, Failure> {
        match self {
            Self::Pipes(pipes) => {
                Ok(Answered { result: pipes.request(request).await?, session: None })
            }
            Self::Http(http) => http.request(terms, request).await,
        }
    }

    pub(super) async fn notify(&self, terms: &Terms, notification: Bytes) -> Result<(), Failure> {
        match self {
            Self::Pipes(pipes) => {
                pipes.notify(notification);
                Ok(())
            }
            Self::Http(http) => http.deliver(terms, notification).await,
        }
    }
}
