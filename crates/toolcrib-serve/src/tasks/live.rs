//! A task in the process that runs or holds its call. It is that call's backchannel.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use toolcrib_json::Json;
use toolcrib_mcp::server::Questions;
use toolcrib_mcp::{
    AgentSession, Backchannel, Capabilities, LogLevel, PendingAnswer, Sink, method,
};

use crate::agent::Agent;

/// A client that has not polled for this long counts as gone. A call that is approved meanwhile
/// starts at its next poll.
const POLL_TIMEOUT: Duration = Duration::from_mins(1);

pub(super) struct LiveTask {
    pub session: AgentSession,
    /// The way back to the request that made the call, until that is answered with the task.
    request: Mutex<Option<Backchannel>>,
    legacy_session: Option<u128>,
    /// Who last asked about it, and when.
    poll: Mutex<(Arc<dyn Agent>, Instant)>,
    pub questions: Questions,
    /// What the upstream last said of its progress.
    pub status: Mutex<Option<Json>>,
    /// Cancelled once the upstream has made a task of the call.
    pub upstream_task: CancellationToken,
    /// Cancelled to stop it, and when it has stopped.
    pub stopped: CancellationToken,
}

impl LiveTask {
    pub(super) fn new(
        agent: Arc<dyn Agent>,
        session: AgentSession,
        request: Option<Backchannel>,
    ) -> Self {
        Self {
            session,
            legacy_session: request.as_ref().and_then(Backchannel::session),
            request: Mutex::new(request),
            poll: Mutex::new((agent, Instant::now())),
            questions: Questions::default(),
            status: Mutex::default(),
            upstream_task: CancellationToken::new(),
            stopped: CancellationToken::new(),
        }
    }

    pub(super) fn leave_request(&self) {
        self.request.lock().take();
    }

    pub(super) fn polled_by(&self, agent: &Arc<dyn Agent>) {
        *self.poll.lock() = (agent.clone(), Instant::now());
    }

    /// With the credentials of the latest poll.
    pub(super) fn agent(&self) -> Arc<dyn Agent> {
        self.poll.lock().0.clone()
    }

    fn set_status(&self, message: Option<Json>) {
        *self.status.lock() = message.filter(|message| message.text().is_some());
    }

    fn request(&self) -> Option<Backchannel> {
        self.request.lock().clone()
    }
}

impl Sink for LiveTask {
    fn notify(&self, method: &str, params: Json) {
        match self.request() {
            Some(request) => request.notify(method, params),
            None if method == method::PROGRESS => self.set_status(params.get("message")),
            None => {}
        }
    }

    fn ask(&self, method: &str, params: Json) -> PendingAnswer {
        match self.request() {
            Some(request) => request.ask(method, params),
            None => self.questions.ask(method, &params),
        }
    }

    fn is_connected(&self) -> bool {
        self.request().map_or_else(
            || {
                self.poll.lock().1.elapsed() < POLL_TIMEOUT
                    && self.session.relay.as_ref().is_none_or(|relay| !relay.ended.is_cancelled())
            },
            |request| request.is_connected(),
        )
    }

    fn capabilities(&self) -> Capabilities {
        self.session.capabilities | Capabilities::TASKS
    }

    fn log_level(&self) -> Option<LogLevel> {
        self.request()?.log_level()
    }

    fn session(&self) -> Option<u128> {
        self.legacy_session
    }

    fn task_status(&self, message: Json) {
        self.set_status(Some(message));
        self.upstream_task.cancel();
    }

    fn is_task(&self) -> bool {
        self.upstream_task.is_cancelled() && self.request().is_none()
    }
}
