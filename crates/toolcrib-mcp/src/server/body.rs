//! Reads a POST's body, within its caller's share of memory.

use std::fmt::Display;
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, StatusCode};
use http_body::Body;
use tokio::time::timeout;
use toolcrib_http::{CollectError, collect};
use toolcrib_shares::{Caller, LARGE_BYTES, Permit, Pool};

use super::response::Rejection;
use crate::RpcError;
use crate::message::MAX_REQUEST_BYTES;

/// How long a client may take to send a request's body, and how long that waits for room first.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// The bytes of large requests that are in memory, and of large responses that are not yet sent.
/// Small ones do not count, so a cancellation or an answer always gets through.
const MAX_BYTES: usize = 256 << 20;
const MAX_BYTES_PER_CALLER: usize = 64 << 20;

pub(super) fn bytes_in_flight() -> Pool {
    Pool::new(MAX_BYTES, MAX_BYTES_PER_CALLER)
}

pub(super) async fn read(
    headers: &HeaderMap,
    body: impl Body<Data = Bytes, Error: Display>,
    in_flight: &Pool,
    caller: &Caller,
) -> Result<Bytes, Rejection> {
    let too_large = || {
        let why = format!("the request is larger than {} MiB", MAX_REQUEST_BYTES >> 20);
        Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, why)
    };
    let stated = headers.get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
    let length = stated.or_else(|| body.size_hint().upper()?.try_into().ok());
    let permit = match length.unwrap_or(MAX_REQUEST_BYTES) {
        ..=LARGE_BYTES => None,
        length @ ..=MAX_REQUEST_BYTES => Some(
            timeout(BODY_TIMEOUT, in_flight.take(caller, length)).await.map_err(|_| no_room())?,
        ),
        _ => return Err(too_large()),
    };
    match timeout(BODY_TIMEOUT, collect(Bytes::new(), body, MAX_REQUEST_BYTES)).await {
        Ok(Ok(body)) => Ok(match permit.filter(|_| body.len() > LARGE_BYTES) {
            Some(mut permit) => {
                permit.resize(body.len());
                charged(body, permit)
            }
            None => body,
        }),
        Ok(Err(CollectError::TooLarge)) => Err(too_large()),
        Ok(Err(CollectError::Broken(cause))) => Err(RpcError::not_json(cause).into()),
        Err(_) => {
            let why = format!("the request did not arrive within {BODY_TIMEOUT:?}");
            Err(Rejection::new(StatusCode::REQUEST_TIMEOUT, why))
        }
    }
}

fn no_room() -> Rejection {
    let why = format!(
        "too many large requests are in flight, so this one was not read; a caller may have {} MiB \
         of them. Try again when some have ended",
        MAX_BYTES_PER_CALLER >> 20
    );
    Rejection::new(StatusCode::TOO_MANY_REQUESTS, why)
}

/// Holds `permit` for as long as any part of `bytes` is in memory.
pub(super) fn charged(bytes: Bytes, permit: Permit) -> Bytes {
    struct Charged {
        bytes: Bytes,
        _permit: Permit,
    }

    impl AsRef<[u8]> for Charged {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }

    Bytes::from_owner(Charged { bytes, _permit: permit })
}
