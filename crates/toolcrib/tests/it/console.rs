//! The console's side of the gateway: its files, signing in, and the methods that exist for it.

use serde_json::{Value, json};

use crate::support::{
    Era, Gateway, Sandbox, Socket, Upstream, assert_contains, assert_lacks, reading, writing,
};

fn code_of(link: &Value) -> &str {
    link.as_str().unwrap().split_once("/#/sign-in/").unwrap().1
}

/// The session's token, or the status of the refusal.
async fn sign_in(gateway: &Gateway, credential: &str) -> Result<String, u16> {
    let response = gateway.request("POST", "/session").bearer(credential).send().await;
    match response.status {
        200 => Ok(response.json().await["token"].as_str().unwrap().to_owned()),
        status => Err(status),
    }
}

/// The scopes that `/ws` gives, or `null`.
async fn scopes_of(gateway: &Gateway, token: &str) -> Value {
    let mut socket = Socket::open(gateway).await;
    let hello = socket.request("connect", Socket::hello(token)).await;
    hello.map_or(Value::Null, |mut hello| hello["auth"]["scopes"].take())
}

async fn with_tools(more: &str) -> (Gateway, Upstream) {
    let upstream = Upstream::new(Era::Legacy, [reading("look"), writing("change")]);
    let source = upstream.over_http();
    let config = format!("[sources.app]\n{source}\n[clients.ann]\ntoolsets = 'ALL'\n{more}");
    (Gateway::with(config).await, upstream)
}

#[tokio::test]
async fn the_page_has_a_strict_policy_and_its_files_are_cached() {
    let gateway = Gateway::with("").await;
    let page = gateway.request("GET", "/").send().await;
    let headers = page.headers.clone();
    let policy = headers["content-security-policy"].to_str().unwrap();
    assert_contains(policy, "default-src 'none'; script-src 'self';");
    assert_contains(policy, "frame-ancestors 'none'");
    assert_lacks(policy, "unsafe");
    assert_eq!(headers["referrer-policy"], "no-referrer");
    assert_eq!(headers["cache-control"], "no-store");
    let again = gateway.request("GET", "/").send().await;
    assert_ne!(again.headers["content-security-policy"], policy, "the nonce is used once");

    let html = page.text().await;
    let script = html.split('"').find(|it| it.starts_with("./assets/index")).unwrap();
    let script = gateway.request("GET", script.trim_start_matches('.')).send().await;
    assert_eq!(script.headers["content-type"], "text/javascript; charset=utf-8");
    assert_contains(script.headers["cache-control"].to_str().unwrap(), "immutable");
    for path in ["/assets/missing.js", "/assets/..%2Findex.html"] {
        assert_eq!(gateway.request("GET", path).send().await.status, 404, "{path}");
    }
}

#[tokio::test]
async fn a_link_works_once_and_its_session_outlives_a_crash() {
    let gateway = Gateway::with("").await;
    assert_eq!(gateway.greeting["link"], Value::Null, "an agent can read a pipe");
    let code = code_of(&gateway.sandbox.json("console").await["link"]).to_owned();
    assert_eq!(scopes_of(&gateway, &code).await, Value::Null);
    let session = sign_in(&gateway, &code).await.unwrap();
    assert_eq!(sign_in(&gateway, &code).await, Err(401));

    let gateway = gateway.crash_and_restart().await;
    assert_eq!(scopes_of(&gateway, &session).await, json!(["operator.admin"]));
    gateway.rpc_as(&session, "client.list", json!({})).await.unwrap();
    assert_eq!(gateway.request("DELETE", "/session").bearer(&session).send().await.status, 200);
    assert_eq!(gateway.request("POST", "/rpc").bearer(&session).send().await.status, 401);
    assert_eq!(scopes_of(&gateway, &session).await, Value::Null);
    let gateway = gateway.crash_and_restart().await;
    assert_eq!(scopes_of(&gateway, &session).await, Value::Null);
}

#[tokio::test]
async fn only_an_operators_own_token_gets_links_and_sessions() {
    let gateway = Gateway::with("[clients.ann]").await;
    let session = sign_in(&gateway, &gateway.admin_token()).await.unwrap();
    for token in [session, gateway.token("ann").await, "guess".to_owned()] {
        assert_eq!(sign_in(&gateway, &token).await, Err(401));
        let link = gateway.request("POST", "/session/link").bearer(&token).send().await;
        assert_eq!(link.status, 401);
    }
}

#[tokio::test]
async fn links_and_sessions_have_their_issuers_scopes_and_end_with_its_token() {
    let gateway = Gateway::with("").await;
    let token = gateway.operator("bo", &["operator.approvals"]).await;
    let link = async || {
        let command = gateway.sandbox.command("console --json").env("TOOLCRIB_ADMIN_TOKEN", &token);
        command.output().await.success().json()["link"].take()
    };
    let (used, unused) = (link().await, link().await);
    assert_lacks(&used, &token);
    let session = sign_in(&gateway, code_of(&used)).await.unwrap();
    assert_eq!(scopes_of(&gateway, &session).await, json!(["operator.approvals"]));

    let refusal = gateway.rpc_as(&session, "client.list", json!({})).await.unwrap_err();
    assert_eq!(refusal["message"], "missing scope: operator.read");
    let mut socket = Socket::connect(&gateway, &session).await;
    gateway.rpc("operator.rotate", json!({"name": "bo"})).await;
    assert_eq!(socket.closed().await, 1008);
    assert_eq!(scopes_of(&gateway, &session).await, Value::Null);
    assert_eq!(sign_in(&gateway, code_of(&unused)).await, Err(401));
}

#[tokio::test]
async fn the_console_command_needs_a_running_gateway() {
    let output = Sandbox::new("").run("console").await.failure();
    assert_contains(output, "no gateway is running");
}

#[tokio::test]
async fn a_pending_result_links_to_its_page_under_the_public_url() {
    let more =
        "[approvals]\nhold_seconds = 0.01\n[server]\npublic_url = 'https://example.com/crib/'";
    let (gateway, _upstream) = with_tools(more).await;
    let called = gateway.rpc("tool.call", json!({"client": "ann", "tool": "app.change"})).await;
    let id = called["pendingApproval"].as_str().unwrap();
    assert_contains(&called["result"], &format!("https://example.com/crib/#/approvals/{id}\""));
}

#[tokio::test]
async fn the_matrix_tells_ungranted_from_blocked() {
    let more = "[clients.bo]\ntoolsets = ['builtin-minimal']\n\
                [[rules]]\ntools = ['app.change']\nwhen = 'args.size > 1'\nthen = 'block'";
    let (gateway, _upstream) = with_tools(more).await;
    assert_eq!(
        gateway.rpc("policy.matrix", json!({"clients": ["ann", "bo"]})).await["rows"],
        json!([
            {"tool": "app.change", "advertisedName": "app__change", "effect": "write", "outcomes": [["ask", "block"], []]},
            {"tool": "app.look", "advertisedName": "app__look", "effect": "read", "outcomes": [["allow"], ["allow"]]},
        ])
    );
}

#[tokio::test]
async fn rules_are_checked_and_tried_without_taking_effect() {
    let (gateway, _upstream) = with_tools("").await;
    let broken = json!({"tools": ["*"], "when": "args.", "then": "block"});
    assert_eq!(gateway.rpc("rule.check", json!({"rule": broken})).await["fault"]["key"], "when");

    let rule = json!({"tools": ["app.l*"], "then": "block"});
    assert_eq!(
        gateway.rpc("rule.check", json!({"rule": rule})).await["tools"],
        json!(["app.look"])
    );
    let trial = json!({"rules": [rule], "client": "ann", "tool": "app.look"});
    assert_eq!(gateway.rpc("rule.try", trial).await["reasons"], json!(["rule 1 says block"]));
    let real = gateway.rpc("policy.explain", json!({"client": "ann", "tool": "app.look"})).await;
    assert_eq!(real["outcome"], "allow");
}

#[tokio::test]
async fn the_series_counts_calls_and_refusals_but_not_admin_changes() {
    let (gateway, _upstream) = with_tools("[[rules]]\ntools = ['*.change']\nthen = 'block'").await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    for tool in ["app__look", "app__look", "app__change"] {
        ann.call(tool, json!({})).await;
    }
    let day = 86_400_000;
    let since = toolcrib_engine::now_ms() - day * 3 / 2;
    let series = async |tool: &str| {
        let params = json!({"sinceMs": since, "bucketMs": day, "buckets": 2, "tool": tool});
        gateway.rpc("audit.series", params).await["buckets"].take()
    };
    let all = series("*").await;
    assert_eq!([&all[0]["calls"], &all[1]["calls"], &all[1]["refused"]], [0, 3, 1]);
    assert!(all[0]["medianMs"].is_null() && all[1]["medianMs"].is_number(), "{all}");
    assert_eq!(series("app.l*").await[1]["calls"], 2);
    let too_many = json!({"sinceMs": 0, "bucketMs": 1, "buckets": 201});
    assert_contains(gateway.rpc_error("audit.series", too_many).await, "must be 1 to 200");
}
