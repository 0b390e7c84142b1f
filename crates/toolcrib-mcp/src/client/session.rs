//! Keeps a legacy session's roots and log level in line with its callers'.

use std::time::Duration;

use tokio::time::Instant;
use toolcrib_json::{Json, Object};

use super::connection::{Call, Connection};
use crate::{LogLevel, method};

/// How long a call waits for a server to ask for roots that have changed.
const ROOTS_TIMEOUT: Duration = Duration::from_secs(1);
/// How long a server has to take new roots in. It does so in the background, and does not say when
/// it is done.
const ROOTS_SETTLE_TIME: Duration = Duration::from_millis(250);
/// How long a call waits for the log level that its client wants to be set.
const LOG_LEVEL_TIMEOUT: Duration = Duration::from_secs(2);

impl Connection {
    /// A legacy server keeps the roots that it was given. If they have changed, it is told so and
    /// given a moment to ask again.
    pub(super) async fn await_roots(&self) {
        let Some(roots) = self.inbound.observer.roots() else { return };
        let mut given = self.inbound.roots_given.subscribe();
        let Some((known, mut since)) = given.borrow().clone() else { return };
        if known != roots {
            let _ = self.notify(&self.state().negotiated, method::ROOTS_CHANGED).await;
            let is_current = |given: &Option<(Json, _)>| {
                given.as_ref().is_some_and(|(given, _)| *given == roots)
            };
            let asked_again = async { given.wait_for(is_current).await.is_ok() };
            if tokio::time::timeout(ROOTS_TIMEOUT, asked_again).await.is_ok() {
                since = Instant::now();
            } else {
                // The server does not cache roots, so later calls need not wait.
                self.inbound.roots_given.send_replace(Some((roots, since)));
            }
        }
        if since.elapsed() < ROOTS_SETTLE_TIME {
            tokio::time::sleep_until(since + ROOTS_SETTLE_TIME).await;
            // On a busy machine the server may not have run at all meanwhile.
            let ping = Call::new(method::PING, Object::new());
            let _ = tokio::time::timeout(ROOTS_TIMEOUT, self.request(&ping)).await;
        }
    }

    /// Lowers a legacy server's log level to `level`. Its messages are then filtered for each
    /// client.
    pub(super) async fn lower_log_level(&self, level: LogLevel) {
        let lowering = async {
            let mut told = self.log_level.lock().await;
            let session = self.state().renewals;
            if !told.is_some_and(|(then, lowest)| then == session && lowest <= level) {
                *told = Some((session, level));
                let params = Object::new().with("level", Json::of(&level));
                let _ = self.request(&Call::new(method::SET_LOG_LEVEL, params)).await;
            }
        };
        let _ = tokio::time::timeout(LOG_LEVEL_TIMEOUT, lowering).await;
    }
}
