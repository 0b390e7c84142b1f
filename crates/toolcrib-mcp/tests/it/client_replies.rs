//! Replies with small flaws, and reply streams that are cut.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use toolcrib_mcp::client::{RequestError, Upstream};
use toolcrib_mcp::{Era, Version};

use crate::client_http::{legacy, without_stream};
use crate::client_pipes::{connect, connect_with};
use crate::support::peers::{HttpPeer, Received, initialized, notification, result_for};
use crate::support::{call, options, over_http, raw};

/// Replies in which `?` is the id and `~` a byte that is not UTF-8, with the results that they hold.
const FLAWED: [(&str, &str); 8] = [
    (r#"{"jsonrpc":"2.0","id":"?","result":{}}"#, "{}"),
    (r#"{"jsonrpc":"2.0","id":?.0,"result":{}}"#, "{}"),
    (r#"{"jsonrpc":"2.0","id":?,"result":{},"error":null,"extra":1}"#, "{}"),
    (r#"{"jsonrpc":"2.0","id":?,"result":{},"error":{}}"#, "{}"),
    (r#"{"jsonrpc":"2.0","jsonrpc":"2.0","id":?,"result":{}}"#, "{}"),
    ("\u{feff}[{\"jsonrpc\":\"2.0\",\"id\":?,\"result\":{}}]", "{}"),
    (r#"{"jsonrpc":"2.0","id":?,"result":{"a":"caf~"}}"#, "{\"a\":\"caf\u{fffd}\"}"),
    (
        r#"{"jsonrpc":"2.0","id":?,"result":{"\"NaN":[NaN,-Infinity,-1]}}"#,
        r#"{"\"NaN":[null,null,-1]}"#,
    ),
];

fn written(reply: &str, request: &Value) -> Vec<u8> {
    let reply = reply.replace('?', &request["id"].to_string());
    reply.bytes().map(|byte| if byte == b'~' { 0xe9 } else { byte }).collect()
}

#[tokio::test]
async fn a_flawed_reply_keeps_its_result_on_every_transport() {
    let (piped, mut child, _) = connect(Era::Legacy).await;
    let (remote, mut server) = without_stream().await;
    for (reply, expected) in FLAWED {
        let (result, ()) = tokio::join!(call(&piped), async {
            let line = written(&format!("stray\n{reply}\r\n"), &child.expect("tools/call").await);
            child.output.write_all(&line).await.unwrap();
        });
        assert_eq!(result, Ok(raw(expected)), "{reply}");
        for body in [reply.to_owned(), format!("data: {reply}\n\n")] {
            let (result, ()) = tokio::join!(call(&remote), async {
                let received = server.expect("tools/call").await;
                let body = written(&body, &received.body);
                received.respond_raw(("content-type", "text/plain"), body);
            });
            assert_eq!(result, Ok(raw(expected)), "{body}");
        }
    }
}

#[tokio::test]
async fn a_response_to_no_request_counts_only_if_it_is_all_that_comes() {
    let (upstream, mut peer) = without_stream().await;
    let event = |id: &str, outcome: &str| {
        format!("data: {{\"jsonrpc\":\"2.0\",\"id\":{id},{outcome}}}\n\n")
    };
    let error = r#""error":{"code":"-1","message":"no"}"#;
    let (stray, right) = (r#""result":{"stray":1}"#, r#""result":{}"#);
    let mut outcome = async |events: String| {
        let answering = async {
            let received = peer.expect("tools/call").await;
            let body = written(&events, &received.body);
            received.respond_raw(("content-type", "text/event-stream"), body);
        };
        tokio::join!(call(&upstream), answering).0.map_err(|error| error.to_string())
    };
    assert_eq!(outcome(event("null", error)).await, Err("no (code -1)".into()));
    // The handshake had the id 1.
    assert!(outcome(event("1", stray)).await.unwrap_err().contains("without an answer"));
    for events in [
        event("null", error) + &event("999", stray) + &event("?", right),
        event("null", right),
        event(r#""other""#, right),
    ] {
        assert_eq!(outcome(events).await, Ok(raw("{}")));
    }
}

#[tokio::test]
async fn a_stream_that_starts_with_a_stray_line_is_read_while_it_is_open() {
    let (upstream, mut peer) = without_stream().await;
    for stray in [r#"{"level":"info"}"#, "[info] started"] {
        let (result, _open) = tokio::join!(call(&upstream), async {
            let received = peer.expect("tools/call").await;
            let answer = result_for(&received.body, "{}");
            let stream = received.stream();
            for piece in [stray, "\n\nda", "ta: ", &answer, "\n\n"] {
                stream.send(piece.to_owned()).unwrap();
            }
            stream
        });
        assert_eq!(result, Ok(raw("{}")), "{stray}");
    }
}

#[tokio::test]
async fn an_accepted_request_may_be_answered_on_the_get_stream() {
    let (upstream, mut peer, _, stream) = legacy(Received::stream).await;
    let (result, ()) = tokio::join!(call(&upstream), async {
        let received = peer.expect("tools/call").await;
        let answer = result_for(&received.body, "{}");
        received.respond(202, &[], "");
        // The response to this shows that the client has had time to see the 202.
        stream.send(format!("data: {}\n\n", ping())).unwrap();
        peer.expect("POST").await.respond(202, &[], "");
        stream.send(format!("data: {answer}\n\n")).unwrap();
    });
    assert_eq!(result, Ok(raw("{}")));
}

#[tokio::test]
async fn the_draft_of_2024_counts_as_its_release() {
    let (upstream, ..) = connect_with(Era::Legacy, json!({"protocolVersion": "2024-10-07"})).await;
    assert_eq!(upstream.version(), Version::V2024_11_05);
}

#[tokio::test]
async fn a_refused_notification_does_not_fail_the_handshake() {
    let mut peer = HttpPeer::start().await;
    let connecting = Upstream::connect(over_http(&peer.server.url), options(Some(Era::Legacy)).0);
    let (upstream, ()) = tokio::join!(connecting, async {
        peer.answer("initialize", initialized()).await;
        peer.expect("notifications/initialized").await.respond(400, &[], "unknown method");
        peer.expect("GET").await.respond(405, &[], "");
    });
    assert_eq!(upstream.unwrap().instructions(), Some("Hi."));
}

#[tokio::test]
async fn unfinished_gzip_is_read_and_another_encoding_is_named() {
    let (upstream, mut peer) = without_stream().await;
    let mut outcome = async |encoding| {
        let answering = async {
            let received = peer.expect("tools/call").await;
            let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
            gzip.write_all(result_for(&received.body, "{}").as_bytes()).unwrap();
            gzip.flush().unwrap();
            received.respond_raw(("content-encoding", encoding), gzip.get_ref().clone());
        };
        tokio::join!(call(&upstream), answering).0
    };
    assert!(outcome("zstd").await.unwrap_err().to_string().contains("its encoding is `zstd`"));
    assert_eq!(outcome("gzip").await, Ok(raw("{}")));
}

fn ping() -> Value {
    json!({"jsonrpc": "2.0", "id": "p", "method": "ping"})
}

/// Breaks the connection of a call in the middle of its second event, and gives its answer.
async fn cut_call(peer: &mut HttpPeer) -> String {
    let received = peer.expect("tools/call").await;
    let answer = result_for(&received.body, "{}");
    let events = format!("id: e1\nretry: 1\ndata: {}\n\nid: e2\ndata: {{\"res", ping());
    let _connection = received.stream_and_break(events);
    peer.expect("POST").await.respond(202, &[], "");
    answer
}

async fn resumed_from(peer: &mut HttpPeer, event: &str) -> Received {
    let resumed = peer.expect("GET").await;
    assert_eq!(resumed.headers["last-event-id"], event);
    resumed
}

#[tokio::test]
async fn a_broken_reply_is_resumed_through_refusals_and_empty_streams() {
    let (upstream, mut peer) = without_stream().await;
    let (result, ()) = tokio::join!(call(&upstream), async {
        let answer = cut_call(&mut peer).await;
        resumed_from(&mut peer, "e1").await.respond(409, &[], "");
        resumed_from(&mut peer, "e1").await.respond(503, &[], "");
        resumed_from(&mut peer, "e1").await.respond(200, &[], "");
        resumed_from(&mut peer, "e1").await.respond(200, &[], "id: e2\ndata:\n\n");
        resumed_from(&mut peer, "e2").await.respond(200, &[], format!("data: {answer}\n\n"));
    });
    assert_eq!(result, Ok(raw("{}")));
}

#[tokio::test]
async fn resuming_a_reply_is_tried_5_times() {
    let (upstream, mut peer) = without_stream().await;
    let (result, ()) = tokio::join!(call(&upstream), async {
        cut_call(&mut peer).await;
        for _ in 0..5 {
            resumed_from(&mut peer, "e1").await.respond(503, &[], "");
        }
    });
    let Err(RequestError::Transport { cause, .. }) = result else { panic!("{result:?}") };
    assert!(cause.starts_with("cannot resume the interrupted reply: HTTP 503"), "{cause}");
}

#[tokio::test]
async fn the_get_stream_is_resumed_from_one_event_3_times_or_until_that_is_refused() {
    let (_upstream, mut peer, _events, stream) = legacy(Received::stream).await;
    let changed = notification("notifications/prompts/list_changed", &json!({}));
    stream.send(format!("id: g1\nretry: 1\ndata: {changed}\n\n")).unwrap();
    drop(stream);
    for _ in 0..3 {
        resumed_from(&mut peer, "g1").await.respond(200, &[], "");
    }
    let afresh = peer.expect("GET").await;
    assert!(!afresh.headers.contains_key("last-event-id"));
    afresh.respond(200, &[], "id: g2\ndata:\n\n");

    resumed_from(&mut peer, "g2").await.respond(404, &[], "no such event");
    let afresh = peer.expect("GET").await;
    assert!(!afresh.headers.contains_key("last-event-id"));
    assert_eq!(afresh.headers["mcp-session-id"], "s1");
}
