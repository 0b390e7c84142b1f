//! Keeps a legacy session usable: replaces a lost one, and updates its roots and log level.

use std::time::Duration;

use toolcrib_json::{Json, Object};

use super::connection::{Call, Connection, Standing};
use super::request::{Failure, Terms};
use super::{RequestError, handshake};
use crate::{Backchannel, Capabilities, ListKind, LogLevel, message, method};

/// How long opening a session in place of a lost one may take.
const RENEWAL_DEADLINE: Duration = Duration::from_secs(30);
/// How long a call waits for a server to ask for roots that have changed.
const ROOTS_PATIENCE: Duration = Duration::from_secs(1);
/// How long a call waits for the log level that its client wants to be set.
const LOG_LEVEL_PATIENCE: Duration = Duration::from_secs(2);

impl Connection {
    /// Sends `call`, and once more if it was turned away because the session is gone.
    pub(super) async fn request(&self, call: &Call) -> Result<Json, RequestError> {
        let standing = self.standing();
        match self.send(&standing.terms, call).await {
            Err(Failure::SessionLost(_)) => {
                let again =
                    async { Ok(self.send(&self.renew(&standing).await?, call).await?.result) };
                Box::pin(again).await
            }
            outcome => Ok(outcome?.result),
        }
    }

    /// A legacy server keeps the roots that it was given. If those are not `client`'s, it is told that
    /// they have changed, and given a moment to ask again.
    pub(super) async fn renew_roots(&self, client: &Backchannel) {
        let (mut given, own) = (self.inbound.roots_given.subscribe(), client.0.roots());
        if given.borrow().is_some_and(|given| Some(given) != own)
            && client.capabilities().has(Capabilities::ROOTS)
        {
            let changed = message::notification(method::ROOTS_CHANGED, &Json::EMPTY_OBJECT);
            let _ = self.link.notify(&self.standing().terms, changed).await;
            let asked_again = async { given.wait_for(|given| *given == own).await.is_ok() };
            if tokio::time::timeout(ROOTS_PATIENCE, asked_again).await.is_err() {
                // It evidently keeps none, and need not hold up every call.
                self.inbound.roots_given.send_replace(own);
            }
        }
    }

    /// Has a legacy server log at `level` or lower, which is then filtered for each client.
    pub(super) async fn lower_log_level(&self, level: LogLevel) {
        let lowering = async {
            let (mut told, session) = (self.log_level.lock().await, self.standing().renewals);
            if !told.is_some_and(|(then, lowest)| then == session && lowest <= level) {
                *told = Some((session, level));
                let params = Object::new().with("level", Json::of(&level));
                let _ = self.request(&Call::new(method::SET_LOG_LEVEL, params)).await;
            }
        };
        let _ = tokio::time::timeout(LOG_LEVEL_PATIENCE, lowering).await;
    }

    /// Replaces the session of `lost`. All who lost the same one share one attempt.
    pub(super) async fn renew(&self, lost: &Standing) -> Result<Terms, RequestError> {
        let _turn = self.renewing.lock().await;
        if self.standing().renewals == lost.renewals {
            let opened = tokio::time::timeout(RENEWAL_DEADLINE, handshake::initialize(self)).await;
            let opened = match opened {
                Ok(opened) => opened.map_err(|error| error.to_string()),
                Err(_) => Err(format!("no answer within {RENEWAL_DEADLINE:?}")),
            };
            self.standing.send_modify(|standing| {
                standing.renewals += 1;
                standing.last_failure = opened.as_ref().err().cloned();
                if let Ok(greeting) = &opened {
                    standing.terms = greeting.terms.clone();
                }
            });
            // A server that forgot its sessions has probably been restarted.
            if opened.is_ok() {
                for kind in ListKind::ALL {
                    self.inbound.list_changed(kind);
                }
            }
        }
        match self.standing() {
            Standing { last_failure: None, terms, .. } => Ok(terms),
            Standing { last_failure: Some(cause), .. } => Err(RequestError::never_sent(format!(
                "the server forgot its session, and no new one could be opened: {cause}"
            ))),
        }
    }
}
