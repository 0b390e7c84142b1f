//! Compares what a graph calls with what the catalog has now.

use toolcrib_json::{Json, Object};

use crate::fault::{Fault, FaultKind};
use crate::model::{Graph, Node, Type};
use crate::schema;

/// With one of these, a schema may take arguments that its `properties` do not list.
const OPENINGS: [&str; 6] = ["$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties"];

pub(super) fn check(
    graph: &Graph,
    catalog: &dyn Fn(&str) -> Option<Json>,
    faults: &mut Vec<Fault>,
) {
    let unknown = |id: &str| Fault::new(FaultKind::UnknownTool, format!("there is no tool {id:?}"));
    for id in graph.tools.iter().filter(|id| catalog(id).is_none()) {
        faults.push(unknown(id).field("tools"));
    }
    for node in graph.nodes.iter().filter(|node| node.is_tool() && !node.data.tool.is_empty()) {
        match catalog(&node.data.tool) {
            Some(tool) => {
                let schema = tool.get("inputSchema").and_then(|schema| schema.object());
                check_arguments(node, &schema.unwrap_or_default(), faults);
            }
            None => faults.push(unknown(&node.data.tool).node(&node.id).field("tool")),
        }
    }
}

fn check_arguments(node: &Node, schema: &Object, faults: &mut Vec<Fault>) {
    let tool = &node.data.tool;
    let mut fault = |name: &str, message| {
        faults.push(Fault::new(FaultKind::Mismatch, message).node(&node.id).field(name));
    };
    let required: Vec<String> =
        schema.get("required").and_then(|it| it.to().ok()).unwrap_or_default();
    for name in &required {
        if node.input(name).is_none() && !node.data.arguments.contains_key(name) {
            fault(name, format!("{tool} requires it: add it as an input or a fixed argument"));
        }
    }
    let Some(properties) = schema.get("properties").and_then(Json::object) else { return };
    // Most tools ignore a misspelt argument, so only an explicit opening excuses one.
    let is_open = OPENINGS.iter().any(|key| schema.get(key).is_some())
        || schema.get("additionalProperties").is_some_and(|more| more.boolean() != Some(false));
    let wired = node.inputs().iter().map(|input| (&input.name, input.kind));
    let fixed = node.data.arguments.iter();
    let fixed = fixed.map(|(name, value)| (name, Type::of(value).unwrap_or(Type::Any)));
    for (name, given) in wired.chain(fixed) {
        match properties.get(name).map(schema::type_of) {
            Some(wanted) if !wanted.agrees_with(given) => {
                fault(name, format!("{tool} takes {wanted} here, not {given}"));
            }
            None if !is_open => fault(name, format!("{tool} has no such argument")),
            _ => {}
        }
    }
}
