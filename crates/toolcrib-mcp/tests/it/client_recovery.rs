//! A server that has forgotten its session, in all the ways that servers say so.

use std::time::Duration;

use serde_json::json;
use toolcrib_mcp::client::{Delivery, List, RequestError, Upstream};
use toolcrib_testing::timed;

use crate::client_http::{legacy, open_session, without_stream};
use crate::mirrored_headers::modern;
use crate::support::peers::{HttpPeer, Received, error_for};
use crate::support::{call, raw, with_clock_held};

async fn list(upstream: &Upstream, peer: &mut HttpPeer) {
    let answering = peer.answer("tools/list", r#"{"tools":[]}"#);
    tokio::join!(upstream.list(List::Tools), answering).0.unwrap();
}

/// An upstream whose session has worked.
async fn listed() -> (Upstream, HttpPeer) {
    let (upstream, mut peer) = without_stream().await;
    list(&upstream, &mut peer).await;
    (upstream, peer)
}

/// Answers with a JSON-RPC error, as server-everything and the Go SDK do.
fn refuse(received: Received, status: u16, message: &str) {
    let mut error = error_for(&received.body, -32000);
    error["error"]["message"] = message.into();
    received.respond(status, &[], error);
}

async fn refuse_all(peer: &mut HttpPeer, status: u16, message: &str) {
    for method in ["tools/call", "ping", "tools/list"] {
        refuse(peer.expect(method).await, status, message);
    }
}

#[tokio::test]
async fn a_call_that_was_turned_away_like_any_request_is_sent_in_a_new_session() {
    for (status, message) in [
        (400, "Bad Request: No valid session ID provided"),
        (400, "Bad Request: Server not initialized"),
        (401, "Unauthorized: Session not found"),
        (403, ""),
        (404, "Session not found"),
        (410, "Gone"),
        (422, "Unexpected message"),
    ] {
        let (upstream, mut peer) = listed().await;
        let (result, ()) = tokio::join!(call(&upstream), async {
            refuse_all(&mut peer, status, message).await;
            open_session(&mut peer, "s2").await;
            peer.answer("tools/call", "{}").await;
        });
        assert_eq!(result, Ok(raw("{}")), "{status} {message}");
    }
}

#[tokio::test]
async fn a_call_that_may_have_run_fails_and_the_next_has_a_new_session() {
    for status in [200, 500, 503] {
        let (upstream, mut peer) = listed().await;
        let (result, ()) = tokio::join!(call(&upstream), async {
            refuse_all(&mut peer, status, "Who are you?").await;
            open_session(&mut peer, "s2").await;
        });
        let Err(RequestError::Transport { cause, delivery }) = result else { panic!("{result:?}") };
        assert!(cause.starts_with("Who are you?") && cause.ends_with("has a new one"), "{cause}");
        assert_eq!(delivery, Delivery::PossiblyRan);

        let (result, ()) = tokio::join!(call(&upstream), async {
            let received = peer.expect("tools/call").await;
            assert_eq!(received.headers["mcp-session-id"], "s2");
            received.answer("{}");
        });
        assert_eq!(result, Ok(raw("{}")));
    }
}

#[tokio::test]
async fn an_unknown_method_shows_a_lost_session_only_if_its_message_says_so() {
    let (upstream, mut peer) = listed().await;
    let unknown = |received: Received, message: &str| {
        let mut error = error_for(&received.body, -32601);
        error["error"]["message"] = message.into();
        received.respond(200, &[], error);
    };
    let refusing = async { unknown(peer.expect("tools/call").await, "Method not found") };
    tokio::join!(call(&upstream), refusing).0.unwrap_err();
    assert!(peer.requests.is_empty());

    let (result, ()) = tokio::join!(call(&upstream), async {
        for method in ["tools/call", "ping", "tools/list"] {
            unknown(peer.expect(method).await, "Server not initialized");
        }
        open_session(&mut peer, "s2").await;
    });
    assert!(result.unwrap_err().to_string().ends_with("has a new one"));
}

#[tokio::test]
async fn a_tools_own_error_keeps_the_session_whatever_it_says() {
    let (upstream, mut peer) = listed().await;
    for (status, message, tests) in [
        (200, "No such page", ["ping"].as_slice()),
        (200, "Browser session not found", &["ping", "tools/list"]),
        (404, "Browser session not found", &["ping", "tools/list"]),
        (429, "Slow down", &[]),
    ] {
        let (result, ()) = tokio::join!(call(&upstream), async {
            refuse(peer.expect("tools/call").await, status, message);
            for method in tests {
                peer.answer(method, "{}").await;
            }
        });
        assert!(matches!(result, Err(RequestError::Rpc(error)) if error.message == message));
        assert!(peer.requests.is_empty());
    }
}

#[tokio::test]
async fn a_call_that_only_looks_turned_away_is_not_sent_again() {
    let (upstream, mut peer) = listed().await;
    for (status, body) in [(404, "customer 7 not found"), (400, "checkout session has expired")] {
        let (result, ()) = tokio::join!(call(&upstream), async {
            peer.expect("tools/call").await.respond(status, &[], body);
            peer.answer("tools/list", "{}").await;
        });
        let Err(RequestError::Transport { delivery, .. }) = result else { panic!("{result:?}") };
        assert_eq!(delivery, Delivery::PossiblyRan);
        assert!(peer.requests.is_empty());
    }
}

#[tokio::test]
async fn a_404_that_no_other_request_gets_renews_the_session_and_is_not_sent_again() {
    for (body, test) in [("customer 7 not found", Some(500)), ("Session not found", None)] {
        let (upstream, mut peer) = listed().await;
        let (result, ()) = tokio::join!(call(&upstream), async {
            peer.expect("tools/call").await.respond(404, &[], body);
            let received = peer.expect("tools/list").await;
            match test {
                Some(status) => received.respond(status, &[], ""),
                None => received.answer("{}"),
            }
            open_session(&mut peer, "s2").await;
        });
        let Err(RequestError::Transport { delivery, .. }) = result else { panic!("{result:?}") };
        assert_eq!(delivery, Delivery::PossiblyRan);
        assert!(peer.requests.is_empty());
    }
}

#[tokio::test]
async fn a_404_in_the_new_session_may_be_the_tools_own() {
    let (upstream, mut peer) = listed().await;
    let (result, ()) = tokio::join!(call(&upstream), async {
        for method in ["tools/call", "tools/list"] {
            peer.expect(method).await.respond(404, &[], "");
        }
        open_session(&mut peer, "s2").await;
        peer.expect("tools/call").await.respond(404, &[], "customer 7 not found");
    });
    let Err(RequestError::Transport { delivery, .. }) = result else { panic!("{result:?}") };
    assert_eq!(delivery, Delivery::PossiblyRan);
}

#[tokio::test]
async fn a_refused_get_stream_replaces_the_session_before_any_call() {
    let (upstream, mut peer, _events, stream) = legacy(Received::stream).await;
    list(&upstream, &mut peer).await;
    drop(stream);
    for method in ["GET", "ping", "tools/list"] {
        peer.expect(method).await.respond(400, &[], "Server not initialized");
    }
    open_session(&mut peer, "s2").await;
    assert_eq!(peer.expect("GET").await.headers["mcp-session-id"], "s2");
}

#[tokio::test(start_paused = true)]
async fn a_session_that_never_worked_is_tested_after_a_minute_for_3_seconds() {
    let (upstream, mut peer) = with_clock_held(without_stream()).await;
    let refusing = async { refuse(peer.expect("tools/call").await, 500, "no") };
    with_clock_held(async { tokio::join!(call(&upstream), refusing) }).await.0.unwrap_err();
    assert!(peer.requests.is_empty());

    tokio::time::advance(Duration::from_mins(1)).await;
    let ignoring = with_clock_held(async {
        refuse(peer.expect("tools/call").await, 500, "no");
        peer.expect("ping").await
    });
    let ((time, result), _unanswered) = tokio::join!(timed(call(&upstream)), ignoring);
    assert_eq!(result.unwrap_err().to_string(), "no (code -32000)");
    assert_eq!(time, Duration::from_secs(3));
}

#[tokio::test]
async fn a_balancers_cookie_is_dropped_when_its_server_is_gone() {
    let (upstream, mut peer) = listed().await;
    let (result, ()) = tokio::join!(call(&upstream), async {
        peer.expect("tools/call").await.respond(404, &[("set-cookie", "node=a")], "");
        peer.expect("tools/list").await.respond(404, &[], "");
        let stuck = peer.expect("initialize").await;
        assert_eq!(stuck.headers["cookie"], "node=a");
        stuck.respond(503, &[], "");
    });
    result.unwrap_err();
    let (_, next) = tokio::join!(call(&upstream), async {
        peer.expect("tools/call").await.headers.contains_key("cookie")
    });
    assert!(!next);
}

#[tokio::test]
async fn a_server_that_comes_back_in_the_other_era_ends_the_connection() {
    let (was_legacy, mut peer) = listed().await;
    let (result, ()) = tokio::join!(call(&was_legacy), async {
        peer.expect("tools/call").await.respond(404, &[], "");
        peer.expect("tools/list").await.respond(404, &[], "");
        let received = peer.expect("initialize").await;
        let unknown = error_for(&received.body, -32601);
        received.respond(404, &[], unknown);
    });
    result.unwrap_err();

    let (was_modern, mut peer) = modern().await;
    let (result, ()) = tokio::join!(call(&was_modern), async {
        let error = json!({"code": -32000, "message": "Bad Request: Server not initialized"});
        let body = json!({"jsonrpc": "2.0", "id": null, "error": error});
        peer.expect("tools/call").await.respond(400, &[], body);
    });
    result.unwrap_err();
    for upstream in [was_legacy, was_modern] {
        assert_eq!(upstream.closed().await, "the server now speaks another revision of MCP");
    }
}
