//! What callers get: nothing is said to be nothing, and saved workflows give what they always gave.

use super::*;

#[tokio::test]
async fn a_run_that_gives_nothing_says_why_to_all_but_another_workflow() {
    let (gateway, agent) = alone().await;
    let last = json!({"title": "Report", "spec": {"outputs": [{"name": "report"}]}});
    let mut definition = script("return {}");
    definition["nodes"]
        .as_array_mut()
        .unwrap()
        .push(json!({"id": "last", "type": "code", "data": last}));
    definition["edges"] =
        json!([{"id": "e", "source": "n", "target": "last", "data": {"condition": "output.go"}}]);
    save(&gateway, "w", definition).await;
    let why = r#"The workflow gave no result: "Report" was skipped, since an edge that it needs was closed."#;

    let result = call(&agent, "w").await.result();
    assert_eq!(each(&result["content"], "text"), ["{}", why]);
    assert_eq!(json!([result["structuredContent"], result["isError"]]), json!([{}, null]));
    assert_contains(gateway.sandbox.run("workflow run w").await.success().stderr, why);

    save(&gateway, "outer", calling(&["workflow.w"])).await;
    assert_eq!(call(&agent, "outer").await.text(), r#"{"text":"{}"}"#);
}

#[tokio::test]
async fn a_tool_node_without_outputs_gives_the_whole_result_cut_or_not() {
    let sandbox = Sandbox::new(format!("{AGENT}[sources.files]\nroot = \"~/project\""));
    sandbox.write("project/a.txt", "one two");
    let data = json!({"tool": "files.read_file", "arguments": {"path": "a.txt", "max_chars": 3}});
    let definition = json!({"name": "Read", "nodes": [{"id": "n", "type": "tool", "data": data}]});
    sandbox.write(&file("w"), definition.to_string());
    assert_eq!(
        sandbox.run("workflow run w").await.success().json()["text"],
        r#"{"content":"one","truncated":true,"total_chars":7,"offset":0,"chars_read":3}"#
    );
}

#[tokio::test]
async fn a_workflow_of_the_first_release_keeps_its_digest_and_has_no_warning() {
    let definition = value(include_str!("../../homes/0.1.0/home/tools/shout/workflow.json"));
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let gateway = Gateway::with(format!("[sources.notes]\n{}", upstream.over_http())).await;
    let checked = gateway.rpc("workflow.check", json!({"definition": definition})).await;
    let then = include_str!("../../homes/0.1.0/home/tools/shout/tool.js");
    assert_contains(
        checked["code"].as_str().unwrap(),
        then.lines().find(|line| line.contains("digest")).unwrap(),
    );
    assert_eq!(
        json!([checked["analysis"]["faults"], checked["analysis"]["warnings"]]),
        json!([[], []])
    );
}

#[tokio::test]
async fn a_graph_that_never_gives_a_result_is_a_draft_unless_it_changes_something() {
    let (gateway, upstream, agent) = with_upstream(&rule("*", "allow")).await;
    for (tool, list) in [("up.look", "faults"), ("up.change", "warnings")] {
        let nodes = json!([{"id": "n", "type": "tool", "data": {"tool": tool}}, {"id": "off", "type": "code"}]);
        let edges =
            json!([{"id": "e", "source": "n", "target": "off", "data": {"condition": "false"}}]);
        let saved = save(&gateway, "w", json!({"name": "W", "nodes": nodes, "edges": edges})).await;
        assert_eq!(each(&saved["analysis"][list], "kind"), ["unreachable"]);
    }
    call(&agent, "w").await;
    assert_eq!(ran(&upstream), ["change"]);
}
