//! An upstream over HTTP: sessions, the forms of a reply, and what errors may say.

use futures_util::future::join_all;
use http::HeaderMap;
use serde_json::json;
use toolcrib_mcp::client::{Delivery, RequestError, Transport, Upstream};
use toolcrib_mcp::{ListKind, Version};
use toolcrib_testing::refusing_port;

use crate::support::endpoint::TestEndpoint;
use crate::support::peers::{
    HttpPeer, Received, discovered, error_for, initialized, notification, result_for,
};
use crate::support::{Event, Events, ODD_RESULT, call, options, over_http, raw, tool_call};

pub(crate) async fn open_session(peer: &mut HttpPeer, session: &str) {
    let received = peer.expect("initialize").await;
    assert!(!received.headers.contains_key("mcp-session-id"));
    received.answer_in_session(session, initialized());
    let received = peer.expect("notifications/initialized").await;
    assert_eq!(received.headers["mcp-session-id"], session);
    assert_eq!(received.headers["mcp-protocol-version"], "2025-06-18");
    received.respond(202, &[], "");
}

/// A legacy upstream in session `s1`, whose GET is answered by `on_get`.
pub(crate) async fn legacy<T>(
    on_get: impl FnOnce(Received) -> T,
) -> (Upstream, HttpPeer, Events, T) {
    let mut peer = HttpPeer::start().await;
    let (options, events) = options(None);
    let transport = over_http(&peer.server.url);
    let (upstream, stream) = tokio::join!(Upstream::connect(transport, options), async {
        peer.expect("server/discover").await.respond(400, &[], "no session");
        open_session(&mut peer, "s1").await;
        on_get(peer.expect("GET").await)
    });
    (upstream.unwrap(), peer, events, stream)
}

pub(crate) async fn without_stream() -> (Upstream, HttpPeer) {
    let (upstream, peer, _, ()) = legacy(|get| get.respond(405, &[], "")).await;
    (upstream, peer)
}

/// The cause and delivery of a call that is answered by `respond`.
async fn failure(
    upstream: &Upstream,
    peer: &mut HttpPeer,
    respond: impl FnOnce(Received),
) -> (String, Delivery) {
    match tokio::join!(call(upstream), async { respond(peer.expect("tools/call").await) }).0 {
        Err(RequestError::Transport { cause, delivery }) => (cause, delivery),
        other => panic!("not a transport error: {other:?}"),
    }
}

#[tokio::test]
async fn a_reply_is_read_whatever_its_label() {
    let (upstream, mut peer) = without_stream().await;
    for (label, body) in [
        ("application/json; charset=utf-8", "\u{feff}ANSWER"),
        ("text/event-stream", "\r\nANSWER\r\n"),
        ("text/event-stream; charset=utf-8", "\u{feff}: hi\r\rid: 1\rdata:\r\rdata:ANSWER\r\r"),
        ("text/event-stream", "data: [\r\ndata: ANSWER]\r\n\r\n"),
        ("application/json", "event: message\ndata: ANSWER"),
        (
            "text/event-stream",
            "[stray]\n\ndata: no JSON\n\nevent: ping\ndata: 1\n\ndata: ANSWER\n\n",
        ),
        ("application/json", "[7, ANSWER]"),
    ] {
        let (result, ()) = tokio::join!(call(&upstream), async {
            let received = peer.expect("tools/call").await;
            let body = body.replace("ANSWER", &result_for(&received.body, ODD_RESULT));
            let chunks = received.open(200, &[("content-type", label)]);
            body.chars().for_each(|piece| chunks.send(piece.into()).unwrap());
        });
        assert_eq!(result, Ok(raw(ODD_RESULT)), "{body:?}");
    }
}

#[tokio::test]
async fn a_reply_without_an_answer_is_never_a_success() {
    let (upstream, mut peer) = without_stream().await;
    let foreign = result_for(&json!({"id": 999}), "{}");
    for body in
        ["", ": only a comment\n\n", "<html>Sign in</html>", r#"{"ok":true}"#, "{", &foreign]
    {
        let (cause, delivery) =
            failure(&upstream, &mut peer, |received| received.respond(200, &[], body)).await;
        assert!(cause.contains("without an answer") && cause.ends_with(body.trim()), "{cause}");
        assert_eq!(delivery, Delivery::PossiblyRan);
    }
}

#[tokio::test]
async fn a_malformed_answer_fails_its_call_though_the_stream_stays_open() {
    let (upstream, mut peer) = without_stream().await;
    let mut open = None;
    let malformed = |received: Received| {
        let event = format!("data: {}\n\n", result_for(&received.body, r#"{"mean":nan}"#));
        open.insert(received.stream()).send(event).unwrap();
    };
    assert_eq!(failure(&upstream, &mut peer, malformed).await.0, "the reply is not valid JSON");
}

#[tokio::test]
async fn a_reply_over_64_mib_is_refused_and_the_next_call_works() {
    let (upstream, mut peer) = without_stream().await;
    for opening in [r#"{"a":""#, "data: "] {
        let flood = |received: Received| {
            let chunks = received.stream();
            chunks.send(opening.into()).unwrap();
            (0..65).for_each(|_| chunks.send("x".repeat(1 << 20)).unwrap());
        };
        assert_eq!(failure(&upstream, &mut peer, flood).await.0, "the reply is larger than 64 MiB");
    }
    let (result, ()) = tokio::join!(call(&upstream), peer.answer("tools/call", "{}"));
    assert_eq!(result, Ok(raw("{}")));
}

#[tokio::test]
async fn a_call_that_may_have_run_is_not_sent_again() {
    let (upstream, mut peer) = without_stream().await;
    assert_eq!(failure(&upstream, &mut peer, drop).await.1, Delivery::PossiblyRan);
    let (cause, delivery) =
        failure(&upstream, &mut peer, |received| received.respond(502, &[], "a\r\nb")).await;
    assert_eq!(cause, "the server answered HTTP 502 Bad Gateway: a b");
    assert_eq!(delivery, Delivery::PossiblyRan);

    let (result, ()) = tokio::join!(call(&upstream), async {
        let received = peer.expect("tools/call").await;
        let body = error_for(&received.body, 404);
        received.respond(404, &[], body);
    });
    assert!(matches!(result, Err(RequestError::Rpc(error)) if error.code == 404));
    assert!(peer.requests.is_empty());
}

#[tokio::test]
async fn a_forgotten_session_is_opened_once_for_all_waiting_calls() {
    for (status, body) in [(404, ""), (400, "Bad Request: No valid session ID provided")] {
        let (upstream, mut peer) = without_stream().await;
        let (results, ()) = tokio::join!(join_all([call(&upstream), call(&upstream)]), async {
            for method in ["tools/call", "tools/list"] {
                for received in [peer.expect(method).await, peer.expect(method).await] {
                    received.respond(status, &[], body);
                }
            }
            open_session(&mut peer, "s2").await;
            for received in [peer.expect("tools/call").await, peer.expect("tools/call").await] {
                assert_eq!(received.headers["mcp-session-id"], "s2");
                received.answer("{}");
            }
        });
        assert_eq!(results, [Ok(raw("{}")), Ok(raw("{}"))]);

        tokio::join!(upstream.close(), async {
            assert_eq!(peer.expect("DELETE").await.headers["mcp-session-id"], "s2");
        });
    }
}

#[tokio::test]
async fn a_session_that_cannot_be_replaced_fails_the_call_unsent() {
    let (upstream, mut peer) = without_stream().await;
    let (result, ()) = tokio::join!(call(&upstream), async {
        peer.expect("tools/call").await.respond(404, &[], "");
        peer.expect("tools/list").await.respond(404, &[], "");
        peer.expect("initialize").await.respond(503, &[], "");
    });
    let Err(RequestError::Transport { cause, delivery }) = result else { panic!("{result:?}") };
    assert!(cause.contains("forgot its session") && cause.contains("503"), "{cause}");
    assert_eq!(delivery, Delivery::NeverSent);
}

#[tokio::test]
async fn an_interrupted_reply_is_resumed_and_requests_on_it_are_answered() {
    let (upstream, mut peer) = without_stream().await;
    let (result, ()) = tokio::join!(call(&upstream), async {
        let received = peer.expect("tools/call").await;
        let answer = result_for(&received.body, "{}");
        let ask = json!({"jsonrpc": "2.0", "id": received.body["id"], "method": "roots/list"});
        received.stream().send(format!("id: e1\nretry: 1\ndata: {ask}\n\n")).unwrap();
        let declined = peer.expect("POST").await;
        assert_eq!(declined.body["error"]["code"], -32601);
        declined.respond(202, &[], "");
        let resumed = peer.expect("GET").await;
        assert_eq!(resumed.headers["last-event-id"], "e1");
        resumed.stream().send(format!("data: {answer}\n\n")).unwrap();
    });
    assert_eq!(result, Ok(raw("{}")));
}

#[tokio::test]
async fn dropping_a_legacy_call_tells_the_server() {
    let (upstream, mut peer) = without_stream().await;
    let received = tokio::select! {
        _ = call(&upstream) => panic!("nothing was answered"),
        received = peer.expect("tools/call") => received,
    };
    let cancel = peer.expect("notifications/cancelled").await;
    assert_eq!(cancel.body["params"]["requestId"], received.body["id"]);
    assert_eq!(cancel.headers["mcp-session-id"], "s1");
}

#[tokio::test]
async fn the_legacy_stream_is_followed_into_a_new_session() {
    let (_upstream, mut peer, mut events, stream) = legacy(Received::stream).await;
    let changed = notification("notifications/prompts/list_changed", &json!({}));
    stream.send(format!("data: {changed}\n\n")).unwrap();
    assert_eq!(events.recv().await, Some(Event::Changed(ListKind::Prompts)));
    drop(stream);
    peer.expect("GET").await.respond(404, &[], "");
    open_session(&mut peer, "s2").await;
    assert_eq!(events.recv().await, Some(Event::Changed(ListKind::Tools)));
    assert_eq!(peer.expect("GET").await.headers["mcp-session-id"], "s2");
}

#[tokio::test]
async fn a_modern_server_announces_changes_and_sees_a_dropped_call() {
    let test = TestEndpoint::new();
    let (server, _) = test.server().await;
    let (options, mut events) = options(None);
    let upstream = Upstream::connect(over_http(&server.url), options).await.unwrap();
    assert_eq!(upstream.version(), Version::V2026_07_28);
    test.endpoint.list_changed("ann", ListKind::Tools);
    assert_eq!(events.recv().await, Some(Event::Changed(ListKind::Tools)));

    let mut held = tokio::select! {
        _ = upstream.call_tool(tool_call("hold")) => panic!("answered while held"),
        held = test.held() => held,
    };
    held.closed().await;
}

#[tokio::test]
async fn errors_show_no_credentials_and_name_a_redirect_that_is_not_followed() {
    let mut peer = HttpPeer::start().await;
    let url =
        format!("{}?key=query%2Fsecret", peer.server.url).replace("//", "//user:pass%40word@");
    let headers =
        HeaderMap::from_iter([("x-key".parse().unwrap(), "Token header-secret".parse().unwrap())]);
    let transport = Transport::Http { url: url.parse().unwrap(), headers, bearer: None };
    let (upstream, ()) = tokio::join!(Upstream::connect(transport, options(None).0), async {
        let probe = peer.expect("server/discover").await;
        assert_eq!(probe.headers["authorization"], "Basic dXNlcjpwYXNzQHdvcmQ=");
        probe.answer(discovered(&json!({})));
    });
    let upstream = upstream.unwrap();

    let echo = "bad header-secret query/secret pass@word";
    let (cause, delivery) =
        failure(&upstream, &mut peer, |received| received.respond(401, &[], echo)).await;
    assert_eq!(cause, "the server answered HTTP 401 Unauthorized: bad [hidden] [hidden] [hidden]");
    assert_eq!(delivery, Delivery::NeverSent);

    let cookies = [("set-cookie", "id=cookie-secret"), ("set-cookie", "seen=true")];
    let echoing = |received: Received| received.respond(500, &cookies, "cookie-secret is true");
    let (cause, _) = failure(&upstream, &mut peer, echoing).await;
    assert!(cause.ends_with(": [hidden] is true"), "{cause}");

    let moved = |received: Received| received.respond(303, &[("location", "/mcp/?key=other")], "");
    let (cause, delivery) = failure(&upstream, &mut peer, moved).await;
    assert_eq!(delivery, Delivery::PossiblyRan);
    assert!(cause.contains("`/mcp/`"), "{cause}");
    assert!(peer.requests.is_empty());
}

#[tokio::test]
async fn an_unreachable_server_is_named_by_its_address_alone() {
    let (address, _socket) = refusing_port();
    let url = format!("http://user:secret@{address}/secret?key=secret").parse().unwrap();
    let connecting = Upstream::connect(over_http(&url), options(None).0);
    let cause = connecting.await.err().unwrap().to_string();
    assert!(cause.starts_with(&format!("cannot connect to {address}: ")), "{cause}");
    assert!(!cause.contains("secret"), "{cause}");
}
