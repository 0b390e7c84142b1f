//! The workflows that a change to another one breaks are named before it is made.

use super::*;

/// Takes these arguments and gives these outputs.
fn with_fields(inputs: &[&str], outputs: &[&str]) -> Value {
    let fields =
        |names: &[&str]| names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>();
    let mut definition = script("return input");
    definition["nodes"][0]["data"]["spec"] =
        json!({"inputs": fields(inputs), "outputs": fields(outputs)});
    definition
}

/// `node` calls `inner` from a tool node, `code` from its code, and `top` calls `node`.
fn with_callers() -> Sandbox {
    let sandbox = Sandbox::new(AGENT);
    let data = json!({"tool": "workflow.inner", "arguments": {"a": 1}, "spec": {"outputs": [{"name": "a"}]}});
    let by_node = json!({"name": "Node", "nodes": [{"id": "n", "type": "tool", "data": data}]});
    for (id, definition) in [
        ("inner", with_fields(&["a"], &["a"])),
        ("node", by_node),
        ("code", calling(&["workflow.inner"])),
        ("top", calling(&["workflow.node"])),
    ] {
        sandbox.write(&file(id), definition.to_string());
    }
    sandbox
}

#[tokio::test]
async fn a_check_names_the_callers_that_a_save_would_break() {
    let gateway = with_callers().serve().await;
    let breaks = async |definition: Value| {
        gateway.rpc("workflow.check", json!({"id": "inner", "definition": definition})).await["breaks"].take()
    };
    assert_eq!(breaks(with_fields(&["a"], &["a", "more"])).await, json!({}));

    let by_argument = breaks(with_fields(&["a", "b"], &["a"])).await;
    assert_contains(&by_argument["node"], "b: workflow.inner requires it");
    assert_contains(&by_argument["code"], "which now requires");
    assert_contains(&by_argument["top"], "workflow.node");

    let mut needs_secret = with_fields(&["a"], &["a"]);
    needs_secret["secrets"] = json!(["UNSET"]);
    for definition in [with_fields(&["a"], &["b"]), script("syntax error"), needs_secret] {
        let broken = breaks(definition).await;
        let ids: Vec<_> = broken.as_object().unwrap().keys().collect();
        assert_eq!(ids, ["code", "node", "top"]);
    }
}

#[tokio::test]
async fn a_tool_node_breaks_with_what_it_takes_and_one_that_takes_all_with_any_output() {
    let (gateway, _) = alone().await;
    save(&gateway, "inner", with_fields(&[], &["a", "b"])).await;
    for output in ["a", "data", "text"] {
        let data = json!({"tool": "workflow.inner", "spec": {"outputs": [{"name": output}]}});
        let nodes = json!([{"id": "n", "type": "tool", "data": data}]);
        save(&gateway, output, json!({"name": output, "nodes": nodes})).await;
    }
    for (outputs, expected) in [
        (&["a", "b", "c"][..], &[][..]),
        (&["a", "c"], &["data", "text"]),
        (&["a", "b", "text"], &["text"]),
        (&[], &["a", "data", "text"]),
    ] {
        let params = json!({"id": "inner", "definition": with_fields(&[], outputs)});
        let checked = gateway.rpc("workflow.check", params).await;
        let broken: Vec<_> = checked["breaks"].as_object().unwrap().keys().collect();
        assert_eq!(broken, expected, "{outputs:?}");
    }
}

#[tokio::test]
async fn the_commands_name_them_and_without_a_terminal_go_on() {
    let sandbox = with_callers();
    sandbox.write("project/w.json", with_fields(&["b"], &["a"]).to_string());
    let names_all = async |line: &str| {
        let told = sandbox.run(line).await.success().stderr;
        for id in ["code", "node", "top"] {
            assert_contains(&told, &format!("warning: this breaks workflow.{id}: "));
        }
    };
    names_all("workflow import w.json --id inner").await;
    sandbox.run("workflow restore inner 1").await.success();
    names_all("workflow restore inner 2").await;
    names_all("workflow delete inner").await;
}

#[tokio::test]
async fn a_secret_without_a_value_is_told_of_the_callers_too() {
    let sandbox = Sandbox::new(AGENT);
    sandbox.write(&file("inner"), script_with("", json!({"secrets": ["KEY"]})).to_string());
    sandbox.write(&file("outer"), calling(&["workflow.inner"]).to_string());
    assert_contains(sandbox.run("workflow list").await.success().stdout, "outer  needs a secret");
}

#[tokio::test]
async fn removing_a_secret_names_the_callers_too() {
    let (gateway, _) = alone().await;
    save(&gateway, "inner", script_with("", json!({"apiKeys": {"KEY": "a-stored-value"}}))).await;
    save(&gateway, "outer", calling(&["workflow.inner"])).await;
    let told = gateway.sandbox.run("secret remove KEY").await.success().stderr;
    assert_contains(told, "the workflow `outer` needs it");
}

#[tokio::test]
async fn a_tool_that_is_refused_to_everyone_is_told_of_the_callers_too() {
    let rules = rule("up.wait", "block") + &rule("up.look", "block") + "clients = ['agent']";
    let (gateway, _upstream, agent) = with_upstream(&format!("read_only = true\n{rules}")).await;
    let by_node = |tool| json!({"name": "Node", "nodes": [{"id": "n", "type": "tool", "data": {"tool": tool}}]});
    let read_only = "up.change cannot be called, since its source is read-only";
    for (id, tool, blocked) in [
        ("change", "up.change", Some(read_only)),
        ("outer", "workflow.change", Some(read_only)),
        ("wait", "up.wait", Some("up.wait cannot be called, since a rule blocks it")),
        ("look", "up.look", None),
    ] {
        assert_eq!(save(&gateway, id, by_node(tool)).await["analysis"]["blocked"], json!(blocked));
        call(&agent, id).await.failure();
    }
    assert_contains(gateway.sandbox.run("workflow list").await.success().stdout, "outer   blocked");

    // Code may do without the call.
    let analysis = save(&gateway, "code", calling(&["up.change"])).await["analysis"].take();
    assert_eq!(
        json!([analysis["blocked"], analysis["warnings"][0]["message"]]),
        json!([null, read_only])
    );
}
