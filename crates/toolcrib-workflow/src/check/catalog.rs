//! Compares what a graph calls with what the catalog has now.

use std::collections::HashMap;

use indexmap::IndexSet;
use toolcrib_json::{Json, Object};

use super::MAX_FAULTS;
use crate::fault::{Fault, FaultKind};
use crate::model::{Graph, Node, Type};
use crate::{MAX_NESTING, schema};

/// With one of these, a schema may take arguments that its `properties` do not list.
const OPEN_KEYWORDS: [&str; 6] = ["$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties"];
/// The outputs that every tool has.
pub(crate) const WHOLE_RESULT: [&str; 2] = ["text", "data"];
/// An argument's name is cut to this length in a fault.
const MAX_NAME_CHARS: usize = 300;

pub(super) fn check(
    graph: &Graph,
    catalog: &dyn Fn(&str) -> Option<Json>,
    is_saved: &dyn Fn(&str) -> bool,
    faults: &mut Vec<Fault>,
) {
    let unknown = |id: &str| {
        let message = if is_saved(id) {
            format!(
                "{id:?} cannot be called: it has faults, leads back to itself, or would be nested \
                 more than {MAX_NESTING} deep"
            )
        } else {
            format!("there is no tool {id:?}")
        };
        Fault::new(FaultKind::UnknownTool, message)
    };
    for id in graph.tools.iter().filter(|id| catalog(id).is_none()) {
        faults.push(unknown(id).field("tools"));
    }
    let mut by_tool = HashMap::new();
    for node in graph.nodes.iter().filter(|node| node.is_tool() && !node.data.tool.is_empty()) {
        let id = &node.data.tool;
        match by_tool.entry(id).or_insert_with(|| catalog(id).as_ref().map(Parameters::of)) {
            Some(parameters) => parameters.check(node, faults),
            None => faults.push(unknown(id).node(&node.id).field("tool")),
        }
    }
}

pub(crate) fn check_outputs(
    graph: &Graph,
    catalog: &dyn Fn(&str) -> Option<Json>,
    warnings: &mut Vec<Fault>,
) {
    let stated = |id| property_types(&catalog(id)?.get("outputSchema")?.object()?);
    let mut by_tool = HashMap::new();
    for node in graph.nodes.iter().filter(|node| node.is_tool()) {
        let tool = &node.data.tool;
        let types = by_tool.entry(tool).or_insert_with(|| stated(tool));
        let Some(types) = types.as_ref().filter(|types| !types.is_empty()) else { continue };
        for output in node.outputs() {
            let name = output.name_in_tool();
            let message = match types.get(name) {
                Some(given) if !given.agrees_with(output.kind) => {
                    format!("{tool} gives {given} here, not {}", output.kind)
                }
                None if !WHOLE_RESULT.contains(&name) => format!("{tool} has no output {name:?}"),
                _ => continue,
            };
            warnings
                .push(Fault::new(FaultKind::Mismatch, message).node(&node.id).field(&output.name));
        }
    }
}

fn property_types(schema: &Object) -> Option<HashMap<String, Type>> {
    let properties = schema.get("properties")?.object()?;
    let types =
        properties.iter().map(|(name, schema)| (name.into_owned(), schema::type_of(schema)));
    Some(types.collect())
}

/// The top level of a tool's input schema. It is read once, however many nodes call the tool.
struct Parameters {
    required: IndexSet<String>,
    /// `None` if the schema lists no properties.
    types: Option<HashMap<String, Type>>,
    is_open: bool,
}

impl Parameters {
    fn of(tool: &Json) -> Self {
        let schema = tool.get("inputSchema").and_then(|schema| schema.object()).unwrap_or_default();
        let types = property_types(&schema);
        // Most tools ignore a misspelt argument, so one passes only if the schema allows extra ones.
        let is_open = OPEN_KEYWORDS.iter().any(|key| schema.get(key).is_some())
            || schema.get("additionalProperties").is_some_and(|more| more.boolean() != Some(false));
        let required = schema.get("required").and_then(|names| names.to().ok());
        Self { required: required.unwrap_or_default(), types, is_open }
    }

    fn check(&self, node: &Node, faults: &mut Vec<Fault>) {
        let tool = &node.data.tool;
        let mut fault = |name: &str, message| {
            let name = format!("{name:.MAX_NAME_CHARS$}");
            faults.push(Fault::new(FaultKind::Mismatch, message).node(&node.id).field(name));
        };
        let is_missing = |name: &&String| {
            node.inputs().iter().all(|input| input.name_in_tool() != *name)
                && !node.data.arguments.contains_key(*name)
        };
        for name in self.required.iter().filter(is_missing).take(MAX_FAULTS) {
            fault(name, format!("{tool} requires it: add it as an input or a fixed argument"));
        }
        let Some(types) = &self.types else { return };
        let wired = node.inputs().iter().map(|input| (input.name_in_tool(), input.kind));
        let fixed = node.data.arguments.iter();
        let fixed =
            fixed.map(|(name, value)| (name.as_str(), Type::of(value).unwrap_or(Type::Any)));
        for (name, given) in wired.chain(fixed) {
            match types.get(name) {
                Some(wanted) if !wanted.agrees_with(given) => {
                    fault(name, format!("{tool} takes {wanted} here, not {given}"));
                }
                None if !self.is_open => fault(name, format!("{tool} has no such argument")),
                _ => {}
            }
        }
    }
}
