//! The backchannel of a modern request, which outlives that request once it has asked something.

use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use toolcrib_json::{Json, Object};
use toolcrib_mcp_types::{PendingAnswer, Sink};

use super::input_requests::{AnswerReceiver, MAX_INPUT_REQUESTS, too_many, unanswered};
use super::outbox::Outbox;
use crate::protocol::{meta, meta_of};
use crate::{Capabilities, LogLevel, RpcError, method};

pub(super) struct Conversation {
    state: Mutex<State>,
    asked: Notify,
}

struct State {
    round: Round,
    input_requests: Vec<InputRequest>,
    asked_so_far: u32,
    /// Set once it has ended: the error for its input requests.
    end: Option<fn() -> RpcError>,
}

/// The latest request of a conversation: where its notifications go, and which it wants.
pub(super) struct Round {
    outbox: Arc<Outbox>,
    progress_token: Option<Json>,
    log_level: Option<LogLevel>,
    capabilities: Capabilities,
}

impl Round {
    pub(super) fn new(outbox: Arc<Outbox>, params: &Object) -> Result<Self, RpcError> {
        let meta = meta_of(params);
        let given = |key| meta.get(key).filter(|value| **value != Json::NULL);
        let progress_token = given(meta::PROGRESS_TOKEN).cloned();
        let log_level =
            given(meta::LOG_LEVEL).map(|level| LogLevel::read(Some(level))).transpose()?;
        let capabilities =
            given(meta::CAPABILITIES).map(Capabilities::declared_by).unwrap_or_default();
        Ok(Self { outbox, progress_token, log_level, capabilities })
    }
}

struct InputRequest {
    key: String,
    request: Json,
    answer: oneshot::Sender<Result<Json, RpcError>>,
}

impl Conversation {
    pub(super) fn new(round: Round) -> Arc<Self> {
        let state = State { round, input_requests: Vec::new(), asked_so_far: 0, end: None };
        Arc::new(Self { state: Mutex::new(state), asked: Notify::new() })
    }

    /// Resolves, with their `inputRequests`, once there are input requests that await an answer.
    pub(super) async fn input_requests(&self) -> Object {
        loop {
            let open = self.open_requests();
            if !open.is_empty() {
                return open;
            }
            self.asked.notified().await;
        }
    }

    fn open_requests(&self) -> Object {
        let mut state = self.state.lock();
        state.input_requests.retain(|open| !open.answer.is_closed());
        let add =
            |all: Object, open: &InputRequest| all.with(open.key.clone(), open.request.clone());
        state.input_requests.iter().fold(Object::new(), add)
    }

    /// Continues in a new request. An input request without a usable answer in `responses` stays
    /// open.
    pub(super) fn resume(&self, round: Round, responses: &Object) {
        let mut state = self.state.lock();
        state.round = round;
        let answer_to = |open: &InputRequest| responses.get(&open.key)?.object();
        for answered in state.input_requests.extract_if(.., |open| answer_to(open).is_some()) {
            let answer = answer_to(&answered).unwrap_or_default();
            let _ = answered.answer.send(Ok(answer.into()));
        }
    }

    /// Fails the open input requests, and all later ones.
    pub(super) fn end(&self, error: fn() -> RpcError) {
        let mut state = self.state.lock();
        state.end = Some(error);
        for input_request in state.input_requests.drain(..) {
            let _ = input_request.answer.send(Err(error()));
        }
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
        if state.input_requests.len() >= MAX_INPUT_REQUESTS {
            return Err(too_many());
        }
        state.asked_so_far += 1;
        let key = format!("input-{}", state.asked_so_far);
        state.input_requests.push(InputRequest { key, request, answer });
        self.asked.notify_one();
        Ok(answered)
    }
}

impl Sink for Conversation {
    fn notify(&self, method: &str, params: Json) {
        let state = self.state.lock();
        let Round { outbox, progress_token, .. } = &state.round;
        match (method, progress_token) {
            // Each round has a token of its own.
            (method::PROGRESS, Some(token)) => {
                let params = params.object().unwrap_or_default();
                outbox.notify(method, &params.with(meta::PROGRESS_TOKEN, token.clone()).into());
            }
            (method::PROGRESS | method::ELICITED, _) => {}
            _ => outbox.notify(method, &params),
        }
    }

    fn ask(&self, method: &str, params: Json) -> PendingAnswer {
        let added = self.add(method, &params);
        async move { added?.await.map_err(|_| unanswered())? }.boxed()
    }

    fn is_connected(&self) -> bool {
        self.state.lock().round.outbox.is_connected()
    }

    fn capabilities(&self) -> Capabilities {
        self.state.lock().round.capabilities
    }

    fn log_level(&self) -> Option<LogLevel> {
        self.state.lock().round.log_level
    }
}
