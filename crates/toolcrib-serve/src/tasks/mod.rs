//! Calls that a client fetches later. A legacy client asks for that, and a modern one that can is
//! given a task once its call has to wait: for a person, or for a task of the upstream's.
//!
//! A task is stored, so any process can answer for it. A held one goes on wherever it is polled.

mod driver;
mod live;
mod requests;

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use toolcrib_engine::{
    CallContext, CallError, Request, Task, TaskCall, TaskState, TaskStore, now_ms, random,
};
use toolcrib_json::Json;
use toolcrib_mcp::{Backchannel, Era, RpcError, server};

use self::driver::{Driver, running};
use self::live::LiveTask;
pub(crate) use self::requests::answer;
use crate::agent::Agent;

/// How long a task is kept after its last change.
const TASK_TTL_MS: i64 = 24 * 60 * 60 * 1000;

pub(crate) struct Tasks {
    store: Arc<dyn TaskStore>,
    /// Those that this process is running or holding, by id.
    live: Mutex<HashMap<String, Arc<LiveTask>>>,
}

/// Who makes a task or asks about one, and with which request.
#[derive(Clone, Copy)]
pub(crate) struct Requester<'a> {
    pub agent: &'a Arc<dyn Agent>,
    pub request: &'a server::Request,
}

impl Requester<'_> {
    fn is_legacy(self) -> bool {
        self.request.version.era() == Era::Legacy
    }
}

impl Tasks {
    pub(crate) fn new(store: Arc<dyn TaskStore>) -> Self {
        Self { store, live: Mutex::default() }
    }

    /// The call's own outcome, or a result that names its task.
    pub(crate) async fn call(
        self: &Arc<Self>,
        requester: Requester<'_>,
        request: Request,
        context: CallContext,
    ) -> Result<Json, CallError> {
        let agent = requester.agent.clone();
        let tool = agent
            .access(&agent.gate().snapshot())
            .and_then(|access| Some(access.view.find(&request.tool)?.id().to_string()));
        let Some(tool) = tool else {
            return agent.gate().call(&request.with_context(context)).await;
        };
        let call = TaskCall {
            tool,
            arguments: request.arguments.clone(),
            meta: context.meta.clone(),
            relay: context.session.relay.as_ref().map(|relay| relay.id.clone()),
            workspace: context.session.workspace.clone(),
            capabilities: context.session.capabilities.bits(),
        };
        let live = Arc::new(LiveTask::new(
            agent.clone(),
            context.session.clone(),
            context.backchannel.clone(),
        ));
        let backchannel = Some(Backchannel(live.clone()));
        let request =
            request.with_context(CallContext { backchannel, skips_hold: true, ..context });
        let mut attempt = async move { agent.gate().call(&request).await }.boxed();

        let mut held = None;
        if !requester.is_legacy() {
            tokio::select! {
                biased;
                outcome = &mut attempt => match outcome {
                    Err(CallError::Pending { approval, running }) => held = Some((approval, running)),
                    outcome => return outcome,
                },
                () = live.upstream_task.cancelled() => {}
            }
        }
        let state = match &held {
            Some((approval, _)) => {
                TaskState::Held { approval: approval.clone(), call: call.clone() }
            }
            None => running(),
        };
        let (id, task) = match (self.insert(requester, state).await, &held) {
            (Ok(stored), _) => stored,
            (Err(error), _) if requester.is_legacy() => return Err(CallError::Rpc(error)),
            // A modern client can do without a task.
            (Err(_), None) => return attempt.await,
            (Err(_), Some((approval, running))) => {
                return Err(CallError::Pending { approval: approval.clone(), running: *running });
            }
        };
        let attempt = held.is_none().then_some(attempt);
        Driver { tasks: self.clone(), id: id.clone(), task: task.clone(), call, live }
            .spawn(attempt);
        Ok(requests::created(requester, &id, &task).await)
    }

    async fn insert(
        &self,
        requester: Requester<'_>,
        state: TaskState,
    ) -> Result<(String, Task), RpcError> {
        let id = hex::encode(random().map_err(|problem| RpcError::internal(problem.message))?);
        let now = now_ms();
        let task = Task {
            revision: 0,
            client: requester.agent.name().to_string(),
            principal: requester.agent.principal().to_owned(),
            created_at_ms: now,
            updated_at_ms: now,
            expires_at_ms: now + TASK_TTL_MS,
            state,
        };
        match self.store.insert_task(&id, &task).await {
            Ok(true) => Ok((id, task)),
            Ok(false) => Err(RpcError::invalid_request(format!(
                "the call did not run: {} of your tasks have not ended",
                toolcrib_engine::MAX_TASKS
            ))),
            Err(error) => Err(RpcError::internal(format!(
                "the call did not run: its task cannot be stored: {error}"
            ))),
        }
    }
}

/// The task's next revision.
fn moved_to(task: &Task, state: TaskState) -> Task {
    let now = now_ms();
    Task {
        revision: task.revision + 1,
        client: task.client.clone(),
        principal: task.principal.clone(),
        created_at_ms: task.created_at_ms,
        updated_at_ms: now,
        expires_at_ms: now + TASK_TTL_MS,
        state,
    }
}
