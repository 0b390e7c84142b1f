//! A running upstream, and the calls that hold it.

use std::sync::Arc;

use tokio::sync::{Notify, broadcast};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;
use toolcrib_mcp::client::Upstream;

use super::callers::Callers;

pub(super) struct Connection {
    pub upstream: Upstream,
    pub callers: Arc<Callers>,
    /// A connection that is taken out of service stays until these have finished.
    pub calls: TaskTracker,
    /// Signalled as each call ends.
    pub used: Notify,
    /// Cancelled when it is taken out of service.
    pub retired: CancellationToken,
}

impl Connection {
    pub(super) fn new(upstream: Upstream, callers: Arc<Callers>) -> Arc<Self> {
        let (calls, used, retired) = Default::default();
        Arc::new(Self { upstream, callers, calls, used, retired })
    }

    pub(super) fn enter(self: Arc<Self>) -> Option<InFlight> {
        let token = self.calls.token();
        (!self.calls.is_closed()).then_some(InFlight { connection: self, _token: token })
    }
}

/// A call's hold on a connection, which also keeps a lazy source awake.
pub(super) struct InFlight {
    pub connection: Arc<Connection>,
    _token: TaskTrackerToken,
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.connection.used.notify_waiters();
    }
}

/// A subscription to one resource, on one connection.
pub(crate) struct Updates {
    pub(super) uri: String,
    pub(super) receiver: broadcast::Receiver<String>,
    pub(super) in_flight: InFlight,
}

impl Updates {
    /// The URI in the next update. `None` once the connection has gone.
    pub(crate) async fn next(&mut self) -> Option<String> {
        let retired = &self.in_flight.connection.retired;
        match retired.run_until_cancelled(self.receiver.recv()).await? {
            Ok(uri) => Some(uri),
            Err(broadcast::error::RecvError::Lagged(_)) => Some(self.uri.clone()),
            Err(broadcast::error::RecvError::Closed) => None,
        }
    }
}
