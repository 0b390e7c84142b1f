//! The backchannel of a modern request, which outlives that request once it has asked something.

use std::sync::Arc;

use parking_lot::Mutex;
use toolcrib_json::{Json, Object};

use super::Questions;
use super::outbox::Outbox;
use crate::protocol::{meta, meta_of};
use crate::{Capabilities, LogLevel, PendingAnswer, RpcError, Sink, method};

pub(super) struct Conversation {
    round: Mutex<Round>,
    pub(super) questions: Questions,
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

impl Conversation {
    pub(super) fn new(round: Round) -> Arc<Self> {
        Arc::new(Self { round: Mutex::new(round), questions: Questions::default() })
    }

    /// Continues in a new request, which brings these `inputResponses`.
    pub(super) fn resume(&self, round: Round, responses: &Object) {
        *self.round.lock() = round;
        self.questions.answer_all(responses);
    }
}

impl Sink for Conversation {
    fn notify(&self, method: &str, params: Json) {
        let Round { outbox, progress_token, .. } = &*self.round.lock();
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
        self.questions.ask(method, &params)
    }

    fn is_connected(&self) -> bool {
        self.round.lock().outbox.is_connected()
    }

    fn capabilities(&self) -> Capabilities {
        self.round.lock().capabilities
    }

    fn log_level(&self) -> Option<LogLevel> {
        self.round.lock().log_level
    }
}
