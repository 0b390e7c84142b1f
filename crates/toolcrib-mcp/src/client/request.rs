//! A request and its outcome, as every transport sees them.

use bytes::Bytes;
use http::{HeaderValue, StatusCode};
use toolcrib_json::{Json, Object};

use super::RequestError;
use crate::headers::HeaderList;
use crate::protocol::meta;
use crate::{Backchannel, Version, message, method};

/// The cause given once this side has closed the connection.
pub(super) const CLOSED: &str = "the connection was closed";

/// The version and session from the handshake, which every later message carries.
#[derive(Clone)]
pub(super) struct Negotiated {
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
    pub(super) headers: HeaderList,
    pub(super) recipient: Option<&'a Recipient>,
}

impl Outgoing<'_> {
    /// A server that has not finished its handshake would not understand a cancellation.
    pub(super) fn is_cancellable(&self) -> bool {
        !is_handshake(self.method)
    }
}

pub(super) fn is_handshake(method: &str) -> bool {
    matches!(method, method::INITIALIZE | method::DISCOVER)
}

pub(super) fn cancellation(id: u64) -> Bytes {
    message::notification(method::CANCELLED, &Object::new().with("requestId", Json::of(&id)).into())
}

/// The number in an id or progress token of ours. Some servers echo it as a string or a float.
pub(super) fn own_id(echoed: &Json) -> Option<u64> {
    echoed.as_str().trim_matches('"').trim_end_matches(".0").parse().ok()
}

/// The client that a request is made for.
#[derive(Clone)]
pub(super) struct Recipient {
    pub(super) backchannel: Backchannel,
    /// The client's own progress token, if it wants progress.
    pub(super) progress_token: Option<Json>,
}

impl Recipient {
    pub(super) fn report_progress(&self, params: Object) {
        if let Some(token) = &self.progress_token {
            let params = params.with(meta::PROGRESS_TOKEN, token.clone());
            self.backchannel.notify(method::PROGRESS, params.into());
        }
    }
}

pub(super) struct Response {
    pub(super) result: Json,
    /// The session that an HTTP server named in its response.
    pub(super) session: Option<HeaderValue>,
}

/// A failed request, sorted by what can be done about it.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// The server answered as it would for a session that it has forgotten. So can a tool that ran.
    #[error("{1}")]
    SessionLost(StatusCode, String),
    /// A legacy server answered with an HTTP error, which may or may not be about the session.
    #[error("{1}")]
    Refused(StatusCode, RequestError),
    /// Any other request would fail too: the server is unreachable, or refuses the credentials.
    #[error(transparent)]
    Unavailable(RequestError),
    #[error(transparent)]
    Other(RequestError),
}

impl From<Failure> for RequestError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::SessionLost(_, cause) => Self::possibly_ran(cause),
            Failure::Refused(_, error) | Failure::Unavailable(error) | Failure::Other(error) => {
                error
            }
        }
    }
}
