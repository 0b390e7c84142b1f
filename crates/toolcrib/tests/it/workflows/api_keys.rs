//! Secrets reach a workflow's code, and nothing else.

use super::*;

const KEY: &str = "sk-0123456789abcdef";

fn with_key(value: &str) -> Value {
    script_with(
        "return { length: secrets.API.length, key: secrets.API }",
        json!({"apiKeys": {"API": value}}),
    )
}

fn config() -> String {
    AGENT.to_owned() + &rule("*", "allow")
}

#[tokio::test]
async fn api_keys_move_to_the_secret_store_on_a_save() {
    let gateway = Gateway::with(config()).await;
    let saved = save(&gateway, "w", with_key(KEY)).await;
    assert_eq!(
        json!([saved["definition"]["apiKeys"], saved["definition"]["secrets"]]),
        json!([{"API": ""}, ["API"]])
    );
    let agent = gateway.agent("agent", Era::Legacy).await;
    let result = call(&agent, "w").await.result();
    assert_eq!(result["structuredContent"], json!({"length": KEY.len(), "key": "[masked]"}));

    assert_contains(gateway.sandbox.read(".toolcrib/secrets.toml"), KEY);
    let log = gateway.rpc("audit.list", json!({})).await;
    assert_contains(&log, "workflow.save");
    let files =
        [file("w"), ".toolcrib/tools/w/tool.js".to_owned()].map(|it| gateway.sandbox.read(&it));
    assert_lacks(format!("{saved} {result} {log} {files:?} {}", gateway.stderr()), KEY);
}

#[tokio::test]
async fn they_move_out_of_a_file_that_was_placed_by_hand() {
    let sandbox = Sandbox::new(config());
    sandbox.write(&file("w"), with_key(KEY).to_string());
    assert_contains(
        sandbox.run("call --as agent workflow.w").await.success().stdout,
        r#""length":19"#,
    );
    assert_lacks(sandbox.read(&file("w")), KEY);
    assert_contains(sandbox.read(".toolcrib/secrets.toml"), KEY);
}

#[tokio::test]
async fn a_secret_with_another_value_is_never_overwritten() {
    let gateway = Gateway::with(config()).await;
    gateway.rpc("secret.set", json!({"name": "API", "value": "the-other-value"})).await;
    let refusal =
        gateway.rpc_error("workflow.save", json!({"id": "w", "definition": with_key(KEY)})).await;
    assert_eq!(
        refusal,
        "CONFLICT: `apiKeys` has `API`, and a secret of that name has another value"
    );
    assert!(!gateway.sandbox.path(&file("w")).exists());

    let mut socket = gateway.socket().await;
    gateway.sandbox.write(&file("w"), with_key(KEY).to_string());
    socket.event("workflow.changed").await;
    assert_contains(problems(&gateway).await, "a secret of that name has another value");
    assert_contains(gateway.sandbox.read(&file("w")), KEY);
    assert_lacks(gateway.sandbox.read(".toolcrib/secrets.toml"), KEY);
    assert_lacks(gateway.rpc("audit.list", json!({})).await, KEY);

    gateway.rpc("secret.remove", json!({"name": "API"})).await;
    assert_eq!(gateway.agent("agent", Era::Legacy).await.tools().await, ["workflow__w"]);
    assert_lacks(gateway.sandbox.read(&file("w")), KEY);
}

#[tokio::test]
async fn a_save_that_conflicts_stores_no_secret() {
    let gateway = Gateway::with(config()).await;
    gateway
        .rpc_error(
            "workflow.save",
            json!({"id": "w", "definition": with_key(KEY), "revision": "old"}),
        )
        .await;
    assert_eq!(gateway.rpc("secret.list", json!({})).await["secrets"], json!([]));
}

#[tokio::test]
async fn code_sees_only_the_secrets_that_are_declared_and_needs_them_set() {
    let gateway = Gateway::with(config()).await;
    let agent = gateway.agent("agent", Era::Legacy).await;
    gateway.rpc("secret.set", json!({"name": "OTHER", "value": KEY})).await;
    save(
        &gateway,
        "w",
        script_with("return { names: Object.keys(secrets) }", json!({"secrets": ["API"]})),
    )
    .await;
    assert_contains(call(&agent, "w").await.failure(), r#"the secret "API" is not set"#);
    assert_contains(problems(&gateway).await, "the secret `API` is not set");
    gateway.rpc("secret.set", json!({"name": "API", "value": "x"})).await;
    assert_eq!(call(&agent, "w").await.text(), r#"{"names":["API"]}"#);
}

#[tokio::test]
async fn errors_logs_and_traces_are_masked() {
    let gateway = Gateway::with(config()).await;
    let code = "console.log('key', secrets.API); throw new Error(secrets.API)";
    save(&gateway, "w", script_with(code, json!({"apiKeys": {"API": KEY}}))).await;
    save(&gateway, "echo", with_key(KEY)).await;
    let agent = gateway.agent("agent", Era::Legacy).await;
    assert_eq!(
        call(&agent, "w").await.failure(),
        r#"The workflow failed: node "n", line 1: [masked]"#
    );
    for id in ["w", "echo"] {
        let trace = gateway.rpc("workflow.run", json!({"id": id})).await;
        assert_contains(&trace, "[masked]");
        assert_lacks(&trace, KEY);
    }
}

#[tokio::test]
async fn a_secrets_value_is_refused_anywhere_in_a_definition() {
    let gateway = Gateway::with(config()).await;
    let in_code = format!("\nconst key = '{KEY}'");
    gateway.rpc("secret.set", json!({"name": "API", "value": KEY})).await;
    let edge =
        json!({"id": "e", "source": "n", "target": "n", "data": {"constants": {"a": [KEY]}}});
    for (definition, place) in [
        (script(&in_code), r#"node "n", field "code", line 2"#),
        (script_with("", json!({"description": KEY})), r#"field "description""#),
        (script_with("", json!({"x-notes": {KEY: 1}})), r#"field "x-notes""#),
        (script_with("", json!({"edges": [edge]})), r#"edge "e", field "a""#),
    ] {
        for method in ["workflow.save", "workflow.run"] {
            let refusal = gateway.rpc_error(method, json!({"definition": definition})).await;
            assert_contains(
                &refusal,
                &format!(r#"{place}: it holds the value of the secret "API""#),
            );
            assert_lacks(refusal, KEY);
        }
    }
    gateway.sandbox.write("project/w.json", script(&in_code).to_string());
    assert_contains(
        gateway.sandbox.run("workflow import w.json").await.failure().stderr,
        "secrets.API",
    );

    let own = script_with("'a-new-value'", json!({"apiKeys": {"NEW": "a-new-value"}}));
    assert_contains(
        gateway.rpc_error("workflow.save", json!({"definition": own})).await,
        "secrets.NEW",
    );
    assert!(!gateway.sandbox.path(".toolcrib/tools").exists());
}

#[tokio::test]
async fn a_value_that_becomes_a_secret_later_still_runs_and_never_as_its_mask() {
    let gateway = Gateway::with(config()).await;
    save(&gateway, "w", script(&format!("return {{ length: '{KEY}'.length }}"))).await;
    gateway.rpc("secret.set", json!({"name": "API", "value": KEY})).await;
    let agent = gateway.agent("agent", Era::Legacy).await;
    assert_eq!(call(&agent, "w").await.result()["structuredContent"]["length"], KEY.len());
    assert_contains(problems(&gateway).await, "holds a secret's value in plain text");

    let shown = gateway.rpc("workflow.get", json!({"id": "w"})).await["workflow"].take();
    assert_lacks(&shown, KEY);
    for method in ["workflow.save", "workflow.run"] {
        let refusal =
            gateway.rpc_error(method, json!({"id": "w", "definition": shown["definition"]}));
        assert_contains(refusal.await, "stands for a secret's value");
    }
    save(&gateway, "w", script("")).await;
    let refusal = gateway.rpc_error("workflow.restore", json!({"id": "w", "version": 1})).await;
    assert_contains(refusal, "it holds the value of the secret");
}

#[tokio::test]
async fn a_marker_is_refused_unless_the_saved_workflow_has_it_of_its_own() {
    let sandbox = Sandbox::new(config());
    sandbox.write(&file("own"), script("'[masked]'").to_string());
    sandbox.write(&file("plain"), script("").to_string());
    let gateway = sandbox.serve().await;
    save(&gateway, "own", script("\n'[masked]'")).await;
    for id in [Some("own"), Some("plain"), Some("new"), None] {
        for method in ["workflow.save", "workflow.run"] {
            let params = json!({"id": id, "definition": script("'[masked]' + '[masked]'")});
            assert_contains(gateway.rpc_error(method, params).await, "stands for a secret's value");
        }
    }
}

#[tokio::test]
async fn the_advice_for_a_pasted_value_is_code_that_reads_it() {
    let gateway = Gateway::with(config()).await;
    for (name, value) in [("app-API_KEY", "the-first-value"), ("1st", "the-other-value")] {
        gateway.rpc("secret.set", json!({"name": name, "value": value})).await;
        let refusal =
            gateway.rpc_error("workflow.save", json!({"definition": script(value)})).await;
        let code = format!("return {{ size: {}.length }}", refusal.split('`').nth(1).unwrap());
        let params = json!({"definition": script_with(&code, json!({"secrets": [name]}))});
        assert_eq!(
            gateway.rpc("workflow.run", params).await["trace"]["output"]["size"],
            value.len()
        );
    }
}

#[tokio::test]
async fn a_key_cannot_take_the_place_of_a_login() {
    let gateway = Gateway::with(config()).await;
    let definition = script_with("return {}", json!({"apiKeys": {"login:up": KEY}}));
    assert_eq!(
        gateway.rpc_error("workflow.save", json!({"id": "w", "definition": definition})).await,
        "CONFLICT: `apiKeys` has `login:up`, and such names are kept for logins"
    );
    assert!(gateway.sandbox.home_files_holding(KEY).is_empty());
}
