//! Worker processes: starting, pooling and killing them. Knows nothing of what they run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use toolcrib_shares::{Pacer, Permit, blocking, caller, weigh};

use super::protocol::{self, FromWorker, ToWorker};
use super::{RunError, RunErrorKind};
use crate::{Confinement, platform};

/// How many runs of a caller go on at once at each depth of nesting, and so how deep workflows nest.
/// All callers together have twice as many. A run waits only for runs deeper than itself, which never
/// compete with it, so nothing can deadlock.
const MAX_RUNS_BY_DEPTH: [usize; super::MAX_NESTING] = [16, 8, 8, 8];
/// Likewise, the runs that wait for a permit.
const MAX_WAITING: usize = 1024;
const MAX_IDLE: usize = 16;
/// A worker is replaced after this many runs, which bounds whatever leaks in it.
const MAX_RUNS_PER_WORKER: usize = 10_000;
/// The longest message from a worker: the largest result, and room for its envelope.
const MAX_MESSAGE_BYTES: usize = 17 << 20;
/// How long a new worker may take to say that it is ready, and a dying one to be gone.
const START_TIMEOUT: Duration = Duration::from_secs(10);
const EXIT_TIMEOUT: Duration = Duration::from_millis(200);

pub(super) struct Pool {
    program: PathBuf,
    arguments: Vec<OsString>,
    permits: [toolcrib_shares::Pool; MAX_RUNS_BY_DEPTH.len()],
    waiting: toolcrib_shares::Pool,
    idle: Mutex<Vec<Worker>>,
}

/// Dropping it kills the process.
pub(super) struct Worker {
    process: Child,
    input: ChildStdin,
    output: FramedRead<ChildStdout, LinesCodec>,
    /// Kept here while `receive` waits, which may be cancelled.
    unparsed: Option<Result<String, LinesCodecError>>,
    pacer: Pacer,
    runs: usize,
    pub confinement: Confinement,
}

pub(super) fn not_started(message: impl Into<String>) -> RunError {
    RunError::new(RunErrorKind::NotStarted, message)
}

impl Pool {
    pub(super) fn new(program: PathBuf, arguments: Vec<OsString>) -> Self {
        let shared = |share| toolcrib_shares::Pool::new(2 * share, share);
        let (permits, waiting) = (MAX_RUNS_BY_DEPTH.map(shared), shared(MAX_WAITING));
        Self { program, arguments, permits, waiting, idle: Mutex::default() }
    }

    /// A worker, and the permit to hold for as long as it is in use.
    pub(super) async fn acquire(&self, depth: usize) -> Result<(Worker, Permit), RunError> {
        let too_deep = || format!("workflows are nested more than {} deep", self.permits.len());
        let permits = self.permits.get(depth).ok_or_else(|| not_started(too_deep()))?;
        let busy = || not_started("too many workflows are running: try again later");
        let caller = caller();
        let queued = self.waiting.try_take(&caller, 1).ok_or_else(busy)?;
        let permit = permits.take(&caller, 1).await;
        drop(queued);
        if let Some(worker) = self.take_idle() {
            return Ok((worker, permit));
        }
        let started = tokio::time::timeout(START_TIMEOUT, self.start()).await;
        let worker =
            started.unwrap_or_else(|_| Err("it did not answer".into())).map_err(|cause| {
                not_started(format!("cannot start the worker {}: {cause}", self.program.display()))
            })?;
        Ok((worker, permit))
    }

    /// Takes back a worker whose run has ended normally.
    pub(super) fn release(&self, mut worker: Worker) {
        worker.runs += 1;
        let mut idle = self.idle.lock();
        if worker.runs < MAX_RUNS_PER_WORKER && idle.len() < MAX_IDLE {
            idle.push(worker);
        }
    }

    fn take_idle(&self) -> Option<Worker> {
        std::iter::from_fn(|| self.idle.lock().pop())
            .find_map(|mut worker| matches!(worker.process.try_wait(), Ok(None)).then_some(worker))
    }

    async fn start(&self) -> Result<Worker, String> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env_clear().kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        platform::detach(&mut command);
        let mut process =
            blocking(move || command.spawn()).await.map_err(|error| error.to_string())?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).ok_or("no pipes")?;
        let output = FramedRead::new(output, LinesCodec::new_with_max_length(MAX_MESSAGE_BYTES));
        let mut worker = Worker {
            process,
            input,
            output,
            unparsed: None,
            pacer: Pacer::default(),
            runs: 0,
            confinement: Confinement::default(),
        };
        match worker.receive().await.map_err(|error| error.message)? {
            FromWorker::Ready { version, .. } if version != protocol::VERSION => {
                Err(format!("it has been replaced by version {version}: restart the gateway"))
            }
            FromWorker::Ready { confinement, .. } => {
                Ok(Worker { confinement: confinement?, ..worker })
            }
            _ => Err("it is not a worker".into()),
        }
    }
}

impl Worker {
    /// A worker that has gone is noticed by [`receive`](Self::receive), which can say why.
    pub(super) async fn send(&mut self, message: &ToWorker) {
        let _ = self.input.write_all(protocol::line(message).as_bytes()).await;
    }

    /// Safe to cancel.
    pub(super) async fn receive(&mut self) -> Result<FromWorker, RunError> {
        if self.unparsed.is_none() {
            self.unparsed = self.output.next().await;
        }
        if let Some(Ok(line)) = &self.unparsed {
            weigh(line.len()).await;
            self.pacer.count(0).await;
        }
        let cause = match self.unparsed.take() {
            Some(Ok(line)) => match serde_json::from_str(&line) {
                Ok(message) => return Ok(message),
                Err(_) => "sent a message that cannot be read".into(),
            },
            Some(Err(LinesCodecError::MaxLineLengthExceeded)) => {
                let size = MAX_MESSAGE_BYTES >> 20;
                let message =
                    format!("the workflow sent a result or request of more than {size} MiB");
                return Err(RunError::new(RunErrorKind::TooLarge, message));
            }
            Some(Err(LinesCodecError::Io(_))) | None => {
                match tokio::time::timeout(EXIT_TIMEOUT, self.process.wait()).await {
                    Ok(Ok(status)) => format!("ended unexpectedly ({status})"),
                    _ => "stopped answering".into(),
                }
            }
        };
        Err(RunError::new(RunErrorKind::WorkerLost, format!("the worker process {cause}")))
    }
}
