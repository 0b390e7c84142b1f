//! Checking and running a graph that need not be saved. Neither stores anything, not even `apiKeys`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::Request;
use toolcrib_json::Json;
use toolcrib_workflow::Trace;

use super::{Analysis, parse, saved, tool_id};
use crate::admin::calls::OperatorRequest;
use crate::admin::params::invalid;
use crate::admin::{AdminError, Call, Code, Context, Result, clients};
use crate::blocking;
use crate::gateway::workflows::{Compiled, Readiness};

/// What an unsaved graph is logged as. No saved one can have this id.
const UNSAVED: &str = "(unsaved)";

/// Gives the faults, schemas, effect and `tool.js` that a definition would have if it were saved.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    /// The workflow that it would replace, so that a call which leads back to it is noticed.
    pub id: Option<String>,
    /// A `workflow.json`.
    #[schemars(with = "serde_json::Value")]
    pub definition: Json,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Checked {
    pub analysis: Analysis,
    /// Its `tool.js`, if the graph compiles.
    pub code: Option<String>,
}

pub(in crate::admin) async fn check(
    context: &Context,
    Check { id, definition }: Check,
) -> Result<Checked> {
    let (workflow, readiness) = suppose(context, Check::METHOD, id, definition).await?;
    let snapshot = context.gateway.gate.snapshot();
    Ok(Checked {
        analysis: Analysis::new(&workflow, &readiness, snapshot.mask()),
        code: workflow
            .program
            .ok()
            .map(|program| snapshot.mask().text(program.code()).into_owned()),
    })
}

async fn suppose(
    context: &Context,
    method: &'static str,
    id: Option<String>,
    definition: Json,
) -> Result<(Compiled, Readiness)> {
    let definition = parse(method, definition).await?;
    context.gateway.await_tools(definition.tools()).await;
    let linked = context.gateway.workflows.current();
    let judge = move || {
        let workflow = Compiled::new(definition);
        let readiness = linked.suppose(id.as_deref().unwrap_or(UNSAVED), &workflow);
        (workflow, readiness)
    };
    Ok(blocking(judge).await)
}

/// Runs a graph, and gives each node's inputs, outputs, logs and time. Its calls are real and are
/// logged. It is decided like a call: a block holds, and what asks is approved by the operator who runs
/// it, or refused if `self_approval` is false.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Run {
    /// The saved workflow to run, or the one that `definition` would replace.
    pub id: Option<String>,
    /// A `workflow.json` that need not be saved.
    #[schemars(with = "Option<serde_json::Value>")]
    pub definition: Option<Json>,
    /// An object.
    #[schemars(with = "Option<serde_json::Value>")]
    pub arguments: Option<Json>,
    /// Whose rules decide its calls. By default, only the rules that bind every client do.
    pub client: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Ran {
    /// A run that fails has one too. A graph with faults is refused with `INVALID_REQUEST`.
    pub trace: Trace,
}

pub(in crate::admin) async fn run(context: &Context, params: Run) -> Result<Ran> {
    let (gateway, operator) = (&context.gateway, &context.operator.name);
    let client = match params.client {
        Some(name) => clients::member(&gateway.gate.snapshot(), &name)?.client.name.clone(),
        // No client's name has a colon.
        None => format!("operator:{operator}").into(),
    };
    let (id, readiness) = match (params.id, params.definition) {
        (id, Some(definition)) => {
            (UNSAVED.to_owned(), suppose(context, Run::METHOD, id, definition).await?.1)
        }
        (Some(id), None) => {
            gateway.await_tools([tool_id(&id)].into()).await;
            let readiness =
                saved(&gateway.workflows.current(), &id, gateway.gate.snapshot().mask())?.1.clone();
            (id, readiness)
        }
        (None, None) => return Err(invalid(Run::METHOD, "give an `id` or a `definition`")),
    };
    let mask = gateway.gate.snapshot().mask().clone();
    let ready = readiness.map_err(|faults| {
        let first = faults.first().map(ToString::to_string).unwrap_or_default();
        AdminError::new(Code::InvalidRequest, format!("a draft cannot run: {}", mask.text(&first)))
    })?;
    let request = Request {
        client,
        tool: tool_id(&id),
        arguments: params.arguments.unwrap_or(Json::EMPTY_OBJECT),
        origin: Some(Arc::new(OperatorRequest::new(context))),
    };
    let trace = gateway.try_workflow(&request, &id, &ready).await;
    let code = if gateway.store_health().is_ok() { Code::Forbidden } else { Code::Unavailable };
    let trace = trace.map_err(|error| AdminError::new(code, error.to_string()))?;
    Ok(Ran { trace })
}
