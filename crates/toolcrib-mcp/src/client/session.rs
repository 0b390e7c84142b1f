//! Keeps a legacy session's roots and log level in line with its callers'.

use std::time::Duration;

use toolcrib_json::{Json, Object};

use super::connection::{Call, Connection};
use crate::{Backchannel, Capabilities, LogLevel, method};

/// How long a call waits for a server to ask for roots that have changed.
const ROOTS_TIMEOUT: Duration = Duration::from_secs(1);
/// How long a call waits for the log level that its client wants to be set.
const LOG_LEVEL_TIMEOUT: Duration = Duration::from_secs(2);

impl Connection {
    /// A legacy server keeps the roots that it was given. If those are not `client`'s, it is told
    /// that they have changed, and given a moment to ask again.
    pub(super) async fn renew_roots(&self, client: &Backchannel) {
        let mut given = self.inbound.roots_given.subscribe();
        let own = client.0.roots();
        if given.borrow().is_some_and(|given| Some(given) != own)
            && client.capabilities().contains(Capabilities::ROOTS)
        {
            let _ = self.notify(&self.state().negotiated, method::ROOTS_CHANGED).await;
            let asked_again = async { given.wait_for(|given| *given == own).await.is_ok() };
            if tokio::time::timeout(ROOTS_TIMEOUT, asked_again).await.is_err() {
                // The server does not cache roots, so later calls need not wait.
                self.inbound.roots_given.send_replace(own);
            }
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
