//! Moves messages over pipes and HTTP, in bounded memory. Knows nothing of what they say.

mod bearer;
mod collect;
mod connection;
mod dial;
mod http1;
mod lines;
mod outline;
mod pool;
mod post;
mod remote;
mod replies;
mod sse;

pub use bearer::Bearer;
pub(crate) use collect::{CollectError, collect};
#[cfg(debug_assertions)]
pub use http1::fuzz::http as fuzz_http;
pub(crate) use lines::{Line, Lines, write_lines};
pub(crate) use outline::Outline;
pub use post::{PostError, fetch, post};
pub(crate) use remote::{Refusal, Remote, Sent, Unreachable};
pub(crate) use replies::Replies;
#[cfg(debug_assertions)]
pub use sse::fuzz::sse as fuzz_sse;

/// The byte order mark, which some programs put before their output.
const BOM: &[u8] = "\u{feff}".as_bytes();

/// Some firewalls turn away a request without a `User-Agent`.
const AGENT: http::HeaderValue =
    http::HeaderValue::from_static(concat!("toolcrib/", env!("CARGO_PKG_VERSION")));

/// The innermost cause of an error. The layers around it say only that something failed.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    let cause = causes.last().unwrap_or(error);
    match cause.downcast_ref().map(std::io::Error::kind) {
        Some(std::io::ErrorKind::TimedOut) => "no answer in time".to_owned(),
        _ => cause.to_string(),
    }
}
