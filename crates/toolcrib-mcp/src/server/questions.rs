//! Input requests that wait for a client to fetch and answer them, in a later round or on a task.

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use toolcrib_json::{Json, Object};

use super::input_requests::{AnswerReceiver, MAX_INPUT_REQUESTS, too_many, unanswered};
use crate::{PendingAnswer, RpcError};

#[derive(Default)]
pub struct Questions {
    state: Mutex<State>,
    asked: Notify,
}

#[derive(Default)]
struct State {
    open: Vec<Question>,
    asked_so_far: u32,
    /// Set once no more can be asked: the error to fail them with.
    end: Option<fn() -> RpcError>,
}

struct Question {
    key: String,
    request: Json,
    answer: oneshot::Sender<Result<Json, RpcError>>,
}

impl Questions {
    pub fn ask(&self, method: &str, params: &Json) -> PendingAnswer {
        let added = self.add(method, params);
        async move { added?.await.map_err(|_| unanswered())? }.boxed()
    }

    fn add(&self, method: &str, params: &Json) -> Result<AnswerReceiver, RpcError> {
        let mut params = params.object().unwrap_or_default();
        params.remove("elicitationId");
        let request = Object::new().with("method", method).with("params", params).into();
        let (answer, answered) = oneshot::channel();
        let mut state = self.state.lock();
        if let Some(error) = state.end {
            return Err(error());
        }
        if state.open.len() >= MAX_INPUT_REQUESTS {
            return Err(too_many());
        }
        state.asked_so_far += 1;
        let key = format!("input-{}", state.asked_so_far);
        state.open.push(Question { key, request, answer });
        self.asked.notify_one();
        Ok(answered)
    }

    /// The `inputRequests` of those that await an answer.
    pub fn open(&self) -> Object {
        let mut state = self.state.lock();
        state.open.retain(|open| !open.answer.is_closed());
        let add = |all: Object, open: &Question| all.with(open.key.clone(), open.request.clone());
        state.open.iter().fold(Object::new(), add)
    }

    /// The same, once there are any.
    pub async fn next(&self) -> Object {
        loop {
            let open = self.open();
            if !open.is_empty() {
                return open;
            }
            self.asked.notified().await;
        }
    }

    /// Does nothing unless the question `key` is open.
    pub fn answer(&self, key: &str, outcome: Result<Json, RpcError>) {
        if let Some(question) = self.state.lock().open.extract_if(.., |open| open.key == key).next()
        {
            let _ = question.answer.send(outcome);
        }
    }

    /// Takes a client's `inputResponses`. A question without a usable answer there stays open.
    pub fn answer_all(&self, responses: &Object) {
        for (key, _) in self.open().iter() {
            if let Some(response) = responses.get(&key).and_then(Json::object) {
                self.answer(&key, Ok(response.into()));
            }
        }
    }

    /// Fails the open questions, and all later ones.
    pub(super) fn end(&self, error: fn() -> RpcError) {
        let mut state = self.state.lock();
        state.end = Some(error);
        for question in state.open.drain(..) {
            let _ = question.answer.send(Err(error()));
        }
    }
}
