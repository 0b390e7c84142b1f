//! Malformed and oversized messages, after each of which the gateway carries on.

use serde_json::json;
use toolcrib_json::Json;

use crate::support::{Era, Gateway, Upstream, assert_contains, eventually, reading};

fn nested(depth: usize) -> String {
    format!("{}{}", "[".repeat(depth), "]".repeat(depth))
}

#[tokio::test]
async fn malformed_json_rpc_gets_the_specifications_error_on_both_routes() {
    let gateway = Gateway::with("[clients.ann]").await;
    for (path, token, method) in [
        ("/mcp", gateway.token("ann").await, "tools/list"),
        ("/rpc", gateway.admin_token(), "toolset.list"),
    ] {
        for (body, code) in [
            ("", -32700),
            (r#"{"jsonrpc":"2.0","#, -32700),
            ("[]", -32600),
            ("7", -32600),
            (r#"{"id":1,"method":"M"}"#, -32600),
            (r#"{"jsonrpc":"1.0","id":1,"method":"M"}"#, -32600),
            (r#"{"jsonrpc":"2.0","id":1,"method":7}"#, -32600),
            (r#"{"jsonrpc":"2.0","id":{},"method":"M"}"#, -32600),
            (r#"{"jsonrpc":"2.0","id":1,"method":"nothing"}"#, -32601),
        ] {
            let request = gateway.request("POST", path).bearer(&token);
            let reply = request.body(body.replace('M', method)).send().await.json().await;
            assert_eq!(reply["error"]["code"], code, "{path} {body}: {reply}");
        }
    }
}

#[tokio::test]
async fn arguments_that_are_ambiguous_or_no_object_never_reach_the_upstream() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let ann = gateway.agent("ann", Era::Modern).await;
    for arguments in [r#"{"a":1,"\u0061":2}"#, r#"{"in":{"a":1,"a":2}}"#, "[]", "\"text\""] {
        assert_eq!(ann.call("up__look", arguments).await.error()["code"], -32602, "{arguments}");
    }
    assert_eq!(ann.request("tools/call", "{}").await.error()["code"], -32602);
    assert_eq!(upstream.calls(), []);
}

#[tokio::test]
async fn nesting_is_refused_beyond_128() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    // The request, its params and the arguments are the first three levels.
    let arguments = |depth: usize| format!(r#"{{"a":{}}}"#, nested(depth - 3));
    for depth in [129, 100_000] {
        let refused = ann.call("up__look", arguments(depth)).await;
        assert_contains(&refused.error()["message"], "nested deeper than 128");

        let params =
            format!(r#"{{"client":"ann","tool":"up.look","arguments":{}}}"#, arguments(depth));
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tool.call","params":{params}}}"#);
        let rpc = gateway.request("POST", "/rpc").bearer(&gateway.admin_token());
        assert_contains(rpc.body(body).send().await.text().await, "nested too deeply");
    }
    ann.call("up__look", arguments(128)).await.text();
    assert_eq!(upstream.calls().len(), 1);
}

#[tokio::test]
async fn a_request_over_16_mib_is_refused_before_it_is_read() {
    let gateway = Gateway::with("[clients.ann]").await;
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}).to_string();
    for (path, token) in [("/mcp", gateway.token("ann").await), ("/rpc", gateway.admin_token())] {
        let request = gateway.request("POST", path).bearer(&token);
        assert_eq!(request.status_on_announcing((16 << 20) + 1).await, 413, "{path}");
        let largest = ping.clone() + &" ".repeat((16 << 20) - ping.len());
        assert_eq!(request.body(largest).send().await.status, 200, "{path}");
    }
}

#[tokio::test]
async fn an_upstream_message_over_64_mib_fails_only_its_call() {
    let upstream = Upstream::new(Era::Modern, ["huge", "small"].map(reading));
    let huge = Json::parse(format!(r#"{{"content":[],"a":"{}"}}"#, "x".repeat(64 << 20))).unwrap();
    upstream.script(|script| script.results.extend([("huge".to_owned(), huge)]));
    for source in [upstream.over_http(), upstream.over_stdio()] {
        let gateway = Gateway::serving(&source).await;
        let ann = gateway.agent("ann", Era::Modern).await;
        assert_contains(ann.call("up__huge", "{}").await.failure(), "64 MiB");
        eventually("the next call", async || {
            ann.call("up__small", "{}").await.result()["isError"] != true
        })
        .await;
    }
}
