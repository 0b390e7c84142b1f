//! HTTP responses: a whole JSON message, a stream of events, or a refusal.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use http_body::{Body, Frame, SizeHint};
use toolcrib_json::Json;

use crate::message::{self, Invalid};
use crate::{RpcError, headers};

/// How often a quiet stream carries a comment, so that proxies and clients keep it open.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(10);

/// A response, from whose fields the headers are derived.
pub(super) struct Response {
    status: StatusCode,
    content: Content,
    /// The session that it opens.
    pub(super) session: Option<HeaderValue>,
}

impl Response {
    /// Reuses the allocation of the request's `headers`, which hyper then reuses for the next
    /// request.
    pub(super) fn into_http(self, mut headers: HeaderMap) -> http::Response<ResponseBody> {
        headers.clear();
        let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
        let body = ResponseBody(self.content);
        match &body.0 {
            Content::Whole(_) if body.is_end_stream() => {}
            Content::Whole(_) => drop(set(CONTENT_TYPE, headers::JSON)),
            Content::Events(_) => {
                set(CONTENT_TYPE, headers::EVENT_STREAM);
                set(CACHE_CONTROL, "no-cache, no-transform");
                set(HeaderName::from_static("x-accel-buffering"), "no");
            }
        }
        if self.status == StatusCode::METHOD_NOT_ALLOWED {
            set(ALLOW, "POST");
        }
        if let Some(session) = self.session {
            headers.insert(headers::SESSION, session);
        }
        let mut response = http::Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (self.status, headers);
        response
    }
}

/// A message in three parts, so that a large middle one is never copied.
#[derive(Default)]
pub(super) struct Text(pub(super) [Bytes; 3]);

impl Text {
    pub(super) fn joined(&self) -> Bytes {
        self.0.concat().into()
    }
}

impl From<Bytes> for Text {
    fn from(whole: Bytes) -> Self {
        Self([whole, Bytes::new(), Bytes::new()])
    }
}

/// The body of the endpoint's responses. Dropping it means that the client has gone.
pub struct ResponseBody(Content);

enum Content {
    Whole(Text),
    Events(BoxStream<'static, Bytes>),
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match &mut self.0 {
            Content::Whole(Text(parts)) => {
                Poll::Ready(parts.iter_mut().find(|part| !part.is_empty()).map(std::mem::take))
            }
            Content::Events(events) => events.poll_next_unpin(context),
        };
        next.map(|data| data.map(|data| Ok(Frame::data(data))))
    }

    fn is_end_stream(&self) -> bool {
        self.size_hint().exact() == Some(0)
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Content::Whole(Text(parts)) => {
                SizeHint::with_exact(parts.iter().map(|part| part.len() as u64).sum())
            }
            Content::Events(_) => SizeHint::new(),
        }
    }
}

pub(super) fn empty(status: StatusCode) -> Response {
    json(status, Text::default())
}

pub(super) fn json(status: StatusCode, message: Text) -> Response {
    Response { status, content: Content::Whole(message), session: None }
}

pub(super) fn events(messages: impl Stream<Item = Text> + Send + 'static) -> Response {
    const COMMENT: Bytes = Bytes::from_static(b":\n\n");
    let events = stream::unfold(Box::pin(messages), async |mut messages| {
        let frames = match tokio::time::timeout(KEEP_ALIVE_INTERVAL, messages.next()).await {
            Ok(message) => event(message?),
            Err(_quiet) => vec![COMMENT],
        };
        Some((stream::iter(frames), messages))
    });
    // The opening comment makes a proxy pass the headers on.
    let events = stream::iter([COMMENT]).chain(events.flatten()).fuse();
    Response { status: StatusCode::OK, content: Content::Events(events.boxed()), session: None }
}

fn event(Text(parts): Text) -> Vec<Bytes> {
    let mut frames = vec![Bytes::from_static(b"event: message\ndata: ")];
    frames.extend(parts.into_iter().filter(|part| !part.is_empty()).map(message::single_line));
    frames.push(Bytes::from_static(b"\n\n"));
    frames
}

/// An HTTP request that is rejected before it reaches the service.
pub(super) struct Rejection {
    status: StatusCode,
    id: Json,
    error: RpcError,
}

impl Rejection {
    pub(super) fn new(status: StatusCode, why: impl Into<String>) -> Self {
        Self { status, id: Json::NULL, error: RpcError::invalid_request(why) }
    }

    pub(super) fn answering(self, id: &Json) -> Self {
        Self { id: id.clone(), ..self }
    }

    pub(super) fn into_response(self) -> Response {
        json(self.status, message::failure(&self.id, &self.error).into())
    }
}

impl From<RpcError> for Rejection {
    fn from(error: RpcError) -> Self {
        Invalid { id: Json::NULL, error }.into()
    }
}

impl From<Invalid> for Rejection {
    fn from(Invalid { id, error }: Invalid) -> Self {
        Self { status: StatusCode::BAD_REQUEST, id, error }
    }
}
