//! What becomes of VS Code's `${input:id}`.

use serde_json::{Value, json};

use super::{sources, user_with};
use crate::support::{Sandbox, assert_contains, each};

fn user_with_variables(env: &Value) -> Sandbox {
    let inputs = json!([
        {"id": "stage", "type": "promptString", "password": false, "default": "production"},
        {"id": "folder", "type": "pickString", "default": "${userHome}/data"},
        {"id": "site", "type": "promptString"},
        {"id": "pin", "type": "promptString", "password": true, "default": "0000"},
    ]);
    let config = json!({"inputs": inputs, "servers": {"a": {"command": "no-srv", "env": env}}});
    user_with(&[("project/mcp.json", &config)])
}

#[tokio::test]
async fn only_a_password_or_an_input_in_a_credentials_place_is_a_secret() {
    let user = user_with_variables(&json!({
        "STAGE": "${input:stage}", "DATA": "${input:folder}", "PIN": "${input:pin}",
        "DB": "db://ann:${input:site}@db", "OTHER": "${input:api-key}",
    }));
    let printed = user.run("import mcp.json").await.success();
    assert_contains(printed, "`toolcrib secret set input-site`");
    let expected = json!({
        "STAGE": "production", "DATA": user.path("data"), "PIN": "${secret:input-pin}",
        "DB": "db://ann:${secret:input-site}@db", "OTHER": "${secret:input-api-key}",
    });
    assert_eq!(sources(&user)["a"]["env"], expected);
}

#[tokio::test]
async fn an_input_without_a_default_waits_for_a_plain_value() {
    let user =
        user_with_variables(&json!({"SITE": "${input:site}.example.com", "PIN": "${input:pin}"}));
    assert_contains(user.run("import mcp.json").await.success(), "`--input site=VALUE`");
    for (slip, cause) in
        [("sight=a", "no server uses `${input:sight}`"), ("pin=1", "is a password")]
    {
        assert_contains(
            user.run(&format!("import mcp.json --input {slip}")).await.failure(),
            cause,
        );
    }
    assert!(!user.path(".toolcrib").exists());

    user.run("import mcp.json --input site=marketing").await.success();
    assert_eq!(sources(&user)["a"]["env"]["SITE"], "marketing.example.com");
    assert_eq!(each(&user.json("import mcp.json").await["servers"], "fate"), ["present"]);
    user.run("source update a --set env.SITE=elsewhere.test --set enabled=false").await.success();
    assert_eq!(each(&user.json("import mcp.json").await["servers"], "fate"), ["skipped"]);
}
