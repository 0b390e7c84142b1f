//! Why a request failed, and whether it may have arrived.

use std::io;

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why there is no response. It never quotes the URL or a header, which may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the URL must start with http:// or https://")]
    InvalidUrl,
    /// No connection took the request, for this cause.
    #[error("{0}")]
    Connect(String),
    /// The server's certificate was refused, or there are no roots to check it with.
    #[error("{0}")]
    Untrusted(String),
    /// The exchange failed after the request was handed to a connection, for this cause.
    #[error("{0}")]
    Interrupted(String),
    /// The body, once decompressed, is over `limit` bytes.
    #[error("the response is larger than {} KiB", limit >> 10)]
    TooLarge { limit: usize },
}

/// How far a failed request came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// It did not arrive, or was rejected unread.
    NeverSent,
    /// It may have run, so it must not be sent again.
    PossiblyRan,
}

impl Error {
    pub fn delivery(&self) -> Delivery {
        match self {
            Self::InvalidUrl | Self::Connect(_) | Self::Untrusted(_) => Delivery::NeverSent,
            Self::Interrupted(_) | Self::TooLarge { .. } => Delivery::PossiblyRan,
        }
    }
}

/// The innermost cause of an error. The layers around it say only that something failed.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    let cause = causes.last().unwrap_or(error);
    if cause.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::TimedOut) {
        "no answer in time".to_owned()
    } else if cause.downcast_ref().is_some_and(hyper::Error::is_parse) {
        format!("the response is not valid HTTP: {cause}")
    } else {
        cause.to_string()
    }
}
