//! Asks a modern client: its request's work is parked here while it answers `input_required`, and
//! goes on when it comes back.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio_util::task::AbortOnDropHandle;
use toolcrib_json::{Json, Object};

use super::Reply;
use super::conversation::{Conversation, Round};
use super::questions::{ANSWER_DEADLINE, random_key, unanswered};
use crate::RpcError;
use crate::protocol::INPUT_REQUIRED;

/// Tells the endpoint's own `requestState` from the service's.
const STATE_PREFIX: &str = "parked.";
/// The most parked requests of one principal. The questions of a further one fail.
const MAX_PER_PRINCIPAL: usize = 64;
/// Likewise, of all principals together.
const MAX_PARKED: usize = 4096;

type Outcome = Result<Reply, RpcError>;
type Table = Mutex<HashMap<String, Parked>>;

#[derive(Default)]
pub(super) struct Parking(Arc<Table>);

struct Parked {
    errand: Errand,
    _expiry: AbortOnDropHandle<()>,
}

/// A request at work. Dropping it cancels the work and fails its questions.
pub(super) struct Errand {
    owner: Owner,
    conversation: Arc<Conversation>,
    work: BoxFuture<'static, Outcome>,
    is_spawned: bool,
}

impl Drop for Errand {
    fn drop(&mut self) {
        self.conversation.end(unanswered);
    }
}

/// Who asked for what. Only the same request of the same principal resumes an errand.
pub(super) struct Owner {
    pub(super) principal: String,
    pub(super) method: String,
    pub(super) params: Object,
}

impl Owner {
    fn digest(&self) -> impl PartialEq {
        let part = |key| self.params.get(key).map_or(Json::NULL, Json::canonical);
        let parts = [Json::string(&self.principal), Json::string(&self.method)];
        let parts = parts.into_iter().chain(["name", "uri", "arguments"].map(part));
        parts.fold(Sha256::new(), |hash, part| hash.chain_update(part.as_str())).finalize()
    }
}

impl Errand {
    pub(super) fn new(
        owner: Owner,
        conversation: Arc<Conversation>,
        work: impl Future<Output = Outcome> + Send + 'static,
    ) -> Self {
        Self { owner, conversation, work: work.boxed(), is_spawned: false }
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
    /// Runs `errand` to its end, or until it has questions.
    pub(super) async fn attend(&self, mut errand: Errand) -> Outcome {
        let questions = tokio::select! {
            biased;
            questions = errand.conversation.questions() => questions,
            outcome = &mut errand.work => return outcome,
        };
        let state = format!("{STATE_PREFIX}{}", random_key()?);
        if let Some(mut refused) = self.park(&state, errand) {
            refused.conversation.end(no_room);
            return (&mut refused.work).await;
        }
        let result = Object::new()
            .with("resultType", INPUT_REQUIRED)
            .with("inputRequests", questions)
            .with("requestState", state.as_str());
        Ok(Reply::Result(result.into()))
    }

    /// The state with which `params` come back to a parked errand, if they do.
    pub(super) fn state_in(params: &Object) -> Option<String> {
        params.text("requestState").filter(|state| state.starts_with(STATE_PREFIX)).map(Into::into)
    }

    pub(super) async fn resume(&self, state: &str, owner: &Owner, round: Round) -> Outcome {
        let parked = {
            let mut table = self.0.lock();
            let is_own =
                table.get(state).is_some_and(|it| it.errand.owner.digest() == owner.digest());
            is_own.then(|| table.remove(state)).flatten()
        };
        let Parked { errand, .. } = parked.ok_or_else(|| {
            RpcError::invalid_params(
                "`requestState` has expired, is spent or is not this request's. The request had \
                 begun, so check its effect before you repeat it without the state",
            )
        })?;
        let responses = owner.params.get("inputResponses").and_then(Json::object);
        errand.conversation.resume(round, &responses.unwrap_or_default());
        self.attend(errand).await
    }

    /// Gives `errand` back if there is no room for it.
    fn park(&self, state: &str, mut errand: Errand) -> Option<Errand> {
        let mut table = self.0.lock();
        let own = table.values().filter(|it| it.errand.owner.principal == errand.owner.principal);
        if table.len() >= MAX_PARKED || own.count() >= MAX_PER_PRINCIPAL {
            return Some(errand);
        }
        errand.spawn();
        let expiry = tokio::spawn(expire(Arc::downgrade(&self.0), state.to_owned()));
        table.insert(state.to_owned(), Parked { errand, _expiry: AbortOnDropHandle::new(expiry) });
        None
    }

    /// Cancels the parked errands of the principals that `is_gone` names.
    pub(super) fn abandon(&self, is_gone: impl Fn(&str) -> bool) {
        self.0.lock().retain(|_, parked| !is_gone(&parked.errand.owner.principal));
    }
}

fn no_room() -> RpcError {
    RpcError::internal("too many requests already await their client's input")
}

async fn expire(table: Weak<Table>, state: String) {
    tokio::time::sleep(ANSWER_DEADLINE).await;
    if let Some(table) = table.upgrade() {
        table.lock().remove(&state);
    }
}
