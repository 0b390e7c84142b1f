//! What an editor does with a graph that is not saved.

use super::*;

#[tokio::test]
async fn a_check_gives_what_a_save_would_and_saves_nothing() {
    let (gateway, _upstream, _) = with_upstream("").await;
    let definition = calling(&["up.change"]);
    let checked = gateway.rpc("workflow.check", json!({"definition": definition})).await;
    assert!(!gateway.sandbox.path(".toolcrib/tools").exists());
    assert_eq!(checked["analysis"]["effect"], "write");
    assert_eq!(checked["analysis"], save(&gateway, "w", definition).await["analysis"]);
    assert_eq!(checked["code"], gateway.sandbox.read(".toolcrib/tools/w/tool.js"));
}

#[tokio::test]
async fn a_run_tells_each_nodes_inputs_outputs_logs_and_time() {
    let (gateway, upstream, _) = with_upstream("").await;
    let field = |name| json!([{"name": name, "type": "text"}]);
    let shout = json!({"code": "console.warn('got', word); return { loud: word.toUpperCase() }", "spec": {"inputs": field("word"), "outputs": field("loud")}});
    let send = json!({"tool": "up.change", "spec": {"inputs": field("loud")}});
    let definition = json!({
        "name": "Shout",
        "nodes": [{"id": "shout", "type": "code", "data": shout}, {"id": "send", "type": "tool", "data": send}],
        "edges": [{"id": "e", "source": "shout", "target": "send"}],
    });
    let ran_it = gateway
        .rpc("workflow.run", json!({"definition": definition, "arguments": {"word": "hi"}}))
        .await;
    let (trace, first) = (&ran_it["trace"], &ran_it["trace"]["nodes"][0]);
    assert_eq!(trace["output"], json!({"text": r#"change {"loud":"HI"}"#}));
    assert_eq!(
        json!([first["node"], first["status"], first["inputs"], first["outputs"], first["logs"]]),
        json!(["shout", "done", {"word": "hi"}, {"loud": "HI"}, [{"level": "warn", "text": "got hi"}]])
    );
    assert!(first["durationMs"].is_f64());

    assert_eq!(ran(&upstream), ["change"]);
    let log = logged(&gateway).await;
    assert_eq!(
        json!([log[0]["tool"], log[0]["approvedBy"], log[1]["client"], log[1]["parentId"]]),
        json!(["workflow.(unsaved)", "admin", "operator:admin", log[0]["id"]])
    );
}

#[tokio::test]
async fn a_run_meets_the_blocks_of_the_client_that_it_names() {
    let (gateway, upstream, _) =
        with_upstream(&(rule("up.look", "block") + "clients = [\"agent\"]")).await;
    let run = |client: Option<&str>| {
        gateway.rpc("workflow.run", json!({"definition": calling(&["up.look"]), "client": client}))
    };
    assert_contains(&run(Some("agent")).await["trace"]["error"]["message"], "blocked");
    assert_eq!(ran(&upstream), [""; 0]);
    assert_eq!(run(None).await["trace"]["output"]["text"], "look {}");
}

#[tokio::test]
async fn a_run_approves_nothing_where_nobody_may_approve_their_own_calls() {
    let upstream = Upstream::new(Era::Modern, [reading("look"), writing("change")]);
    let config =
        format!("[approvals]\nself_approval = false\n[sources.up]\n{}", upstream.over_http());
    let gateway = Gateway::with(config).await;
    let fetching = script_with("return {}", json!({"hosts": ["example.com"], "secrets": ["KEY"]}));
    for definition in [calling(&["up.look", "up.change"]), fetching] {
        let refusal = gateway.rpc_error("workflow.run", json!({"definition": definition})).await;
        assert_contains(refusal, "FORBIDDEN: This trial run needs approval");
    }
    gateway.rpc("workflow.run", json!({"definition": calling(&["up.look"])})).await;
    assert_eq!(ran(&upstream), ["look"]);
}

#[tokio::test]
async fn a_run_is_decided_like_a_call_and_its_script_is_on_record() {
    let (gateway, _upstream, _) = with_upstream(&rule("workflow.off", "block")).await;
    gateway.rpc("secret.set", json!({"name": "KEY", "value": "a-stored-value"})).await;
    let definition =
        script_with("return {}", json!({"hosts": ["example.com"], "secrets": ["KEY"]}));
    save(&gateway, "off", definition.clone()).await;
    assert_contains(
        gateway.rpc_error("workflow.run", json!({"id": "off"})).await,
        "rule 1 says block",
    );
    gateway.rpc("workflow.run", json!({"definition": definition})).await;

    let (log, code) = (logged(&gateway).await, gateway.sandbox.read(".toolcrib/tools/off/tool.js"));
    let digest = code.split_once("digest: \"").unwrap().1.split('"').next().unwrap();
    assert_eq!(each(&json!(log), "status"), ["refused", "ok"]);
    for record in &log {
        let script = format!("digest {digest} (tools: none; hosts: example.com; secrets: KEY)");
        assert_contains(&record["reasons"][0], &script);
    }
}

#[tokio::test]
async fn a_draft_does_not_run() {
    let (gateway, _) = alone().await;
    assert_eq!(
        gateway.rpc_error("workflow.run", json!({"definition": calling(&["no.such"])})).await,
        r#"INVALID_REQUEST: a draft cannot run: field "tools": there is no tool "no.such""#
    );
}

#[tokio::test]
async fn a_stopped_run_cancels_its_call_in_flight_and_never_sends_those_that_wait() {
    let (gateway, upstream, agent) = with_upstream("max_concurrent_calls = 1").await;
    save(&gateway, "inner", calling(&["up.change", "up.wait"])).await;
    upstream.hold("change");
    let code = "await Promise.all([1, 2, 3].map(() => tools.call('workflow.inner', {})))";
    let definition = script_with(code, json!({"tools": ["workflow.inner"]}));
    let statuses = async || each(&json!(logged(&gateway).await), "status");
    // The trial, three workflows, and their calls, of which two wait for the source's one place.
    let is_under_way = async {
        upstream.received("tools/call", 1).await;
        eventually("all calls to start", async || statuses().await.len() == 7).await;
    };
    tokio::select! {
        ended = gateway.rpc("workflow.run", json!({"definition": definition})) => panic!("{ended}"),
        () = is_under_way => {}
    }
    eventually("all records to close", async || statuses().await == ["cancelled"; 7]).await;
    // It gets the place although the first call is never released.
    agent.call("up__look", "{}").await.text();
    assert_eq!(ran(&upstream), ["change", "look"]);
}
