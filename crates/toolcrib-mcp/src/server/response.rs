//! HTTP responses: a whole JSON message, a stream of events, or a refusal.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use http_body::{Body, Frame, SizeHint};
use tokio_util::task::AbortOnDropHandle;
use toolcrib_json::Json;
use toolcrib_shares::{LARGE_BYTES, Rotation};

use crate::message::{self, Invalid};
use crate::{RpcError, headers};

/// How often a quiet stream carries a comment, so that proxies and clients keep it open.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(10);
const MAX_JOINED_BYTES: usize = 32 << 10;
/// How much is sent before other tasks get a turn, even to a client that reads as fast.
const BYTES_PER_TURN: usize = 512 << 10;

/// A response, from whose fields the headers are derived.
pub(super) struct Response {
    status: StatusCode,
    content: Content,
    /// The session that it opens.
    pub(super) session: Option<HeaderValue>,
}

impl Response {
    pub(super) fn is_large(&self) -> bool {
        matches!(&self.content, Content::Whole(text) if text.length() > LARGE_BYTES)
    }

    /// Reuses the allocation of the request's `headers`, which hyper then reuses for the next
    /// request.
    pub(super) fn into_http(
        self,
        mut headers: HeaderMap,
        rotation: Rotation,
    ) -> http::Response<ResponseBody> {
        headers.clear();
        let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
        let body =
            ResponseBody { content: self.content, rotation, sent_in_turn: 0, next_turn: None };
        match &body.content {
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

/// A message in parts, so that the large ones are never copied.
#[derive(Default)]
pub(super) struct Text(VecDeque<Bytes>);

impl Text {
    /// This and `next`, as items of a batch.
    pub(super) fn and(mut self, next: Self) -> Self {
        self.0.extend([Bytes::from_static(b",")].into_iter().chain(next.0));
        self
    }

    pub(super) fn in_brackets(mut self) -> Self {
        self.0.push_front(Bytes::from_static(b"["));
        self.0.push_back(Bytes::from_static(b"]"));
        self
    }

    /// The part of a large text that is sent last, and the whole text's length.
    pub(super) fn last_if_large(&mut self) -> Option<(&mut Bytes, usize)> {
        let length = self.length();
        Some((self.0.back_mut()?, length)).filter(|_| length > LARGE_BYTES)
    }

    fn length(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }
}

/// Gives its frames. Small parts are joined, since each write costs more than copying them.
impl Iterator for Text {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        let mut length = 0;
        let fits = |part: &&Bytes| {
            length += part.len();
            length <= MAX_JOINED_BYTES
        };
        match self.0.iter().take_while(fits).count() {
            0 | 1 => match self.0.front_mut() {
                Some(large) if large.len() > BYTES_PER_TURN => Some(large.split_to(BYTES_PER_TURN)),
                _ => self.0.pop_front(),
            },
            count => Some(self.0.drain(..count).collect::<Vec<_>>().concat().into()),
        }
    }
}

impl FromIterator<Bytes> for Text {
    fn from_iter<I: IntoIterator<Item = Bytes>>(parts: I) -> Self {
        Self(parts.into_iter().filter(|part| !part.is_empty()).collect())
    }
}

impl From<Bytes> for Text {
    fn from(whole: Bytes) -> Self {
        Self::from_iter([whole])
    }
}

/// The body of the endpoint's responses. Dropping it means that the client has gone.
pub struct ResponseBody {
    content: Content,
    rotation: Rotation,
    sent_in_turn: usize,
    next_turn: Option<AbortOnDropHandle<()>>,
}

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
        if self.sent_in_turn >= BYTES_PER_TURN {
            (self.sent_in_turn, self.next_turn) = (0, Some(self.rotation.turn()));
        }
        if let Some(turn) = &mut self.next_turn {
            let _ = ready!(Pin::new(turn).poll(context));
            self.next_turn = None;
        }
        let next = match &mut self.content {
            Content::Whole(text) => Poll::Ready(text.next()),
            Content::Events(events) => events.poll_next_unpin(context),
        };
        let data = ready!(next);
        self.sent_in_turn += data.as_ref().map_or(0, Bytes::len);
        Poll::Ready(data.map(|data| Ok(Frame::data(data))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(&self.content, Content::Whole(Text(parts)) if parts.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        match &self.content {
            Content::Whole(text) => SizeHint::with_exact(text.length() as u64),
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
            Err(_quiet) => COMMENT.into(),
        };
        Some((stream::iter(frames), messages))
    });
    // The opening comment makes a proxy pass the headers on.
    let events = stream::iter([COMMENT]).chain(events.flatten()).fuse();
    Response { status: StatusCode::OK, content: Content::Events(events.boxed()), session: None }
}

fn event(text: Text) -> Text {
    let parts = text.0.into_iter().map(message::single_line);
    let start = Bytes::from_static(b"event: message\ndata: ");
    [start].into_iter().chain(parts).chain([Bytes::from_static(b"\n\n")]).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_parts_are_joined_and_a_large_one_is_not_copied() {
        let large = Bytes::from(vec![b'x'; MAX_JOINED_BYTES + 1]);
        let parts = ["a".into(), "b".into(), large.clone(), Bytes::new(), "c".into(), "d".into()];
        let frames: Vec<_> = Text::from_iter(parts).collect();
        assert_eq!(frames, ["ab".into(), large.clone(), Bytes::from("cd")]);
        assert_eq!(frames[1].as_ptr(), large.as_ptr());
    }
}
