//! Keeps a modern request running while its client answers `input_required`, and resumes it when
//! the client repeats the request.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;
use toolcrib_json::{Json, Object};

use super::Reply;
use super::conversation::{Conversation, Round};
use super::input_requests::{ANSWER_TIMEOUT, unanswered};
use crate::RpcError;
use crate::protocol::{INPUT_REQUIRED, random_key};

/// Distinguishes the endpoint's own `requestState` from the service's.
const STATE_PREFIX: &str = "parked.";
/// The most parked requests of one principal. The input requests of a further one fail.
const MAX_PER_PRINCIPAL: usize = 64;
/// Likewise, of all principals together.
const MAX_PARKED: usize = 4096;

type Outcome = Result<Reply, RpcError>;
type Table = Mutex<HashMap<String, Parked>>;

#[derive(Default)]
pub(super) struct Parking(Arc<Table>);

struct Parked {
    running: RunningRequest,
    _expiry: AbortOnDropHandle<()>,
}

/// A running request. Dropping it cancels the work and fails its input requests.
pub(super) struct RunningRequest {
    key: RequestKey,
    conversation: Arc<Conversation>,
    work: BoxFuture<'static, Outcome>,
    is_spawned: bool,
}

impl Drop for RunningRequest {
    fn drop(&mut self) {
        self.conversation.questions.end(unanswered);
    }
}

/// Identifies a request. Only the same request from the same principal can resume it.
#[derive(Clone)]
pub(super) struct RequestKey {
    pub(super) principal: String,
    pub(super) method: String,
    pub(super) params: Object,
}

impl RequestKey {
    /// The other params, such as `_meta` and the answers, change from round to round.
    fn matches(&self, other: &Self) -> bool {
        let param = |key: &Self, name| key.params.get(name).map_or(Json::NULL, Json::canonical);
        self.principal == other.principal
            && self.method == other.method
            && ["name", "uri", "arguments"]
                .iter()
                .all(|name| param(self, name) == param(other, name))
    }
}

impl RunningRequest {
    pub(super) fn new(
        key: RequestKey,
        conversation: Arc<Conversation>,
        work: BoxFuture<'static, Outcome>,
    ) -> Self {
        Self { key, conversation, work, is_spawned: false }
    }

    /// Gives the work a task of its own, so that its deadlines pass while nobody waits for it.
    fn spawn(&mut self) {
        if !std::mem::replace(&mut self.is_spawned, true) {
            let work = std::mem::replace(&mut self.work, std::future::pending().boxed());
            let task = AbortOnDropHandle::new(tokio::spawn(work));
            let lost = |_| Err(RpcError::internal("the request's work was lost"));
            self.work = task.map(move |joined| joined.unwrap_or_else(lost)).boxed();
        }
    }
}

impl Parking {
    /// Runs `running` to its end, or until it has input requests.
    pub(super) async fn run(&self, mut running: RunningRequest) -> Outcome {
        let input_requests = tokio::select! {
            biased;
            input_requests = running.conversation.questions.next() => input_requests,
            outcome = &mut running.work => return outcome,
        };
        let state = format!("{STATE_PREFIX}{}", random_key()?);
        if let Some(mut refused) = self.park(&state, running) {
            refused.conversation.questions.end(no_room);
            return (&mut refused.work).await;
        }
        let result = Object::new()
            .with("resultType", INPUT_REQUIRED)
            .with("inputRequests", input_requests)
            .with("requestState", state.as_str());
        Ok(Reply::Result(result.into()))
    }

    /// The `requestState` in `params`, if it names a parked request.
    pub(super) fn state_in(params: &Object) -> Option<String> {
        params.text("requestState").filter(|state| state.starts_with(STATE_PREFIX)).map(Into::into)
    }

    pub(super) async fn resume(&self, state: &str, key: &RequestKey, round: Round) -> Outcome {
        // Compared outside the lock, since the arguments can be large.
        let own = self.0.lock().get(state).map(|parked| parked.running.key.clone());
        let parked = own.filter(|own| own.matches(key)).and_then(|_| self.0.lock().remove(state));
        let Parked { running, .. } = parked.ok_or_else(|| {
            RpcError::invalid_params(
                "`requestState` has expired, is spent or is not this request's. The request had \
                 begun, so check its effect before you repeat it without the state",
            )
        })?;
        let responses = key.params.get("inputResponses").and_then(Json::object);
        running.conversation.resume(round, &responses.unwrap_or_default());
        self.run(running).await
    }

    /// Returns the request if there is no room for it.
    fn park(&self, state: &str, mut running: RunningRequest) -> Option<RunningRequest> {
        let mut table = self.0.lock();
        let own =
            table.values().filter(|parked| parked.running.key.principal == running.key.principal);
        if table.len() >= MAX_PARKED || own.count() >= MAX_PER_PRINCIPAL {
            return Some(running);
        }
        running.spawn();
        let expiry = tokio::spawn(expire(Arc::downgrade(&self.0), state.to_owned()));
        table.insert(state.to_owned(), Parked { running, _expiry: AbortOnDropHandle::new(expiry) });
        None
    }

    /// Cancels the parked requests of the principals that `is_gone` names.
    pub(super) fn abandon(&self, is_gone: impl Fn(&str) -> bool) {
        self.0.lock().retain(|_, parked| !is_gone(&parked.running.key.principal));
    }
}

fn no_room() -> RpcError {
    RpcError::internal("too many requests already await their client's input")
}

async fn expire(table: Weak<Table>, state: String) {
    tokio::time::sleep(ANSWER_TIMEOUT).await;
    if let Some(table) = table.upgrade() {
        table.lock().remove(&state);
    }
}
