//! Replaces a session that an HTTP server has forgotten.
//!
//! The specification asks such a server for a 404, but real ones answer with any status, or with a
//! JSON-RPC error. So after any failure the session is tested with a harmless request.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use http::StatusCode;
use tokio::time::timeout;
use toolcrib_json::{Json, Object};

use super::RequestError;
use super::connection::{Call, Connection, Link, SessionHistory, SessionState};
use super::handshake::{self, InitializeError};
use super::request::{Failure, Negotiated, Response};
use crate::wire::mentions_session;
use crate::{Era, ListKind, RpcError, method};

/// How long opening a session in place of a lost one may take.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a request that tests a session may take.
const TEST_TIMEOUT: Duration = Duration::from_secs(3);
/// A session that has never worked is not tested until it is this old, so that a server that fails
/// every request is not flooded with sessions.
const MIN_UNUSED_AGE: Duration = Duration::from_mins(1);
const OTHER_ERA: &str = "the server now speaks another revision of MCP";

impl Connection {
    /// Sends `call`, and once more if it was rejected unread because the session is gone.
    pub(super) async fn request(&self, call: &Call) -> Result<Json, RequestError> {
        let state = self.state();
        match self.send_in(&state, call).await {
            Err(failure) if matches!(self.link, Link::Http(_)) => {
                Box::pin(self.recover(&state, call, failure)).await
            }
            outcome => Ok(outcome?),
        }
    }

    async fn send_in(&self, state: &SessionState, call: &Call) -> Result<Json, Failure> {
        let result = self.send(&state.negotiated, call).await?.result;
        state.history.has_answered.store(true, Ordering::Relaxed);
        if call.method == method::LIST_TOOLS {
            state.history.has_listed_tools.store(true, Ordering::Relaxed);
        }
        Ok(result)
    }

    async fn recover(
        &self,
        state: &SessionState,
        call: &Call,
        failure: Failure,
    ) -> Result<Json, RequestError> {
        if state.negotiated.version.era() == Era::Modern {
            if matches!(failure, Failure::Refused(..))
                || failure.code() == Some(RpcError::UNSUPPORTED_VERSION)
            {
                let _ = self.outdated.set(OTHER_ERA.to_owned());
            }
            return Err(failure.into());
        }
        let test = if let Failure::SessionLost(status, cause) = &failure {
            // A tool that has run can also answer with a 404, or speak of some other session.
            let is_explicit = *status == StatusCode::NOT_FOUND && mentions_session(cause);
            match self.try_request(state, method::LIST_TOOLS).await {
                Some(Err(test)) if test.may_be_about_session() => Some(test),
                Some(_) if !is_explicit => return Err(failure.into()),
                _ => None,
            }
        } else {
            let Some(test) = self.test_session(state, &failure).await else {
                return Err(failure.into());
            };
            Some(test)
        };
        // Any other failure can also come from a call that ran as its session ended.
        let status = failure.client_error();
        let was_turned_away = status.is_some() && status == test.and_then(|it| it.client_error());
        match self.renew(state).await {
            Ok(()) if was_turned_away => {}
            Ok(()) => {
                let cause =
                    format!("{failure}; the server had lost its session, and has a new one");
                return Err(RequestError::possibly_ran(cause));
            }
            Err(error) if was_turned_away => return Err(error),
            Err(_) => return Err(failure.into()),
        }
        Ok(self.send_in(&self.state(), call).await?)
    }

    /// How a harmless request fails after `failure`, if that shows the session to be lost.
    pub(super) async fn test_session(
        &self,
        state: &SessionState,
        failure: &Failure,
    ) -> Option<Failure> {
        let SessionHistory { opened, has_answered, has_listed_tools } = &*state.history;
        let is_testable =
            has_answered.load(Ordering::Relaxed) || opened.elapsed() >= MIN_UNUSED_AGE;
        if !is_testable || !failure.may_be_about_session() {
            return None;
        }
        // Some servers answer a ping in any session, and others in none. So a list has the last word.
        let ping = self.failure_of(state, method::PING).await;
        let is_suspect = ping.is_some() || mentions_session(&failure.to_string());
        if is_suspect && has_listed_tools.load(Ordering::Relaxed) {
            return self.failure_of(state, method::LIST_TOOLS).await;
        }
        ping
    }

    /// How a request without params fails, if that may be because the session is lost.
    async fn failure_of(&self, state: &SessionState, method: &'static str) -> Option<Failure> {
        self.try_request(state, method).await?.err().filter(Failure::may_be_about_session)
    }

    /// `None` if the server is silent.
    async fn try_request(
        &self,
        state: &SessionState,
        method: &'static str,
    ) -> Option<Result<Response, Failure>> {
        let call = Call::new(method, Object::new());
        timeout(TEST_TIMEOUT, self.send(&state.negotiated, &call)).await.ok()
    }

    /// Replaces the session of `lost`. Callers that lost the same session share one attempt.
    pub(super) async fn renew(&self, lost: &SessionState) -> Result<(), RequestError> {
        let _guard = self.renewing.lock().await;
        if self.state().renewals == lost.renewals {
            let opened = self.open_session().await;
            self.state.send_modify(|state| {
                state.renewals += 1;
                state.last_failure = opened.as_ref().err().cloned();
                if let Ok(negotiated) = &opened {
                    state.negotiated = negotiated.clone();
                    state.history = Arc::default();
                }
            });
            // A server that forgot its sessions has probably been restarted.
            if opened.is_ok() {
                for kind in ListKind::ALL {
                    self.inbound.observer.list_changed(kind);
                }
            }
        }
        self.state().last_failure.map_or(Ok(()), |cause| {
            Err(RequestError::never_sent(format!(
                "the server forgot its session, and no new one could be opened: {cause}"
            )))
        })
    }

    async fn open_session(&self) -> Result<Negotiated, String> {
        let opened = timeout(RENEWAL_TIMEOUT, handshake::initialize(self)).await;
        let opened = opened.map_err(|_| format!("no answer within {RENEWAL_TIMEOUT:?}"))?;
        if let Err(InitializeError::Unsupported(_)) = &opened {
            let _ = self.outdated.set(OTHER_ERA.to_owned());
        }
        opened.map(|server| server.negotiated).map_err(|error| error.to_string())
    }
}

impl Failure {
    fn code(&self) -> Option<i64> {
        match self {
            Self::Refused(_, RequestError::Rpc(error)) | Self::Other(RequestError::Rpc(error)) => {
                Some(error.code)
            }
            _ => None,
        }
    }

    /// The status with which the request was turned away, if that blames the request.
    fn client_error(&self) -> Option<StatusCode> {
        match self {
            Self::Refused(status, _) | Self::SessionLost(status, _) => {
                Some(*status).filter(StatusCode::is_client_error)
            }
            _ => None,
        }
    }

    fn may_be_about_session(&self) -> bool {
        match self {
            Self::Unavailable(_) | Self::Refused(StatusCode::TOO_MANY_REQUESTS, _) => false,
            _ => {
                self.code() != Some(RpcError::METHOD_NOT_FOUND)
                    || mentions_session(&self.to_string())
            }
        }
    }
}
