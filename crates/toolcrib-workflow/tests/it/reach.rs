//! Wiring that can never give a result, and its likenesses that can.

use serde_json::{Value, json};

use crate::support::*;

/// `gate` leads to `a` and `b` on these conditions, and both lead to `join`.
fn fork(conditions: [&str; 2], outputs: [&str; 2], join: &str, second: &Value) -> Value {
    let branch = |id, output| code(id, "", output, &format!("return {{ {output}: '{id}' }}"));
    let nodes = [
        code("gate", "given", "n", "return { n: given }"),
        branch("a", outputs[0]),
        branch("b", outputs[1]),
        code("join", join, "answer", "return { answer: Object.values(input).join() }"),
    ];
    let edges = [
        edge_if("gate", "a", conditions[0]),
        edge_if("gate", "b", conditions[1]),
        edge("a", "join"),
        edge_with("b", "join", second),
    ];
    graph(&nodes, &edges)
}

fn faults(graph: &Value) -> Vec<String> {
    let found = definition(graph).compile().map(|program| program.dead_end_faults(|_| true));
    found.unwrap_or_else(Some).iter().flatten().map(ToString::to_string).collect()
}

fn warnings(graph: &Value) -> Vec<String> {
    assert_eq!(faults(graph), [""; 0]);
    program(graph).warnings.iter().map(ToString::to_string).collect()
}

const OPPOSITES: [&str; 2] = ["n > 5", "n <= 5"];

#[test]
fn a_join_that_needs_both_sides_of_a_choice_is_a_fault() {
    for conditions in [
        OPPOSITES,
        ["n", "!n"],
        ["output.n < 3", "n >= 10"],
        ["n === 'a'", "n === \"b\""],
        ["n % 2 === 0", "n % 2 !== 0"],
        ["n === true", "n === false"],
        ["n == 5", "n != 5"],
        ["n === 5", "n != 5"],
        ["n == 'a'", "n == 'b'"],
        ["n > 0", "n < -1"],
        ["5 < n", "n <= 5"],
        ["n === undefined", "n !== undefined"],
        ["Array.isArray(n)", "!Array.isArray(n)"],
        ["Number(n) > 5", "Number(n) <= 5"],
        ["Math.abs(n) > 5", "Math.abs(n) <= 5"],
        ["n.includes('x') && n.length > 1", "!(n.includes('x') || n.length > 9)"],
    ] {
        let found = faults(&fork(conditions, ["x", "y"], "x y", &json!({})));
        let cause = r#"it never runs, since it needs "a" and "b""#;
        assert!(found.concat().contains(cause), "{conditions:?}");
    }
    // Edges that feed nothing are each needed too.
    assert_eq!(faults(&fork(OPPOSITES, ["x", "y"], "", &json!({}))).len(), 1);
}

#[test]
fn conditions_that_can_hold_together_are_no_fault() {
    for conditions in [
        ["n >= 5", "n <= 5"],
        ["n > 3", "n < 10"],
        ["n !== 1", "n !== 2"],
        ["!(n > 5)", "!(n <= 5)"],
        ["n > 5 || n < 0", "n <= 5"],
        ["n.a", "!n.b"],
        ["n == 5", "n !== 5"],
        ["n == null", "n !== null"],
        ["n == '1'", "n == '01'"],
        ["n > -5", "n < -1"],
        ["5 < n", "n > 6"],
        ["n.a === n.b", "!(n.a >= n.b)"],
        ["Date.now() % 2", "!(Date.now() % 2)"],
        ["Math.random() < 0.5", "Math.random() >= 0.5"],
    ] {
        assert_eq!(warnings(&fork(conditions, ["x", "y"], "x y", &json!({}))), [""; 0]);
    }
    assert_eq!(warnings(&fork(OPPOSITES, ["x", "y"], "x? y?", &json!({}))), [""; 0]);
}

#[tokio::test]
async fn an_either_or_needs_its_mapping_on_both_edges() {
    let mapped = json!({"mapping": {"x": "y"}});
    let mut graph = fork(OPPOSITES, ["x", "y"], "x", &mapped);
    let cause = r#"node "join", edge "a-join", field "x": it is set on the edge from "b", so this edge does not feed it by name, and "join""#;
    assert_eq!(faults(&graph), [format!("{cause} never runs: map it on this edge too")]);

    graph["edges"][2]["data"] = json!({"mapping": {"x": "x"}});
    for (given, answer) in [(9, r#"{"answer":"a"}"#), (1, r#"{"answer":"b"}"#)] {
        let arguments = json!({"given": given}).to_string();
        assert_eq!(output_of(&program(&graph), &arguments).await, answer);
    }

    // Here the edge from `a` may be meant as a guard, and stays one.
    let guarded = fork(["n > 5", "n % 2"], ["x", "y"], "x", &mapped);
    assert!(warnings(&guarded)[0].starts_with(cause));
    assert_eq!(output_of(&program(&guarded), r#"{"given":7}"#).await, r#"{"answer":"b"}"#);
    assert_eq!(output_of(&program(&guarded), r#"{"given":1}"#).await, "{}");
}

#[test]
fn a_branch_that_feeds_too_little_is_a_warning() {
    let second = json!({"constants": {"y": 1}});
    let found = warnings(&fork(OPPOSITES, ["x", "x"], "x y", &second));
    assert_eq!(found.len(), 1);
    assert!(found[0].contains(r#"edge "a-join": "join" never runs when this edge is open"#));
}

#[test]
fn branches_that_always_clash_are_a_fault() {
    let mut graph = fork(["n > 5", "n > 5"], ["x", "x"], "x", &json!({}));
    assert!(faults(&graph)[0].contains(r#"it is always fed by "a" and "b" at once"#));
    graph["nodes"].as_array_mut().unwrap().truncate(3);
    graph["edges"].as_array_mut().unwrap().truncate(2);
    assert!(faults(&graph)[0].contains("whenever this node runs, another last node gives it too"));
}

#[test]
fn a_condition_that_never_holds_is_a_fault_unless_another_node_gives_a_result() {
    for (condition, cause) in [
        ("false", "it is never true"),
        ("n > 5 && n < 3", "it is never true"),
        ("!gone.length", r#"`gone` is not an output of "a""#),
    ] {
        let nodes = [code("a", "", "n", ""), code("b", "n", "", ""), blank("c")];
        let edges = [edge_if("a", "b", condition)];
        let told =
            format!(r#"node "b", edge "a-b", field "condition": {cause}, so "b" never runs"#);
        assert_eq!(warnings(&graph(&nodes, &edges))[0], told);
        assert_eq!(faults(&graph(&nodes[..2], &edges)), [told]);
    }
}

#[test]
fn a_graph_with_over_64_comparisons_or_32_alternatives_is_not_judged() {
    let after = |steps: Vec<Vec<String>>| {
        let (mut nodes, mut edges) = (vec![code("0", "", "n", "")], Vec::new());
        for (index, conditions) in steps.into_iter().chain([vec!["false".to_owned()]]).enumerate() {
            let (source, target) = (index.to_string(), (index + 1).to_string());
            nodes.push(code(&target, "n?", "n", ""));
            for condition in conditions {
                let data = json!({"condition": condition});
                edges.push(json!({"id": edges.len().to_string(), "source": source, "target": target, "data": data}));
            }
        }
        faults(&graph(&nodes, &edges)).len()
    };
    let chain = |length| vec![vec!["n > 0".to_owned()]; length];
    let choice = |count| vec![(0..count).map(|value| format!("n === {value}")).collect()];
    assert_eq!([chain(64), chain(65), choice(32), choice(33)].map(after), [1, 0, 1, 0]);
}

#[tokio::test]
async fn an_unknown_name_is_a_warning_and_no_global_is_one() {
    let node = code("n", "body", "", "const size = body.length;\nreturn { size, words: text }");
    assert_eq!(
        warnings(&graph(&[node], &[])),
        [r#"node "n", field "code", line 2: `text` is not an input, and is not declared"#]
    );
    let listing = plain_script("return { names: Object.getOwnPropertyNames(globalThis) }");
    let mut names: Vec<String> =
        run(&listing, "{}").await.unwrap().get("names").unwrap().to().unwrap();
    names.retain(|name| name != "globalThis");
    assert_eq!(warnings(&graph(&[code("n", "", "", &names.join(";"))], &[])), [""; 0]);
}

#[test]
fn faults_call_nodes_by_their_titles() {
    let mut nodes = [blank("code"), blank("code-2")];
    nodes[0]["data"]["title"] = json!("Parse");
    nodes[1]["data"]["title"] = json!("Count");
    let found = faults(&graph(&nodes, &[edge("code", "code-2"), edge("code-2", "code")]));
    assert_eq!(found, [r#"node "code": the edges form a cycle: Parse → Count → Parse"#]);
}
