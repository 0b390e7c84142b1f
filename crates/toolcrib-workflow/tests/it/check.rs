use serde_json::{Value, json};
use toolcrib_json::Json;
use toolcrib_workflow::FaultKind;

use crate::support::*;

fn catalog(id: &str) -> Option<Json> {
    let properties = json!({"repo": {"type": "string"}, "count": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["repo"]});
    (id == "git.log").then(|| json!({"name": "log", "inputSchema": schema}).into())
}

fn faults(nodes: &[Value], edges: &[Value]) -> Vec<String> {
    all_faults(&graph(nodes, edges), catalog).iter().map(ToString::to_string).collect()
}

#[test]
fn a_cycle_is_named_and_its_code_still_checked() {
    let nodes = [blank("after"), blank("a"), blank("b"), code("c", "", "", "process.exit()")];
    let found =
        faults(&nodes, &[edge("a", "b"), edge("b", "c"), edge("c", "a"), edge("a", "after")]);
    assert_eq!(found[0], r#"node "a": the edges form a cycle: a → b → c → a"#);
    assert!(found[1].starts_with(r#"node "c", field "code", line 1: `process`"#), "{found:?}");
}

#[test]
fn ids_and_ends_of_edges_are_checked() {
    let nodes =
        [blank("a"), blank("a"), code("b", "x x", "", ""), json!({"id": "c", "type": "note"})];
    assert_eq!(
        faults(&nodes, &[edge("a", "b"), edge("a", "b"), edge("gone", "b")]),
        [
            r#"node "a": two nodes have this id"#,
            r#"node "b", field "x": two inputs have this name"#,
            r#"node "c", field "type": the type must be "code" or "tool""#,
            r#"node "b", edge "a-b": two edges have this id"#,
            r#"node "b", edge "gone-b", field "source": there is no node "gone""#,
        ]
    );
}

#[test]
fn two_sources_for_one_input_are_ambiguous_until_one_is_mapped() {
    let nodes = [code("a", "", "x", ""), code("b", "", "x", ""), code("c", "x", "", "")];
    assert_eq!(
        faults(&nodes, &[edge("a", "c"), edge("b", "c")]),
        [
            r#"node "c", edge "b-c", field "x": it is fed from both "a" and "b": map it once, on one edge"#
        ]
    );
    for mapping in [json!({"x": "x"}), json!({"x": null})] {
        let mapped = edge_with("b", "c", &json!({"mapping": mapping}));
        assert_eq!(faults(&nodes, &[edge("a", "c"), mapped]), [""; 0]);
    }
    assert_eq!(faults(&nodes[..2], &[]), [r#"node "b", field "x": last node "a" gives it too"#]);
}

#[test]
fn mismatched_wiring_names_the_field() {
    let nodes = [
        code("a", "q:text", "x:list:text", ""),
        code("b", "x:list:number y:flag z q:flag", "", ""),
    ];
    let data = json!({"mapping": {"z": "nope", "w": "x"}, "constants": {"y": 1}});
    assert_eq!(
        faults(&nodes, &[edge_with("a", "b", &data)]),
        [
            r#"node "b", edge "a-b", field "z": node "a" has no output "nope""#,
            r#"node "b", edge "a-b", field "w": the node has no such input"#,
            r#"node "b", edge "a-b", field "x": it must be list of number, and "x" of node "a" is list of text"#,
            r#"node "b", edge "a-b", field "y": it must be flag, and the constant is not"#,
            r#"node "b", field "q": the argument is flag here and text in another node"#,
        ]
    );
}

#[test]
fn faults_in_code_have_the_users_own_line() {
    for (text, kind, line) in [
        ("let a;\r\nlet b = ;\nlet c;", FaultKind::Syntax, 2),
        ("let a;\nlet b;\nlet a;", FaultKind::Syntax, 3),
        ("\n/(/.test('')", FaultKind::Syntax, 2),
        ("if (true) {\n", FaultKind::Syntax, 1),
        ("if (true)", FaultKind::Syntax, 1),
        ("import fs from 'fs'", FaultKind::Syntax, 1),
        ("\n'\0'", FaultKind::Syntax, 2),
        ("1;\n}\nglobalThis.out = 1; function more() {", FaultKind::Syntax, 2),
        ("}; {", FaultKind::Syntax, 1),
        ("} /*", FaultKind::Syntax, 1),
        ("// é\nconst fs = require('fs');", FaultKind::NodeOnly, 2),
        ("\n\nprocess.stdout.write('x')", FaultKind::NodeOnly, 3),
        ("await import('fs')", FaultKind::NodeOnly, 1),
    ] {
        let found = definition(&graph(&[code("n", "", "", text)], &[])).compile().unwrap_err();
        let found: Vec<_> = found.iter().map(|it| (it.kind, it.node.as_deref(), it.line)).collect();
        assert_eq!(found, [(kind, Some("n"), Some(line))], "{text}");
    }
    let innocent = "const require = 'process'; return { module: process.require } // Buffer";
    assert_eq!(faults(&[code("n", "process", "", innocent)], &[]), [""; 0]);
    let condition = edge_if("a", "b", "1 +");
    let found = faults(&[blank("a"), blank("b")], &[condition]);
    assert!(
        found[0].starts_with(r#"node "b", edge "a-b", field "condition", line 1"#),
        "{found:?}"
    );
}

#[test]
fn syntax_that_the_engine_lacks_is_a_fault_before_any_run() {
    for (text, what) in [
        ("@logged class A {}", "decorators"),
        ("class A { @logged run() {} }", "decorators"),
        ("class A { accessor size = 1 }", "`accessor`"),
        ("class A { size? }", "`?` after a member of a class"),
        ("class A { run?() {} }", "`?` after a member of a class"),
        ("class A { private size = 1 }", "`private` before this member of a class"),
        ("class A { static readonly #size }", "`readonly` before this member of a class"),
        ("class A { default /* a */ run() {} }", "`default` before this member of a class"),
        ("class A { async size }", "`async` before this member of a class"),
    ] {
        let expected = format!(r#"node "n", field "code", line 1: workflows cannot use {what}"#);
        assert_eq!(faults(&[code("n", "", "", text)], &[]), [expected]);
    }
}

#[test]
fn a_class_may_have_every_kind_of_member() {
    let text = "class A { static /* private */ async *[/* a */ ('run')]() {} static get size() {} \
                set // public\n size(to) {} static static; async\n private; readonly() {} #n = 1; \
                get\n 'a b'() {} static {} constructor() {} }";
    assert_eq!(faults(&[code("n", "", "", text)], &[]), [""; 0]);
}

/// The engine knows Unicode 17, so `Cargo.lock` holds the parser's `unicode-id-start` at 1.4.
#[test]
fn a_name_with_a_letter_that_the_engine_lacks_is_a_fault_before_any_run() {
    let named = |letter| faults(&[code("n", "", "", &format!("const a{letter} = 1;"))], &[]);
    let (of_unicode_17, of_unicode_18) = ('\u{a7ce}', '\u{58c}');
    assert_eq!((named(of_unicode_17).len(), named(of_unicode_18).len()), (0, 1));
}

#[test]
fn the_deepest_code_that_fits_does_not_overflow_the_parser() {
    for opening in ["(a=", "[", "{", "!", "a=", "a=>", "`${", "({a:", "[...", "a?.", "1+"] {
        let text = opening.repeat((64 << 10) / opening.len());
        assert_eq!(faults(&[code("n", "", "", &text)], &[]).len(), 1, "{opening}");
    }
    let valid = format!("{}1", "!".repeat(65_000));
    assert_eq!(faults(&[code("n", "", "", &valid)], &[]), [""; 0]);
    assert!(
        faults(&[code("n", "", "", &"(".repeat(70_000))], &[])[0].contains("longer than 64 KiB")
    );
}

#[test]
fn tool_nodes_are_checked_against_the_catalog_but_compile_without_it() {
    let nodes = [
        tool("a", "", "a", "git.lgo", &json!({})),
        tool("b", "cuont", "b", "git.log", &json!({"count": "5"})),
    ];
    assert_eq!(
        faults(&nodes, &[]),
        [
            r#"node "a", field "tool": there is no tool "git.lgo""#,
            r#"node "b", field "repo": git.log requires it: add it as an input or a fixed argument"#,
            r#"node "b", field "cuont": git.log has no such argument"#,
            r#"node "b", field "count": git.log takes number here, not text"#,
        ]
    );
    let program = program(&graph(&nodes, &[]));
    assert_eq!(Vec::from_iter(&program.declared.tools), ["git.lgo", "git.log"]);
}

#[test]
fn a_huge_schema_is_read_once_and_quoted_briefly() {
    let names = (0..100_000).map(|number| number.to_string());
    let required: Vec<_> = std::iter::once("x".repeat(1 << 20)).chain(names).collect();
    let definition = Json::of(&json!({"inputSchema": {"required": required}}));
    let nodes: Vec<_> =
        (0..200).map(|id| tool(&format!("n{id}"), "", "", "big.tool", &json!({}))).collect();
    let reads = std::cell::Cell::new(0);
    let found = all_faults(&graph(&nodes, &[]), |_| {
        reads.set(reads.get() + 1);
        Some(definition.clone())
    });
    assert_eq!((reads.get(), found.len()), (1, 100));
    assert!(found.iter().all(|fault| fault.to_string().len() < 500));
}

#[test]
fn declarations_are_checked() {
    let mut graph = graph(&[blank("n")], &[]);
    graph["tools"] = json!(["git.*"]);
    graph["hosts"] = json!(["https://a.example"]);
    graph["limits"] = json!({"timeout": 5, "memoryMiB": 4096});
    let found = all_faults(&graph, catalog);
    let fields: Vec<_> = found.iter().filter_map(|fault| fault.field.as_deref()).collect();
    assert_eq!(fields, ["hosts", "limits.timeout", "limits.memoryMiB", "tools"]);
}

#[test]
fn schemas_come_from_unwired_inputs_and_last_outputs() {
    let nodes = [
        code("a", "q:text tags?:list:text", "x:number", ""),
        code("b", "x q?", "maybe:flag", ""),
        code("c", "x", "sure:file", ""),
    ];
    let edges = [edge_if("a", "b", "x > 1"), edge("a", "c")];
    let program = program(&graph(&nodes, &edges));
    let properties =
        json!({"q": {"type": "string"}, "tags": {"type": "array", "items": {"type": "string"}}});
    let input = json!({"type": "object", "properties": properties, "required": ["q"], "additionalProperties": false});
    assert_eq!(program.input_schema, input.into());
    let properties = json!({"maybe": {"type": "boolean"}, "sure": {"type": "object"}});
    let output = json!({"type": "object", "properties": properties, "required": ["sure"]});
    assert_eq!(program.output_schema, output.into());
}
