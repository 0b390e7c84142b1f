//! `tool.call` and `policy.explain`: a call through the gate, made as a client.

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{
    CallContext, CallError, Forecast, Output, Problem, Request, Snapshot, blocking,
};
use toolcrib_json::Json;
use toolcrib_mcp::{AgentSession, Workspace};
use toolcrib_policy::Outcome;
use toolcrib_sources::{Health, Supervisor, WaitMode};

use super::{AdminError, Code, Context, Result, clients};
use crate::runtime::{Gateway, Setup, pending_message, workflows};

/// Calls a tool as a client would: through its grant, the rules, approvals and the log.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallTool {
    pub client: String,
    /// An id, or an advertised name.
    pub tool: String,
    /// An object.
    #[schemars(with = "Option<serde_json::Value>")]
    pub arguments: Option<Json>,
    /// The folder of the session that it is made as, on the gateway's machine.
    pub folder: Option<String>,
    /// Stands in for `folder`, but only for a `per_session` source or a rule that reads it.
    pub cwd: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub struct Called {
    /// The MCP result. A refusal, a failure and a pending approval have `isError`.
    #[schemars(with = "serde_json::Value")]
    pub result: Json,
    /// The approval that the call still waits for. Repeating the call joins it.
    pub pending_approval: Option<String>,
}

/// With `self_approval = false`, the operator counts as the call's subject, and so cannot approve
/// it.
pub(super) fn call_context(Context { gateway, operator }: &Context) -> CallContext {
    let is_subject = operator.is_subject || !gateway.gate.approvals().settings().self_approval;
    CallContext {
        operator: Some(operator.name.clone()),
        subject: is_subject.then(|| operator.name.as_str().into()),
        ..CallContext::default()
    }
}

pub(super) async fn call(context: &Context, params: CallTool) -> Result<Called> {
    let request = request(context, params.client, params.tool, params.arguments).await?;
    lend_folder(context, &request, params.folder.clone().or(params.cwd.clone())).await;
    let session = session_for(context, &request, params.folder, params.cwd).await?;
    let request = request.with_context(CallContext { session, ..call_context(context) });
    match context.gateway.gate.call(&request).await {
        Ok(result) => Ok(Called { result, pending_approval: None }),
        Err(CallError::Pending { approval, running }) => Ok(Called {
            result: Output::error(&pending_message(&context.gateway, &approval, running)).into(),
            pending_approval: Some(approval),
        }),
        Err(error @ (CallError::Failed(_) | CallError::Rpc(_))) => {
            Ok(Called { result: error.to_result(), pending_approval: None })
        }
        Err(error) => Err(refusal(context, &request, &error)),
    }
}

/// Tells what would happen to a call, and why, without running or recording anything.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explain {
    pub client: String,
    /// Who uses the client. By default its `owner`, or nobody.
    pub subject: Option<String>,
    /// An id, or an advertised name.
    pub tool: String,
    /// An object.
    #[schemars(with = "Option<serde_json::Value>")]
    pub arguments: Option<Json>,
    /// The folder of the session that it is made as, on the gateway's machine.
    pub folder: Option<String>,
    /// Stands in for `folder`, but only for a `per_session` source or a rule that reads it.
    pub cwd: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Explanation {
    /// What the grant, the rules, the guards and allowed hosts make of it.
    pub outcome: Outcome,
    pub reasons: Vec<String>,
    /// What it would meet now. A standing approval, a rate limit or invalid arguments can settle it
    /// otherwise than `outcome`.
    pub verdict: Outcome,
    /// What `reasons` do not say, such as why `verdict` differs.
    pub remark: Option<String>,
    /// As the rules saw them, with a file tool's path resolved.
    #[schemars(with = "serde_json::Value")]
    pub arguments: Json,
}

pub(super) async fn explain(context: &Context, params: Explain) -> Result<Explanation> {
    let request = request(context, params.client, params.tool, params.arguments).await?;
    let session = session_for(context, &request, params.folder, params.cwd).await?;
    let in_force = context.gateway.in_force();
    let snapshot = in_force.snapshot.clone();
    explanation(context, &in_force.setup, snapshot, params.subject, session, request).await
}

/// Explains `request` as if `subject` had made it. Nothing runs, so the subject needs no proof.
pub(super) async fn explanation(
    context: &Context,
    setup: &Setup,
    snapshot: Arc<Snapshot>,
    subject: Option<String>,
    session: AgentSession,
    request: Request,
) -> Result<Explanation> {
    let owner = || setup.tokens.owners.get(&request.client).cloned();
    let subject = subject.map(Arc::from).or_else(owner);
    let request = request.with_context(CallContext { subject, session, ..call_context(context) });
    match context.gateway.gate.forecast(snapshot, &request).await {
        Ok(Forecast { ruling, arguments, verdict, remark }) => {
            let reasons = ruling.reasons.iter().map(ToString::to_string).collect();
            Ok(Explanation { outcome: ruling.outcome, reasons, verdict, remark, arguments })
        }
        Err(CallError::Failed(why)) => Ok(Explanation {
            outcome: Outcome::Block,
            reasons: vec![why],
            verdict: Outcome::Block,
            remark: None,
            arguments: request.arguments,
        }),
        Err(error) => Err(refusal(context, &request, &error)),
    }
}

pub(super) async fn request(
    context: &Context,
    client: String,
    tool: String,
    arguments: Option<Json>,
) -> Result<Request> {
    let gateway = &context.gateway;
    clients::access(&gateway.gate.snapshot(), &client)?;
    // An id names its source, so the others need not start.
    if let Some(source) = tool.split_once('.').and_then(|(source, _)| gateway.sources.get(source)) {
        source.start();
        source.wait_for_start(WaitMode::Full).await;
    } else if workflows::workflow_of(&tool).is_some() {
        workflows::await_tools(gateway, [tool.clone()].into()).await;
    } else {
        gateway.sources.wait_for_start().await;
    }
    let arguments = arguments.unwrap_or(Json::EMPTY_OBJECT);
    Ok(Request::new(client, tool, arguments).with_context(call_context(context)))
}

/// The source in a tool's id, or in the name that agents see.
pub(super) fn source_name(tool: &str) -> Option<&str> {
    Some(tool.split_once('.').or_else(|| tool.split_once("__"))?.0)
}

fn source_named_in(gateway: &Gateway, tool: &str) -> Option<Arc<Supervisor>> {
    gateway.sources.get(source_name(tool)?)
}

/// The source that the call names may list its tools only inside a project.
async fn lend_folder(context: &Context, request: &Request, folder: Option<String>) {
    let gateway = &context.gateway;
    let snapshot = gateway.gate.snapshot();
    if let Some(access) = snapshot.access(&request.client)
        && access.view.find(&request.tool).is_none()
        && let Some(source) = source_named_in(gateway, &request.tool)
        && let Some(instance) = source.wanting_folder(&access.client)
        && let Ok(session) = session_in(context, folder).await
        && let Some(folder) = session.workspace.folder
    {
        instance.lend_folder(folder).await;
    }
}

async fn session_for(
    context: &Context,
    request: &Request,
    folder: Option<String>,
    cwd: Option<String>,
) -> Result<AgentSession> {
    let gateway = &context.gateway;
    let is_given = folder.is_some();
    let session = match session_in(context, folder.or(cwd)).await {
        Err(_) if !is_given => AgentSession::default(),
        session => session?,
    };
    let counts = is_given || gateway.gate.depends_on_workspace(request);
    Ok(if counts { session } else { AgentSession::default() })
}

/// A session without a relay or roots. It has no folder if `folder` is not a project.
pub(super) async fn session_in(context: &Context, folder: Option<String>) -> Result<AgentSession> {
    let Some(path) = folder else { return Ok(AgentSession::default()) };
    let home = context.gateway.gate.snapshot().home.clone();
    let folder = blocking(move || {
        if Path::new(&path).is_absolute() && Path::new(&path).is_dir() {
            return Ok(home.session_folder(None, Some(&path)));
        }
        let why =
            format!("`{path:.200}` is not the full path of a folder on the gateway's machine");
        Err(AdminError::invalid(Problem::new(why).field("folder")))
    });
    let workspace = Workspace { folder: folder.await?, roots: None };
    Ok(AgentSession { workspace, ..AgentSession::default() })
}

/// Unlike the client, an operator is told the real reason.
fn refusal(context: &Context, request: &Request, error: &CallError) -> AdminError {
    let Request { tool, client, .. } = request;
    if !matches!(error, CallError::UnknownTool(_)) {
        return AdminError::new(Code::InvalidRequest, error.to_string());
    }
    let snapshot = context.gateway.gate.snapshot();
    let known = snapshot.catalog().tools().map(|tool| tool.id().as_str());
    let unknown = AdminError::not_found("tool", tool, known);
    if let Some(source) = source_named_in(&context.gateway, tool)
        && let Health::Failed(cause) = source.instances.configured_for(client).health()
    {
        return unknown.hint(format!("its source has failed: {cause}"));
    }
    match (snapshot.find_in_catalog(tool), &unknown.hint) {
        (Some(_), _) => {
            unknown.hint(format!("it exists, but is in none of the toolsets of `{client}`"))
        }
        (None, None) => unknown.hint(format!("`toolcrib tools --as {client}` lists its tools")),
        (None, Some(_)) => unknown,
    }
}
