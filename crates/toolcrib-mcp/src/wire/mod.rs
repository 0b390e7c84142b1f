//! Moves messages over pipes and HTTP, in bounded memory. Knows nothing of what they say.

mod bearer;
mod lines;
mod messages;
mod outline;
mod remote;
mod sse;

use std::time::Duration;

pub use bearer::Bearer;
pub(crate) use lines::{Line, Lines, write_lines};
pub(crate) use messages::{MessageStream, Resumption};
pub(crate) use outline::Outline;
pub(crate) use remote::{ErrorResponse, Remote, SendError, SendResult, mentions_session};
#[cfg(debug_assertions)]
pub use sse::fuzz::sse as fuzz_sse;
use toolcrib_http::Backoff;

/// The byte order mark, which some programs put before their output.
const BOM: &[u8] = "\u{feff}".as_bytes();

/// Paces the attempts to keep a long-lived stream open.
pub(crate) fn stream_backoff() -> Backoff {
    Backoff::new(Duration::from_millis(250), Duration::from_secs(15)).with_jitter()
}
