//! Checking and running a graph that need not be saved. Neither stores anything, not even `apiKeys`.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{CallContext, Request, blocking};
use toolcrib_json::Json;
use toolcrib_workflow::{Compiled, Definition, Trace};

use super::{Analysis, parse, saved, secrets, tool_id};
use crate::admin::calls::{call_context, session_in};
use crate::admin::params::invalid;
use crate::admin::{AdminError, Call, Code, Context, InForce, Result, clients};
use crate::runtime::workflows::{Readiness, await_tools};

/// The id under which an unsaved graph is logged. No saved one can have this id.
const UNSAVED: &str = "(unsaved)";

/// Gives the faults, schemas, effect and `tool.js` that a definition would have if it were saved,
/// and the workflows that this would break.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// The workflow that it would replace, so that a call which leads back to it is noticed.
    pub id: Option<String>,
    /// A `workflow.json`.
    #[schemars(with = "serde_json::Value")]
    pub definition: Json,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Checked {
    pub analysis: Analysis,
    /// Its `tool.js`, if the graph compiles.
    pub code: Option<String>,
    /// The workflows that saving it would break or may, by id, each with the cause.
    pub breaks: BTreeMap<String, String>,
    /// If it holds a secret's value, and so cannot be saved: the definition with that masked.
    #[schemars(with = "Option<serde_json::Value>")]
    pub masked: Option<Json>,
}

pub(crate) async fn check(context: &Context, Check { id, definition }: Check) -> Result<Checked> {
    let definition = parse(Check::METHOD, definition).await?;
    let Evaluation { in_force, workflow, readiness, mut breaks } =
        evaluate(context, id, definition).await;
    let mask = in_force.snapshot.mask();
    let written = workflow.definition.json().single_line();
    let masked = mask.json(secrets::own_mask(&workflow.definition).json(written.clone()));
    for cause in breaks.values_mut() {
        *cause = mask.text(cause).into_owned();
    }
    Ok(Checked {
        analysis: Analysis::new(&in_force, &workflow, &readiness),
        code: workflow.program.ok().map(|program| mask.text(&program.code).into_owned()),
        breaks,
        masked: (masked != written).then_some(masked),
    })
}

struct Evaluation {
    in_force: Arc<InForce>,
    workflow: Compiled,
    readiness: Readiness,
    breaks: BTreeMap<String, String>,
}

async fn evaluate(context: &Context, id: Option<String>, definition: Definition) -> Evaluation {
    let gateway = &context.gateway;
    let id = id.unwrap_or_else(|| UNSAVED.to_owned());
    let callers = gateway.in_force().derived.callers(&id);
    let mut tools = definition.tools();
    tools.extend(callers.iter().map(|caller| tool_id(caller)));
    await_tools(gateway, tools).await;
    let in_force = gateway.in_force();
    blocking(move || {
        let linked = &in_force.derived;
        let workflow = Compiled::new(definition);
        let mut after = linked.link_with(&id, &workflow);
        let breaks = linked.broken_callers(&id, &after);
        let readiness = after.remove(&id).unwrap_or(Err(Vec::new()));
        Evaluation { in_force, workflow, readiness, breaks }
    })
    .await
}

/// Runs a graph, and gives each node's inputs, outputs, logs and time. Its calls are real and are
/// logged. It is decided like a call: a block holds, and what asks is approved by the operator who runs
/// it, or refused if `self_approval` is false. Over `/rpc`, closing the connection stops the run.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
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
    /// The folder of the session that it runs as, on the gateway's machine.
    pub folder: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Ran {
    /// A run that fails has one too. A graph with faults is refused with `INVALID_REQUEST`.
    pub trace: Trace,
}

pub(crate) async fn run(context: &Context, params: Run) -> Result<Ran> {
    let gateway = &context.gateway;
    let client = match params.client {
        Some(name) => clients::access(&gateway.gate.snapshot(), &name)?.client.name.clone(),
        // No client's name has a colon.
        None => format!("operator:{}", context.operator.name).into(),
    };
    let (id, readiness) = match (params.id, params.definition) {
        (id, Some(definition)) => {
            let definition = parse(Run::METHOD, definition).await?;
            secrets::check(&gateway.in_force(), id.as_deref(), &definition)?;
            (UNSAVED.to_owned(), evaluate(context, id, definition).await.readiness)
        }
        (Some(id), None) => {
            await_tools(gateway, [tool_id(&id)].into()).await;
            let readiness = saved(&gateway.in_force(), &id)?.1.clone();
            (id, readiness)
        }
        (None, None) => return Err(invalid(Run::METHOD, None, "give an `id` or a `definition`")),
    };
    let mask = context.mask();
    let ready = readiness.map_err(|faults| {
        let first = faults.first().map(ToString::to_string).unwrap_or_default();
        AdminError::new(Code::InvalidRequest, format!("a draft cannot run: {}", mask.text(&first)))
    })?;
    let arguments = params.arguments.unwrap_or(Json::EMPTY_OBJECT);
    let session = session_in(context, params.folder).await?;
    let request = Request::new(client, tool_id(&id), arguments)
        .with_context(CallContext { session, ..call_context(context) });
    let trace = crate::runtime::workflows::try_run(gateway, &request, &id, &ready).await;
    let code = if gateway.store_health().is_ok() { Code::Forbidden } else { Code::Unavailable };
    let trace = trace.map_err(|error| AdminError::new(code, error.to_string()))?;
    Ok(Ran { trace })
}
