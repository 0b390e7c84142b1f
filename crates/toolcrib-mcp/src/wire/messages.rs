//! The messages in an HTTP response. Servers mislabel their bodies, so the first byte, and not the
//! content type, tells plain JSON from an event stream.

use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::header::CONTENT_TYPE;
use http::response::Parts;
use http::{HeaderValue, Response};
use toolcrib_http::{Body, Error};
use toolcrib_json::Json;
use toolcrib_shares::{Pacer, weigh};

use super::BOM;
use super::sse::{Decoder, TooLarge};
use crate::message::MAX_REPLY_BYTES;

/// How much of a body's start is kept, to explain a reply that holds no message.
const MAX_PREFIX_BYTES: usize = 1024;
/// The most that may come between two messages, with the second one. Comments and blank lines are
/// not kept, but a small compressed body could hold them without end.
const MAX_SEARCHED_BYTES: usize = MAX_REPLY_BYTES + (1 << 20);
/// How long a stream may stay open after its last message before its connection is given up.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
/// How a line with an event's data starts. No line of JSON starts like this.
const DATA_LINE: &[u8] = b"\ndata:";

/// Where to take up a stream that was cut, and when.
#[derive(Default)]
pub(crate) struct Resumption {
    pub(crate) last_event: Option<HeaderValue>,
    /// How long the server wants a client to wait.
    pub(crate) retry: Option<Duration>,
}

pub(crate) struct MessageStream {
    pub(crate) head: Parts,
    /// `None` once it has ended.
    body: Option<Body>,
    is_stream: bool,
    unread: Bytes,
    decoder: Decoder,
    prefix: Bytes,
    /// How many bytes were read in search of the next message.
    searched: usize,
    is_too_large: bool,
    pacer: Pacer,
}

impl MessageStream {
    pub(super) fn new(response: Response<Body>) -> Self {
        let (head, body) = response.into_parts();
        Self {
            head,
            body: Some(body),
            is_stream: false,
            unread: Bytes::new(),
            decoder: Decoder::new(MAX_REPLY_BYTES),
            prefix: Bytes::new(),
            searched: 0,
            is_too_large: false,
            pacer: Pacer::default(),
        }
    }

    /// The text of the next message, `None` at the end, or the cause of a failure.
    pub(crate) async fn next(&mut self) -> Result<Option<Bytes>, String> {
        self.searched = 0;
        if !self.is_stream {
            self.skip_padding().await?;
            if matches!(self.unread.first(), Some(b'{' | b'[')) {
                let text = self.read_as_json().await?;
                weigh(text.len()).await;
                if !has_event(&text) {
                    return Ok(Some(text));
                }
                self.unread = text;
            }
            self.is_stream = true;
        }
        loop {
            let decoded = self.decoder.decode(&mut self.unread);
            if let Some(data) = decoded.map_err(|TooLarge| self.too_large())? {
                self.pacer.count(0).await;
                weigh(data.len()).await;
                return Ok(Some(data));
            }
            match self.chunk().await? {
                Some(chunk) => self.unread = chunk,
                None => return Ok(self.decoder.finish()),
            }
        }
    }

    /// Where the first event of an HTTP+SSE stream says to post to.
    pub(crate) async fn endpoint(&mut self) -> Option<String> {
        self.decoder.wanted = Some(b"endpoint");
        let named = self.next().await.ok()?.filter(|_| self.is_stream)?;
        self.decoder.wanted = None;
        Some(str::from_utf8(&named).ok()?.trim().to_owned())
    }

    /// Passes over a byte order mark and white space.
    async fn skip_padding(&mut self) -> Result<(), String> {
        while BOM.starts_with(&self.unread)
            && let Some(chunk) = self.chunk().await?
        {
            let held = std::mem::take(&mut self.unread);
            let text = if held.is_empty() { chunk } else { [held, chunk].concat().into() };
            self.unread =
                text.slice_ref(text.strip_prefix(BOM).unwrap_or(&text).trim_ascii_start());
        }
        if !self.unread.is_empty() {
            self.prefix = self.unread.slice(..self.unread.len().min(MAX_PREFIX_BYTES));
        }
        Ok(())
    }

    /// The whole body, or enough of it to show that it is an event stream with a stray first line.
    async fn read_as_json(&mut self) -> Result<Bytes, String> {
        let start = std::mem::take(&mut self.unread);
        let label = self.head.headers.get(CONTENT_TYPE);
        let may_stay_open =
            label.is_some_and(|label| label.as_bytes().starts_with(b"text/event-stream"));
        let Some(body) = self.body.take_if(|body| !may_stay_open && !body.is_compressed()) else {
            return self.read_in_pieces(start.into()).await;
        };
        body.collect(start, MAX_REPLY_BYTES).await.map_err(|error| match error {
            Error::TooLarge { .. } => self.too_large(),
            error => broken(&error),
        })
    }

    /// Some servers never finish their compressed stream, so a whole message before a failure counts.
    async fn read_in_pieces(&mut self, mut text: Vec<u8>) -> Result<Bytes, String> {
        let mut unsearched = 0;
        while text.len() <= MAX_REPLY_BYTES {
            if text.get(unsearched..).is_some_and(has_event) {
                return Ok(text.into());
            }
            unsearched = text.len().saturating_sub(DATA_LINE.len());
            match self.chunk().await {
                Ok(Some(chunk)) => text.extend_from_slice(&chunk),
                Ok(None) => return Ok(text.into()),
                Err(cause) => {
                    self.body = None;
                    return Json::parse(text).map(Json::into_bytes).map_err(|_| cause);
                }
            }
        }
        Err(self.too_large())
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>, String> {
        if self.searched > MAX_SEARCHED_BYTES {
            return Err(self.too_large());
        }
        let Some(body) = &mut self.body else { return Ok(None) };
        let chunk = body.chunk().await.map_err(|error| broken(&error))?;
        match &chunk {
            Some(chunk) => {
                self.searched += chunk.len();
                self.pacer.count(chunk.len()).await;
            }
            None => self.body = None,
        }
        Ok(chunk)
    }

    /// The first bytes of the body.
    pub(crate) fn prefix(&self) -> &[u8] {
        &self.prefix
    }

    pub(crate) fn is_event_stream(&self) -> bool {
        self.is_stream
    }

    /// Moves `resumption` past what was read of this stream, and says whether that had an event id.
    pub(crate) fn advance(&mut self, resumption: &mut Resumption) -> bool {
        resumption.retry = self.decoder.retry.or(resumption.retry);
        let last_event = self.decoder.last_id.take().filter(|id| !id.is_empty());
        let has_advanced = last_event.is_some();
        // A message that is too large would only come again.
        resumption.last_event =
            last_event.or(resumption.last_event.take()).filter(|_| !self.is_too_large);
        has_advanced
    }

    fn too_large(&mut self) -> String {
        self.is_too_large = true;
        format!("the reply is larger than {} MiB", MAX_REPLY_BYTES >> 20)
    }

    /// Lets a stream end in the background, since only then does its connection return to the pool.
    pub(crate) fn release(self) {
        if let Some(mut body) = self.body
            && !matches!(body.chunk().now_or_never(), Some(Ok(None)))
        {
            let drain = async move { while let Ok(Some(_)) = body.chunk().await {} };
            tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, drain));
        }
    }
}

fn has_event(text: &[u8]) -> bool {
    // Most JSON is one line, and the search for one byte is several times as fast.
    let lines = memchr::memchr(b'\n', text).and_then(|start| text.get(start..));
    lines.is_some_and(|lines| memchr::memmem::find(lines, DATA_LINE).is_some())
}

fn broken(error: &Error) -> String {
    format!("the reply broke off: {error}")
}
