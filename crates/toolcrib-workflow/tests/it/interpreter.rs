//! Random graphs give the same result compiled and under a naive reading of the documented rules.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, TestRunner};
use serde_json::{Value, json};
use toolcrib_workflow::Call;

use crate::support::*;

const NAMES: &[&str] = &["a", "b", "c", "d", "e"];
type Record = BTreeMap<String, i64>;

#[derive(Clone, Debug)]
struct Node {
    /// Each with whether it is optional.
    inputs: BTreeMap<&'static str, bool>,
    outputs: Vec<&'static str>,
    waits: bool,
    edges: Vec<Edge>,
}

#[derive(Clone, Debug)]
struct Edge {
    source: usize,
    /// Open unless this divides the source's first output.
    divisor: Option<i64>,
    /// For the target's first input.
    stated: Option<Stated>,
}

#[derive(Clone, Copy, Debug)]
enum Stated {
    FirstOutput,
    Constant(i64),
    Nothing,
}

fn graphs() -> impl Strategy<Value = Vec<Node>> {
    let stated = prop_oneof![
        Just(Stated::FirstOutput),
        (0..9_i64).prop_map(Stated::Constant),
        Just(Stated::Nothing)
    ];
    let edge =
        (0..60_usize, proptest::option::of(2..4_i64), proptest::option::weighted(0.3, stated))
            .prop_map(|(source, divisor, stated)| Edge { source, divisor, stated });
    let inputs = btree_map(select(NAMES), any::<bool>(), 1..4);
    let outputs = btree_set(select(NAMES), 1..3).prop_map(Vec::from_iter);
    let node = (inputs, outputs, any::<bool>(), vec(edge, 0..4))
        .prop_map(|(inputs, outputs, waits, edges)| Node { inputs, outputs, waits, edges });
    vec(node, 1..7).prop_map(|mut nodes| {
        nodes[0].edges.clear();
        for (index, node) in nodes.iter_mut().enumerate() {
            node.edges.iter_mut().for_each(|edge| edge.source %= index);
        }
        nodes
    })
}

fn first_input(node: &Node) -> &'static str {
    node.inputs.keys().next().unwrap()
}

fn written(nodes: &[Node]) -> Value {
    let (mut all_nodes, mut all_edges) = (Vec::new(), Vec::new());
    for (index, node) in nodes.iter().enumerate() {
        let mut inputs = Vec::new();
        let mut sum = index.to_string();
        for (name, optional) in &node.inputs {
            inputs.push(format!("{name}{}:number", if *optional { "?" } else { "" }));
            sum = format!("({sum}) * 3 + ({name} ?? 50)");
        }
        let outputs =
            node.outputs.iter().zip(0..).map(|(name, k)| format!("{name}: ({sum} + {k}) % 997"));
        let wait = if node.waits { "await new Promise((go) => setTimeout(go));" } else { "" };
        let text = format!("{wait} return {{ {} }}", outputs.collect::<Vec<_>>().join(", "));
        all_nodes.push(code(&index.to_string(), &inputs.join(" "), &node.outputs.join(" "), &text));
        for edge in &node.edges {
            let (input, output) = (first_input(node), nodes[edge.source].outputs[0]);
            let mut data = match edge.stated {
                Some(Stated::FirstOutput) => json!({"mapping": {input: output}}),
                Some(Stated::Nothing) => json!({"mapping": {input: null}}),
                Some(Stated::Constant(value)) => json!({"constants": {input: value}}),
                None => json!({}),
            };
            data["condition"] = json!(edge.divisor.map(|divisor| format!("{output} % {divisor}")));
            let mut edge = edge_with(&edge.source.to_string(), &index.to_string(), &data);
            edge["id"] = json!(all_edges.len().to_string());
            all_edges.push(edge);
        }
    }
    // The order in the file must not matter.
    all_nodes.reverse();
    graph(&all_nodes, &all_edges)
}

/// `Ok(None)` if the node is skipped.
fn evaluate(nodes: &[Node], index: usize, arguments: &Record) -> Result<Option<Record>, ()> {
    let node = &nodes[index];
    let states = |edge: &Edge, name| {
        name == first_input(node)
            && matches!(edge.stated, Some(Stated::FirstOutput | Stated::Constant(_)))
    };
    let feeds = |edge: &Edge, name| {
        if node.edges.iter().any(|edge| states(edge, name)) {
            return states(edge, name);
        }
        nodes[edge.source].outputs.contains(&name)
            && !(name == first_input(node) && edge.stated.is_some())
    };
    let (mut given, mut closed) = (BTreeMap::new(), Vec::new());
    for edge in &node.edges {
        let first = nodes[edge.source].outputs[0];
        let is_open =
            |outputs: &Record| edge.divisor.is_none_or(|divisor| outputs[first] % divisor != 0);
        let Some(outputs) = evaluate(nodes, edge.source, arguments)?.filter(is_open) else {
            closed.push(edge);
            continue;
        };
        for &name in node.inputs.keys().filter(|name| feeds(edge, name)) {
            let value = match edge.stated.filter(|_| states(edge, name)) {
                Some(Stated::Constant(value)) => value,
                Some(_) => outputs[first],
                None => outputs[name],
            };
            given.insert(name, value).map_or(Ok(()), |_| Err(()))?;
        }
    }
    for edge in &closed {
        let fed: Vec<_> = node.inputs.iter().filter(|(name, _)| feeds(edge, name)).collect();
        let lacks = fed.iter().any(|(name, optional)| !**optional && !given.contains_key(*name));
        if lacks || fed.is_empty() || closed.len() == node.edges.len() {
            return Ok(None);
        }
    }
    let sum = node.inputs.keys().fold(i64::try_from(index).unwrap(), |sum, name| {
        let is_wired = node.edges.iter().any(|edge| feeds(edge, name));
        sum * 3 + if is_wired { *given.get(name).unwrap_or(&50) } else { arguments[*name] }
    });
    Ok(Some(
        node.outputs.iter().zip(0..).map(|(name, k)| ((*name).into(), (sum + k) % 997)).collect(),
    ))
}

fn interpret(nodes: &[Node], arguments: &Record) -> Result<Record, ()> {
    let is_last =
        |index: &usize| nodes.iter().flat_map(|node| &node.edges).all(|edge| edge.source != *index);
    let mut result = Record::new();
    for index in (0..nodes.len()).filter(is_last) {
        for (name, value) in evaluate(nodes, index, arguments)?.unwrap_or_default() {
            result.insert(name, value).map_or(Ok(()), |_| Err(()))?;
        }
    }
    Ok(result)
}

#[test]
fn compiled_graphs_agree_with_the_interpreter() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let sandbox = sandbox();
    let config = Config {
        cases: 400,
        max_global_rejects: 10_000,
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&(graphs(), 0..100_i64), |(nodes, seed)| {
        let program = definition(&written(&nodes))
            .compile()
            .map_err(|_| TestCaseError::reject("ambiguous"))?;
        let properties: Value = program.input_schema.get("properties").unwrap().to().unwrap();
        let arguments: Record =
            properties.as_object().unwrap().keys().cloned().zip(seed..).collect();
        let call = Call::new(json!(arguments).into());
        let compiled = runtime.block_on(sandbox.run(&program, call, &Tools::default()));
        let compiled = compiled.map(|output| output.to::<Record>().unwrap()).map_err(drop);
        prop_assert_eq!(&compiled, &interpret(&nodes, &arguments));
        let gave_result = compiled.as_ref().is_ok_and(|output| !output.is_empty());
        prop_assert!(!gave_result || program.dead_end_faults(|_| true).is_none());
        let required: Vec<String> =
            program.output_schema.get("required").map_or(vec![], |it| it.to().unwrap());
        prop_assert!(
            compiled.iter().all(|output| required.iter().all(|name| output.contains_key(name)))
        );
        Ok(())
    });
    outcome.unwrap();
}
