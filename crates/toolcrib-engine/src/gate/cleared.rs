use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;
use toolcrib_json::Json;
use toolcrib_policy::{Client, Effect, Outcome, ToolId};
use toolcrib_shares::weigh;

use super::{Judged, Lineage};
use crate::guards::{with_commits_only, without_private_diffs};
use crate::{
    CallContext, CallError, Mask, Operation, Request, Snapshot, SourceError, SourceSettings, Tool,
};

/// A call that may run. Only the gate creates one, and running it consumes it.
pub struct ClearedCall {
    snapshot: Arc<Snapshot>,
    client: Client,
    tool: Arc<Tool>,
    operation: Operation,
    arguments: Json,
    resolved: Option<Json>,
    basis: Option<String>,
    context: Arc<CallContext>,
    /// Set for a tool that calls others.
    pub(super) lineage: Option<Lineage>,
}

impl ClearedCall {
    pub(super) fn new(
        request: &Request,
        judged: &Judged,
        basis: Option<String>,
        record: Option<i64>,
    ) -> Self {
        let outermost =
            || (!judged.tool.declared().is_empty()).then(|| Lineage::new(judged.snapshot.clone()));
        let lineage = judged.parent.clone().or_else(outermost);
        let arguments = judged.tool.shape.sent(&request.arguments, judged.client.folder.as_deref());
        Self {
            snapshot: judged.snapshot.clone(),
            client: judged.client.clone(),
            tool: judged.tool.clone(),
            operation: request.operation.clone(),
            arguments: with_commits_only(&arguments, &judged.tool),
            resolved: judged.resolved.clone(),
            basis,
            context: request.context.clone(),
            lineage: lineage.map(|lineage| lineage.within(&judged.tool, &judged.ruling, record)),
        }
    }

    /// The calling client. For a workflow's inner call, the client that called the workflow.
    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn operation(&self) -> &Operation {
        &self.operation
    }

    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    /// The arguments as sent, and the fixed ones. A local git server's object ids get a `^{commit}` suffix.
    pub fn arguments(&self) -> &Json {
        &self.arguments
    }

    /// The result of [`Source::resolve`](crate::Source::resolve), if the decision used it. The
    /// source must refuse the call if the arguments now resolve differently.
    pub fn resolved(&self) -> Option<&Json> {
        self.resolved.as_ref()
    }

    /// The [`Preview::basis`](crate::Preview::basis) that a person approved. The source must refuse
    /// the call if it no longer holds.
    pub fn basis(&self) -> Option<&str> {
        self.basis.as_deref()
    }

    pub fn context(&self) -> &CallContext {
        &self.context
    }

    /// 0 for a client's own call, and one more than its caller's for an inner call.
    pub fn depth(&self) -> usize {
        self.lineage.as_ref().map_or(0, Lineage::depth)
    }

    /// For what a source sends the caller directly. The gate masks results and errors.
    pub fn mask(&self) -> &Arc<Mask> {
        self.snapshot.mask()
    }

    /// The mask for this source's reads. A tool must apply it before it cuts or searches text.
    pub fn read_mask(&self) -> &Mask {
        self.snapshot.read_mask(&self.tool)
    }

    /// Whether the rules let the caller run this source's tool `name` with these resolved
    /// arguments, without approval. Ignores the grant. For a tool that reveals as much as `name`.
    pub fn could_run(&self, name: &str, arguments: &Json) -> bool {
        let id = ToolId::new(self.tool.id().source(), name);
        let client = Client { grant: toolcrib_policy::Grant::All, ..self.client.clone() };
        (self.snapshot.catalog().get(id.as_str())).is_some_and(|tool| {
            self.snapshot.decide(&client, tool, arguments).outcome == Outcome::Allow
        })
    }

    /// Runs the call on its source, under the source's timeout.
    pub(super) async fn run(self) -> Result<Json, SourceError> {
        let tool = self.tool.clone();
        let context = self.context.clone();
        let SourceSettings { mut timeout, task_timeout, .. } = *tool.settings;
        let mut running = pin!(AssertUnwindSafe(tool.source.run(self)).catch_unwind());
        let mut outcome = tokio::time::timeout(timeout, &mut running).await;
        if outcome.is_err() && context.backchannel.as_ref().is_some_and(|client| client.0.is_task())
        {
            let rest = task_timeout.saturating_sub(std::mem::replace(&mut timeout, task_timeout));
            outcome = tokio::time::timeout(rest, running).await;
        }
        match outcome {
            Ok(Ok(result)) => {
                weigh(result.as_ref().map_or(0, |result| result.as_str().len())).await;
                result
            }
            Ok(Err(_)) => Err(SourceError::PossiblyRan("the tool panicked".to_owned())),
            Err(_) => Err(SourceError::PossiblyRan(format!(
                "it took longer than its timeout_seconds ({})",
                timeout.as_secs_f64()
            ))),
        }
    }
}

impl Judged {
    /// The source's result as the caller gets it, with private diffs and secrets removed.
    pub(super) fn reply(&self, result: Result<Json, SourceError>) -> Result<Json, CallError> {
        let result = result.map_err(|error| self.source_error(error))?;
        let Self { tool, arguments, ruling, snapshot, .. } = self;
        let result = without_private_diffs(result, tool, arguments, &snapshot.home, ruling);
        Ok(self.mask().json(result))
    }

    pub(super) fn source_error(&self, error: SourceError) -> CallError {
        CallError::from_source(error, self.tool.id().source(), self.mask())
    }

    /// Only reads mask well-known key formats: any other call was usually asked to create the key.
    fn mask(&self) -> &Mask {
        if self.effect().min(self.tool.facts.effect) == Effect::Read {
            self.snapshot.read_mask(&self.tool)
        } else {
            self.snapshot.mask()
        }
    }
}
