//! Turns a definition into an ES module and everything else that running it needs. Knows nothing
//! of the catalog, so the same definition always gives the same text.

mod changes;
mod literal;
mod module;

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

pub(crate) use self::module::Region;
use crate::check::{self, names, reachability, wiring};
use crate::fault::{Fault, FaultKind};
use crate::fetch::Hosts;
use crate::model::Field;
use crate::{Definition, Limits, schema};

/// A definition, and the result of compiling it.
pub struct Compiled {
    pub definition: Definition,
    pub revision: String,
    pub program: Result<Arc<Program>, Vec<Fault>>,
}

impl Compiled {
    /// Blocks while the code is parsed.
    pub fn new(definition: Definition) -> Self {
        let program = definition.compile().map(Arc::new);
        Self { revision: definition.revision(), definition, program }
    }
}

/// A workflow that is ready to run.
#[derive(Clone, Debug)]
pub struct Program {
    /// The text of `tool.js`.
    pub code: String,
    /// The [digest](Definition::digest) of the definition that it came from.
    pub digest: String,
    /// The tool's `inputSchema`: the inputs that no edge feeds.
    pub input_schema: Json,
    /// The tool's `outputSchema`: the outputs of the last nodes.
    pub output_schema: Json,
    pub declared: Declared,
    pub limits: Limits,
    /// Probable mistakes that do not keep it from running.
    pub warnings: Vec<Fault>,
    /// Whether a run can end without one of its last nodes having run.
    pub may_skip_last: bool,
    arguments: Vec<Field>,
    results: Vec<Field>,
    reachability: reachability::Reachability,
    why_empty: String,
    certain_calls: Vec<CertainCall>,
    pub(crate) hosts: Hosts,
    /// The nodes' ids, in dependency order.
    pub(crate) nodes: Vec<String>,
    pub(crate) regions: Vec<Region>,
}

/// A tool node that cannot be skipped.
#[derive(Clone, Debug)]
struct CertainCall {
    tool: String,
    /// Its inputs that are arguments of the workflow.
    arguments: Vec<Field>,
}

/// All that a workflow can reach outside itself. With nothing here, it is pure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Declared {
    /// The ids of the tools in `tools` and of those that tool nodes call.
    pub tools: BTreeSet<String>,
    /// The hosts, for people to read: `api.example.com`, `wiki.corp:8443 (private)`.
    pub hosts: BTreeSet<String>,
    /// The names of the secrets.
    pub secrets: BTreeSet<String>,
}

impl Definition {
    /// Compiles the graph, or lists its faults apart from those that depend on the catalog.
    pub fn compile(&self) -> Result<Program, Vec<Fault>> {
        let graph = &self.graph;
        if let Some(fault) = check::size_fault(graph) {
            return Err(vec![fault]);
        }
        let mut faults = Vec::new();
        let order = check::order(graph, &mut faults);
        let wiring = wiring::wire(graph, &order, &mut faults);
        let digest = self.digest();
        let (code, regions, scripts) = module::write(graph, &wiring, &digest, &mut faults);
        let hosts = Hosts::read(&graph.hosts, &mut faults);
        check_secret_names(&graph.secrets, &mut faults);
        let limits = Limits::read(&graph.limits, &mut faults);
        if !faults.is_empty() {
            return Err(first_faults(faults));
        }
        let declared =
            Declared { tools: self.tools(), hosts: hosts.describe(), secrets: self.secrets() };
        let reachability = reachability::check(&wiring, &scripts, &declared.tools);
        let mut warnings = reachability.found.clone();
        names::check(&wiring, &scripts, &mut warnings);
        let arguments = schema::of_record(&wiring.arguments);
        Ok(Program {
            code,
            digest,
            input_schema: arguments.with("additionalProperties", Json::of(&false)).into(),
            output_schema: schema::of_record(&wiring.results).into(),
            declared,
            limits,
            reachability,
            warnings: first_faults(warnings),
            may_skip_last: wiring.steps.iter().any(|step| step.is_last && step.may_skip),
            certain_calls: certain_calls(&wiring),
            why_empty: wiring.why_empty(),
            arguments: wiring.arguments,
            results: wiring.results,
            hosts,
            nodes: order.iter().map(|node| node.id.clone()).collect(),
            regions,
        })
    }

    /// The [warnings](Program::warnings) of its `program`, and the outputs of tool nodes that do not
    /// fit their tool's `outputSchema`. Servers break their schemas, so those are no faults.
    pub fn warnings(
        &self,
        program: &Program,
        catalog: impl Fn(&str) -> Option<Json>,
    ) -> Vec<Fault> {
        let mut warnings = program.warnings.clone();
        check::catalog::check_outputs(&self.graph, &catalog, &mut warnings);
        first_faults(warnings)
    }
}

fn certain_calls(wiring: &wiring::Wiring<'_>) -> Vec<CertainCall> {
    let steps = wiring.steps.iter().filter(|step| step.node.is_tool() && !step.may_skip);
    let call = |step: &wiring::Step<'_>| CertainCall {
        tool: step.node.data.tool.clone(),
        arguments: step.unwired.iter().copied().cloned().collect(),
    };
    steps.map(call).collect()
}

fn first_faults(mut faults: Vec<Fault>) -> Vec<Fault> {
    faults.truncate(check::MAX_FAULTS);
    faults
}

fn check_secret_names(names: &[String], faults: &mut Vec<Fault>) {
    for name in names.iter().filter(|name| name.is_empty() || name.contains(char::is_control)) {
        let message = format!("{name:?} cannot be the name of a secret");
        faults.push(Fault::new(FaultKind::Declaration, message).field("secrets"));
    }
}

impl Program {
    /// The input schema, with the shapes of the lists and records that every run passes to a tool.
    /// `catalog` gives the MCP definition for a tool id.
    pub fn detailed_input_schema(&self, catalog: impl Fn(&str) -> Option<Json>) -> Json {
        let mut schema = self.input_schema.object().unwrap_or_default();
        for call in &self.certain_calls {
            let Some(stated) = catalog(&call.tool).and_then(|tool| tool.get("inputSchema")) else {
                continue;
            };
            for input in &call.arguments {
                schema::adopt_shape(&mut schema, input, &stated);
            }
        }
        schema.into()
    }

    /// Returns faults if the workflow can never give a result, and can call only tools that read. A
    /// workflow with side effects may exist for those alone, so it only gets warnings.
    pub fn dead_end_faults(&self, only_reads: impl Fn(&str) -> bool) -> Option<Vec<Fault>> {
        self.reachability.faults(only_reads)
    }

    /// Explains `output` to the caller, if it is empty.
    pub fn why_empty(&self, output: &Json) -> Option<&str> {
        (output.as_str() == "{}").then_some(&self.why_empty)
    }

    /// The tools that every run calls, unless it fails first.
    pub fn certain_calls(&self) -> impl Iterator<Item = &str> {
        self.certain_calls.iter().map(|call| call.tool.as_str())
    }

    pub fn declares_host(&self, host: &url::Host, port: Option<u16>) -> bool {
        self.hosts.declares(host, port)
    }
}
