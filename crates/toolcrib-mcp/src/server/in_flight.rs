//! Each caller's share of the requests and responses that are in memory.

use std::fmt::Display;
use std::pin::{Pin, pin};
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, StatusCode};
use http_body::Body;
use http_body_util::BodyExt;
use tokio::time::timeout;
use toolcrib_http::{CollectError, collect};
use toolcrib_shares::{Caller, LARGE_BYTES, Permit, Pool, caller};

use super::outbox::Outbox;
use super::response::{Rejection, Text};
use crate::RpcError;
use crate::message::MAX_REQUEST_BYTES;

/// How long a client may take to send a request's body, and how long a request waits for room.
const TIMEOUT: Duration = Duration::from_secs(30);
/// POSTs whose response has not begun. Each has a connection, of which others need some too.
const MAX_POSTS_PER_CALLER: usize = 2048;
/// The bytes of large requests that are in memory, and of large responses that are not yet sent.
/// Small ones do not count, so a cancellation or an answer gets through.
const MAX_BYTES: usize = 256 << 20;
const MAX_BYTES_PER_CALLER: usize = 64 << 20;
/// A result cannot wait for room, so it may exceed its caller's share, up to this.
const MAX_UNSENT_BYTES: usize = 256 << 20;
/// Notifications that are not yet sent. They can be dropped, so they hold up no request.
const MAX_NOTIFICATION_BYTES: usize = 128 << 20;
const MAX_NOTIFICATION_BYTES_PER_CALLER: usize = 16 << 20;

pub(super) struct InFlight {
    posts: Pool,
    notifications: Pool,
    bytes: Pool,
}

impl InFlight {
    pub(super) fn new() -> Self {
        let posts = Pool::new(usize::MAX, MAX_POSTS_PER_CALLER);
        let notifications = Pool::new(MAX_NOTIFICATION_BYTES, MAX_NOTIFICATION_BYTES_PER_CALLER);
        Self { posts, notifications, bytes: Pool::new(MAX_BYTES, MAX_BYTES_PER_CALLER) }
    }

    pub(super) fn outbox(&self) -> Outbox {
        Outbox::new(self.notifications.clone())
    }

    pub(super) fn begin_post(&self, caller: &Caller) -> Result<Permit, Rejection> {
        self.posts.try_take(caller, 1).ok_or_else(|| {
            let why = format!("this caller already has {MAX_POSTS_PER_CALLER} requests in flight");
            Rejection::new(StatusCode::TOO_MANY_REQUESTS, why)
        })
    }

    /// A large body is left in the socket until there is room for it.
    pub(super) async fn read(
        &self,
        headers: &HeaderMap,
        body: impl Body<Data = Bytes, Error: Display>,
        caller: &Caller,
    ) -> Result<Bytes, Rejection> {
        let stated =
            headers.get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
        let (mut body, mut start) = (pin!(body), Bytes::new());
        let known = stated.or_else(|| body.size_hint().upper()?.try_into().ok());
        if known.is_none() {
            start = in_time(small_start(body.as_mut())).await?;
            if start.len() <= LARGE_BYTES {
                return Ok(start);
            }
        }
        let length = known.unwrap_or(MAX_REQUEST_BYTES);
        if length > MAX_REQUEST_BYTES {
            return Err(too_large());
        }
        let permit =
            if length > LARGE_BYTES { Some(self.take(caller, length).await?) } else { None };
        let whole = in_time(collect(start, body, MAX_REQUEST_BYTES)).await?;
        let Some(mut permit) = permit else { return Ok(whole) };
        permit.resize(whole.len());
        Ok(permit.attach(whole))
    }

    /// A caller that leaves its responses unread gets no more.
    pub(super) async fn await_room(&self) -> Result<(), Rejection> {
        self.take(&caller(), 0).await.map(drop)
    }

    /// Counts a large response for as long as its last part is in memory.
    pub(super) fn charge_response(&self, text: &mut Text) -> Result<(), RpcError> {
        let Some((last, length)) = text.last_if_large() else { return Ok(()) };
        let permit = self.bytes.overdraw(&caller(), length);
        if permit.callers_total() > MAX_UNSENT_BYTES {
            return Err(RpcError::internal(format!(
                "the request was carried out, but its result was dropped, because {} MiB of this \
                 caller's results wait to be sent; read them sooner, or ask for less at once",
                MAX_UNSENT_BYTES >> 20
            )));
        }
        *last = permit.attach(std::mem::take(last));
        Ok(())
    }

    async fn take(&self, caller: &Caller, bytes: usize) -> Result<Permit, Rejection> {
        if let Some(permit) = self.bytes.try_take(caller, bytes) {
            return Ok(permit);
        }
        Box::pin(timeout(TIMEOUT, self.bytes.take(caller, bytes))).await.map_err(|_| {
            let why = format!(
                "too many large requests or unread results are in flight, so this request did not \
                 run; a caller may have {} MiB of them",
                MAX_BYTES_PER_CALLER >> 20
            );
            Rejection::new(StatusCode::TOO_MANY_REQUESTS, why)
        })
    }
}

/// All of a small body, or enough of another to show that it is large.
async fn small_start<B: Body<Data = Bytes>>(
    mut body: Pin<&mut B>,
) -> Result<Bytes, CollectError<B::Error>> {
    let mut start = Vec::new();
    while start.len() <= LARGE_BYTES
        && let Some(frame) = body.frame().await
    {
        start.extend_from_slice(
            &frame.map_err(CollectError::Broken)?.into_data().unwrap_or_default(),
        );
    }
    Ok(start.into())
}

async fn in_time(
    reading: impl Future<Output = Result<Bytes, CollectError<impl Display>>>,
) -> Result<Bytes, Rejection> {
    match timeout(TIMEOUT, reading).await {
        Ok(Ok(body)) => Ok(body),
        Ok(Err(CollectError::TooLarge)) => Err(too_large()),
        Ok(Err(CollectError::Broken(cause))) => Err(RpcError::not_json(cause).into()),
        Err(_) => {
            let why = format!("the request did not arrive within {TIMEOUT:?}");
            Err(Rejection::new(StatusCode::REQUEST_TIMEOUT, why))
        }
    }
}

fn too_large() -> Rejection {
    let why = format!("the request is larger than {} MiB", MAX_REQUEST_BYTES >> 20);
    Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, why)
}
