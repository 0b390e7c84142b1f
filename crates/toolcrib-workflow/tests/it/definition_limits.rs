//! How large a definition may be, and how many there may be.

use std::fs;

use serde_json::{Value, json};
use toolcrib_workflow::{Definition, Store};

use crate::support::*;

fn faults(graph: &Value) -> Vec<String> {
    definition(graph).compile().err().unwrap_or_default().into_iter().map(|it| it.message).collect()
}

fn with(key: &str, value: Value) -> Value {
    let mut graph = graph(&[blank("n")], &[]);
    graph[key] = value;
    graph
}

fn names(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|number| format!("n{number}.example"))
}

#[test]
fn a_definition_may_have_4_mib_and_be_nested_64_deep() {
    let parse =
        |text: String| Definition::parse(text.as_bytes()).map(drop).map_err(|it| it.to_string());
    let plain = with("x", json!(0)).to_string();
    let padded = |size: usize| plain.clone() + &" ".repeat(size - plain.len());
    assert_eq!(parse(padded(4 << 20)), Ok(()));
    assert_eq!(parse(padded((4 << 20) + 1)).unwrap_err(), "it is larger than 4 MiB");
    let nested =
        |depth| with("x", (1..depth).fold(json!(0), |inner, _| json!([inner]))).to_string();
    assert_eq!(parse(nested(64)), Ok(()));
    assert_eq!(parse(nested(65)).unwrap_err(), "it is nested more than 64 levels deep");
}

#[test]
fn the_parts_of_a_graph_are_counted() {
    type Build = fn(usize) -> Value;
    let cases: [(&str, usize, Build); 7] = [
        ("nodes", 200, |n| with("nodes", names(n).map(|id| blank(&id)).collect())),
        ("edges", 1000, |n| {
            let edges: Vec<_> =
                names(n).map(|id| json!({"id": id, "source": "a", "target": "b"})).collect();
            graph(&[blank("a"), blank("b")], &edges)
        }),
        ("fields", 100, |n| {
            graph(&[code("n", &names(n).collect::<Vec<_>>().join(" "), "", "")], &[])
        }),
        ("fields", 100, |n| {
            let inputs = names(100).collect::<Vec<_>>().join(" ");
            let data = json!({"constants": names(n).map(|name| (name, 1)).collect::<Value>()});
            graph(&[blank("a"), code("b", &inputs, "", "")], &[edge_with("a", "b", &data)])
        }),
        ("tools", 100, |n| with("tools", names(n).collect())),
        ("hosts", 100, |n| with("hosts", names(n).collect())),
        ("secrets", 100, |n| with("secrets", names(n).map(|it| it.replace('.', "_")).collect())),
    ];
    for (what, most, build) in cases {
        assert_eq!(faults(&build(most)), [""; 0], "{what}");
        assert_eq!(
            faults(&build(most + 1)),
            [format!("there are {} {what}, and the limit is {most}", most + 1)]
        );
    }
}

#[test]
fn code_may_have_64_kib_and_200_open_parentheses() {
    let faults_in = |text: String| faults(&graph(&[code("n", "", "", &text)], &[]));
    assert_eq!(faults_in(" ".repeat(64 << 10)), [""; 0]);
    assert_eq!(faults_in(" ".repeat((64 << 10) + 1)), ["it is longer than 64 KiB"]);
    let nested = |depth| format!("{}1{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(faults_in(nested(200)), [""; 0]);
    assert_eq!(faults_in(nested(201)), ["more than 200 parentheses are open at once"]);
}

#[test]
fn the_first_100_faults_are_reported() {
    let nodes = names(101).map(|id| code(&id, "", "", "let = ;")).collect();
    let mut graph = with("nodes", nodes);
    assert_eq!(faults(&graph).len(), 100);
    graph["nodes"][0] = tool("t", "", "", "no.such", &json!({}));
    assert_eq!(all_faults(&graph, |_| None).len(), 100);
}

#[test]
fn a_workflows_own_limits_have_defaults_and_ranges() {
    let usual = program(&with("limits", json!({}))).limits;
    assert_eq!(
        (usual.timeout.as_millis(), usual.memory, usual.output, usual.tool_calls, usual.fetches),
        (30_000, 64 << 20, 4 << 20, 100, 100)
    );
    for (key, least, most) in [
        ("timeoutMs", 100, 600_000),
        ("memoryMiB", 8, 512),
        ("outputKiB", 1, 16_384),
        ("toolCalls", 0, 1000),
        ("fetches", 0, 1000),
    ] {
        let faults_at = |value: i32| faults(&with("limits", json!({key: value})));
        assert_eq!([faults_at(least), faults_at(most)].concat(), [""; 0]);
        let refusal = format!("must be a whole number from {least} to {most}");
        assert_eq!([faults_at(least - 1), faults_at(most + 1)].concat(), [&*refusal; 2]);
    }
}

#[test]
fn the_tools_folder_takes_10000_entries() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(folder.path().to_owned());
    let save = |id| store.save_tool_definition(id, definition(&with("x", json!(0))), None);
    save("first").unwrap();
    let add = |name: u32| {
        fs::hard_link(folder.path().join(".lock"), folder.path().join(format!(".{name}"))).unwrap();
    };
    (3..10_000).for_each(add);
    save("last").unwrap();

    let refusal = save("further").unwrap_err().to_string();
    assert!(refusal.ends_with("already has 10000 entries"), "{refusal}");
    assert_eq!(store.list_tool_definitions().unwrap().len(), 2);
    add(10_000);
    let failure = store.list_tool_definitions().unwrap_err().to_string();
    assert!(failure.ends_with("it has more than 10000 entries"), "{failure}");
}

#[test]
fn an_id_may_have_128_characters_and_one_made_from_a_name_has_64() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(folder.path().to_owned());
    let draft = || definition(&json!({"name": "x".repeat(65), "nodes": []}));
    for (size, is_saved) in [(128, true), (129, false)] {
        assert_eq!(store.save_tool_definition(&"y".repeat(size), draft(), None).is_ok(), is_saved);
    }
    assert_eq!(store.create_tool_definition(draft()).unwrap().id().unwrap(), "x".repeat(64));
}
