//! Takes a task's call to its end, and stores each step.
//!
//! A call runs at most once, however many processes drive its task. While it is held, its approval
//! sees to that. Otherwise it runs only in the process that moved the task to `Running`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::sleep;
use toolcrib_engine::{CallContext, CallError, Request, Task, TaskCall, TaskState, now_ms};
use toolcrib_json::Json;
use toolcrib_mcp::Backchannel;

use super::live::LiveTask;
use super::{TASK_TTL_MS, Tasks, moved_to};
use crate::agent::{context_of, tool_outcome};

/// A running task whose process has been silent for this long counts as cut off.
const LEASE_MS: i64 = 30_000;
const LEASE_INTERVAL: Duration = Duration::from_secs(5);
/// How often a failed write is retried, until the gateway stops.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

type Attempt = BoxFuture<'static, Result<Json, CallError>>;

pub(super) fn running() -> TaskState {
    TaskState::Running { lease_end_ms: now_ms() + LEASE_MS }
}

pub(super) struct Driver {
    pub tasks: Arc<Tasks>,
    pub id: String,
    pub task: Task,
    pub call: TaskCall,
    pub live: Arc<LiveTask>,
}

impl Driver {
    /// `attempt` is the call, if the task is `Running`. Takes over from any other driver of the task.
    pub(super) fn spawn(mut self, attempt: Option<Attempt>) {
        self.live.leave_request();
        self.tasks.live.lock().insert(self.id.clone(), self.live.clone());
        let agent = self.live.agent();
        agent.gate().spawn(async move {
            let stopped = self.live.stopped.clone();
            stopped.run_until_cancelled(self.drive(attempt)).await;
            let mut live = self.tasks.live.lock();
            if live.get(&self.id).is_some_and(|current| Arc::ptr_eq(current, &self.live)) {
                live.remove(&self.id);
            }
            stopped.cancel();
        });
    }

    /// `None` as soon as another process, or a cancellation, has changed the task.
    async fn drive(&mut self, mut attempt: Option<Attempt>) -> Option<()> {
        loop {
            let agent = self.live.agent();
            let outcome = if let TaskState::Held { approval, .. } = &self.task.state {
                let Some(outcome) = agent.gate().follow(&self.request(), approval).await else {
                    self.store(running()).await?;
                    continue;
                };
                outcome
            } else {
                tokio::select! {
                    outcome = attempt.take().unwrap_or_else(|| self.attempt()) => outcome,
                    () = self.keep_lease() => return None,
                }
            };
            let Err(CallError::Pending { approval, .. }) = outcome else {
                return self.store(TaskState::Ended(tool_outcome(outcome))).await;
            };
            if !matches!(self.task.state, TaskState::Held { .. }) {
                self.store(TaskState::Held { approval, call: self.call.clone() }).await?;
            }
            if agent.gate().approvals().is_stopping()
                || !Backchannel(self.live.clone()).is_connected()
            {
                return Some(());
            }
        }
    }

    fn request(&self) -> Request {
        let agent = self.live.agent();
        let context = CallContext {
            session: self.live.session.clone(),
            skips_hold: true,
            backchannel: Some(Backchannel(self.live.clone())),
            meta: self.call.meta.clone(),
            ..context_of(&agent)
        };
        Request::new(agent.name(), &self.call.tool, self.call.arguments.clone())
            .with_context(context)
    }

    fn attempt(&self) -> Attempt {
        let (agent, request) = (self.live.agent(), self.request());
        async move { agent.gate().call(&request).await }.boxed()
    }

    /// Resolves when the task turns out to have been changed.
    async fn keep_lease(&self) {
        loop {
            sleep(LEASE_INTERVAL).await;
            let expires_at_ms = now_ms() + TASK_TTL_MS;
            let renewed = Task { state: running(), expires_at_ms, ..self.task.clone() };
            if self.tasks.store.replace_task(&self.id, renewed.revision, &renewed).await
                == Ok(false)
            {
                return;
            }
        }
    }

    async fn store(&mut self, state: TaskState) -> Option<()> {
        let next = moved_to(&self.task, state);
        loop {
            match self.tasks.store.replace_task(&self.id, self.task.revision, &next).await {
                Ok(is_stored) => {
                    self.task = next;
                    return is_stored.then_some(());
                }
                Err(_) if self.live.agent().gate().approvals().is_stopping() => return None,
                Err(error) => tracing::warn!(%error, "a task cannot be stored yet"),
            }
            sleep(RETRY_INTERVAL).await;
        }
    }
}
