//! What an upstream may send, and how long it is waited for.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;
use tokio::time::timeout;
use toolcrib_json::Json;
use toolcrib_mcp::Era;
use toolcrib_mcp::client::{List, Requester, ToolCall, Upstream};
use toolcrib_testing::timed;

use crate::client_http::without_stream;
use crate::client_pipes::{connect, connect_with};
use crate::mirrored_headers::{assert_only_the_first_is_listed, modern};
use crate::support::peers::{HttpPeer, PipePeer, initialized, result_for};
use crate::support::{Events, call, options, over_http, tool_call, with_clock_held};

#[tokio::test]
async fn a_message_may_have_64_mib() {
    let (piped, mut peer, _) = connect(Era::Legacy).await;
    let (remote, mut server) = without_stream().await;
    for (size, is_refused) in [(64 << 20, false), ((64 << 20) + 1, true)] {
        let reply = |request: &Value| {
            let padding = "x".repeat(size - result_for(request, r#"{"a":""}"#).len());
            result_for(request, format!(r#"{{"a":"{padding}"}}"#))
        };
        let (on_stdio, ()) = tokio::join!(call(&piped), async {
            let request = peer.expect("tools/call").await;
            peer.write(reply(&request)).await;
        });
        let (on_http, ()) = tokio::join!(call(&remote), async {
            let received = server.expect("tools/call").await;
            let body = reply(&received.body);
            received.respond(200, &[("content-type", "application/json")], body);
        });
        for failure in [on_stdio.err(), on_http.err()] {
            assert_eq!(failure.is_some(), is_refused, "{failure:?}");
            assert!(failure.is_none_or(|error| error.to_string().contains("64 MiB")));
        }
    }
}

#[tokio::test]
async fn a_list_has_at_most_50000_entries() {
    let (upstream, mut peer, _) = connect(Era::Legacy).await;
    let mut list = async |count| {
        let page = format!(r#"{{"tools":[{}]}}"#, vec![r#"{"name":"a"}"#; count].join(","));
        tokio::join!(upstream.list(List::Tools), peer.answer("tools/list", page)).0
    };
    assert_eq!(list(50_000).await.unwrap().entries.len(), 50_000);
    let failure = list(50_001).await.unwrap_err().to_string();
    assert_eq!(failure, "the list of tools exceeds 64 MiB or 50000 entries");
}

#[tokio::test]
async fn a_list_may_have_64_mib_in_all_of_its_pages() {
    let (upstream, mut peer, _) = connect(Era::Legacy).await;
    let page = |cursor: &str, size: usize| {
        let start = format!(r#"{{{cursor}"tools":[{{"name":"a","description":""#);
        format!(r#"{start}{}"}}]}}"#, "x".repeat(size - start.len() - 4))
    };
    let (listed, _) = tokio::join!(upstream.list(List::Tools), async {
        peer.answer("tools/list", page(r#""nextCursor":"2","#, 32 << 20)).await;
        peer.answer("tools/list", page("", (32 << 20) + 1)).await
    });
    let failure = listed.map(drop).unwrap_err().to_string();
    assert_eq!(failure, "the list of tools exceeds 64 MiB or 50000 entries");
}

#[tokio::test]
async fn a_prompt_or_a_resource_may_be_nested_128_deep() {
    let (upstream, mut peer, _) = offering("prompts", json!({})).await;
    let [deepest, deeper] = [128, 129].map(|depth| {
        format!(r#"{{"name":"a","x":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1))
    });
    let page = format!(r#"{{"prompts":[{deepest},{deeper}]}}"#);
    let (listed, _) = tokio::join!(upstream.list(List::Prompts), peer.answer("prompts/list", page));
    let listed = listed.unwrap();
    assert_eq!(listed.entries.iter().map(Json::as_str).collect::<Vec<_>>(), [deepest]);
    assert!(listed.flaws[0].ends_with("nested deeper than 128"));
}

#[tokio::test]
async fn a_tool_may_mirror_64_arguments_in_headers() {
    let tools = [64, 65].map(|count| {
        let marked = |n: u32| (n.to_string(), json!({"type": "string", "x-mcp-header": format!("H{n}")}));
        json!({"name": "a", "inputSchema": {"properties": (0..count).map(marked).collect::<Value>()}})
    });
    assert_only_the_first_is_listed(&tools).await;
}

#[tokio::test]
async fn trace_context_over_512_bytes_is_not_repeated_in_a_header() {
    let (upstream, mut peer) = modern().await;
    for (size, is_repeated) in [(512, true), (513, false)] {
        let meta = Json::from(json!({"tracestate": "x".repeat(size)}));
        let requester = Requester { meta: Some(&meta), ..Requester::default() };
        let (result, ()) =
            tokio::join!(upstream.call_tool(ToolCall { requester, ..tool_call("a") }), async {
                let received = peer.expect("tools/call").await;
                assert_eq!(received.headers.contains_key("tracestate"), is_repeated);
                assert!(received.body["params"]["_meta"]["tracestate"].is_string());
                received.answer("{}");
            });
        result.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_has_at_most_100_rounds() {
    let (upstream, mut peer, _) = connect(Era::Modern).await;
    let again = r#"{"resultType":"input_required","requestState":"s"}"#;
    for (last, expected) in [("{}", None), (again, Some("the call is unfinished after 100 rounds"))]
    {
        let (result, _) = tokio::join!(call(&upstream), async {
            for _ in 0..99 {
                peer.answer("tools/call", again).await;
            }
            peer.answer("tools/call", last).await
        });
        assert_eq!(result.err().map(|error| error.to_string()).as_deref(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn beyond_1024_requests_on_one_connection_the_next_waits_its_turn() {
    let (upstream, mut peer, _) = connect(Era::Legacy).await;
    let (results, ()) = tokio::join!(join_all((0..=1024).map(|_| call(&upstream))), async {
        let mut requests = Vec::new();
        while let Ok(request) = timeout(Duration::from_secs(1), peer.read()).await {
            requests.push(request);
        }
        assert_eq!(requests.len(), 1024);
        for request in requests {
            peer.write(result_for(&request, "{}")).await;
        }
        peer.answer("tools/call", "{}").await;
    });
    assert!(results.iter().all(Result::is_ok));
}

async fn offering(capability: &str, details: Value) -> (Upstream, PipePeer, Events) {
    let mut hello = initialized();
    hello["capabilities"][capability] = details;
    connect_with(Era::Legacy, hello).await
}

async fn with_subscriptions() -> (Upstream, PipePeer) {
    let (upstream, peer, _) = offering("resources", json!({"subscribe": true})).await;
    (upstream, peer)
}

#[tokio::test]
async fn an_upstream_is_subscribed_to_at_most_512_resources() {
    let (upstream, mut peer) = with_subscriptions().await;
    let mut subscriptions = Vec::new();
    for uri in (0..512).map(|number| format!("a://{number}")) {
        let (updates, _) =
            tokio::join!(upstream.subscribe(&uri), peer.answer("resources/subscribe", "{}"));
        subscriptions.push(updates.unwrap());
    }
    upstream.subscribe("a://0").await.unwrap();
    let failure = upstream.subscribe("a://512").await.unwrap_err().to_string();
    assert_eq!(failure, "it has 512 subscriptions already");
}

#[tokio::test(start_paused = true)]
async fn a_subscriber_is_told_when_it_is_more_than_64_updates_behind() {
    let (upstream, mut peer) = with_subscriptions().await;
    let (updates, _) =
        tokio::join!(upstream.subscribe("a://b"), peer.answer("resources/subscribe", "{}"));
    for _ in 0..65 {
        peer.notify("notifications/resources/updated", &json!({"uri": "a://b"})).await;
    }
    let (after_them, _) = tokio::join!(call(&upstream), peer.answer("tools/call", "{}"));
    after_them.unwrap();
    assert_eq!(updates.unwrap().recv().await, Err(RecvError::Lagged(1)));
}

#[tokio::test(start_paused = true)]
async fn an_upstream_has_30_seconds_to_confirm_a_subscription() {
    let (upstream, _peer) = with_subscriptions().await;
    let (time, subscribed) = timed(upstream.subscribe("a://b")).await;
    assert_eq!(subscribed.unwrap_err().to_string(), "it did not confirm the subscription");
    assert_eq!(time, Duration::from_secs(30));
}

#[tokio::test(start_paused = true)]
async fn an_upstream_has_30_seconds_to_replace_a_session() {
    let (upstream, mut peer) = with_clock_held(without_stream()).await;
    let forgetting = with_clock_held(async {
        peer.expect("tools/call").await.respond(404, &[], "");
        peer.expect("tools/list").await.respond(404, &[], "");
        peer.expect("initialize").await
    });
    let ((time, result), _unanswered) = tokio::join!(timed(call(&upstream)), forgetting);
    assert!(result.unwrap_err().to_string().ends_with("no answer within 30s"));
    assert_eq!(time, Duration::from_secs(30));
}

/// How long connecting to a legacy server takes to fail, and why it does.
async fn failing_to_connect(url: http::Uri) -> (Duration, String) {
    let connecting = Upstream::connect(over_http(&url), options(Some(Era::Legacy)).0);
    let (time, connected) = timed(connecting).await;
    (time, connected.err().unwrap().to_string())
}

#[tokio::test(start_paused = true)]
async fn an_upstream_has_10_seconds_to_take_a_notification() {
    let mut peer = HttpPeer::start().await;
    let connecting = failing_to_connect(peer.server.url.clone());
    let ignoring = with_clock_held(async {
        peer.answer("initialize", initialized()).await;
        peer.expect("notifications/initialized").await
    });
    let ((time, cause), _unanswered) = tokio::join!(connecting, ignoring);
    assert!(cause.contains("the server does not answer"), "{cause}");
    assert_eq!(time, Duration::from_secs(10));
}

#[tokio::test]
async fn a_refusal_of_up_to_64_kib_is_quoted_to_200_characters() {
    let (upstream, mut peer) = without_stream().await;
    for (size, quoted) in [(201, 200), (64 << 10, 200), ((64 << 10) + 1, 0)] {
        let (result, ()) = tokio::join!(call(&upstream), async {
            peer.expect("tools/call").await.respond(500, &[], "#".repeat(size));
        });
        let cause = result.unwrap_err().to_string();
        assert!(cause.contains("HTTP 500"), "{cause}");
        assert_eq!(cause.matches('#').count(), quoted);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusals_body_has_2_seconds() {
    let mut peer = HttpPeer::start().await;
    let connecting = failing_to_connect(peer.server.url.clone());
    let refusing = with_clock_held(async { peer.expect("initialize").await.open(500, &[]) });
    let ((time, cause), _unfinished) = tokio::join!(connecting, refusing);
    assert!(cause.contains("HTTP 500"), "{cause}");
    assert_eq!(time, Duration::from_secs(2));
}

#[tokio::test(start_paused = true)]
async fn an_old_http_upstream_has_10_seconds_to_name_its_endpoint() {
    let mut peer = HttpPeer::start().await;
    let connecting = failing_to_connect(peer.server.url.clone());
    let withholding = with_clock_held(async {
        peer.expect("initialize").await.respond(405, &[], "");
        peer.expect("GET").await
    });
    let ((time, _), _unanswered) = tokio::join!(connecting, withholding);
    assert_eq!(time, Duration::from_secs(10));
}

#[cfg(target_os = "linux")]
#[tokio::test(start_paused = true)]
async fn connecting_to_an_upstream_may_take_15_seconds() {
    let (address, _sockets) = toolcrib_testing::unanswered_port();
    let (time, cause) = failing_to_connect(format!("http://{address}/").parse().unwrap()).await;
    let expected = format!("`initialize` failed: cannot connect to {address}: no answer in time");
    assert_eq!(cause, expected);
    assert_eq!(time, Duration::from_secs(15));
}
