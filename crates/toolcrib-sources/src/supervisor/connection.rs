//! A running upstream, and the calls that hold it.

use std::sync::Arc;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, broadcast, mpsc};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::callers::CallerTracker;
use crate::driver::Peer;

pub(super) struct Connection {
    pub peer: Box<dyn Peer>,
    pub callers: Arc<CallerTracker>,
    /// A connection that is taken out of service stays until these have finished.
    pub calls: TaskTracker,
    /// Signalled as each call ends.
    pub used: Notify,
    /// Cancelled when it is taken out of service.
    pub retired: CancellationToken,
}

impl Connection {
    pub(super) fn new(peer: Box<dyn Peer>, callers: Arc<CallerTracker>) -> Arc<Self> {
        let (calls, used, retired) = Default::default();
        Arc::new(Self { peer, callers, calls, used, retired })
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

impl InFlight {
    /// Passes on the updates of the resource `uri`, until the connection or the subscriber has gone.
    pub(super) async fn forward_updates(
        self,
        uri: String,
        mut updates: broadcast::Receiver<String>,
        subscriber: mpsc::Sender<String>,
    ) {
        let forward = async {
            loop {
                let changed = match updates.recv().await {
                    Ok(part) => part,
                    Err(RecvError::Lagged(_)) => uri.clone(),
                    Err(RecvError::Closed) => return,
                };
                drop(subscriber.send(changed).await);
            }
        };
        tokio::select! {
            () = self.connection.retired.cancelled() => {}
            () = subscriber.closed() => {}
            () = forward => {}
        }
    }
}
