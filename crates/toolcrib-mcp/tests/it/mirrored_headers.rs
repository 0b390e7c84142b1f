//! `x-mcp-header`, as a server checks it and as a client sends it.

use http::HeaderMap;
use serde_json::{Value, json};
use toolcrib_json::Json;
use toolcrib_mcp::client::{List, ToolCall, Transport, Upstream};

use crate::support::peers::{HttpPeer, discovered};
use crate::support::served::{Post, Served, TOOL, calling};
use crate::support::{options, raw, tool_call};

pub(crate) async fn modern() -> (Upstream, HttpPeer) {
    let mut peer = HttpPeer::start().await;
    let transport =
        Transport::Http { url: peer.site.url.clone(), headers: HeaderMap::new(), bearer: None };
    let (upstream, ()) = tokio::join!(Upstream::connect(transport, options(None).0), async {
        peer.expect("server/discover").await.answer(discovered(&json!({})));
    });
    (upstream.unwrap(), peer)
}

#[tokio::test]
async fn the_server_holds_modern_calls_to_their_headers() {
    let served = Served::new();
    let call = |arguments: Value| Post::modern("tools/call", calling("echo", &arguments));
    let (region, size) = (json!({"region": "é"}), json!({"page": {"size": 42}}));
    for (case, (post, status)) in [
        (call(region.clone()).header("mcp-param-region", "=?base64?w6k=?="), 200),
        (call(size.clone()).header("mcp-param-size", "42.0"), 200),
        (call(json!({"region": null})).header("mcp-param-unknown", "x"), 200),
        (Post::legacy("tools/call", calling("echo", &region)), 200),
        (call(region.clone()), 400),
        (call(region).header("mcp-param-region", "é"), 400),
        (call(size).header("mcp-param-size", "43"), 400),
        (call(json!({})).header("mcp-param-region", "west"), 400),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(served.send(post).await.status, status, "case {case}");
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
            let visit = peer.expect("tools/call").await;
            let sent = ["mcp-method", "mcp-name", "mcp-param-region", "mcp-param-size"];
            assert_eq!(
                sent.map(|name| &visit.headers[name]),
                ["tools/call", "=?base64?w6k=?=", expected, "-7"]
            );
            visit.answer("{}");
        });
        result.unwrap();
    }
}

#[tokio::test]
async fn a_tool_with_a_broken_annotation_is_left_out() {
    let (upstream, mut peer) = modern().await;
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
    let (listed, ()) = tokio::join!(upstream.list(List::Tools), async {
        peer.expect("tools/list").await.answer(json!({"tools": tools}));
    });
    assert_eq!(listed, Ok(vec![tools[0].clone().into()]));
}
