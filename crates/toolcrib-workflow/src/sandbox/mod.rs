//! Runs programs in worker processes and serves what they ask for. This side enforces every limit
//! and declaration, and never runs JavaScript.

mod error;
mod pool;
pub(crate) mod protocol;
mod requests;
mod trace;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};
use toolcrib_json::{Json, Kind};

pub use self::error::{RunError, RunErrorKind};
use self::pool::{Pool, Worker, not_started};
use self::protocol::{Cause, Failure, FromWorker, Start, ToWorker};
use self::requests::Requests;
use self::trace::Recorder;
pub use self::trace::{LogLevel, LogLine, NodeStatus, NodeTrace, Trace};
use crate::{Confinement, Program, platform};

/// How many workflows can run within each other, the outermost included.
pub const MAX_NESTING: usize = 4;
/// A worker stops itself this long before it would be killed, so that it can say where it was.
const STOP_MARGIN: Duration = Duration::from_millis(50);
/// How long a worker that could not stop itself has to name its running node.
const LOCATE_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_ARGUMENT_BYTES: usize = 16 << 20;

/// What a running workflow calls other tools through.
pub trait Host: Sync {
    /// Calls a tool that the workflow declares, with an object of arguments, and gives its MCP
    /// result (`content`, `structuredContent`, `isError`). An `Err` or `isError` is thrown in the
    /// script. Calls overlap, and the future is dropped if the run ends first.
    fn call(
        &self,
        tool: &str,
        arguments: Json,
    ) -> impl Future<Output = Result<Json, String>> + Send;
}

/// One call of a workflow.
#[derive(Clone)]
pub struct Call {
    /// An object.
    pub arguments: Json,
    /// A value for each declared secret. Others are not passed on.
    pub secrets: BTreeMap<String, String>,
    /// 0 for a call from outside, and one more than its caller's for a call by a workflow. This
    /// bounds the nesting and keeps nested calls from waiting for their own callers' workers.
    pub depth: usize,
}

impl Call {
    /// A call from outside, without secrets.
    pub fn new(arguments: Json) -> Self {
        Self { arguments, secrets: BTreeMap::new(), depth: 0 }
    }
}

/// A pool of worker processes, started as they are needed. Dropping it kills them.
pub struct Sandbox {
    pool: Pool,
}

impl Sandbox {
    /// Workers are `program` with `arguments`, which must lead it to
    /// [`worker_main`](crate::worker_main). They have no `PATH` or other environment.
    pub fn new(program: impl Into<PathBuf>, arguments: Vec<OsString>) -> Self {
        Self { pool: Pool::new(program.into(), arguments) }
    }

    /// Like [`new`](Self::new), with the running program as the worker.
    pub fn in_this_program(arguments: Vec<OsString>) -> Self {
        Self::new(platform::own_program(), arguments)
    }

    /// Runs a program and gives the outputs of its last nodes, as an object. Dropping the future
    /// kills the worker and drops the inner calls. Secrets are not masked in what comes back.
    pub async fn run(
        &self,
        program: &Program,
        call: Call,
        host: &impl Host,
    ) -> Result<Json, RunError> {
        self.execute(program, call, host, None).await
    }

    /// Like [`run`](Self::run), and also tells each node's inputs, outputs, logs and time.
    pub async fn trace(&self, program: &Program, call: Call, host: &impl Host) -> Trace {
        let mut recorder = Recorder::new(&program.nodes);
        let outcome = self.execute(program, call, host, Some(&mut recorder)).await;
        recorder.finish(outcome, program)
    }

    /// What the system enforces on workers. Starts one if none is idle, so it also warms the pool.
    pub async fn confinement(&self) -> Result<Confinement, RunError> {
        let (worker, _permit) = self.pool.acquire(0).await?;
        let confinement = worker.confinement;
        self.pool.release(worker);
        Ok(confinement)
    }

    async fn execute(
        &self,
        program: &Program,
        call: Call,
        host: &impl Host,
        recorder: Option<&mut Recorder>,
    ) -> Result<Json, RunError> {
        let limits = program.limits;
        let deadline = Instant::now() + limits.timeout;
        check_arguments(&call.arguments)?;
        let secrets = declared_secrets(program, call.secrets)?;
        let acquired = timeout_at(deadline, self.pool.acquire(call.depth)).await;
        let (mut worker, _permit) =
            acquired.map_err(|_| not_started("no worker came free in time"))??;
        let start = Start {
            code: program.code.clone(),
            arguments: call.arguments,
            secrets,
            time: deadline.duration_since(Instant::now() + STOP_MARGIN),
            memory: limits.memory,
            is_traced: recorder.is_some(),
        };
        let serving = serve_worker(&mut worker, start, program, host, recorder);
        let outcome = if let Ok(ended) = timeout_at(deadline, serving).await {
            ended?
        } else {
            let node = timeout(LOCATE_TIMEOUT, running_node(&mut worker)).await.ok().flatten();
            Err(Failure { cause: Cause::Time, node, ..Failure::default() })
        };
        // An engine that was stopped in mid-step is not trusted with another run.
        if !matches!(outcome, Err(Failure { cause: Cause::Time | Cause::Memory, .. })) {
            self.pool.release(worker);
        }
        let output = outcome.map_err(|failure| RunError::reported(failure, program))?;
        check_output(output, limits.output)
    }
}

/// Serves the worker until it reports how the run ended.
async fn serve_worker(
    worker: &mut Worker,
    start: Start,
    program: &Program,
    host: &impl Host,
    mut recorder: Option<&mut Recorder>,
) -> Result<Result<Json, Failure>, RunError> {
    let mut requests = Requests::new(program, host);
    worker.send(&ToWorker::Start(start)).await;
    loop {
        let message = tokio::select! {
            message = worker.receive() => message?,
            Some(answer) = requests.next() => {
                worker.send(&answer).await;
                continue;
            }
        };
        let (id, begun) = match (message, recorder.as_deref_mut()) {
            (FromWorker::Finished(outcome), _) => return Ok(outcome),
            (FromWorker::Call { id, tool, arguments }, _) => {
                (id, requests.call(id, tool, arguments))
            }
            (FromWorker::Fetch { id, request }, _) => (id, requests.fetch(id, request)),
            (FromWorker::Progress { node, stage, values }, Some(recorder)) => {
                recorder.progress(&node, stage, values);
                continue;
            }
            (FromWorker::Log { node, level, text }, Some(recorder)) => {
                recorder.log(&node, level, text);
                continue;
            }
            _ => {
                let message = "the worker sent an unexpected message";
                return Err(RunError::new(RunErrorKind::WorkerLost, message));
            }
        };
        if let Err(refusal) = begun {
            worker.send(&ToWorker::Answer { id, outcome: Err(refusal) }).await;
        }
    }
}

/// Asks the worker which node is running, and ignores its other messages.
async fn running_node(worker: &mut Worker) -> Option<String> {
    worker.send(&ToWorker::Locate).await;
    loop {
        if let FromWorker::Running(node) = worker.receive().await.ok()? {
            return node;
        }
    }
}

fn check_arguments(arguments: &Json) -> Result<(), RunError> {
    let cause = if arguments.kind() != Kind::Object {
        "the arguments must be an object".into()
    } else if arguments.as_str().len() > MAX_ARGUMENT_BYTES {
        format!("the arguments are larger than {} MiB", MAX_ARGUMENT_BYTES >> 20)
    } else if let Some(key) = arguments.ambiguous_key() {
        format!("the key {key:?} is repeated in the arguments")
    } else {
        return Ok(());
    };
    Err(RunError::new(RunErrorKind::Arguments, cause))
}

fn declared_secrets(
    program: &Program,
    mut given: BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>, RunError> {
    let unset = |name| not_started(format!("the secret {name:?} is not set"));
    let names = program.declared.secrets.iter();
    names.map(|name| given.remove_entry(name).ok_or_else(|| unset(name))).collect()
}

fn check_output(output: Json, max: usize) -> Result<Json, RunError> {
    let size = output.as_str().len();
    if output.kind() != Kind::Object {
        Err(RunError::new(RunErrorKind::Script, "the result is not a record"))
    } else if size > max {
        let message = format!("the result has {size} bytes, and the limit is {} KiB", max >> 10);
        Err(RunError::new(RunErrorKind::TooLarge, message))
    } else {
        Ok(output)
    }
}
