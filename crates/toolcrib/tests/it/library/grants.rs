//! What a grant lets a client see and call.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use toolcrib::{ClientInfo, ExposurePolicy, Grant, Options, StaticResolver};

use super::{App, catalog_of, listed};
use crate::support::{Agent, Era};

#[tokio::test]
async fn a_client_has_exactly_its_toolsets_however_many() {
    let keys: Vec<_> = (10..22).map(|number| format!("set{number}")).collect();
    let resolver =
        [0, 1, 2, 5, 10].iter().fold(StaticResolver::new(Grant::all()), |all, &count| {
            all.client(count.to_string(), Grant::toolsets(&keys[..count]))
        });
    let app = App::guarded(catalog_of(&keys), resolver, Options::new()).await;
    let tools: Vec<_> = keys.iter().map(|key| format!("{key}__who")).collect();
    for era in Era::BOTH {
        for (id, count) in [("0", 0), ("1", 1), ("2", 2), ("5", 5), ("10", 10), ("all", 12)] {
            let client = app.agent(id, era).await;
            assert_eq!(client.tools().await, tools[..count]);
            for tool in &tools[..count] {
                assert_eq!(client.call(tool, "{}").await.text(), id);
            }
            let absent = ["call_tool", "list_toolsets", "search_tools", "set99__who"];
            for tool in tools[count..].iter().map(String::as_str).chain(absent) {
                let error = json!({"code": -32602, "message": format!("Unknown tool: {tool}")});
                assert_eq!(client.call(tool, "{}").await.error(), error);
            }
        }
    }
}

#[tokio::test]
async fn a_resolver_may_ignore_the_id() {
    let resolver = async |_: ClientInfo| Ok(Grant::toolsets(["a", "a", "gone", "*", "ALL"]));
    let app = App::guarded(catalog_of(&["a", "b"]), resolver, Options::new()).await;
    for post in [app.post(), app.claiming("ann"), app.claiming("bob").header("via", "proxy")] {
        assert_eq!(listed(post).await.unwrap(), ["a__who"]);
    }
}

#[tokio::test]
async fn a_clients_own_policy_narrows_the_servers() {
    let refused = Arc::new(Mutex::new(Vec::new()));
    let noted = refused.clone();
    let limited = (ExposurePolicy::new().max_active_toolsets(1))
        .on_limit_exceeded(move |key, active| noted.lock().push(format!("{key} after {active:?}")));
    let with = |policy| Grant::all().exposure(policy);
    let allowing = |keys: &[&str]| ExposurePolicy::new().allowlist(keys.to_vec());
    let resolver = StaticResolver::new(Grant::all())
        .client("allowed", with(allowing(&["b", "secret"])))
        .client("denied", with(allowing(&["a", "b"]).denylist(["a"])))
        .client("empty", with(allowing(&[])))
        .client("limited", with(limited))
        .client("bare", with(allowing(&["a"]).namespace_tools_with_set_key(false)))
        .client("misspelt", with(ExposurePolicy::new().denylist(["bb"])));
    let options = Options::new().exposure(ExposurePolicy::new().denylist(["secret"]));
    let app = App::guarded(catalog_of(&["a", "b", "secret"]), resolver, options).await;

    for (id, tools) in [
        ("anyone", &["a__who", "b__who"][..]),
        ("allowed", &["b__who"]),
        ("denied", &["b__who"]),
        ("empty", &[]),
        ("limited", &["a__who"]),
        ("bare", &["who"]),
    ] {
        let client = app.agent(id, Era::Modern).await;
        assert_eq!(client.tools().await, tools, "{id}");
        assert_eq!(client.call("secret.who", "{}").await.error()["code"], -32602);
    }
    assert_eq!(*refused.lock(), [r#"b after ["a"]"#]);
    assert_eq!(listed(app.claiming("misspelt")).await, Err(503));
}

#[tokio::test]
async fn each_client_is_told_its_own_server_name() {
    let resolver =
        StaticResolver::new(Grant::none()).client("ann", Grant::none().server_name("Ann's tools"));
    let app = App::guarded(catalog_of(&["a"]), resolver, Options::new().name("Shop")).await;
    for (id, name) in [("ann", "Ann's tools"), ("bob", "Shop"), ("ann", "Ann's tools")] {
        let modern = app.agent(id, Era::Modern).await.request("server/discover", "{}").await;
        assert_eq!(modern.result()["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], name);

        let mut legacy = app.agent(id, Era::Legacy).await;
        legacy.post = app.claiming(id);
        let client = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        assert_eq!(legacy.request("initialize", hello).await.result()["serverInfo"]["name"], name);
    }
}

#[tokio::test]
async fn a_client_has_many_sessions_and_nobody_else_can_use_or_end_one() {
    let app = App::guarded(catalog_of(&["a"]), StaticResolver::new(Grant::all()), Options::new());
    let app = app.await;
    let mut sessions = Vec::new();
    for _ in 0..20 {
        sessions.push(Agent::connect(app.claiming("ann"), Era::Legacy).await);
    }
    let ended = sessions.pop().unwrap();
    assert_eq!(ended.post.clone().method("DELETE").send().await.status, 200);
    assert_eq!(ended.request("tools/list", "{}").await.status, 404);

    for session in sessions {
        let as_bob = session.post.clone().header("mcp-client-id", "bob");
        assert_eq!(as_bob.method("DELETE").send().await.status, 404);
        assert_eq!(session.call("a__who", "{}").await.text(), "ann");
    }
}
