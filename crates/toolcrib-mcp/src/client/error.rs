//! Why talking to an upstream failed.

use toolcrib_http::Delivery;

use crate::RpcError;

/// Why there is no [`Upstream`](super::Upstream).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConnectError {
    /// Some legacy servers exit on a request that they do not know. Start it again, and connect
    /// with its era known to be legacy.
    #[error("the server closed its output when it was asked for its protocol version")]
    ClosedDuringProbe,
    /// Its streams ended before it had answered, so its exit may say why.
    #[error("{0}")]
    Closed(String),
    #[error("{0}")]
    Failed(String),
}

/// Why a request has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    /// The upstream answered with an error.
    #[error(transparent)]
    Rpc(#[from] RpcError),
    /// No usable answer arrived. `cause` holds no credentials.
    #[error("{cause}")]
    Transport { cause: String, delivery: Delivery },
}

impl RequestError {
    /// With the details that an upstream's own error has.
    pub fn detailed(&self) -> String {
        match self {
            Self::Rpc(error) => error.detailed(),
            Self::Transport { cause, .. } => cause.clone(),
        }
    }

    pub(super) fn never_sent(cause: impl Into<String>) -> Self {
        Self::Transport { cause: cause.into(), delivery: Delivery::NeverSent }
    }

    pub(super) fn possibly_ran(cause: impl Into<String>) -> Self {
        Self::Transport { cause: cause.into(), delivery: Delivery::PossiblyRan }
    }
}
