//! Asks a legacy client: a request goes out on its call's stream, and the answer is posted back.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use toolcrib_json::{Json, Object};
use toolcrib_mcp_types::{Awaited, Roots, Sink};

use super::Session;
use super::outbox::Outbox;
use crate::message::{self, same_id};
use crate::{Capabilities, LogLevel, RpcError, method};

/// How long a client may take over a question, in either era.
pub(super) const ANSWER_DEADLINE: Duration = Duration::from_mins(30);
/// The most open questions of one session, or of one parked request.
pub(super) const MAX_QUESTIONS: usize = 64;

/// The questions that a session has yet to answer.
#[derive(Debug, Default)]
pub(super) struct Questions(Mutex<Vec<Question>>);

#[derive(Debug)]
struct Question {
    id: Json,
    /// The id of the client's request that led to it.
    cause: Json,
    answer: oneshot::Sender<Result<Json, RpcError>>,
}

impl Questions {
    pub(super) fn answer(&self, id: &Json, outcome: Result<Json, RpcError>) {
        if let Some(question) = self.take(id) {
            let _ = question.answer.send(outcome);
        }
    }

    /// For when the client has cancelled the request `cause`.
    pub(super) fn abandon(&self, cause: &Json) {
        self.0.lock().retain(|question| !same_id(&question.cause, cause));
    }

    fn take(&self, id: &Json) -> Option<Question> {
        self.0.lock().extract_if(.., |question| same_id(&question.id, id)).next()
    }
}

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
        let (answer, answered) = oneshot::channel();
        {
            let mut open = session.questions.0.lock();
            if open.len() >= MAX_QUESTIONS {
                return Err(too_many());
            }
            open.push(Question { id: id.clone(), cause: self.request_id.clone(), answer });
        }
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
        if self.session.questions.take(&self.id).is_some() {
            let params = Object::new().with("requestId", self.id.clone());
            self.outbox.notify(method::CANCELLED, &params.into());
        }
    }
}

pub(super) fn random_key() -> Result<String, RpcError> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| RpcError::internal(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}

pub(super) fn unanswered() -> RpcError {
    RpcError::internal("the client left, or did not answer in time")
}

pub(super) fn too_many() -> RpcError {
    RpcError::internal("the client has too many unanswered questions")
}
