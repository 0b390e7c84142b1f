//! The messages in an HTTP response. Servers mislabel their bodies, so the first byte, and not the
//! content type, tells plain JSON from an event stream.

use std::time::Duration;

use bytes::Bytes;
use http::HeaderValue;
use http_body_util::BodyExt;

use super::http1::Head;
use super::pool::Body;
use super::sse::{Decoder, TooLarge};
use super::{BOM, CollectError, collect, root_cause};
use crate::message::MAX_REPLY_BYTES;

/// How much of a body's opening is kept, to explain a reply that holds no message.
const OPENING_BYTES: usize = 1024;
/// How long a stream may stay open after its last message before its connection is given up.
const DRAIN_DEADLINE: Duration = Duration::from_secs(1);

pub(crate) struct Replies {
    pub(crate) head: Head,
    /// `None` once it has ended.
    body: Option<Body>,
    is_stream: bool,
    unread: Bytes,
    decoder: Decoder,
    opening: Bytes,
}

impl Replies {
    pub(super) fn new(head: Head, body: Body) -> Self {
        Self {
            head,
            body: Some(body),
            is_stream: false,
            unread: Bytes::new(),
            decoder: Decoder::new(MAX_REPLY_BYTES),
            opening: Bytes::new(),
        }
    }

    /// The text of the next message, `None` at the end, or the cause of a failure.
    pub(crate) async fn next(&mut self) -> Result<Option<Bytes>, String> {
        if !self.is_stream {
            self.find_opening().await?;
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
    async fn find_opening(&mut self) -> Result<(), String> {
        while BOM.starts_with(&self.unread)
            && let Some(chunk) = self.chunk().await?
        {
            let held = std::mem::take(&mut self.unread);
            let text = if held.is_empty() { chunk } else { [held, chunk].concat().into() };
            self.unread =
                text.slice_ref(text.strip_prefix(BOM).unwrap_or(&text).trim_ascii_start());
        }
        if !self.unread.is_empty() {
            self.opening = self.unread.slice(..self.unread.len().min(OPENING_BYTES));
        }
        Ok(())
    }

    async fn whole(&mut self) -> Result<Bytes, String> {
        let start = std::mem::take(&mut self.unread);
        let Some(body) = self.body.take() else { return Ok(start) };
        collect(start, body, MAX_REPLY_BYTES).await.map_err(|error| match error {
            CollectError::TooLarge => too_large(TooLarge),
            CollectError::Broken(error) => broken(&error),
        })
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>, String> {
        let Some(body) = &mut self.body else { return Ok(None) };
        let frame = body.frame().await.transpose().map_err(|error| broken(&error))?;
        if frame.is_none() {
            self.body = None;
        }
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    /// How the body began.
    pub(crate) fn opening(&self) -> &[u8] {
        &self.opening
    }

    /// The event to resume this stream from, and how long the server wants a client to wait.
    pub(crate) fn resumption(&mut self) -> Option<(HeaderValue, Option<Duration>)> {
        Some((self.decoder.last_id.take()?, self.decoder.retry))
    }

    /// Lets a stream end in the background, since only then does its connection return to the pool.
    pub(crate) fn release(self) {
        if let Some(mut body) = self.body
            && !body.skip()
        {
            let drain = async move { while let Some(Ok(_)) = body.frame().await {} };
            tokio::spawn(tokio::time::timeout(DRAIN_DEADLINE, drain));
        }
    }
}

fn too_large(_: TooLarge) -> String {
    format!("the reply is larger than {} MiB", MAX_REPLY_BYTES >> 20)
}

fn broken(error: &std::io::Error) -> String {
    format!("the reply broke off: {}", root_cause(error))
}
