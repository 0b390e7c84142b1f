use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use toolcrib_json::Json;
use toolcrib_policy::{Client, Effect, Outcome, ToolId};

use super::Judged;
use super::lineage::Lineage;
use crate::guards::{with_commits_only, without_private_diffs};
use crate::{CallContext, CallError, Mask, Operation, Request, Snapshot, SourceError, Tool};

/// A call that may run. Minted by the gate alone, and spent by running it.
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
            || (!judged.tool.declared().is_empty()).then(|| Lineage::new(&judged.snapshot));
        let lineage = judged.parent.clone().or_else(outermost);
        Self {
            snapshot: judged.snapshot.clone(),
            client: judged.client.clone(),
            tool: judged.tool.clone(),
            operation: request.operation.clone(),
            arguments: with_commits_only(&request.arguments, &judged.tool),
            resolved: judged.resolved.clone(),
            basis,
            context: request.context.clone(),
            lineage: lineage.map(|it| it.within(&judged.tool, &judged.ruling, record)),
        }
    }

    /// Who calls, also where a workflow does so for them.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// What is asked of the source.
    pub fn operation(&self) -> &Operation {
        &self.operation
    }

    /// What is called.
    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    /// The arguments as they were sent, but that a local git server is told to take ids for commits.
    pub fn arguments(&self) -> &Json {
        &self.arguments
    }

    /// What [`Source::resolve`](crate::Source::resolve) gave, if the clearance rests on it. The
    /// source must refuse the call if the arguments have come to mean something else since.
    pub fn resolved(&self) -> Option<&Json> {
        self.resolved.as_ref()
    }

    /// The [`Preview::basis`](crate::Preview::basis) that a person approved. The source must refuse
    /// the call if it no longer holds.
    pub fn basis(&self) -> Option<&str> {
        self.basis.as_deref()
    }

    /// Who is behind the call, and the way back to them.
    pub fn context(&self) -> &CallContext {
        &self.context
    }

    /// For what a source sends the caller directly. The gate masks results and errors.
    pub fn mask(&self) -> &Arc<Mask> {
        self.snapshot.mask()
    }

    /// What the source's reads hide. A tool that cuts or searches text must hide that first.
    pub fn read_mask(&self) -> &Mask {
        self.snapshot.read_mask(&self.tool)
    }

    /// Whether the caller could run this source's tool `name` with these resolved arguments, and
    /// nobody be asked. For a tool that reveals what another one would. The grant is left aside.
    pub fn could_run(&self, name: &str, arguments: &Json) -> bool {
        let id = ToolId::new(self.tool.id().source(), name);
        let client = Client { grant: toolcrib_policy::Grant::All, ..self.client.clone() };
        (self.snapshot.catalog().get(id.as_str())).is_some_and(|tool| {
            self.snapshot.decide(&client, tool, arguments).outcome == Outcome::Allow
        })
    }

    /// Hands the call to its source, under the source's one deadline.
    pub(super) async fn run(self) -> Result<Json, SourceError> {
        let tool = self.tool.clone();
        let limit = tool.settings.timeout;
        let running = AssertUnwindSafe(tool.source.run(self)).catch_unwind();
        match tokio::time::timeout(limit, running).await {
            Ok(Ok(result)) => result,
            Ok(Err(_)) => Err(SourceError::PossiblyRan("the tool panicked".to_owned())),
            Err(_) => Err(SourceError::PossiblyRan(format!(
                "it took longer than its timeout_seconds ({})",
                limit.as_secs_f64()
            ))),
        }
    }
}

impl Judged {
    /// What the caller is told of a source's answer.
    pub(super) fn reply(
        &self,
        request: &Request,
        result: Result<Json, SourceError>,
    ) -> Result<Json, CallError> {
        let result = result.map_err(|error| self.failure(error))?;
        let (Self { tool, ruling, snapshot, .. }, arguments) = (self, &request.arguments);
        let result = without_private_diffs(result, tool, arguments, &snapshot.home, ruling);
        Ok(self.mask().json(result))
    }

    pub(super) fn failure(&self, error: SourceError) -> CallError {
        CallError::from_source(error, self.tool.id().source(), self.mask())
    }

    /// A key in what anything but a read returns is usually one that it was asked to make.
    fn mask(&self) -> &Mask {
        if self.tool.facts.effect == Effect::Read {
            self.snapshot.read_mask(&self.tool)
        } else {
            self.snapshot.mask()
        }
    }
}
