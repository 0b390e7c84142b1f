//! Follows a call that an upstream runs as a task, so that its caller gets a plain result.

use std::collections::HashSet;
use std::time::Duration;

use scopeguard::ScopeGuard;
use tokio::runtime::Handle;
use tokio::time::sleep;
use toolcrib_json::{Json, Object};

use super::connection::Call;
use super::request::Recipient;
use super::{RequestError, Requester, Upstream};
use crate::{Capabilities, Era, RpcError, method, with_related_task};

/// The pause between two polls, unless the server names one.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(30);
/// How often a request about a task is sent, if it gets no answer.
const MAX_ATTEMPTS: usize = 10;

/// Whether a server with these capabilities runs calls as tasks, in either era's form.
pub(super) fn are_declared(capabilities: &Json) -> bool {
    let legacy = || capabilities.get("tasks")?.get("requests")?.get("tools")?.get("call");
    legacy().is_some() || Capabilities::declared_by(capabilities).contains(Capabilities::TASKS)
}

impl Upstream {
    /// Whether this tool is called as a task, for a client with these capabilities.
    pub(super) fn runs_as_task(&self, tool: &Json, client: Capabilities) -> bool {
        let support = self.has_tasks.then(|| tool.get("execution")?.get("taskSupport")).flatten();
        match support.as_ref().and_then(Json::text).as_deref() {
            Some("required") => true,
            Some("optional") => client.contains(Capabilities::TASKS),
            _ => false,
        }
    }

    /// The result of a task that has just been created. Dropping the future cancels the task.
    pub(super) async fn await_task(
        &self,
        created: Json,
        recipient: Option<&Recipient>,
    ) -> Result<Json, RequestError> {
        let id = created.get("taskId");
        let id = id.ok_or_else(|| RequestError::possibly_ran("its task has no id"))?.detached();
        let task = Task { upstream: self, id, recipient };
        let task = scopeguard::guard(task, |task| task.cancel());
        let result = task.follow(created).await?;
        ScopeGuard::into_inner(task);
        result
    }
}

struct Task<'a> {
    upstream: &'a Upstream,
    id: Json,
    recipient: Option<&'a Recipient>,
}

impl Task<'_> {
    /// The outer error leaves the task running, and the inner one is how it ended.
    async fn follow(&self, mut state: Json) -> Result<Result<Json, RequestError>, RequestError> {
        let is_legacy = self.upstream.version().era() == Era::Legacy;
        let mut answered = HashSet::new();
        let mut polls = 0_u64;
        loop {
            self.report(&state, polls);
            let status = state.get("status").and_then(|status| status.to::<String>().ok());
            match status.as_deref() {
                Some("working") => sleep(poll_interval(&state)).await,
                // This waits for the end, and carries the task's input requests meanwhile.
                _ if is_legacy => return Ok(self.legacy_result().await),
                // A task that was just created comes without its input requests or its result.
                _ if polls == 0 => {}
                Some("input_required") => self.answer(&state, &mut answered).await?,
                status => return Ok(modern_result(status, &state)),
            }
            state = self.send(method::GET_TASK, Object::new()).await.map_err(lost)?;
            polls += 1;
        }
    }

    /// A task has no progress of its own, but progress keeps a waiting client from giving up.
    fn report(&self, state: &Json, polls: u64) {
        let Some(recipient) = self.recipient else { return };
        let message = state.get("statusMessage").filter(|message| message.text().is_some());
        recipient.backchannel.0.task_status(message.clone().unwrap_or(Json::NULL));
        let progress = Object::new().with("progress", Json::of(&polls));
        recipient.report_progress(progress.with_some("message", message));
    }

    async fn legacy_result(&self) -> Result<Json, RequestError> {
        let result = self.send(method::TASK_RESULT, Object::new()).await?;
        let result = result.object();
        let result =
            result.ok_or_else(|| RequestError::possibly_ran("the result is not an object"))?;
        Ok(with_related_task(result, None).into())
    }

    /// A server may list an input request again until it has taken the answer in.
    async fn answer(
        &self,
        state: &Json,
        answered: &mut HashSet<String>,
    ) -> Result<(), RequestError> {
        let listed = state.get("inputRequests").and_then(|all| all.object()).unwrap_or_default();
        let mut new = Object::new();
        for (key, request) in listed.iter().filter(|(key, _)| answered.insert(key.to_string())) {
            new.set(key.into_owned(), request.clone());
        }
        if new.is_empty() {
            sleep(poll_interval(state)).await;
            return Ok(());
        }
        let backchannel = self.recipient.map(|recipient| &recipient.backchannel);
        let requester = Requester { backchannel, ..Requester::default() };
        let input = requester.answer(&Object::new().with("inputRequests", new).into()).await?;
        let params =
            Object::new().with_some("inputResponses", input.and_then(|input| input.responses));
        self.send(method::UPDATE_TASK, params).await.map(drop).map_err(lost)
    }

    /// Requests about a task can safely be repeated.
    async fn send(&self, method: &'static str, params: Object) -> Result<Json, RequestError> {
        let backchannel = self.recipient.map(|recipient| recipient.backchannel.clone());
        let recipient =
            backchannel.map(|backchannel| Recipient { backchannel, progress_token: None });
        let call = Call { recipient, ..self.call(method, params) };
        let mut attempts = 1;
        loop {
            match self.upstream.exchange(&call).await {
                Err(RequestError::Transport { cause, .. }) if attempts == MAX_ATTEMPTS => {
                    return Err(RequestError::possibly_ran(cause));
                }
                Err(RequestError::Transport { .. }) => attempts += 1,
                outcome => return outcome,
            }
            tokio::select! {
                () = sleep(POLL_INTERVAL) => {}
                cause = self.upstream.closed() => return Err(RequestError::possibly_ran(cause)),
            }
        }
    }

    fn call(&self, method: &'static str, params: Object) -> Call {
        Call { takes_task: true, ..Call::new(method, params.with("taskId", self.id.clone())) }
    }

    fn cancel(&self) {
        let call = self.call(method::CANCEL_TASK, Object::new());
        let connection = self.upstream.connection.clone();
        if Handle::try_current().is_ok() {
            self.upstream.in_background(async move { drop(connection.request(&call).await) });
        }
    }
}

fn poll_interval(state: &Json) -> Duration {
    let named = state.get("pollIntervalMs").or_else(|| state.get("pollInterval"));
    let named = named.and_then(|millis| millis.to().ok()).map(Duration::from_millis);
    named.unwrap_or(POLL_INTERVAL).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL)
}

fn modern_result(status: Option<&str>, state: &Json) -> Result<Json, RequestError> {
    let result = state.get("result").filter(|result| result.object().is_some());
    match (status, result, state.get("error")) {
        (Some("completed"), Some(result), _) => Ok(result),
        (Some("failed"), _, Some(error)) => Err(RpcError::read(&error).into()),
        (status, ..) => Err(RequestError::possibly_ran(format!(
            "its task ended as `{:.100}`, without a result",
            status.unwrap_or_default()
        ))),
    }
}

fn lost(error: RequestError) -> RequestError {
    match error {
        RequestError::Rpc(error) => {
            RequestError::possibly_ran(format!("its task cannot be followed (code {})", error.code))
        }
        lost @ RequestError::Transport { .. } => lost,
    }
}
