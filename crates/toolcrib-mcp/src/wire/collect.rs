//! Reads a whole HTTP body, up to a limit.

use std::pin::pin;

use bytes::Bytes;
use http_body::Body;
use http_body_util::BodyExt;

pub(crate) enum CollectError<E> {
    TooLarge,
    Broken(E),
}

/// Reads `body` onto the `start` that was already taken from it. A body that arrives in one piece
/// is not copied, and one that announces too great a length is not read.
pub(crate) async fn collect<B: Body<Data = Bytes>>(
    mut start: Bytes,
    body: B,
    limit: usize,
) -> Result<Bytes, CollectError<B::Error>> {
    /// How much is reserved on the strength of an announced length alone.
    const MAX_RESERVED: usize = 1 << 20;

    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let expected = announced.saturating_add(start.len());
    if expected > limit {
        return Err(CollectError::TooLarge);
    }
    let mut body = pin!(body);
    let mut joined = Vec::new();
    while !body.is_end_stream()
        && let Some(frame) = body.frame().await
    {
        let Ok(chunk) = frame.map_err(CollectError::Broken)?.into_data() else { continue };
        if start.len() + joined.len() + chunk.len() > limit {
            return Err(CollectError::TooLarge);
        }
        if joined.is_empty() {
            if start.is_empty() {
                start = chunk;
                continue;
            }
            joined.reserve(expected.min(MAX_RESERVED));
            joined.extend_from_slice(&std::mem::take(&mut start));
        }
        joined.extend_from_slice(&chunk);
    }
    Ok(if joined.is_empty() { start } else { joined.into() })
}
