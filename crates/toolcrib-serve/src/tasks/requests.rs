//! Answers the `tasks/*` requests of either era.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{sleep, timeout};
use toolcrib_engine::{CallError, State, StoreError, Task, TaskState, now_ms, truncate};
use toolcrib_json::{Json, Object};
use toolcrib_mcp::{AgentSession, Backchannel, Capabilities, RpcError, method, with_related_task};

use super::driver::Driver;
use super::live::LiveTask;
use super::{Requester, Tasks, moved_to};

/// How often a client is told to poll. Another process's changes are also seen this often.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const MAX_STATUS_BYTES: usize = 1000;

pub(crate) async fn answer(
    tasks: Option<&Arc<Tasks>>,
    requester: Requester<'_>,
) -> Result<Json, RpcError> {
    let request = requester.request;
    let asked = request.method.as_str();
    let own_method = if requester.is_legacy() { method::TASK_RESULT } else { method::UPDATE_TASK };
    let tasks =
        tasks.filter(|_| [method::GET_TASK, method::CANCEL_TASK, own_method].contains(&asked));
    let tasks = tasks.ok_or_else(|| RpcError::method_not_found(asked))?;
    if !requester.is_legacy() && !request.backchannel.capabilities().contains(Capabilities::TASKS) {
        return Err(Capabilities::TASKS.missing("the client has not declared the tasks extension"));
    }
    let id = request.params.text("taskId");
    let id = id.ok_or_else(|| RpcError::invalid_params("`taskId` must be a string"))?;
    let poll = Poll { requester, tasks, id: &id };
    match asked {
        method::GET_TASK => Ok(poll.detailed(&poll.resumed().await?).await.into()),
        method::CANCEL_TASK => poll.cancel().await,
        method::TASK_RESULT => poll.result().await,
        _ => {
            poll.resumed().await?;
            let responses = request.params.get("inputResponses").and_then(Json::object);
            if let Some((live, responses)) = poll.live().zip(responses) {
                live.questions.answer_all(&responses);
            }
            Ok(Json::EMPTY_OBJECT)
        }
    }
}

/// The result that tells a client of its new task.
pub(super) async fn created(requester: Requester<'_>, id: &str, task: &Task) -> Json {
    let task = summary(requester, id, task, "working")
        .with_some("statusMessage", waiting_for(requester, task).await);
    if requester.is_legacy() {
        Object::new().with("task", task)
    } else {
        task.with("resultType", "task")
    }
    .into()
}

/// One request about a task.
struct Poll<'a> {
    requester: Requester<'a>,
    tasks: &'a Arc<Tasks>,
    id: &'a str,
}

impl Poll<'_> {
    /// To anyone but its caller, a task does not exist.
    async fn stored(&self) -> Result<Task, RpcError> {
        let task = self.tasks.store.task(self.id).await.map_err(store_failure)?;
        task.filter(|task| task.principal == self.requester.agent.principal())
            .ok_or_else(|| RpcError::invalid_params("there is no such task, or it has expired"))
    }

    fn live(&self) -> Option<Arc<LiveTask>> {
        self.tasks.live.lock().get(self.id).cloned()
    }

    /// The task, after this process has taken it up if it is held, or ended it if it was cut off.
    async fn resumed(&self) -> Result<Task, RpcError> {
        let Requester { agent, request } = self.requester;
        loop {
            let task = self.stored().await?;
            match (&task.state, self.live()) {
                (_, Some(live)) => live.polled_by(agent),
                (TaskState::Held { call, .. }, None) => {
                    // In another session the call still runs in the folder that it was made in.
                    let relay = request
                        .relay
                        .clone()
                        .filter(|relay| Some(&relay.id) == call.relay.as_ref());
                    let capabilities = Capabilities::from_bits_retain(call.capabilities);
                    let session =
                        AgentSession { relay, workspace: call.workspace.clone(), capabilities };
                    let live = Arc::new(LiveTask::new(Arc::clone(agent), session, None));
                    let (tasks, id) = (self.tasks.clone(), self.id.to_owned());
                    Driver { tasks, id, task: task.clone(), call: call.clone(), live }.spawn(None);
                }
                (TaskState::Running { lease_end_ms }, None) if *lease_end_ms < now_ms() => {
                    let why = "Outcome unknown: this call had started when the gateway stopped. It \
                               was not run again. Check whether it took effect before repeating it.";
                    let unknown = CallError::Failed(why.to_owned()).to_result();
                    self.replace(&task, TaskState::Ended(Ok(unknown))).await?;
                    continue;
                }
                _ => {}
            }
            return Ok(task);
        }
    }

    /// `None` if another change came first.
    async fn replace(&self, task: &Task, state: TaskState) -> Result<Option<Task>, RpcError> {
        let next = moved_to(task, state);
        let is_stored = self.tasks.store.replace_task(self.id, task.revision, &next).await;
        Ok(is_stored.map_err(store_failure)?.then_some(next))
    }

    async fn detailed(&self, task: &Task) -> Object {
        let is_legacy = self.requester.is_legacy();
        let live = self.live();
        let questions = live.as_ref().map(|live| live.questions.open()).unwrap_or_default();
        let said = |text: &str| Some(Json::string(truncate(text, MAX_STATUS_BYTES)));
        let (status, message, detail) = match &task.state {
            TaskState::Ended(Ok(result)) if is_legacy && is_error(result) => {
                ("failed", first_text(result).as_deref().and_then(said), None)
            }
            TaskState::Ended(Ok(result)) => ("completed", None, Some(("result", result.clone()))),
            TaskState::Ended(Err(error)) => {
                ("failed", said(&error.message), Some(("error", error.to_json())))
            }
            TaskState::Cancelled { may_have_run } => {
                ("cancelled", said(cancellation(*may_have_run)), None)
            }
            _ if !questions.is_empty() => {
                ("input_required", None, Some(("inputRequests", questions.into())))
            }
            _ => {
                let progress = live.and_then(|live| live.status.lock().clone());
                ("working", waiting_for(self.requester, task).await.or(progress), None)
            }
        };
        let mut shown =
            summary(self.requester, self.id, task, status).with_some("statusMessage", message);
        if let Some((key, value)) = detail.filter(|_| !is_legacy) {
            shown.set(key, value);
        }
        shown
    }

    async fn cancel(&self) -> Result<Json, RpcError> {
        let is_legacy = self.requester.is_legacy();
        let approvals = self.requester.agent.gate().approvals();
        let cancelled = loop {
            let task = self.stored().await?;
            if task.has_ended() {
                let refusal = RpcError::invalid_params("the task has already ended");
                return if is_legacy { Err(refusal) } else { Ok(Json::EMPTY_OBJECT) };
            }
            // The task first. Its driver would answer a withdrawn approval by asking for a new one.
            let Some(cancelled) =
                self.replace(&task, TaskState::Cancelled { may_have_run: true }).await?
            else {
                continue;
            };
            self.live().inspect(|live| live.stopped.cancel());
            if let TaskState::Held { approval, .. } = &task.state
                && approvals
                    .withdraw_one(approval, "its task was cancelled")
                    .await
                    .map_err(store_failure)?
            {
                let unused = self.replace(&cancelled, TaskState::Cancelled { may_have_run: false });
                break unused.await?.unwrap_or(cancelled);
            }
            break cancelled;
        };
        Ok(if is_legacy { self.detailed(&cancelled).await.into() } else { Json::EMPTY_OBJECT })
    }

    /// Waits for the task's end, and puts its input requests to the client meanwhile.
    async fn result(&self) -> Result<Json, RpcError> {
        let client = &self.requester.request.backchannel;
        while client.is_connected() && !self.requester.agent.gate().approvals().is_stopping() {
            match self.resumed().await?.state {
                TaskState::Ended(outcome) => return Ok(self.related(&outcome?)),
                TaskState::Cancelled { may_have_run } => {
                    return Err(RpcError::internal(cancellation(may_have_run)));
                }
                _ => {}
            }
            let Some(live) = self.live() else {
                sleep(POLL_INTERVAL).await;
                continue;
            };
            let asked = live.stopped.run_until_cancelled(live.questions.next());
            if let Ok(Some(questions)) = timeout(POLL_INTERVAL, asked).await {
                live.stopped.run_until_cancelled(self.forward(&questions, &live, client)).await;
            }
        }
        Err(RpcError::internal("the gateway is stopping; ask for the task's result again"))
    }

    async fn forward(&self, questions: &Object, live: &LiveTask, client: &Backchannel) {
        for (key, question) in questions.iter() {
            let method: String =
                question.get("method").and_then(|name| name.to().ok()).unwrap_or_default();
            let params = self.related(&question.get("params").unwrap_or(Json::EMPTY_OBJECT));
            let outcome = client.ask(&method, params).await;
            // Otherwise it stays open for the client's next request.
            if outcome.is_ok() || client.is_connected() {
                live.questions.answer(&key, outcome);
            }
        }
    }

    fn related(&self, message: &Json) -> Json {
        with_related_task(message.object().unwrap_or_default(), Some(self.id)).into()
    }
}

fn summary(requester: Requester<'_>, id: &str, task: &Task, status: &str) -> Object {
    let time =
        |millis| Json::string(&Timestamp::from_millisecond(millis).unwrap_or_default().to_string());
    let (ttl, interval) =
        if requester.is_legacy() { ("ttl", "pollInterval") } else { ("ttlMs", "pollIntervalMs") };
    Object::new()
        .with("taskId", id)
        .with("status", status)
        .with("createdAt", time(task.created_at_ms))
        .with("lastUpdatedAt", time(task.updated_at_ms))
        .with(ttl, Json::of(&(task.expires_at_ms - task.created_at_ms)))
        .with(interval, Json::of(&POLL_INTERVAL.as_millis()))
}

/// The status of a task whose approval nobody has decided.
async fn waiting_for(requester: Requester<'_>, task: &Task) -> Option<Json> {
    let TaskState::Held { approval: id, .. } = &task.state else { return None };
    let approval = requester.agent.gate().approvals().current(id).await.ok()??;
    let link =
        requester.agent.approval_link(id).map(|link| format!(" at {link}")).unwrap_or_default();
    let message = format!("Waiting for a person to decide approval {id}{link}");
    (approval.state == State::Pending).then(|| Json::string(&message))
}

fn is_error(result: &Json) -> bool {
    result.get("isError").and_then(|flag| flag.boolean()) == Some(true)
}

fn first_text(result: &Json) -> Option<String> {
    result.get("content")?.items()?.iter().find_map(|block| block.get("text")?.to().ok())
}

fn cancellation(may_have_run: bool) -> &'static str {
    if may_have_run {
        "The task was cancelled. Its call may have taken effect."
    } else {
        "The task was cancelled, and its call did not run."
    }
}

fn store_failure(StoreError(cause): StoreError) -> RpcError {
    RpcError::internal(format!("the gateway's store failed: {cause}"))
}
