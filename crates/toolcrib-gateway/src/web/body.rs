//! The body of an operator's request, bounded in size and time.

use std::time::Duration;

use axum::body::{HttpBody, to_bytes};
use axum::extract::Request;
use bytes::Bytes;
use http::StatusCode;
use tokio::time::timeout;

const TIMEOUT: Duration = Duration::from_secs(30);

/// A body that is announced as larger than `limit` bytes is refused unread.
pub(super) async fn read(request: Request, limit: usize) -> Result<Bytes, (StatusCode, String)> {
    let large = || {
        let why = format!("the request is larger than {} MiB, or was cut off", limit >> 20);
        (StatusCode::PAYLOAD_TOO_LARGE, why)
    };
    if request.body().size_hint().lower() > limit as u64 {
        return Err(large());
    }
    let slow =
        |_| (StatusCode::REQUEST_TIMEOUT, format!("the request did not arrive within {TIMEOUT:?}"));
    let read = timeout(TIMEOUT, to_bytes(request.into_body(), limit)).await;
    read.map_err(slow)?.map_err(|_| large())
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use futures_util::stream;
    use toolcrib_testing::timed;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_operators_body_has_30_seconds_to_arrive() {
        let endless = Body::from_stream(stream::pending::<std::io::Result<Bytes>>());
        let (time, read) = timed(read(Request::new(endless), 1)).await;
        assert_eq!(
            (time, read.unwrap_err().0),
            (Duration::from_secs(30), StatusCode::REQUEST_TIMEOUT)
        );
    }
}
