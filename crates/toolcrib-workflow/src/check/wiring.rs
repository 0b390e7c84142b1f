//! Works out where each input comes from, and so what the tool takes and gives.

use std::collections::HashMap;

use indexmap::IndexMap;
use toolcrib_json::Json;

use crate::fault::{Fault, FaultKind};
use crate::model::{Edge, Field, Graph, Node, Type};

pub(crate) struct Wiring<'a> {
    /// In an order in which they can run.
    pub steps: Vec<Step<'a>>,
    pub arguments: Vec<Field>,
    pub results: Vec<Field>,
}

pub(crate) struct Step<'a> {
    pub node: &'a Node,
    pub links: Vec<Link<'a>>,
    /// The inputs that are arguments of the tool.
    pub unwired: Vec<&'a Field>,
    pub is_last: bool,
    pub may_skip: bool,
}

/// An edge, seen from its target.
pub(crate) struct Link<'a> {
    pub edge: &'a Edge,
    pub source: &'a Node,
    pub feeds: Vec<(&'a Field, Feed<'a>)>,
    may_close: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Feed<'a> {
    Output(&'a Field),
    Constant(&'a Json),
}

impl Link<'_> {
    pub(crate) fn feeds(&self, input: &Field) -> bool {
        self.feeds.iter().any(|(fed, _)| fed.name == input.name)
    }
}

impl Wiring<'_> {
    /// The explanation for a run whose result is `{}`.
    pub(crate) fn why_empty(&self) -> String {
        let outcomes = self.steps.iter().filter(|step| step.is_last).map(|step| {
            let must_give = step.node.outputs().iter().any(|output| !output.optional);
            let outcome = match (step.may_skip, must_give) {
                (true, true) => "was skipped, since an edge that it needs was closed",
                (true, false) => "was skipped or gave no outputs",
                (false, _) => "gave no outputs",
            };
            format!("{:?} {outcome}", step.node.title())
        });
        format!("The workflow gave no result: {}.", outcomes.collect::<Vec<_>>().join("; "))
    }
}

pub(crate) fn wire<'a>(
    graph: &'a Graph,
    order: &[&'a Node],
    faults: &mut Vec<Fault>,
) -> Wiring<'a> {
    let mut steps: Vec<Step<'a>> = Vec::new();
    let mut earlier: HashMap<&str, (&Node, bool)> = HashMap::new();
    for &node in order {
        let incoming = graph.edges.iter().filter(|edge| edge.target == node.id);
        let links = incoming.filter_map(|edge| {
            let &(source, may_skip) = earlier.get(edge.source.as_str())?;
            let feeds = explicit_feeds(edge, source, node, faults);
            Some(Link { edge, source, feeds, may_close: may_skip || edge.condition().is_some() })
        });
        let mut links: Vec<_> = links.collect();
        let unwired = node.inputs().iter().filter(|input| !connect(input, &mut links, faults));
        let unwired = unwired.collect();
        let is_last = graph.edges.iter().all(|edge| edge.source != node.id);
        let may_skip = may_skip(&links);
        earlier.insert(&node.id, (node, may_skip));
        steps.push(Step { node, links, unwired, is_last, may_skip });
    }
    Wiring { arguments: arguments(&steps, faults), results: results(&steps, faults), steps }
}

/// What an edge's mapping and constants feed.
fn explicit_feeds<'a>(
    edge: &'a Edge,
    source: &'a Node,
    target: &'a Node,
    faults: &mut Vec<Fault>,
) -> Vec<(&'a Field, Feed<'a>)> {
    let mapped = edge.data.mapping.iter().filter_map(|(input, output)| {
        let output = output.as_ref()?;
        let missing = || format!("node {:?} has no output {output:?}", source.title());
        Some((input, source.output(output).map(Feed::Output).ok_or_else(missing)))
    });
    let constants =
        edge.data.constants.iter().map(|(name, value)| (name, Ok(Feed::Constant(value))));
    let mut feeds = Vec::new();
    for (name, feed) in mapped.chain(constants) {
        let input = target.input(name).ok_or_else(|| "the node has no such input".to_owned());
        match input.and_then(|input| Ok((input, feed?))) {
            Ok(feed) => feeds.push(feed),
            Err(cause) => {
                faults.push(Fault::new(FaultKind::Mismatch, cause).edge(edge).field(name));
            }
        }
    }
    feeds
}

/// Wires `input` by name unless an edge states its source, and says whether anything feeds it.
fn connect<'a>(input: &'a Field, links: &mut [Link<'a>], faults: &mut Vec<Fault>) -> bool {
    let is_input = |(fed, _): &&(&Field, Feed<'_>)| fed.name == input.name;
    if !links.iter().any(|link| link.feeds(input)) {
        for link in links.iter_mut() {
            if !link.edge.data.mapping.contains_key(&input.name)
                && let Some(output) = link.source.output(&input.name)
            {
                link.feeds.push((input, Feed::Output(output)));
            }
        }
    }
    let feeders: Vec<_> = links
        .iter()
        .flat_map(|link| link.feeds.iter().filter(is_input).map(move |(_, feed)| (link, *feed)))
        .collect();
    let mut fault = |kind, link: &Link<'_>, message| {
        faults.push(Fault::new(kind, message).edge(link.edge).field(&input.name));
    };
    for (link, feed) in &feeders {
        let given = match feed {
            Feed::Output(output) if !input.agrees_with(output) => {
                let source = link.source.title();
                format!("{:?} of node {source:?} is {}", output.name, output.type_name())
            }
            Feed::Constant(value) if !input.accepts(value) => "the constant is not".into(),
            _ => continue,
        };
        fault(FaultKind::Mismatch, link, format!("it must be {}, and {given}", input.type_name()));
    }
    // Branches may meet in one input as long as each can be closed.
    if let [(first, _), (second, _), ..] = feeders.as_slice()
        && (feeders.iter().any(|(link, _)| !link.may_close) || first.edge.id == second.edge.id)
    {
        let a = first.source.title();
        let b = second.source.title();
        let message = format!("it is fed from both {a:?} and {b:?}: map it once, on one edge");
        fault(FaultKind::Ambiguous, second, message);
    }
    !feeders.is_empty()
}

/// Whether the compiled module can ever skip a node with these incoming edges.
fn may_skip(links: &[Link<'_>]) -> bool {
    let is_needed = |link: &Link<'_>| {
        link.feeds.is_empty() || link.feeds.iter().any(|(input, _)| !input.optional)
    };
    links.iter().any(|link| link.may_close && is_needed(link))
        || (!links.is_empty() && links.iter().all(|link| link.may_close))
}

/// Unwired inputs of one name are one argument, which must suit them all.
fn arguments(steps: &[Step<'_>], faults: &mut Vec<Fault>) -> Vec<Field> {
    let mut arguments: IndexMap<&str, Field> = IndexMap::new();
    for step in steps {
        for &input in &step.unwired {
            let argument = arguments.entry(&input.name).or_insert_with(|| input.clone());
            if !argument.agrees_with(input) {
                let here = input.type_name();
                let there = argument.type_name();
                let message = format!("the argument is {here} here and {there} in another node");
                let fault = Fault::new(FaultKind::Mismatch, message);
                faults.push(fault.node(&step.node.id).field(&input.name));
            }
            if argument.items() == Type::Any {
                argument.item_type = input.items();
            }
            if argument.kind == Type::Any {
                argument.kind = input.kind;
            }
            if argument.description.is_empty() {
                argument.description.clone_from(&input.description);
            }
            argument.optional &= input.optional;
        }
    }
    arguments.into_values().collect()
}

/// The last nodes' outputs. Two may share a name if both nodes can be skipped.
fn results(steps: &[Step<'_>], faults: &mut Vec<Fault>) -> Vec<Field> {
    let mut results: IndexMap<&str, (&Step<'_>, Field)> = IndexMap::new();
    for step in steps.iter().filter(|step| step.is_last) {
        for output in step.node.outputs() {
            let field = Field { optional: output.optional || step.may_skip, ..output.clone() };
            let (first, result) = results.entry(&output.name).or_insert((step, field));
            let other = first.node.title();
            let fault = if first.node.id == step.node.id {
                continue;
            } else if !(first.may_skip && step.may_skip) {
                Fault::new(FaultKind::Ambiguous, format!("last node {other:?} gives it too"))
            } else if result.type_name() != output.type_name() {
                let message = format!("last node {other:?} gives it as {}", result.type_name());
                Fault::new(FaultKind::Mismatch, message)
            } else {
                continue;
            };
            faults.push(fault.node(&step.node.id).field(&output.name));
        }
    }
    results.into_values().map(|(_, field)| field).collect()
}
