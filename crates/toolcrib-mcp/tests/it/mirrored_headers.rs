//! `x-mcp-header`, as a server checks it and as a client sends it.

use serde_json::{Value, json};
use toolcrib_json::Json;
use toolcrib_mcp::client::{List, ToolCall, Upstream};

use crate::support::endpoint::{Post, TOOL, TestEndpoint, calling};
use crate::support::peers::{HttpPeer, discovered};
use crate::support::{options, over_http, raw, tool_call};

pub(crate) async fn modern() -> (Upstream, HttpPeer) {
    let mut peer = HttpPeer::start().await;
    let connecting = Upstream::connect(over_http(&peer.server.url), options(None).0);
    let (upstream, ()) =
        tokio::join!(connecting, peer.answer("server/discover", discovered(&json!({}))));
    (upstream.unwrap(), peer)
}

pub(crate) async fn assert_only_the_first_is_listed(tools: &[Value]) {
    let (upstream, mut peer) = modern().await;
    let answering = peer.answer("tools/list", json!({"tools": tools}));
    let (listed, ()) = tokio::join!(upstream.list(List::Tools), answering);
    assert_eq!(listed.unwrap().entries, [tools[0].clone().into()]);
}

#[tokio::test]
async fn the_server_holds_modern_calls_to_their_headers() {
    let test = TestEndpoint::new();
    let call = |arguments: Value| Post::modern("tools/call", calling("echo", &arguments));
    let (region, size) = (json!({"region": "é"}), json!({"page": {"size": 42}}));
    let cases = [
        (call(region.clone()).header("mcp-param-region", "=?base64?w6k=?="), 200),
        (call(size.clone()).header("mcp-param-size", "42.0"), 200),
        (call(json!({"region": null})).header("mcp-param-unknown", "x"), 200),
        (Post::legacy("tools/call", calling("echo", &region)), 200),
        (call(region.clone()), 400),
        (call(region).header("mcp-param-region", "é"), 400),
        (call(size).header("mcp-param-size", "43"), 400),
        (call(json!({})).header("mcp-param-region", "west"), 400),
    ];
    for (case, (post, status)) in cases.into_iter().enumerate() {
        assert_eq!(test.status(post).await, status, "case {case}");
    }
}

#[tokio::test]
async fn the_client_encodes_what_http_would_damage() {
    let (upstream, mut peer) = modern().await;
    let definition = raw(TOOL);
    for (region, expected) in [
        ("us west", "us west"),
        (" padded ", "=?base64?IHBhZGRlZCA=?="),
        ("line1\nline2", "=?base64?bGluZTEKbGluZTI=?="),
        ("=?base64?literal?=", "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="),
    ] {
        let arguments = Json::from(json!({"region": region, "page": {"size": -7}}));
        let tool = ToolCall { arguments: &arguments, definition: &definition, ..tool_call("é") };
        let (result, ()) = tokio::join!(upstream.call_tool(tool), async {
            let received = peer.expect("tools/call").await;
            let sent = ["mcp-method", "mcp-name", "mcp-param-region", "mcp-param-size"];
            let values = sent.map(|name| &received.headers[name]);
            assert_eq!(values, ["tools/call", "=?base64?w6k=?=", expected, "-7"]);
            received.answer("{}");
        });
        result.unwrap();
    }
}

#[tokio::test]
async fn a_tool_with_a_broken_annotation_is_left_out() {
    let marked = |kind: &str, name: &str| json!({"type": kind, "x-mcp-header": name});
    let tools = [
        ("kept", json!({"a": marked("boolean", "A"), "b": {"default": {"x-mcp-header": "B"}}})),
        ("empty", json!({"a": marked("string", "")})),
        ("no token", json!({"a": marked("string", "A B")})),
        ("number", json!({"a": marked("number", "A")})),
        ("twice", json!({"a": marked("string", "A"), "b": marked("string", "a")})),
        ("unreachable", json!({"a": {"anyOf": [{"properties": {"b": marked("string", "B")}}]}})),
    ]
    .map(|(name, properties)| json!({"name": name, "inputSchema": {"properties": properties}}));
    assert_only_the_first_is_listed(&tools).await;
}
