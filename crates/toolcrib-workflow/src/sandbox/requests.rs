//! Judges and serves what a running workflow asks for. Assumes that the worker is hostile.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::sync::Semaphore;
use toolcrib_json::{Json, Kind};

use super::Host;
use super::protocol::ToWorker;
use crate::{Program, fetch};

/// How many of one run's calls and fetches go on at once. The rest wait.
const MAX_CONCURRENT: usize = 16;
/// The most that one run's unanswered requests may hold.
const MAX_PENDING_BYTES: usize = 32 << 20;
/// The largest result of an inner call.
const MAX_RESULT_BYTES: usize = 16 << 20;
/// An undeclared tool id is cut to this length in a message.
const MAX_ID_CHARS: usize = 200;

/// Dropping it cancels whatever is still going on.
pub(super) struct Requests<'a, H> {
    program: &'a Program,
    host: &'a H,
    permits: Arc<Semaphore>,
    pending: FuturesUnordered<BoxFuture<'a, (usize, ToWorker)>>,
    pending_bytes: usize,
    calls: usize,
    fetches: usize,
    last_client: Arc<fetch::LastClient>,
}

impl<'a, H: Host> Requests<'a, H> {
    pub(super) fn new(program: &'a Program, host: &'a H) -> Self {
        let permits = Arc::new(Semaphore::new(MAX_CONCURRENT));
        Self {
            program,
            host,
            permits,
            pending: FuturesUnordered::new(),
            pending_bytes: 0,
            calls: 0,
            fetches: 0,
            last_client: Arc::default(),
        }
    }

    pub(super) fn call(&mut self, id: u32, tool: String, arguments: Json) -> Result<(), String> {
        if !self.program.declared.tools.contains(&tool) {
            return Err(format!("{tool:.MAX_ID_CHARS$} is not among the workflow's `tools`"));
        }
        if arguments.kind() != Kind::Object {
            return Err(format!("the arguments of {tool} must be a record"));
        }
        spend(&mut self.calls, self.program.limits.tool_calls, "tool calls")?;
        let host = self.host;
        self.begin(id, arguments.as_str().len(), async move {
            let result = host.call(&tool, arguments).await;
            let result = result.map_err(|cause| format!("{tool} failed: {cause}"))?;
            if result.as_str().len() > MAX_RESULT_BYTES {
                return Err(format!("{tool} gave more than {} MiB", MAX_RESULT_BYTES >> 20));
            }
            Ok(result)
        })
    }

    pub(super) fn fetch(&mut self, id: u32, request: fetch::Request) -> Result<(), String> {
        spend(&mut self.fetches, self.program.limits.fetches, "fetches")?;
        let (hosts, last_client) = (&self.program.hosts, self.last_client.clone());
        self.begin(id, Json::of(&request).as_str().len(), async move {
            let response = fetch::fetch(request, hosts, &last_client).await;
            Ok(Json::of(&response.map_err(|cause| format!("fetch failed: {cause}"))?))
        })
    }

    fn begin(
        &mut self,
        id: u32,
        size: usize,
        work: impl Future<Output = Result<Json, String>> + Send + 'a,
    ) -> Result<(), String> {
        if self.pending_bytes + size > MAX_PENDING_BYTES {
            let max = MAX_PENDING_BYTES >> 20;
            return Err(format!("more than {max} MiB of requests are waiting"));
        }
        self.pending_bytes += size;
        let permits = self.permits.clone();
        self.pending.push(Box::pin(async move {
            let _permit = permits.acquire().await;
            (size, ToWorker::Answer { id, outcome: work.await })
        }));
        Ok(())
    }

    /// The next answer, or `None` if nothing is going on. Safe to cancel.
    pub(super) async fn next(&mut self) -> Option<ToWorker> {
        let (size, answer) = self.pending.next().await?;
        self.pending_bytes -= size;
        Some(answer)
    }
}

fn spend(used: &mut usize, max: usize, what: &str) -> Result<(), String> {
    if *used >= max {
        return Err(format!("the workflow has made all of its {max} {what}"));
    }
    *used += 1;
    Ok(())
}
