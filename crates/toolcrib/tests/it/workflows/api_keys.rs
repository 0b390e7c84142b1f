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
async fn a_secret_that_is_pasted_into_code_is_hidden_and_not_saved_as_its_mask() {
    let gateway = Gateway::with(config()).await;
    gateway.rpc("secret.set", json!({"name": "API", "value": KEY})).await;
    let shown = save(&gateway, "w", script(&format!("const key = '{KEY}'"))).await;
    assert_lacks(&shown, KEY);
    assert_contains(problems(&gateway).await, "holds a secret's value in plain text");
    let refusal = gateway
        .rpc_error("workflow.save", json!({"id": "w", "definition": shown["definition"]}))
        .await;
    assert_contains(refusal, "stands for a secret's value");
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
