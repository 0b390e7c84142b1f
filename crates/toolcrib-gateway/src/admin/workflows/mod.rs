//! `workflow.*`: the saved workflows. Definitions travel as raw JSON, so unknown keys survive.
//!
//! Whatever parses or runs code that the caller sends needs `operator.admin`.

mod blocks;
pub mod changes;
pub mod history;
mod secrets;
pub mod trials;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::blocking;
use toolcrib_json::Json;
use toolcrib_policy::Effect;
use toolcrib_workflow::{Compiled, Declared, Definition, Fault, Store, StoreError};

use super::params::invalid;
use super::{AdminError, Code, Context, InForce, Result};
use crate::runtime::workflows::{Readiness, await_tools, tool_id};

/// What follows from a graph.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "WorkflowAnalysis")]
pub struct Analysis {
    /// With any, it is a draft and is not offered as a tool.
    pub faults: Vec<Fault>,
    /// What is probably a mistake, and does not make it a draft.
    pub warnings: Vec<Fault>,
    /// The secrets without a value that it or a workflow within it reads. With any, it is offered
    /// and cannot run.
    pub unset_secrets: Vec<String>,
    /// Why a tool that every run calls is refused to every client. With this too, it cannot run.
    pub blocked: Option<String>,
    /// The strongest effect of what it declares. A draft has none.
    pub effect: Option<Effect>,
    /// The inputs that no edge feeds. Absent, like the next two, if the graph does not compile.
    #[schemars(with = "Option<serde_json::Value>")]
    pub input_schema: Option<Json>,
    /// The outputs of the last nodes.
    #[schemars(with = "Option<serde_json::Value>")]
    pub output_schema: Option<Json>,
    /// The tools, hosts and secrets that it may use.
    pub declared: Option<Declared>,
}

impl Analysis {
    fn new(in_force: &InForce, workflow: &Compiled, readiness: &Readiness) -> Self {
        let snapshot = &in_force.snapshot;
        let program = workflow.program.as_ref().ok();
        let ready = readiness.as_ref().ok();
        let mask = snapshot.mask();
        let masked = |fault: &Fault| secrets::hide(fault, mask);
        let mut warnings = secrets::pasted(in_force, &workflow.definition);
        warnings.extend(secrets::markers(&workflow.definition).iter().map(masked));
        warnings.extend(ready.into_iter().flat_map(|ready| &ready.warnings).map(masked));
        warnings.extend(ready.into_iter().flat_map(|ready| blocks::warnings(snapshot, ready)));
        let offered = ready.and_then(|ready| ready.definition.get("inputSchema"));
        Self {
            blocked: ready.and_then(|ready| blocks::blocking_cause(snapshot, ready)),
            faults: readiness.as_ref().err().into_iter().flatten().map(masked).collect(),
            warnings,
            unset_secrets: ready.map(|ready| ready.unset_secrets.clone()).unwrap_or_default(),
            effect: ready.map(|ready| ready.effect),
            input_schema: program
                .map(|program| mask.json(offered.unwrap_or(&program.input_schema).clone())),
            output_schema: program.map(|program| mask.json(program.output_schema.clone())),
            declared: program.map(|program| program.declared.clone()),
        }
    }
}

/// A saved workflow.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Workflow {
    /// Its tool id is `workflow.` and this.
    pub id: String,
    /// Changes with every edit. Pass it to the next save.
    pub revision: String,
    /// Its `workflow.json`.
    #[schemars(with = "serde_json::Value")]
    pub definition: Json,
    pub analysis: Analysis,
    /// The ids of the workflows that call it, themselves or through others.
    pub callers: BTreeSet<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct One {
    pub workflow: Workflow,
}

/// A saved workflow in a list.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "WorkflowSummary")]
pub struct Summary {
    pub id: String,
    /// Its id, if its file cannot be read.
    pub name: String,
    /// `""` if it has none.
    pub description: String,
    /// Like `2025-11-30T03:03:08.324Z`.
    pub last_modified: Option<String>,
    /// Present if it is offered as a tool.
    pub effect: Option<Effect>,
    /// What makes it a draft.
    pub faults: Vec<Fault>,
    /// As in its analysis.
    pub warnings: Vec<Fault>,
    /// As in its analysis.
    pub unset_secrets: Vec<String>,
    /// As in its analysis.
    pub blocked: Option<String>,
    /// The ids of the tools that it calls itself, other workflows among them.
    pub tools: BTreeSet<String>,
    /// The names of the secrets that it reads itself.
    pub secrets: BTreeSet<String>,
    /// Why its file cannot be read.
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many {
    pub workflows: Vec<Summary>,
    /// Present if it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deleted: Option<Vec<history::Deleted>>,
}

/// Lists the saved workflows, drafts and unreadable files included.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// Also list the deleted ones that `workflow.restore` can bring back.
    #[serde(default)]
    pub deleted: bool,
}

pub(super) async fn list(context: &Context, params: List) -> Result<Many> {
    let deleted = if params.deleted { Some(history::deleted(context).await?) } else { None };
    let gateway = &context.gateway;
    let tools = gateway.in_force().derived.folder.iter().map(|(id, _)| tool_id(id)).collect();
    await_tools(gateway, tools).await;
    let in_force = gateway.in_force();
    let InForce { derived: linked, snapshot, .. } = &*in_force;
    let masked = |text: &str| snapshot.mask().text(text).into_owned();
    let summaries = linked.folder.iter().map(|(id, found)| {
        let analysis = found.ok().zip(linked.readiness(id));
        let Analysis { effect, faults, warnings, unset_secrets, blocked, .. } = analysis
            .map(|(workflow, readiness)| Analysis::new(&in_force, workflow, readiness))
            .unwrap_or_default();
        let definition = found.ok().map(|workflow| &workflow.definition);
        Summary {
            id: id.to_owned(),
            name: masked(definition.map_or(id, Definition::name)),
            description: masked(definition.map_or("", Definition::description)),
            last_modified: definition.and_then(Definition::last_modified),
            effect,
            faults,
            warnings,
            unset_secrets,
            blocked,
            tools: definition.map(Definition::tools).unwrap_or_default(),
            secrets: definition.map(Definition::secrets).unwrap_or_default(),
            error: found.err().map(|problem| masked(&problem.to_string())),
        }
    });
    Ok(Many { workflows: summaries.collect(), deleted })
}

/// Gives one workflow, with its faults, schemas and effect.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    pub id: String,
}

pub(super) async fn get(context: &Context, Get { id }: Get) -> Result<One> {
    let gateway = &context.gateway;
    await_tools(gateway, [tool_id(&id)].into()).await;
    let in_force = gateway.in_force();
    let InForce { derived: linked, snapshot, .. } = &*in_force;
    let (workflow, readiness) = saved(&in_force, &id)?;
    let workflow = Workflow {
        revision: workflow.revision.clone(),
        definition: snapshot.mask().json(workflow.definition.json().single_line()),
        analysis: Analysis::new(&in_force, workflow, readiness),
        callers: linked.callers(&id),
        id,
    };
    Ok(One { workflow })
}

fn saved<'a>(in_force: &'a InForce, id: &str) -> Result<(&'a Compiled, &'a Readiness)> {
    let InForce { derived: linked, snapshot, .. } = in_force;
    match (linked.folder.get(id), linked.readiness(id)) {
        (Some(Ok(workflow)), Some(readiness)) => Ok((workflow, readiness)),
        (Some(Err(problem)), _) => {
            let error = AdminError::from(problem.clone());
            Err(AdminError { message: snapshot.mask().text(&error.message).into_owned(), ..error })
        }
        _ => Err(AdminError::not_found("workflow", id, linked.folder.iter().map(|(id, _)| id))),
    }
}

async fn parse(method: &'static str, definition: Json) -> Result<Definition> {
    let parsed = blocking(move || Definition::parse(definition.as_str().as_bytes())).await;
    parsed.map_err(|error| invalid(method, Some("definition"), &error.to_string()))
}

/// Reads the workflow `id` or its history, off the async threads.
async fn in_store<T: Send + 'static>(
    context: &Context,
    id: &str,
    work: impl FnOnce(&Store, &str) -> Result<T> + Send + 'static,
) -> Result<T> {
    let store = context.gateway.definitions.workflows(Some(id)).await?;
    let id = id.to_owned();
    blocking(move || work(&store, &id)).await
}

impl From<StoreError> for AdminError {
    fn from(error: StoreError) -> Self {
        let code = match error {
            StoreError::BadId(_) => Code::InvalidRequest,
            StoreError::NotFound(_) => Code::NotFound,
            StoreError::Conflict(_) | StoreError::ApiKeys(_) => Code::Conflict,
            StoreError::Format { .. } | StoreError::Io { .. } => Code::Unavailable,
        };
        Self::new(code, format!("{:.1000}", error.to_string()))
    }
}
