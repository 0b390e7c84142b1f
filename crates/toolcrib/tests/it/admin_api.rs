//! Who may call which admin method, and the envelope on `/rpc`.

use serde_json::json;

use crate::support::{Gateway, Sandbox, Socket, assert_contains};

#[tokio::test]
async fn each_scope_opens_exactly_its_methods_on_both_transports() {
    let gateway = Gateway::with("").await;
    let schema = gateway.sandbox.run("api --schema").await.success().json();
    let methods = schema["methods"].as_object().unwrap();
    for (name, covered) in [
        ("read", &["read"][..]),
        ("write", &["read", "write"]),
        ("approvals", &["approvals"]),
        ("admin", &["read", "write", "approvals", "admin"]),
    ] {
        let token = gateway.operator(&format!("may-{name}"), &[&format!("operator.{name}")]).await;
        let mut socket = Socket::connect(&gateway, &token).await;
        for (method, declared) in methods {
            let needed = declared["scope"].as_str().unwrap();
            // No method takes this, so one that is open refuses it and changes nothing.
            let params = json!({"no such param": 1});
            let by_rpc = gateway.rpc_as(&token, method, params.clone()).await.unwrap_err();
            let by_socket = socket.request(method, params).await.unwrap_err();
            assert_eq!(by_rpc["message"], by_socket["message"]);
            if covered.contains(&needed.trim_start_matches("operator.")) {
                assert_contains(&by_rpc["message"], &format!("invalid {method} params"));
            } else {
                assert_eq!(
                    by_rpc["message"],
                    format!("missing scope: {needed}"),
                    "{name} {method}"
                );
                assert_eq!(
                    (&by_rpc["code"], &by_socket["code"]),
                    (&json!(-32003), &json!("FORBIDDEN"))
                );
            }
        }
    }
}

#[tokio::test]
async fn whatever_could_widen_access_needs_admin() {
    let schema = Sandbox::empty().run("api --schema").await.success().json();
    for (method, declared) in schema["methods"].as_object().unwrap() {
        let is_about_access = ["toolset.", "client.", "source.", "rule.", "secret.", "operator."]
            .iter()
            .any(|topic| method.starts_with(topic));
        if is_about_access && declared["changes"] == true && method != "source.restart" {
            assert_eq!(declared["scope"], "operator.admin", "{method}");
        }
    }
    let scopes =
        ["toolset.list", "toolset.get", "tool.call"].map(|it| &schema["methods"][it]["scope"]);
    assert_eq!(scopes, ["operator.read", "operator.read", "operator.admin"]);
}

#[tokio::test]
async fn a_clients_token_opens_no_admin_route() {
    let gateway = Gateway::with("clients.ann.toolsets = 'ALL'").await;
    let token = gateway.token("ann").await;
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "toolset.list"});
    assert_eq!(gateway.request("POST", "/rpc").bearer(&token).body(&list).send().await.status, 401);

    let mut socket = Socket::open(&gateway).await;
    assert_eq!(
        socket.request("connect", Socket::hello(&token)).await.unwrap_err()["code"],
        "FORBIDDEN"
    );
    assert_eq!(socket.closed().await, 1008);

    let at_mcp = gateway.request("POST", "/mcp").bearer(&token).body(&list).send().await;
    assert_eq!(at_mcp.json().await["error"]["code"], -32601);
    let command = gateway.sandbox.command("toolset list").env("TOOLCRIB_ADMIN_TOKEN", &token);
    assert_contains(command.output().await.failure().stderr, "does not accept this operator token");
}

#[tokio::test]
async fn an_operators_token_is_hashed_survives_a_restart_and_can_be_revoked() {
    let gateway = Gateway::with("").await;
    let first = gateway.operator("olga", &["operator.read"]).await;
    let gateway = gateway.crash_and_restart().await;
    assert_eq!(gateway.sandbox.home_files_holding(&first), [""; 0]);
    let who = async |token: &str| {
        Some(gateway.rpc_as(token, "gateway.status", json!({})).await.ok()?["operator"].take())
    };
    assert_eq!(who(&first).await, Some(json!("olga")));

    let second = gateway.rpc("operator.rotate", json!({"name": "olga"})).await["token"].take();
    let second = second.as_str().unwrap();
    assert_eq!([who(&first).await, who(second).await], [None, Some(json!("olga"))]);
    gateway.rpc("operator.remove", json!({"name": "olga"})).await;
    assert_eq!(who(second).await, None);
}

#[tokio::test]
async fn the_variable_replaces_the_admin_token_file() {
    let sandbox = Sandbox::new("").env("TOOLCRIB_ADMIN_TOKEN", "from-the-environment");
    sandbox.write(".toolcrib/admin.token", "from-the-file");
    let gateway = sandbox.serve().await;
    gateway.rpc_as("from-the-environment", "client.list", json!({})).await.unwrap();
    gateway.rpc_as("from-the-file", "client.list", json!({})).await.unwrap_err();
    sandbox.run("client list").await.success();
}

#[tokio::test]
async fn a_batch_runs_in_order_and_notifications_get_no_reply() {
    let gateway = Gateway::with("").await;
    let rpc = gateway.request("POST", "/rpc").bearer(&gateway.admin_token());
    let create = |name| json!({"jsonrpc": "2.0", "method": "toolset.create", "params": {"name": name, "tools": []}});
    assert_eq!(rpc.clone().body(create("A")).send().await.status, 204);
    let list = json!({"jsonrpc": "2.0", "id": "l", "method": "toolset.list"});
    let replies = rpc.body(json!([create("B"), list, 7])).send().await.json().await;
    assert_eq!(replies.as_array().unwrap().len(), 2);
    assert_eq!(
        (&replies[0]["id"], &replies[0]["result"]["toolsets"][4]["name"]),
        (&json!("l"), &json!("B"))
    );
    assert_eq!(replies[1]["error"]["code"], -32600);
}

#[tokio::test]
async fn the_reference_page_is_the_generated_one() {
    let generated = Sandbox::empty().run("api --reference").await.success().stdout;
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/api.md"));
    assert!(page.unwrap() == generated, "run: cargo run -- api --reference > docs/api.md");
}
