//! Judges one call by the rules and the guards: gathers the inputs, and calls policy's `decide`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use toolcrib_json::{Json, Kind};
use toolcrib_mcp_types::AgentSession;
use toolcrib_policy::guard::Finding;
use toolcrib_policy::{Call, Client, Nesting, Outcome, Ruling, ToolId, quickly};
use toolcrib_shares::weigh;

use super::{Gate, Lineage};
use crate::guards::Inspection;
use crate::{CallError, Request, Sharing, Snapshot, Standing, Tool, truncate};

/// Larger arguments are judged on a blocking thread, so that they do not hold up other calls.
const MAX_INLINE_BYTES: usize = 4096;

/// A call whose tool has been looked up.
#[derive(Clone)]
pub(super) struct Case {
    pub snapshot: Arc<Snapshot>,
    pub client: Client,
    pub tool: Arc<Tool>,
    /// The call that makes this one, if a tool does.
    pub parent: Option<Lineage>,
}

pub(super) struct Evaluation {
    pub ruling: Ruling,
    /// Those that were sent, and the fixed ones.
    pub arguments: Json,
    /// Resolving can touch the disk, so it is done only if a rule reads the arguments.
    pub resolved: Option<Json>,
}

impl Gate {
    pub(super) async fn evaluate(
        &self,
        case: &Case,
        request: &Request,
    ) -> Result<Evaluation, CallError> {
        let arguments = &request.arguments;
        let Case { snapshot, client, tool, .. } = case;
        weigh(arguments.as_str().len()).await;
        if arguments.kind() != Kind::Object {
            return Err(CallError::Malformed("`arguments` must be an object".to_owned()));
        }
        if let Some(key) = arguments.ambiguous_key() {
            let key = snapshot.mask().text(&key);
            let why = format!("the key `{}` is repeated, or is not text", truncate(&key, 100));
            return Err(CallError::Malformed(why));
        }
        if !client.grant.lists(&tool.facts) {
            let ruling = case.decide(arguments, &[]);
            return Ok(Evaluation { ruling, arguments: arguments.clone(), resolved: None });
        }
        if tool.needs_folder() && client.folder.is_none() {
            return Err(CallError::Failed(format!(
                "Source `{}` works in the session's folder, and this session has none, so the call \
                 did not run. Open a project in the app, on the gateway's machine. `/` and the \
                 user's home do not count.",
                tool.id().source()
            )));
        }
        tool.shape.check(arguments)?;
        let shaped = tool.shape.shown(arguments, client.folder.as_deref());
        let arguments = &shaped;
        let mut resolved = None;
        if snapshot.reads_arguments(client, tool) {
            let failure =
                |error| CallError::from_source(error, tool.id().source(), snapshot.read_mask(tool));
            resolved = Some(tool.resolve(client, arguments).await.map_err(failure)?);
        }

        let mut findings = self.inspect(case, arguments, &request.context.session).await?;
        let mut ruling = case.decide_async(arguments, resolved.as_ref(), &findings).await?;
        // The store is asked only about hosts that would otherwise hold the call up.
        if ruling.outcome != Outcome::Allow && ruling.findings().find_map(Finding::host).is_some() {
            findings = Box::pin(self.without_allowed_hosts(client, findings)).await;
            ruling = case.decide_async(arguments, resolved.as_ref(), &findings).await?;
        }
        Ok(Evaluation { ruling, arguments: shaped, resolved })
    }

    async fn inspect(
        &self,
        case: &Case,
        arguments: &Json,
        session: &AgentSession,
    ) -> Result<Vec<Finding>, CallError> {
        let Case { snapshot, client, tool, parent } = case;
        let uri = (tool.id().name() == ToolId::RESOURCES).then(|| arguments.get("uri")).flatten();
        let inspection = Inspection {
            snapshot: snapshot.clone(),
            tool: tool.clone(),
            arguments: arguments.clone(),
            callers: parent.as_ref().map(|parent| parent.callers.clone()).unwrap_or_default(),
            listeners: self.listeners.load_full(),
            workspace: (tool.settings.sharing != Sharing::Shared)
                .then(|| session.workspace.clone()),
            is_offered: uri.as_ref().and_then(Json::text).is_some_and(|uri| {
                snapshot.has_view(tool.id().source(), &uri)
                    || tool
                        .contents()
                        .is_some_and(|contents| contents.has_offered(client, session, &uri))
            }),
        };
        match (arguments.as_str().len() <= MAX_INLINE_BYTES).then(|| inspection.targets()) {
            Some(targets) if !inspection.needs_disk(&targets) => Ok(inspection.findings(&targets)),
            targets => {
                let find =
                    move || inspection.findings(&targets.unwrap_or_else(|| inspection.targets()));
                Box::pin(offload(find)).await
            }
        }
    }

    /// Drops the findings about hosts that have a standing approval. If the store fails, they stay.
    async fn without_allowed_hosts(&self, client: &Client, findings: Vec<Finding>) -> Vec<Finding> {
        let (mut remaining, mut has_failed) = (Vec::new(), false);
        for finding in findings {
            if let Some(host) = finding.host().filter(|_| !has_failed) {
                let scope = Standing::host_scope(&client.name, client.subject.as_deref(), host);
                match self.approvals.standing_for(&scope).await {
                    Ok(Some(_)) => continue,
                    other => has_failed = other.is_err(),
                }
            }
            remaining.push(finding);
        }
        remaining
    }
}

impl Case {
    fn decide(&self, arguments: &Json, findings: &[Finding]) -> Ruling {
        let waiving = self.parent.as_ref().filter(|parent| parent.is_waived);
        let outer = waiving.and_then(|parent| parent.callers.last());
        let nesting = Nesting { waived_by: outer.map(|tool| tool.id()), ..Nesting::default() };
        let call =
            Call { findings, nesting, ..Call::new(&self.client, &self.tool.facts, arguments) };
        self.snapshot.decide_call(&self.tool, call)
    }

    async fn decide_async(
        &self,
        sent: &Json,
        resolved: Option<&Json>,
        findings: &[Finding],
    ) -> Result<Ruling, CallError> {
        let arguments = resolved.unwrap_or(sent);
        let is_small = arguments.as_str().len() <= MAX_INLINE_BYTES;
        if let Some(ruling) =
            is_small.then(|| quickly(|| self.decide(arguments, findings))).flatten()
        {
            return Ok(ruling);
        }
        let (case, arguments, findings) = (self.clone(), arguments.clone(), findings.to_vec());
        Box::pin(offload(move || case.decide(&arguments, &findings))).await
    }
}

/// Runs `work` in the caller's share of other threads. If it panics, the call is refused.
pub(super) async fn offload<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, CallError> {
    let failed = |_| CallError::Failed("The call could not be judged, and did not run".to_owned());
    toolcrib_shares::offload(|| catch_unwind(AssertUnwindSafe(work))).await.map_err(failed)
}
