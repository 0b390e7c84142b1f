//! Keeps a legacy session usable: replaces a lost one, and updates its roots and log level.

use std::time::Duration;

use toolcrib_json::{Json, Object};

use super::connection::{Call, Connection, SessionState};
use super::request::{Failure, Negotiated};
use super::{RequestError, handshake};
use crate::{Backchannel, Capabilities, ListKind, LogLevel, method};

/// How long opening a session in place of a lost one may take.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a call waits for a server to ask for roots that have changed.
const ROOTS_TIMEOUT: Duration = Duration::from_secs(1);
/// How long a call waits for the log level that its client wants to be set.
const LOG_LEVEL_TIMEOUT: Duration = Duration::from_secs(2);

impl Connection {
    /// Sends `call`, and once more if it was rejected unread because the session is gone.
    pub(super) async fn request(&self, call: &Call) -> Result<Json, RequestError> {
        let state = self.state();
        match self.send(&state.negotiated, call).await {
            Err(Failure::SessionLost(_)) => {
                let again = async { Ok(self.send(&self.renew(&state).await?, call).await?.result) };
                Box::pin(again).await
            }
            outcome => Ok(outcome?.result),
        }
    }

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

    /// Replaces the session of `lost`. Callers that lost the same session share one attempt.
    pub(super) async fn renew(&self, lost: &SessionState) -> Result<Negotiated, RequestError> {
        let _guard = self.renewing.lock().await;
        if self.state().renewals == lost.renewals {
            let opened = tokio::time::timeout(RENEWAL_TIMEOUT, handshake::initialize(self)).await;
            let opened = match opened {
                Ok(opened) => opened.map_err(|error| error.to_string()),
                Err(_) => Err(format!("no answer within {RENEWAL_TIMEOUT:?}")),
            };
            self.state.send_modify(|state| {
                state.renewals += 1;
                state.last_failure = opened.as_ref().err().cloned();
                if let Ok(server) = &opened {
                    state.negotiated = server.negotiated.clone();
                }
            });
            // A server that forgot its sessions has probably been restarted.
            if opened.is_ok() {
                for kind in ListKind::ALL {
                    self.inbound.observer.list_changed(kind);
                }
            }
        }
        match self.state() {
            SessionState { last_failure: None, negotiated, .. } => Ok(negotiated),
            SessionState { last_failure: Some(cause), .. } => Err(RequestError::never_sent(
                format!("the server forgot its session, and no new one could be opened: {cause}"),
            )),
        }
    }
}
