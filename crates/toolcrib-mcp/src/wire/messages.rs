//! The messages in an HTTP response. Servers mislabel their bodies, so the first byte, and not the
//! content type, tells plain JSON from an event stream.

use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::response::Parts;
use http::{HeaderValue, Response};
use toolcrib_http::{Body, Error};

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
        }
    }

    /// The text of the next message, `None` at the end, or the cause of a failure.
    pub(crate) async fn next(&mut self) -> Result<Option<Bytes>, String> {
        self.searched = 0;
        if !self.is_stream {
            self.skip_padding().await?;
            if matches!(self.unread.first(), Some(b'{' | b'[')) {
                return self.whole().await.map(Some);
            }
            self.is_stream = true;
        }
        loop {
            if let Some(data) = self.decoder.decode(&mut self.unread).map_err(too_large)? {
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

    async fn whole(&mut self) -> Result<Bytes, String> {
        let start = std::mem::take(&mut self.unread);
        let Some(body) = self.body.take() else { return Ok(start) };
        body.collect(start, MAX_REPLY_BYTES).await.map_err(|error| match error {
            Error::TooLarge { .. } => too_large(TooLarge),
            error => broken(&error),
        })
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>, String> {
        let Some(body) = &mut self.body else { return Ok(None) };
        if self.searched > MAX_SEARCHED_BYTES {
            return Err(too_large(TooLarge));
        }
        let chunk = body.chunk().await.map_err(|error| broken(&error))?;
        match &chunk {
            Some(chunk) => self.searched += chunk.len(),
            None => self.body = None,
        }
        Ok(chunk)
    }

    /// The first bytes of the body.
    pub(crate) fn prefix(&self) -> &[u8] {
        &self.prefix
    }

    /// The event to resume this stream from, and how long the server wants a client to wait.
    pub(crate) fn resumption(&mut self) -> Option<(HeaderValue, Option<Duration>)> {
        Some((self.decoder.last_id.take()?, self.decoder.retry))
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

fn too_large(_: TooLarge) -> String {
    format!("the reply is larger than {} MiB", MAX_REPLY_BYTES >> 20)
}

fn broken(error: &Error) -> String {
    format!("the reply broke off: {error}")
}
