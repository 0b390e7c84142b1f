//! Checks the structure of a graph: sizes, ids, the ends of edges, and an order to run in.

use std::collections::{HashMap, HashSet};

use crate::fault::{Fault, FaultKind};
use crate::model::{Graph, Node};

/// These four bound the work of checking a graph.
const MAX_NODES: usize = 200;
const MAX_EDGES: usize = 1000;
/// Inputs, outputs or fixed arguments of one node; mappings or constants of one edge.
const MAX_FIELDS: usize = 100;
/// Applies to tools, hosts and secrets separately.
const MAX_DECLARED: usize = 100;

/// The first size limit that the graph is over. Nothing else is checked on such a graph.
pub(crate) fn size_fault(graph: &Graph) -> Option<Fault> {
    let over = |what: &str, count: usize, max: usize| {
        let message = || format!("there are {count} {what}, and the limit is {max}");
        (count > max).then(|| Fault::new(FaultKind::TooLarge, message()))
    };
    let in_nodes = graph.nodes.iter().filter_map(|node| {
        let count = node.inputs().len().max(node.outputs().len()).max(node.data.arguments.len());
        Some(over("fields", count, MAX_FIELDS)?.node(&node.id))
    });
    let in_edges = graph.edges.iter().filter_map(|edge| {
        let count = edge.data.mapping.len().max(edge.data.constants.len());
        Some(over("fields", count, MAX_FIELDS)?.edge(edge))
    });
    over("nodes", graph.nodes.len(), MAX_NODES)
        .or_else(|| over("edges", graph.edges.len(), MAX_EDGES))
        .or_else(|| over("tools", graph.tools.len(), MAX_DECLARED))
        .or_else(|| over("hosts", graph.hosts.len(), MAX_DECLARED))
        .or_else(|| over("secrets", graph.secrets.len(), MAX_DECLARED))
        .or_else(|| in_nodes.chain(in_edges).next())
}

/// The nodes, each after those that it depends on and otherwise as written. Those in or behind a
/// cycle are left out.
pub(crate) fn order<'a>(graph: &'a Graph, faults: &mut Vec<Fault>) -> Vec<&'a Node> {
    if graph.name.trim().is_empty() {
        faults.push(Fault::new(FaultKind::Incomplete, "the workflow has no name").field("name"));
    }
    if graph.nodes.is_empty() {
        faults.push(Fault::new(FaultKind::Incomplete, "the workflow has no nodes"));
    }
    let mut waiting = Vec::new();
    let mut sources: HashMap<&str, Vec<&str>> = HashMap::new();
    for node in &graph.nodes {
        check_node(node, faults);
        if sources.insert(&node.id, Vec::new()).is_some() {
            faults.push(Fault::new(FaultKind::Duplicate, "two nodes have this id").node(&node.id));
        } else {
            waiting.push(node);
        }
    }
    let mut edge_ids = HashSet::new();
    for edge in &graph.edges {
        if !edge_ids.insert(&edge.id) {
            faults.push(Fault::new(FaultKind::Duplicate, "two edges have this id").edge(edge));
        }
        let ends = [("source", &edge.source), ("target", &edge.target)];
        if let Some((end, id)) = ends.iter().find(|(_, id)| !sources.contains_key(id.as_str())) {
            let message = format!("there is no node {id:?}");
            faults.push(Fault::new(FaultKind::DanglingEdge, message).edge(edge).field(*end));
        } else {
            sources.entry(&edge.target).or_default().push(&edge.source);
        }
    }

    let mut ordered = Vec::new();
    let mut placed = HashSet::new();
    let blocker = |id: &str, placed: &HashSet<&str>| {
        sources.get(id)?.iter().copied().find(|source| !placed.contains(source))
    };
    while let Some(ready) = waiting.iter().position(|node| blocker(&node.id, &placed).is_none()) {
        let node = waiting.remove(ready);
        placed.insert(node.id.as_str());
        ordered.push(node);
    }
    if let Some(stuck) = waiting.first() {
        faults.push(cycle_before(graph, &stuck.id, |id| blocker(id, &placed)));
    }
    ordered
}

/// Walks back from a node that can never run until the path meets itself.
fn cycle_before<'a>(
    graph: &'a Graph,
    stuck: &'a str,
    blocker: impl Fn(&str) -> Option<&'a str>,
) -> Fault {
    let mut path = Vec::new();
    let mut here = stuck;
    while !path.contains(&here) {
        path.push(here);
        here = blocker(here).unwrap_or(here);
    }
    let between = path.into_iter().rev().take_while(|id| *id != here);
    let cycle: Vec<_> =
        [here].into_iter().chain(between).chain([here]).map(|id| graph.title_of(id)).collect();
    Fault::new(FaultKind::Cycle, format!("the edges form a cycle: {}", cycle.join(" → ")))
        .node(here)
}

fn check_node(node: &Node, faults: &mut Vec<Fault>) {
    let mut fault = |kind, field: &str, message: &str| {
        faults.push(Fault::new(kind, message).node(&node.id).field(field));
    };
    if !node.is_code() && !node.is_tool() {
        fault(FaultKind::Incomplete, "type", "the type must be \"code\" or \"tool\"");
    }
    if node.is_tool() && node.data.tool.is_empty() {
        fault(FaultKind::Incomplete, "tool", "no tool is chosen");
    }
    for (side, fields) in [("inputs", node.inputs()), ("outputs", node.outputs())] {
        let mut names = HashSet::new();
        for name in fields.iter().map(|field| &field.name) {
            if name.is_empty() {
                fault(FaultKind::Incomplete, side, "a field has no name");
            } else if !names.insert(name) {
                fault(FaultKind::Duplicate, name, &format!("two {side} have this name"));
            }
        }
    }
    let mut senders = HashMap::new();
    for input in node.inputs() {
        let name = &input.name;
        let argument = input.name_in_tool();
        if node.data.arguments.contains_key(argument) {
            fault(FaultKind::Ambiguous, name, "it is both an input and a fixed argument");
        }
        let (inner, verb) = if node.is_tool() {
            (argument, "is sent as")
        } else {
            (input.name_in_code(), "goes by")
        };
        if senders.insert(inner, name).is_some_and(|other| other != name) {
            fault(FaultKind::Ambiguous, name, &format!("another input {verb} {inner:?} too"));
        }
    }
}
