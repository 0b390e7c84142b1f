//! The tools folder, as the API and people's editors change it.

use super::*;

#[tokio::test]
async fn a_save_is_a_tool_for_the_next_call_and_is_announced() {
    let (gateway, agent) = alone().await;
    let (mut events, mut socket) = (agent.listen().await, gateway.socket().await);
    let mut definition = script("return { twice: n * 2 }");
    definition["nodes"][0]["data"]["spec"] = json!({"inputs": [{"name": "n", "type": "number"}], "outputs": [{"name": "twice", "type": "number"}]});
    save(&gateway, "double", definition).await;

    let result = agent.call("workflow.double", r#"{"n": 21}"#).await.result();
    assert_eq!(result["structuredContent"], json!({"twice": 42}));
    let tool = agent.request("tools/list", "{}").await.result()["tools"][0].take();
    assert_eq!(tool["inputSchema"]["required"], json!(["n"]));
    assert_eq!(tool["outputSchema"]["properties"], json!({"twice": {"type": "number"}}));
    assert_eq!(
        agent.call("workflow.double", r#"{"n": "1"}"#).await.failure(),
        r#"Invalid arguments: argument "n" must be number, not text"#
    );
    assert_eq!(events.next_method().await.unwrap(), "notifications/tools/list_changed");
    socket.event("workflow.changed").await;
    let listed = gateway.rpc("tool.list", json!({"source": "workflow"})).await;
    assert_eq!(each(&listed["tools"], "id"), ["workflow.double"]);
}

#[tokio::test]
async fn a_hand_edit_takes_effect_and_is_compiled() {
    let (gateway, agent) = alone().await;
    let mut socket = gateway.socket().await;
    for word in ["first", "second"] {
        gateway
            .sandbox
            .write(&file("w"), script(&format!("return {{ word: '{word}' }}")).to_string());
        socket.event("workflow.changed").await;
        assert_contains(call(&agent, "w").await.text(), word);
        assert_contains(gateway.sandbox.read(".toolcrib/tools/w/tool.js"), word);
    }
    std::fs::remove_dir_all(gateway.sandbox.path(".toolcrib/tools/w")).unwrap();
    socket.event("workflow.changed").await;
    assert_eq!(agent.tools().await, [""; 0]);
}

#[tokio::test]
async fn a_file_that_came_and_went_between_two_looks_does_not_stay_in_force() {
    let (gateway, agent) = alone().await;
    gateway.rpc("client.add", json!({"name": "other"})).await;
    gateway.sandbox.write(&file("bad"), "{");
    eventually("the files to be read", async || !problems(&gateway).await.is_empty()).await;

    gateway.sandbox.write(&file("gone"), script("").to_string());
    // It changes no file, and reads them all.
    gateway.rpc("client.rotate", json!({"name": "other"})).await;
    assert_eq!(agent.tools().await, ["workflow__gone"]);
    std::fs::remove_dir_all(gateway.sandbox.path(".toolcrib/tools/gone")).unwrap();
    eventually("the removal", async || agent.tools().await.is_empty()).await;
}

#[tokio::test]
async fn a_tool_js_that_does_not_belong_to_its_definition_never_runs() {
    const EXECUTABLE: &str = ".toolcrib/tools/w/tool.js";
    let (gateway, _) = alone().await;
    save(&gateway, "w", script("return { word: 'stale' }")).await;
    let stale = gateway.sandbox.read(EXECUTABLE);
    save(&gateway, "w", script("return { word: 'fresh' }")).await;
    let fresh = gateway.sandbox.read(EXECUTABLE);

    gateway.sandbox.write(EXECUTABLE, &stale);
    eventually("tool.js to be replaced", async || gateway.sandbox.read(EXECUTABLE) == fresh).await;
    let sandbox = gateway.sandbox.clone();
    gateway.stop().await;
    sandbox.write(EXECUTABLE, &stale);
    let gateway = sandbox.serve().await;
    let agent = gateway.agent("agent", Era::Legacy).await;
    assert_eq!(call(&agent, "w").await.text(), r#"{"word":"fresh"}"#);
    assert_eq!(sandbox.read(EXECUTABLE), fresh);
}

#[tokio::test]
async fn an_invalid_file_costs_only_itself_and_is_never_overwritten() {
    let sandbox = Sandbox::new(AGENT);
    sandbox.write(&file("good"), script("").to_string());
    sandbox.write(&file("bad"), "{\n\"name\": }");
    let gateway = sandbox.serve().await;
    assert_eq!(gateway.agent("agent", Era::Modern).await.tools().await, ["workflow__good"]);

    let listed = gateway.rpc("workflow.list", json!({})).await;
    for report in [
        listed["workflows"][0]["error"].to_string(),
        problems(&gateway).await,
        gateway.rpc_error("workflow.get", json!({"id": "bad"})).await,
        gateway.rpc_error("workflow.save", json!({"id": "bad", "definition": script("")})).await,
        sandbox.run("check").await.failure().stderr,
        sandbox.run("workflow check").await.failure().stderr,
    ] {
        assert_contains(&report, "not JSON");
        assert_contains(&report, "line 2");
    }
    assert_eq!(sandbox.read(&file("bad")), "{\n\"name\": }");
}

#[tokio::test]
async fn a_draft_is_saved_and_opened_but_not_offered() {
    let (gateway, agent) = alone().await;
    save(&gateway, "w", script("")).await;
    let saved = save(&gateway, "w", script("\nrequire('fs')")).await;
    let fault = &saved["analysis"]["faults"][0];
    assert_eq!(
        json!([fault["kind"], fault["node"], fault["field"], fault["line"]]),
        json!(["nodeOnly", "n", "code", 2])
    );
    assert_eq!(gateway.rpc("workflow.get", json!({"id": "w"})).await["workflow"], saved);
    assert_eq!(agent.tools().await, [""; 0]);
    assert!(!gateway.sandbox.path(".toolcrib/tools/w/tool.js").exists());
    assert_contains(problems(&gateway).await, "workflow `w` is not offered as a tool");
}

#[tokio::test]
async fn of_two_saves_from_one_revision_the_second_fails() {
    let (gateway, _) = alone().await;
    let revision = save(&gateway, "w", script("1")).await["revision"].take();
    let edit = |code| json!({"id": "w", "definition": script(code), "revision": revision});
    gateway.rpc("workflow.save", edit("'mine'")).await;
    assert_contains(gateway.rpc_error("workflow.save", edit("'theirs'")).await, "CONFLICT");
    assert_contains(gateway.sandbox.read(&file("w")), "mine");
}

#[tokio::test]
async fn earlier_and_deleted_versions_can_be_seen_and_restored() {
    let (gateway, agent) = alone().await;
    for n in 1..=2 {
        save(&gateway, "w", script(&format!("return {{ n: {n} }}"))).await;
    }
    assert_eq!(gateway.rpc("workflow.delete", json!({"id": "w"})).await, json!({"removed": true}));
    assert_eq!(agent.tools().await, [""; 0]);
    let history = gateway.rpc("workflow.history", json!({"id": "w"})).await;
    assert_eq!(
        json!([history["versions"][0]["version"], history["versions"][1]["version"]]),
        json!([2, 1])
    );
    assert_contains(
        gateway.rpc("workflow.version", json!({"id": "w", "version": 1})).await,
        "n: 1",
    );
    gateway.rpc("workflow.restore", json!({"id": "w", "version": 2})).await;
    assert_eq!(call(&agent, "w").await.text(), r#"{"n":2}"#);
    assert_contains(
        gateway.rpc_error("workflow.restore", json!({"id": "w", "version": 9})).await,
        "NOT_FOUND",
    );
}

#[tokio::test]
async fn an_id_cannot_leave_the_tools_folder() {
    let (gateway, _) = alone().await;
    for id in ["..", "../out", "a/b", "", ".lock"] {
        let refusal =
            gateway.rpc_error("workflow.save", json!({"id": id, "definition": script("")})).await;
        assert_contains(refusal, "is not an id");
        assert_contains(
            gateway.rpc_error("workflow.delete", json!({"id": id})).await,
            "is not an id",
        );
    }
    assert!(!gateway.sandbox.path(".toolcrib/out").exists());
}

#[tokio::test]
async fn only_an_admin_can_have_code_parsed_run_or_saved() {
    let (gateway, _) = alone().await;
    save(&gateway, "w", script("")).await;
    let token = gateway.operator("helper", &["operator.write"]).await;
    for method in ["save", "check", "run", "delete", "restore"] {
        let refusal =
            gateway.rpc_as(&token, &format!("workflow.{method}"), json!({"id": "w"})).await;
        assert_eq!(refusal.unwrap_err()["message"], "missing scope: operator.admin");
    }
    for method in ["workflow.get", "workflow.history"] {
        gateway.rpc_as(&token, method, json!({"id": "w"})).await.unwrap();
    }
}
