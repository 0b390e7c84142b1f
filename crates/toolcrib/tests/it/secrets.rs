//! Secrets reach upstreams, and nobody else.

use serde_json::json;

use crate::support::{
    Era, Gateway, Sandbox, Upstream, assert_contains, assert_lacks, eventually, reading,
};

/// Its quote makes it differ when it is escaped. No output may hold even its end.
const STORED: &str = "sk\"stored-0123456789";
const STORED_END: &str = "stored-0123456789";
const FROM_ENVIRONMENT: &str = "environment-0123456789";

#[tokio::test]
async fn what_an_upstream_echoes_is_masked_everywhere() {
    let echo = format!("keys {STORED} {FROM_ENVIRONMENT}");
    let upstream = Upstream::new(Era::Legacy, ["prints", "fails"].map(reading));
    upstream.script(|script| {
        let nested = json!({"env": echo}).to_string();
        let result = json!({"content": [{"type": "text", "text": nested}], "structuredContent": {"env": echo}});
        script.results.insert("prints".to_owned(), result.into());
        script.errors.insert("fails".to_owned(), json!({"code": 1, "message": echo, "data": [echo]}));
        script.progress = Some(echo.clone());
        script.banner = vec![echo.clone(), format!("stderr:{echo}")];
    });
    let sandbox = Sandbox::new(format!(
        "[clients.ann]\ntoolsets = 'ALL'\n[sources.up]\n{}\nguards.keys = false\nenv = {{ A = '${{secret:a}}', API_KEY = '${{B}}' }}",
        upstream.over_stdio()
    ));
    let sandbox = sandbox.env("B", FROM_ENVIRONMENT).env("TOOLCRIB_LOG", "trace");
    sandbox.command("secret set a").input(format!("{STORED}\n")).output().await.success();
    let gateway = sandbox.serve().await;
    gateway.settle().await;
    let given = upstream.seen(|seen| seen.launches[0]["env"].clone());
    assert_eq!([&given["A"], &given["API_KEY"]], [STORED, FROM_ENVIRONMENT]);

    let mut shown = Vec::new();
    for era in Era::BOTH {
        let ann = gateway.agent("ann", era).await;
        for tool in ["up__prints", "up__fails"] {
            let answer = ann.call(tool, json!({"note": echo})).await;
            shown.extend([answer.message.to_string(), answer.notifications[0].to_string()]);
        }
    }
    eventually("both lines", async || {
        gateway.rpc("source.log", json!({"name": "up"})).await["lines"][1].is_object()
    })
    .await;
    for line in
        ["source log up", "call up.prints --as ann", "call up.fails --as ann", "api audit.list"]
    {
        shown.push(sandbox.run(line).await.to_string());
    }
    shown.push(gateway.stop().await.stderr);
    for text in shown {
        assert_contains(&text, "keys [masked] [masked]");
        assert_lacks(&text, STORED_END);
        assert_lacks(&text, FROM_ENVIRONMENT);
    }
    assert_eq!(sandbox.home_files_holding(STORED_END), ["secrets.toml"]);
    assert_eq!(sandbox.home_files_holding(FROM_ENVIRONMENT), [""; 0]);
}

#[tokio::test]
async fn a_secret_in_a_definition_is_masked() {
    let mut tool = reading("look");
    tool["description"] = json!(format!("uses {STORED}"));
    let upstream = Upstream::new(Era::Modern, [tool]);
    let gateway = Gateway::serving(&upstream.over_http()).await;
    gateway.rpc("secret.set", json!({"name": "a", "value": STORED})).await;
    let to_client =
        gateway.agent("ann", Era::Legacy).await.request("tools/list", "{}").await.result();
    let to_operator = gateway.rpc("tool.list", json!({"definitions": true})).await;
    for listed in [to_client, to_operator] {
        assert_eq!(listed["tools"][0]["description"], "uses [masked]");
        assert_lacks(listed, STORED_END);
    }
}

#[tokio::test]
async fn a_failing_childs_last_words_are_masked() {
    let sandbox = Sandbox::new(
        "[sources.up]\ncommand = 'sh'\nargs = ['-c', 'echo bad key $KEY >&2']\nenv.KEY = '${API_KEY}'",
    );
    let checked = sandbox.env("API_KEY", FROM_ENVIRONMENT).run("check").await.failure();
    assert_contains(&checked, "bad key [masked]");
    assert_lacks(&checked, FROM_ENVIRONMENT);
}

#[tokio::test]
async fn a_value_can_be_set_and_removed_but_never_read() {
    let gateway = Gateway::with("").await;
    let set = gateway.rpc("secret.set", json!({"name": "a", "value": STORED})).await;
    assert_eq!(set, json!({"secrets": ["a"], "uses": []}));
    assert_eq!(gateway.rpc("secret.list", json!({})).await, set);
    assert_eq!(
        gateway.rpc_error("secret.get", json!({"name": "a"})).await,
        "METHOD_NOT_FOUND: method not found: secret.get"
    );
    for mistake in
        [json!({"name": "b c", "value": STORED}), json!({"name": "b", "value": [STORED]})]
    {
        assert_lacks(gateway.rpc_error("secret.set", mistake).await, STORED_END);
    }
    assert_eq!(gateway.rpc("secret.remove", json!({"name": "a"})).await, json!({"removed": true}));
    assert_eq!(gateway.sandbox.home_files_holding(STORED_END), [""; 0]);
}

#[tokio::test]
async fn a_piped_value_loses_only_the_white_space_around_it() {
    let sandbox = Sandbox::new("");
    sandbox.command("secret set a").input(" two words \r\n \r\n").output().await.success();
    assert_contains(sandbox.read(".toolcrib/secrets.toml"), "a = \"two words\"\n");
    let blank = sandbox.command("secret set b").input(" \n").output().await.failure();
    assert_contains(blank.stderr, "the value is empty");
}

#[tokio::test]
async fn a_credential_typed_into_a_command_is_stored_apart_from_the_config() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let sandbox = Sandbox::new("");
    let add = sandbox
        .command(&format!("source add up --url http://{}/mcp --header", upstream.listen(None)));
    add.arg(format!("Authorization: Bearer {STORED_END}")).output().await.success();
    assert_contains(sandbox.config(), "Bearer ${secret:up-Authorization}");
    assert_eq!(sandbox.home_files_holding(STORED_END), ["secrets.toml"]);
    let sent = upstream.seen(|seen| seen.headers[0]["authorization"].clone());
    assert_eq!(sent, format!("Bearer {STORED_END}"));
}

#[tokio::test]
async fn a_credential_typed_into_the_config_is_hidden_from_operators() {
    let gateway = Gateway::with(format!(
        "clients.ci.token = '{STORED_END}'\n\
         [sources.up]\nenabled = false\ncommand = 'x'\nargs = ['--api-key', '{STORED_END}']"
    ))
    .await;
    for method in ["client.list", "source.list"] {
        let listed = gateway.rpc(method, json!({})).await;
        assert_contains(&listed, "[masked]");
        assert_lacks(&listed, STORED_END);
    }
    let with = |key| json!({"name": "up", "patch": {"args": ["--api-key", key, "--quiet"]}});
    let refused = gateway.rpc_error("source.update", with("[masked]2")).await;
    assert_contains(refused, "stands for a hidden value");

    // Behind another flag, it would no longer be known for a credential.
    let moved =
        json!({"name": "up", "patch": {"args": ["--api-key", "${KEY}", "--as", "[masked]"]}});
    assert_contains(gateway.rpc_error("source.update", moved).await, "stands for a hidden value");

    // Given as it is shown, it stands for itself.
    assert_lacks(gateway.rpc("source.update", with("[masked]")).await, STORED_END);
    assert_contains(gateway.sandbox.read(".toolcrib/secrets.toml"), STORED_END);
}

#[tokio::test]
async fn a_mistake_in_a_file_never_quotes_its_value() {
    for (path, text) in [
        (
            "toolcrib.toml",
            format!("[sources.up]\nurl = 'http://localhost'\nheaders = 'Bearer {STORED_END}'"),
        ),
        ("toolcrib.toml", format!("[clients.ci]\n\ntoken = {STORED_END}")),
        ("secrets.toml", format!("\n\nkey = {STORED_END}")),
        ("secrets.toml", format!("\n\nkey = ['{STORED_END}']")),
    ] {
        let sandbox = Sandbox::new("");
        sandbox.write(&format!(".toolcrib/{path}"), text);
        let checked = sandbox.run("check").await.failure();
        assert_contains(&checked, &format!("{path}:3: "));
        assert_lacks(&checked, STORED_END);
    }
}

#[tokio::test]
async fn the_admin_token_is_passed_to_no_source() {
    let sandbox = Sandbox::new("[sources.up]\ncommand = 'x'\nenv.T = '${TOOLCRIB_ADMIN_TOKEN}'");
    let checked = sandbox.env("TOOLCRIB_ADMIN_TOKEN", STORED_END).run("check").await.failure();
    assert_contains(checked.stderr, "TOOLCRIB_ADMIN_TOKEN is never passed on");
}

#[tokio::test]
async fn adding_a_source_stores_a_plain_password_apart_and_names_a_mistyped_secret() {
    let sandbox = Sandbox::new("");
    let line = "source add db --env DB_PASSWORD=swordfish --env A=${secret:db-DB_PASWORD} -- true";
    assert_contains(sandbox.run(line).await.failure().stderr, "did you mean `db-DB_PASSWORD`?");
    assert_eq!(sandbox.home_files_holding("swordfish"), ["secrets.toml"]);
}
