//! The source `workflow`: the tools folder, offered as tools whose inner calls pass the gate.
//!
//! [`link`] checks the [`SavedWorkflows`] against the other sources' tools, again
//! whenever those change. Knows nothing of the admin API or the command line.

mod callers;
mod link;
mod runner;

use std::collections::BTreeSet;
use std::sync::Arc;

use toolcrib_engine::{CallError, Catalog, Gate, Mask, Request};
use toolcrib_json::Json;
use toolcrib_state::definitions::{Definitions, SavedWorkflows};
use toolcrib_workflow::{Compiled, MAX_NESTING, Sandbox, Trace};

pub use self::link::Ready;
pub(crate) use self::link::{Linked, Readiness};
pub(super) use self::runner::RunContext;
use self::runner::TraceSlot;
use super::{Gateway, Setup};

/// The first part of every workflow's tool id.
pub const SOURCE: &str = "workflow";
/// The argument with which this program is a worker.
pub const WORKER_ARGUMENT: &str = "workflow-worker";

/// The id of the workflow that has this tool id.
pub(crate) fn workflow_of(tool: &str) -> Option<&str> {
    tool.strip_prefix(SOURCE)?.strip_prefix('.')
}

pub fn tool_id(workflow: &str) -> String {
    format!("{SOURCE}.{workflow}")
}

pub(super) fn run_context(gate: &Arc<Gate>) -> Arc<RunContext> {
    let sandbox = Sandbox::in_this_program(vec![WORKER_ARGUMENT.into()]);
    Arc::new(RunContext { sandbox, gate: Arc::downgrade(gate) })
}

/// The other sources' tools, and the workflows that have no fault among them.
/// They are linked again only if something has changed that they depend on.
pub(super) fn join(
    gateway: &Gateway,
    others: Catalog,
    setup: &Setup,
    before: &Arc<Linked>,
) -> (Catalog, Arc<Linked>) {
    let Definitions { workflows, secrets, .. } = &*setup.definitions;
    let tool =
        |id: &str, ready: &Ready| runner::tool(id, ready, &gateway.run_context, secrets, None);
    let linked = if before.follows_from(workflows, &others, secrets) {
        before.clone()
    } else {
        Arc::new(link::link(workflows.clone(), others, secrets.clone(), tool))
    };
    (linked.catalog.clone(), linked)
}

/// Waits for the sources of these tools and, where they are workflows, of the tools that those
/// call. A single command starts no others.
pub(crate) async fn await_tools(gateway: &Gateway, mut tools: BTreeSet<String>) {
    let saved = gateway.setup().definitions.workflows.clone();
    for _ in 0..MAX_NESTING {
        let nested = tools.iter().filter_map(|tool| saved.get(workflow_of(tool)?)?.ok());
        let called: Vec<_> = nested.flat_map(|workflow| workflow.definition.tools()).collect();
        tools.extend(called);
    }
    let needed: BTreeSet<_> =
        tools.iter().filter_map(|tool| Some(tool.split_once('.')?.0)).collect();
    let sources: Vec<_> = needed.into_iter().filter_map(|name| gateway.sources.get(name)).collect();
    for source in &sources {
        source.start();
    }
    for source in sources {
        source.wait_for_start(gateway.sources.wait_mode()).await;
    }
}

/// Runs a workflow that need not be saved, for an operator.
pub(crate) async fn try_run(
    gateway: &Gateway,
    request: &Request,
    id: &str,
    ready: &Ready,
) -> Result<Trace, CallError> {
    let setup = gateway.setup();
    let trace = TraceSlot::default();
    let secrets = &setup.definitions.secrets;
    let tool = runner::tool(id, ready, &gateway.run_context, secrets, Some(trace.clone()));
    let outcome = gateway.gate.trial_run(request, tool, &runner::describe(ready)).await;
    let unfinished = || CallError::Failed("the run left no trace".to_owned());
    let mut trace = trace.lock().take().ok_or_else(|| outcome.err().unwrap_or_else(unfinished))?;
    mask_secrets(&mut trace, &setup.mask);
    Ok(trace)
}

fn mask_secrets(Trace { output, why_empty, error, nodes, .. }: &mut Trace, mask: &Mask) {
    let in_json = |json: &mut Option<Json>| *json = json.take().map(|json| mask.json(json));
    let in_text = |text: &mut String| *text = mask.text(text).into_owned();
    in_json(output);
    why_empty.iter_mut().for_each(in_text);
    if let Some(error) = error {
        in_text(&mut error.message);
    }
    for node in nodes {
        in_json(&mut node.inputs);
        in_json(&mut node.outputs);
        for line in &mut node.logs {
            in_text(&mut line.text);
        }
    }
}
