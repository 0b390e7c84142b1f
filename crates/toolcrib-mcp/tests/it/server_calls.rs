//! How results, progress and cancellation reach clients of each era.

use serde_json::json;
use toolcrib_mcp::server::tool_for_legacy;

use crate::support::endpoint::{Post, TOOL, TestEndpoint, calling};
use crate::support::peers::notification;
use crate::support::{ODD_RESULT, raw, value};

const SERVER_INFO: &str = r#""io.modelcontextprotocol/serverInfo":{"name":"crib","version":"1"}"#;

/// What a legacy and a modern client get when the service returns `result`.
async fn delivered(result: &str) -> [String; 2] {
    let params = calling("echo", &json!({"result": "RESULT"}));
    let test = TestEndpoint::new();
    let member = async |post: Post| {
        let reply = raw(&test.send(post.replace(r#""RESULT""#, result)).await.text().await);
        reply.get("result").or(reply.get("error")).unwrap().to_string()
    };
    let legacy = member(Post::legacy("tools/call", &params)).await;
    [legacy, member(Post::modern("tools/call", params)).await]
}

#[tokio::test]
async fn a_result_gains_only_the_envelope_of_its_era() {
    let added = format!(r#"993,{SERVER_INFO}}},"resultType":"complete"}}"#);
    assert_eq!(delivered(ODD_RESULT).await, [ODD_RESULT, &ODD_RESULT.replace("993}}", &added)]);

    let large = format!(r#"{{ "text": "{}" }}"#, "x".repeat(100_000));
    assert_eq!(delivered(&large).await[0], large);
}

#[tokio::test]
async fn a_modern_result_loses_what_a_legacy_client_would_reject() {
    let theirs = SERVER_INFO.replace("crib", "upstream");
    let result = format!(
        r#"{{"resultType":"complete","structuredContent":[1],"_meta":{{{theirs}}},"a":1}}"#
    );
    assert_eq!(delivered(&result).await, [r#"{"a":1}"#, &result.replace("upstream", "crib")]);
}

#[tokio::test]
async fn input_required_is_an_error_to_a_legacy_client() {
    let [legacy, modern] = delivered(r#"{"resultType":"input_required","requestState":"s"}"#).await;
    let message = value(&legacy)["message"].take();
    assert!(message.as_str().unwrap().contains("needs a client of MCP 2026-07-28"));
    assert_eq!(value(&modern)["resultType"], "input_required");
}

#[tokio::test]
async fn retired_error_codes_do_not_reach_a_modern_client() {
    let test = TestEndpoint::new();
    let params = calling("fail", &json!({"code": -32002}));
    assert_eq!(test.send(Post::legacy("tools/call", &params)).await.fault().await, (200, -32002));
    assert_eq!(test.send(Post::modern("tools/call", params)).await.fault().await, (200, -32602));
}

#[test]
fn a_legacy_definition_has_no_output_schema_but_an_object() {
    let kept = raw(r#"{"outputSchema": {"type":"object"}, "name":"a"}"#);
    assert_eq!(tool_for_legacy(&kept), kept);
    let array = raw(r#"{"outputSchema":{"type":"array"},"name":"a"}"#);
    assert_eq!(tool_for_legacy(&array).as_str(), r#"{"name":"a"}"#);
}

#[tokio::test]
async fn a_list_is_one_page() {
    let test = TestEndpoint::new();
    let legacy = test.send(Post::legacy("tools/list", "{}")).await.text().await;
    assert_eq!(legacy, format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"tools":[{TOOL}]}}}}"#));

    let modern = test.json(Post::modern("tools/list", json!({}))).await;
    let hints = r#""resultType":"complete","ttlMs":0,"cacheScope":"private""#;
    let expected = value(&format!(r#"{{"tools":[{TOOL}],{hints},"_meta":{{{SERVER_INFO}}}}}"#));
    assert_eq!(modern["result"], expected);
}

#[tokio::test]
async fn notifications_come_before_the_result_on_a_stream() {
    let test = TestEndpoint::new();
    let params = calling("echo", &json!({"steps": 2, "result": {"a": "BREAK"}}));
    let call = Post::legacy("tools/call", params).replace(r#""BREAK""#, "[\r\n1]");
    let mut response = test.send(call.clone()).await;
    assert_eq!(response.headers["x-accel-buffering"], "no");
    assert_eq!(
        response.event().await.unwrap()["params"],
        json!({"progressToken": "t", "progress": 1})
    );
    assert_eq!(response.event().await.unwrap()["params"]["progress"], 2);
    assert_eq!(response.event().await.unwrap()["result"], json!({"a": [1]}));
    assert_eq!(response.event().await, None);

    let plain = test.json(call.header("accept", "application/json")).await;
    assert_eq!(plain["result"], json!({"a": [1]}));
}

#[tokio::test]
async fn a_client_that_falls_behind_misses_the_oldest_notifications() {
    let call = Post::legacy("tools/call", calling("echo", &json!({"steps": 257})));
    let mut response = TestEndpoint::new().send(call).await;
    assert_eq!(response.event().await.unwrap()["params"]["progress"], 2);
}

#[tokio::test(start_paused = true)]
async fn a_slow_call_is_kept_alive_until_it_finishes() {
    let test = TestEndpoint::new();
    let mut response = test.send(Post::modern("tools/call", calling("hold", &json!({})))).await;
    assert_eq!(response.headers["content-type"], "text/event-stream");
    for _ in 0..5 {
        response.assert_quiet().await;
    }
    test.held().await.send(()).unwrap();
    assert_eq!(response.event().await.unwrap()["result"]["content"][0]["text"], "ok");
}

/// Whether a call still runs a while after its client hung up.
async fn survives_hanging_up(call: Post, once_streaming: bool) -> bool {
    let test = TestEndpoint::new();
    let mut held = if once_streaming {
        drop(test.send(call).await);
        test.held().await
    } else {
        test.hang_up(call).await
    };
    tokio::time::timeout(std::time::Duration::from_mins(1), held.closed()).await.is_err()
}

#[tokio::test(start_paused = true)]
async fn hanging_up_cancels_a_modern_call_but_not_a_legacy_one() {
    let params = calling("hold", &json!({}));
    for once_streaming in [false, true] {
        assert!(survives_hanging_up(Post::legacy("tools/call", &params), once_streaming).await);
        let modern = Post::modern("tools/call", params.clone());
        assert!(!survives_hanging_up(modern, once_streaming).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_legacy_call_is_cancelled_from_its_own_session_only() {
    let test = TestEndpoint::new();
    let own = test.open("ann", "2025-11-25").await;
    let other = test.open("ann", "2025-11-25").await;
    let call = Post::legacy("tools/call", calling("hold", &json!({})));
    let mut response = test.send(call.within(&own)).await;
    let mut held = test.held().await;

    let cancel = Post::of(notification("notifications/cancelled", &json!({"requestId": 1})));
    for stranger in [cancel.clone(), cancel.clone().within(&other)] {
        assert_eq!(test.status(stranger).await, 202);
    }
    response.assert_quiet().await;
    assert!(!held.is_closed());

    test.send(cancel.within(&own)).await;
    held.closed().await;
    assert_eq!(response.event().await, None);
}
