//! What the endpoint refuses, and how.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::Method;
use http::header::CONTENT_LENGTH;
use http_body::Frame;
use http_body_util::StreamBody;
use serde_json::{Value, json};
use toolcrib_testing::timed;

use crate::support::endpoint::{Post, TestEndpoint, calling, request};

#[tokio::test]
async fn malformed_messages_get_the_errors_of_json_rpc() {
    let test = TestEndpoint::new();
    for (body, code, id) in [
        ("", -32700, json!(null)),
        (r#"{"jsonrpc":"2.0","id":1,"#, -32700, json!(null)),
        ("7", -32600, json!(null)),
        ("[]", -32600, json!(null)),
        (r#"{"id":1,"method":"ping"}"#, -32600, json!(1)),
        (r#"{"jsonrpc":"2.0","id":1}"#, -32600, json!(1)),
        (r#"{"jsonrpc":"2.0","id":1,"method":7}"#, -32600, json!(1)),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, json!(null)),
        (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, -32600, json!(null)),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}"#, -32600, json!(1)),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","m\u0065thod":"x"}"#, -32600, json!(null)),
        (&request(1, "tools/call", r#"{"name":"a","name":"b"}"#), -32600, json!(1)),
        (&request(1, "ping", r#"{"_meta":{"a":1,"a":2}}"#), -32600, json!(1)),
    ] {
        let response = test.send(Post::of(body)).await;
        assert_eq!(response.status, 400, "{body}");
        let reply = response.json().await;
        assert_eq!((&reply["error"]["code"], &reply["id"]), (&json!(code), &id), "{body}");
    }
}

#[tokio::test]
async fn ids_are_echoed_as_they_were_written() {
    let test = TestEndpoint::new();
    for id in ["123456789012345678901234567890", "-0", r#""\u0061""#] {
        let ping = Post::of(format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#));
        let expected = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#);
        assert_eq!(test.send(ping).await.text().await, expected);
    }
}

#[tokio::test]
async fn nesting_is_allowed_to_128_levels() {
    let test = TestEndpoint::new();
    for (depth, status) in [(128, 200), (129, 400), (1_000_000, 400)] {
        let params = format!(r#"{{"a":{}{}}}"#, "[".repeat(depth - 2), "]".repeat(depth - 2));
        assert_eq!(test.status(Post::legacy("ping", params)).await, status, "{depth}");
    }
}

/// The status of a POST whose body comes in `chunks`.
async fn status_of(length: Option<usize>, chunks: impl Stream<Item = Bytes>) -> u16 {
    let body = StreamBody::new(chunks.map(|chunk| Ok::<_, Infallible>(Frame::data(chunk))));
    let mut request = http::Request::post("/").body(body).unwrap();
    request.headers_mut().extend(length.map(|length| (CONTENT_LENGTH, length.into())));
    TestEndpoint::new().endpoint.handle("ann", request).await.status().as_u16()
}

#[tokio::test(start_paused = true)]
async fn a_body_is_bounded_in_size_and_time() {
    let ping = Bytes::from(request(1, "ping", "{}"));
    let padded = |size: usize| stream::iter([ping.clone(), vec![b' '; size - ping.len()].into()]);
    assert_eq!(status_of(None, padded(16 << 20)).await, 200);
    assert_eq!(status_of(None, padded((16 << 20) + 1)).await, 413);
    assert_eq!(status_of(None, stream::repeat(vec![b' '; 1 << 20].into())).await, 413);
    assert_eq!(status_of(Some((16 << 20) + 1), stream::pending()).await, 413);
    let (time, late) = timed(status_of(Some(10), stream::pending())).await;
    assert_eq!((time.as_millis(), late), (30_000, 408));
}

#[tokio::test]
async fn other_methods_and_media_types_are_refused() {
    let test = TestEndpoint::new();
    for method in [Method::GET, Method::DELETE, Method::PUT] {
        assert_eq!(test.status(Post::bare(method)).await, 405);
    }
    let form = Post::legacy("ping", "{}").header("content-type", "text/plain");
    assert_eq!(test.status(form).await, 415);
}

#[tokio::test]
async fn a_modern_request_must_agree_with_its_headers() {
    let test = TestEndpoint::new();
    let call = || Post::modern("tools/call", calling("echo", &json!({})));
    assert_eq!(test.status(call().header("mcp-name", "=?base64?ZWNobw==?=")).await, 200);
    let mut repeated = call();
    repeated.headers.append("mcp-name", "other".parse().unwrap());
    let cases = [
        (call().without("mcp-protocol-version"), (400, -32020)),
        (call().header("mcp-protocol-version", "2025-11-25"), (400, -32020)),
        (call().without("mcp-method"), (400, -32020)),
        (call().header("mcp-method", "Tools/Call"), (400, -32020)),
        (call().without("mcp-name"), (400, -32020)),
        (call().header("mcp-name", "other"), (400, -32020)),
        (call().header("mcp-name", "=?base64?ZWNobw?="), (400, -32020)),
        (repeated, (400, -32020)),
        (call().replace("/protocolVersion", "/x"), (400, -32602)),
        (call().replace("/clientCapabilities", "/x"), (400, -32602)),
        (Post::legacy("server/discover", "{}"), (400, -32602)),
        (Post::modern("nothing", json!({})), (404, -32601)),
        (Post::modern("ping", json!({})), (404, -32601)),
        (Post::modern("initialize", json!({})), (404, -32601)),
        (Post::legacy("nothing", "{}"), (200, -32601)),
    ];
    for (case, (post, fault)) in cases.into_iter().enumerate() {
        assert_eq!(test.send(post).await.fault().await, fault, "case {case}");
    }
}

#[tokio::test]
async fn an_unknown_version_is_told_the_ones_that_discovery_lists() {
    let test = TestEndpoint::new();
    let discover = Post::modern("server/discover", json!({}));
    let found = test.json(discover.clone()).await["result"].take();
    assert_eq!(found["supportedVersions"][0], "2026-07-28");
    assert_eq!(found["instructions"], "Hello, ann.");
    assert_eq!(found["cacheScope"], "private");

    let future = discover.replace("2026-07-28", "2099").header("mcp-protocol-version", "2099");
    let response = test.send(future).await;
    assert_eq!(response.status, 400);
    let error = response.json().await["error"].take();
    assert_eq!(error["code"], -32022);
    let expected = json!({"supported": found["supportedVersions"], "requested": "2099"});
    assert_eq!(error["data"], expected);
}

#[tokio::test]
async fn batches_exist_in_one_revision_and_are_bounded() {
    let test = TestEndpoint::new();
    let note = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
    let initialize = request(2, "initialize", "{}");
    let batch = Post::of(format!("[{},{note},7,{initialize}]", request(1, "ping", "{}")));
    let session = test.open("ann", "2025-03-26").await;
    let replies = test.json(batch.clone().within(&session)).await;
    let summary = |reply: &Value| json!([reply["id"], reply["error"]["code"]]);
    let summaries: Value = replies.as_array().unwrap().iter().map(summary).collect();
    assert_eq!(summaries, json!([[1, null], [null, -32600], [2, -32600]]));

    for (count, status) in [(64, 202), (65, 400)] {
        let notes = Post::of(format!("[{}]", vec![note; count].join(",")));
        assert_eq!(test.status(notes.within(&session)).await, status);
    }
    let later = test.open("ann", "2025-06-18").await;
    assert_eq!(test.send(batch.within(&later)).await.fault().await, (400, -32600));
}

#[tokio::test(start_paused = true)]
async fn a_caller_has_64_mib_of_large_requests_in_flight() {
    let test = TestEndpoint::new();
    let large = |name| {
        let mut post = Post::legacy("tools/call", calling(name, &json!({})));
        post.body.push_str(&" ".repeat((16 << 20) - post.body.len()));
        post
    };
    let mut held = Vec::new();
    for _ in 0..4 {
        held.push(test.hang_up(large("hold")).await);
    }
    let (time, status) = timed(test.status(large("echo"))).await;
    assert_eq!((time.as_secs(), status), (30, 429));
    assert_eq!(test.status(large("echo").by("ben")).await, 200);
    assert_eq!(test.status(Post::legacy("ping", "{}")).await, 200);
    let streamed = stream::iter([request(1, "ping", "{}")])
        .map(|text| Ok::<_, String>(http_body::Frame::data(Bytes::from(text))));
    let streamed =
        http::Request::post("/").body(http_body_util::StreamBody::new(streamed)).unwrap();
    assert_eq!(test.endpoint.handle("ann", streamed).await.status(), 200);
    held.pop();
    assert_eq!(test.status(large("echo")).await, 200);
}

#[tokio::test(start_paused = true)]
async fn a_caller_with_over_64_mib_of_unread_responses_waits() {
    let test = TestEndpoint::new();
    let call = Post::legacy("tools/call", calling("fill", &json!({"bytes": 33 << 20})));
    let ping = || Post::legacy("ping", "{}").header("accept", "application/json");
    let first = test.send(call.clone()).await;
    assert_eq!(test.status(ping()).await, 200);
    let _second = test.send(call).await;
    let (time, status) = timed(test.status(ping())).await;
    assert_eq!((time.as_secs(), status), (30, 429));
    assert_eq!(test.status(ping().by("ben")).await, 200);
    assert_eq!(tokio::join!(test.status(ping()), first.text()).0, 200);
}

#[tokio::test(start_paused = true)]
async fn results_beyond_256_mib_that_are_not_sent_yet_are_dropped() {
    let test = TestEndpoint::new();
    let call = |id| request(id, "tools/call", calling("fill", &json!({"bytes": 60 << 20})));
    let batch = Post::of(format!("[{}]", [1, 2, 3, 4, 5].map(call).join(",")));
    let answers = test.send(batch).await.text().await;
    assert_eq!(answers.len() >> 20, 4 * 60);
    assert!(answers.ends_with(r#"wait to be sent; read them sooner, or ask for less at once"}}]"#));
    assert_eq!(test.status(Post::legacy("ping", "{}")).await, 200);
}

#[tokio::test(start_paused = true)]
async fn a_caller_has_2048_posts_in_flight() {
    let test = TestEndpoint::new();
    let hold = Post::legacy("tools/call", calling("hold", &json!({})))
        .header("accept", "application/json");
    let others = async {
        let _held = futures_util::future::join_all((0..2048).map(|_| test.held())).await;
        let ping = Post::legacy("ping", "{}");
        [test.status(ping.clone()).await, test.status(ping.by("ben")).await]
    };
    let holding = futures_util::future::join_all((0..2048).map(|_| test.status(hold.clone())));
    assert_eq!(tokio::join!(holding, others).1, [429, 200]);
}
