//! Asks a legacy client: a request goes out on its call's stream, and the answer is posted back.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use tokio::sync::oneshot;
use toolcrib_json::{Json, Object};
use toolcrib_mcp_types::{Awaited, Roots, Sink};

use super::outbox::Outbox;
use super::questions::{ANSWER_DEADLINE, random_key, unanswered};
use super::session::Session;
use crate::{Capabilities, LogLevel, RpcError, message, method};

/// The backchannel of a legacy request.
pub(super) struct InSession {
    pub(super) outbox: Arc<Outbox>,
    /// `None` too where the response cannot become a stream.
    pub(super) session: Option<Arc<Session>>,
    pub(super) request_id: Json,
}

impl Sink for InSession {
    fn accept(&self, method: &str, params: Json) {
        self.outbox.notify(method, &params);
    }

    fn ask(&self, method: &str, params: Json) -> Awaited {
        let sent = self.send(method, params);
        async move {
            let (_open, answered) = sent?;
            let answered = tokio::time::timeout(ANSWER_DEADLINE, answered).await;
            answered.map_err(|_| unanswered())?.map_err(|_| unanswered())?
        }
        .boxed()
    }

    fn is_heard(&self) -> bool {
        self.outbox.is_heard()
    }

    fn capabilities(&self) -> Capabilities {
        self.session.as_ref().map_or(Capabilities::NONE, |session| session.capabilities())
    }

    fn log_level(&self) -> Option<LogLevel> {
        *self.session.as_ref()?.log_level.lock()
    }

    fn roots(&self) -> Option<Roots> {
        self.session.as_ref().map(|it| Roots(it.id.seal, it.roots_changes.load(Ordering::Relaxed)))
    }
}

impl InSession {
    fn send(
        &self,
        method: &str,
        mut params: Json,
    ) -> Result<(Open, oneshot::Receiver<Result<Json, RpcError>>), RpcError> {
        let session = self.session.clone().filter(|_| self.is_heard()).ok_or_else(unanswered)?;
        // Not a counter, which after a restart would take a late answer for that of a new question.
        let id = Json::string(&random_key()?);
        if Capabilities::needed_for(method, &params) == Some(Capabilities::URL)
            && params.get("elicitationId").is_none()
        {
            params = params.object().unwrap_or_default().with("elicitationId", id.clone()).into();
        }
        let answered = session.questions.add(id.clone(), self.request_id.clone())?;
        self.outbox.ask(message::question(&id, method, &params));
        Ok((Open { session, outbox: self.outbox.clone(), id }, answered))
    }
}

/// Tells the client when an answer is no longer awaited.
struct Open {
    session: Arc<Session>,
    outbox: Arc<Outbox>,
    id: Json,
}

impl Drop for Open {
    fn drop(&mut self) {
        if self.session.questions.remove(&self.id) {
            let params = Object::new().with("requestId", self.id.clone());
            self.outbox.notify(method::CANCELLED, &params.into());
        }
    }
}
