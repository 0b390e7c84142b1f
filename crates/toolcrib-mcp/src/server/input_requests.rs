//! The input requests that await a client's answer, and their bounds in either era.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use toolcrib_json::Json;

use crate::RpcError;
use crate::message::same_id;

/// How long a client may take over an input request, in either era.
pub(super) const ANSWER_TIMEOUT: Duration = Duration::from_mins(30);
/// The most open input requests of one session, or of one parked request.
pub(super) const MAX_INPUT_REQUESTS: usize = 64;

pub(super) type AnswerReceiver = oneshot::Receiver<Result<Json, RpcError>>;

/// The input requests that a session has yet to answer.
#[derive(Debug, Default)]
pub(super) struct InputRequests(Mutex<Vec<InputRequest>>);

#[derive(Debug)]
struct InputRequest {
    id: Json,
    /// The id of the client's request that led to it.
    cause: Json,
    answer: oneshot::Sender<Result<Json, RpcError>>,
}

impl InputRequests {
    /// Adds the input request `id`, which the client's request `cause` led to.
    pub(super) fn add(&self, id: Json, cause: Json) -> Result<AnswerReceiver, RpcError> {
        let mut open = self.0.lock();
        if open.len() >= MAX_INPUT_REQUESTS {
            return Err(too_many());
        }
        let (answer, answered) = oneshot::channel();
        open.push(InputRequest { id, cause, answer });
        Ok(answered)
    }

    pub(super) fn answer(&self, id: &Json, outcome: Result<Json, RpcError>) {
        if let Some(answer) = self.take(id) {
            let _ = answer.send(outcome);
        }
    }

    /// Drops the input requests of the request `cause`, which the client has cancelled.
    pub(super) fn abandon(&self, cause: &Json) {
        self.0.lock().retain(|input_request| !same_id(&input_request.cause, cause));
    }

    /// Closes the input request `id`. `None` if it was not open.
    pub(super) fn take(&self, id: &Json) -> Option<oneshot::Sender<Result<Json, RpcError>>> {
        Some(self.0.lock().extract_if(.., |open| same_id(&open.id, id)).next()?.answer)
    }
}

pub(super) fn unanswered() -> RpcError {
    RpcError::internal("the client left, or did not answer in time")
}

pub(super) fn too_many() -> RpcError {
    RpcError::internal("the client has too many unanswered questions")
}
