//! The backchannel of a legacy request. An input request goes out on the request's stream, and the
//! client posts the answer.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use toolcrib_json::{Json, Object};
use toolcrib_mcp_types::{PendingAnswer, RootsVersion, Sink};

use super::input_requests::{ANSWER_TIMEOUT, AnswerReceiver, random_key, unanswered};
use super::outbox::Outbox;
use super::session::Session;
use crate::{Capabilities, LogLevel, RpcError, message, method};

pub(super) struct SessionSink {
    pub(super) outbox: Arc<Outbox>,
    /// `None` too where the response cannot become a stream.
    pub(super) session: Option<Arc<Session>>,
    pub(super) request_id: Json,
}

impl Sink for SessionSink {
    fn notify(&self, method: &str, params: Json) {
        self.outbox.notify(method, &params);
    }

    fn ask(&self, method: &str, params: Json) -> PendingAnswer {
        let sent = self.send(method, params);
        async move {
            let (_guard, answered) = sent?;
            let answered = tokio::time::timeout(ANSWER_TIMEOUT, answered).await;
            answered.map_err(|_| unanswered())?.map_err(|_| unanswered())?
        }
        .boxed()
    }

    fn is_connected(&self) -> bool {
        self.outbox.is_connected()
    }

    fn capabilities(&self) -> Capabilities {
        self.session.as_ref().map_or(Capabilities::NONE, |session| session.capabilities())
    }

    fn log_level(&self) -> Option<LogLevel> {
        *self.session.as_ref()?.log_level.lock()
    }

    fn roots(&self) -> Option<RootsVersion> {
        let session = self.session.as_ref()?;
        Some(RootsVersion(session.id.digest, session.roots_changes.load(Ordering::Relaxed)))
    }
}

impl SessionSink {
    fn send(
        &self,
        method: &str,
        mut params: Json,
    ) -> Result<(CancelGuard, AnswerReceiver), RpcError> {
        let session =
            self.session.clone().filter(|_| self.is_connected()).ok_or_else(unanswered)?;
        // Random, since after a restart a counter could match a late answer to a new input request.
        let id = Json::string(&random_key()?);
        if Capabilities::needed_for(method, &params) == Some(Capabilities::URL)
            && params.get("elicitationId").is_none()
        {
            params = params.object().unwrap_or_default().with("elicitationId", id.clone()).into();
        }
        let answered = session.input_requests.add(id.clone(), self.request_id.clone())?;
        self.outbox.ask(message::forwarded_request(&id, method, &params));
        Ok((CancelGuard { session, outbox: self.outbox.clone(), id }, answered))
    }
}

/// Tells the client when an answer is no longer awaited.
struct CancelGuard {
    session: Arc<Session>,
    outbox: Arc<Outbox>,
    id: Json,
}

impl Drop for CancelGuard {
    fn drop(&mut self) {
        if self.session.input_requests.take(&self.id).is_some() {
            let params = Object::new().with("requestId", self.id.clone());
            self.outbox.notify(method::CANCELLED, &params.into());
        }
    }
}
