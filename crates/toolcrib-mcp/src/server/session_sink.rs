//! The backchannel of a legacy request. An input request goes out on the request's stream, and the
//! client posts the answer.

use std::future::ready;
use std::sync::Arc;

use futures_util::FutureExt;
use toolcrib_json::{Json, Object};
use toolcrib_mcp_types::{PendingAnswer, Sink};

use super::input_requests::{ANSWER_TIMEOUT, unanswered};
use super::outbox::Outbox;
use super::session::Session;
use crate::protocol::random_key;
use crate::{Capabilities, LogLevel, RpcError, message, method};

pub(super) struct SessionSink {
    pub(super) outbox: Arc<Outbox>,
    /// `None` without a session, and also if the response cannot become a stream.
    pub(super) session: Option<Arc<Session>>,
    pub(super) request_id: Json,
}

impl Sink for SessionSink {
    fn notify(&self, method: &str, params: Json) {
        self.outbox.notify(method, &params);
    }

    fn ask(&self, method: &str, params: Json) -> PendingAnswer {
        self.send(method, params).unwrap_or_else(|error| ready(Err(error)).boxed())
    }

    fn is_connected(&self) -> bool {
        self.outbox.is_connected()
    }

    fn capabilities(&self) -> Capabilities {
        self.session.as_ref().map_or(Capabilities::empty(), |session| session.capabilities())
    }

    fn log_level(&self) -> Option<LogLevel> {
        *self.session.as_ref()?.log_level.lock()
    }

    fn session(&self) -> Option<u128> {
        Some(self.session.as_ref()?.id.digest)
    }
}

impl SessionSink {
    fn send(&self, method: &str, mut params: Json) -> Result<PendingAnswer, RpcError> {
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
        // Tells the client when an answer is no longer awaited.
        let guard = scopeguard::guard(self.outbox.clone(), move |outbox| {
            if session.input_requests.take(&id).is_some() {
                outbox.notify(method::CANCELLED, &Object::new().with("requestId", id).into());
            }
        });
        Ok(Box::pin(async move {
            let _guard = guard;
            let answered = tokio::time::timeout(ANSWER_TIMEOUT, answered).await;
            answered.map_err(|_| unanswered())?.map_err(|_| unanswered())?
        }))
    }
}
