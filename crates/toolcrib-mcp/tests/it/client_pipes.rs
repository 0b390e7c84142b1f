//! An upstream behind pipes: finding its era, sharing it, and surviving what it prints.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{advance, timeout};
use toolcrib_json::Json;
use toolcrib_mcp::client::{
    ConnectError, Delivery, List, RequestError, Requester, ToolCall, Transport, Upstream,
};
use toolcrib_mcp::{Era, ListKind, Version};

use crate::support::peers::{PipePeer, discovered, error_for, initialized, result_for};
use crate::support::{Event, Events, ODD_RESULT, backchannel, call, options, raw, tool_call};

fn dial(
    era: Option<Era>,
) -> (impl Future<Output = Result<Upstream, ConnectError>>, PipePeer, Events) {
    let (peer, reader, writer) = PipePeer::new();
    let (options, events) = options(era);
    let transport = Transport::Pipes { reader: Box::new(reader), writer: Box::new(writer) };
    (Upstream::connect(transport, options), peer, events)
}

pub(crate) async fn connect(era: Era) -> (Upstream, PipePeer, Events) {
    connect_with(era, if era == Era::Modern { discovered(&json!({})) } else { initialized() }).await
}

/// An upstream that has answered the handshake of its era with `hello`.
pub(crate) async fn connect_with(era: Era, hello: Value) -> (Upstream, PipePeer, Events) {
    let (connecting, mut peer, events) = dial(Some(era));
    let (upstream, _) = tokio::join!(connecting, async {
        match era {
            Era::Modern => peer.answer("server/discover", hello).await,
            Era::Legacy => {
                peer.answer("initialize", hello).await;
                peer.expect("notifications/initialized").await
            }
        }
    });
    (upstream.unwrap(), peer, events)
}

async fn probed(script: impl AsyncFnOnce(&mut PipePeer, Value)) -> Result<Version, ConnectError> {
    let (connecting, mut peer, _) = dial(None);
    let serving = async {
        let probe = peer.expect("server/discover").await;
        script(&mut peer, probe).await;
    };
    Ok(tokio::join!(connecting, serving).0?.version())
}

#[tokio::test(start_paused = true)]
async fn a_legacy_server_may_refuse_the_probe_misread_it_or_ignore_it() {
    let replies: [fn(&Value) -> String; 3] = [
        |probe| error_for(probe, -32602).to_string(),
        |probe| result_for(probe, "{}"),
        |_| String::new(),
    ];
    for reply in replies {
        let version = probed(async |peer, probe| {
            peer.write(reply(&probe)).await;
            peer.answer("initialize", initialized()).await;
        });
        assert_eq!(timeout(Duration::from_secs(3), version).await, Ok(Ok(Version::V2025_06_18)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_modern_server_that_starts_slowly_is_still_modern() {
    for order in [&[0, 1][..], &[1, 0], &[0]] {
        let version = probed(async |peer, probe| {
            let handshake = peer.expect("initialize").await;
            advance(Duration::from_secs(30)).await;
            let replies = [
                result_for(&probe, discovered(&json!({}))),
                error_for(&handshake, -32601).to_string(),
            ];
            for index in order {
                peer.write(&replies[*index]).await;
                advance(Duration::from_millis(100)).await;
            }
        });
        assert_eq!(version.await, Ok(Version::V2026_07_28), "{order:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_server_that_accepts_both_greetings_is_legacy() {
    let version = probed(async |peer, probe| {
        let handshake = peer.expect("initialize").await;
        peer.write(result_for(&probe, discovered(&json!({})))).await;
        advance(Duration::from_millis(100)).await;
        peer.write(result_for(&handshake, initialized())).await;
    });
    assert_eq!(version.await, Ok(Version::V2025_06_18));
}

#[tokio::test]
async fn a_server_of_a_later_revision_is_not_taken_for_legacy() {
    let version = probed(async |peer, probe| {
        let mut refusal = error_for(&probe, -32022);
        refusal["error"]["data"] = json!({"supported": ["2099-01-01"]});
        peer.write(refusal).await;
    });
    assert!(version.await.unwrap_err().to_string().contains("2099-01-01"));
}

#[tokio::test]
async fn an_exit_is_blamed_on_the_probe_only_if_there_was_one() {
    for era in [None, Some(Era::Legacy)] {
        let (connecting, mut peer, _) = dial(era);
        let error = tokio::join!(connecting, async move { peer.read().await }).0.err().unwrap();
        assert_eq!(error == ConnectError::ClosedDuringProbe, era.is_none(), "{error}");
    }
}

#[tokio::test]
async fn arguments_and_results_pass_unchanged_but_the_envelope_does_not() {
    let (upstream, mut peer, _) = connect(Era::Legacy).await;
    assert_eq!(upstream.instructions(), Some("Hi."));
    let arguments = raw("{\"z\":\n9007199254740993,\"a\":123456789012345678901234567890}");
    let meta =
        raw(r#"{"io.modelcontextprotocol/logLevel":"debug","progressToken":1,"traceparent":"t"}"#);
    let requester = Requester { meta: Some(&meta), ..Requester::default() };
    let tool = ToolCall { arguments: &arguments, requester, ..tool_call("t") };
    let (result, params) = tokio::join!(upstream.call_tool(tool), async {
        let request = raw(&peer.line().await);
        peer.write(result_for(&request.to().unwrap(), ODD_RESULT)).await;
        request.get("params").unwrap()
    });
    let arguments = arguments.single_line();
    let expected =
        format!(r#"{{"name":"t","arguments":{arguments},"_meta":{{"traceparent":"t"}}}}"#);
    assert_eq!(params.as_str(), expected);
    assert_eq!(result.unwrap().as_str(), ODD_RESULT);
}

#[tokio::test]
async fn callers_with_the_same_progress_token_never_cross() {
    let (upstream, mut peer, _) = connect(Era::Modern).await;
    let meta = raw(r#"{"progressToken":1}"#);
    let caller = async |name| {
        let (backchannel, mut progress) = backchannel();
        let masked = backchannel.filtered(|params| raw(&params.as_str().replace("secret", "***")));
        let requester = Requester { meta: Some(&meta), backchannel: Some(&masked), input: None };
        let tool = ToolCall { requester, ..tool_call(name) };
        assert_eq!(upstream.call_tool(tool).await.unwrap(), json!({"for": name}).into());
        let expected = json!({"progressToken": 1, "for": name, "m": "***"});
        assert_eq!(progress.try_recv().unwrap(), expected);
        assert!(progress.is_empty());
    };
    tokio::join!(caller("a"), caller("b"), async {
        let requests = [peer.read().await, peer.read().await];
        for params in requests.iter().map(|request| &request["params"]) {
            let token = &params["_meta"]["progressToken"];
            let progress = json!({"progressToken": token, "for": params["name"], "m": "secret"});
            peer.notify("notifications/progress", &progress).await;
        }
        for request in requests.iter().rev() {
            peer.write(result_for(request, json!({"for": request["params"]["name"]}))).await;
        }
    });
}

#[tokio::test]
async fn dropping_a_call_cancels_it_under_the_id_that_the_server_knows() {
    let (upstream, mut peer, _) = connect(Era::Modern).await;
    let request = tokio::select! {
        _ = call(&upstream) => panic!("nothing was answered"),
        request = peer.expect("tools/call") => request,
    };
    assert_eq!(peer.expect("notifications/cancelled").await["params"]["requestId"], request["id"]);
}

#[tokio::test(start_paused = true)]
async fn calls_that_gave_up_on_a_stalled_server_are_never_written() {
    let (upstream, mut peer, _) = connect(Era::Legacy).await;
    let large = Json::from(json!({"text": "x".repeat(100_000)}));
    for _ in 0..100 {
        let stalled = upstream.call_tool(ToolCall { arguments: &large, ..tool_call("stalled") });
        timeout(Duration::from_secs(1), stalled).await.unwrap_err();
    }
    peer.expect("tools/call").await;
    peer.expect("notifications/cancelled").await;
    let (_, next) = tokio::join!(call(&upstream), peer.answer("tools/call", "{}"));
    assert_eq!(next["params"]["name"], "tool");
}

#[tokio::test]
async fn other_output_is_logged_and_requests_are_answered() {
    let (_upstream, mut peer, mut events) = connect(Era::Legacy).await;
    for line in ["Server running on stdio", r#"{"level":30,"id":1,"result":"up"}"#, "[1]"] {
        peer.write(format!("\n{line}\r")).await;
        assert_eq!(events.recv().await, Some(Event::Log(line.into())));
    }
    peer.notify("notifications/message", &json!({"level": "error", "data": "oops"})).await;
    assert_eq!(events.recv().await, Some(Event::Log("error: oops".into())));
    peer.notify("notifications/tools/list_changed", &json!({})).await;
    assert_eq!(events.recv().await, Some(Event::Changed(ListKind::Tools)));

    peer.write(json!({"jsonrpc": "2.0", "id": "p", "method": "ping"})).await;
    assert_eq!(peer.read().await, json!({"jsonrpc": "2.0", "id": "p", "result": {}}));
    peer.write(json!({"jsonrpc": "2.0", "id": 1, "method": "elicitation/create"})).await;
    assert_eq!(peer.read().await["error"]["code"], -32601);
}

#[tokio::test]
async fn an_unreadable_reply_fails_only_its_own_call() {
    let (upstream, mut peer, _) = connect(Era::Legacy).await;
    let huge = format!(r#"{{"text":"{}"}}"#, "x".repeat(64 << 20));
    for (result, cause) in [
        (huge.as_str(), "the reply is larger than 64 MiB"),
        (r#"{"mean":nan}"#, "the reply is not valid JSON"),
        ("null", "the result is not an object"),
    ] {
        let (failed, _) = tokio::join!(call(&upstream), peer.answer("tools/call", result));
        let expected =
            Err(RequestError::Transport { cause: cause.into(), delivery: Delivery::PossiblyRan });
        assert_eq!(failed, expected);
    }
    assert_eq!(tokio::join!(call(&upstream), peer.answer("tools/call", "{}")).0, Ok(raw("{}")));
}

#[tokio::test]
async fn an_exit_fails_calls_with_how_far_they_came() {
    let (upstream, mut peer, _) = connect(Era::Legacy).await;
    let cause = "the server closed its output";
    let failure = |delivery| Err(RequestError::Transport { cause: cause.into(), delivery });
    let (cut_off, _) = tokio::join!(call(&upstream), async move { peer.read().await });
    assert_eq!(cut_off, failure(Delivery::PossiblyRan));
    assert_eq!(upstream.closed().await, cause);
    assert_eq!(call(&upstream).await, failure(Delivery::NeverSent));
}

#[tokio::test]
async fn closing_or_dropping_ends_the_servers_input() {
    let (upstream, mut peer, _) = connect(Era::Legacy).await;
    upstream.close().await;
    assert_eq!(peer.input.next_line().await.unwrap(), None);
    let (_, mut peer, _) = connect(Era::Legacy).await;
    assert_eq!(peer.input.next_line().await.unwrap(), None);
}

#[tokio::test]
async fn a_list_is_all_of_its_pages_or_an_error() {
    let (upstream, mut peer, _) = connect(Era::Legacy).await;
    let first = r#"{"tools":[{"name":"a", "x":1.0},{"title":"?"}],"nextCursor":"2"}"#;
    let mut list = async |second: fn(&Value) -> String| {
        let serving = async {
            peer.answer("tools/list", first).await;
            let request = peer.expect("tools/list").await;
            assert_eq!(request["params"]["cursor"], "2");
            peer.write(second(&request)).await;
        };
        tokio::join!(upstream.list(List::Tools), serving).0.map_err(|error| error.to_string())
    };
    let whole =
        list(|request| result_for(request, r#"{"tools":[{"name":"b"}],"nextCursor":""}"#)).await;
    let whole = whole.unwrap();
    assert_eq!(whole.entries, [raw(r#"{"name":"a", "x":1.0}"#), raw(r#"{"name":"b"}"#)]);
    assert_eq!(whole.flaws, [r#"skipped the tool {"title":"?"}: it has no name"#]);

    let failed = list(|request| error_for(request, -32603).to_string()).await;
    assert_eq!(failed, Err("no (code -32603)".into()));
    let odd = list(|request| result_for(request, r#"{"tools":7}"#)).await;
    assert!(odd.unwrap_err().contains("not an array"));
    assert_eq!(list(|request| result_for(request, "{}")).await.unwrap().entries.len(), 1);
    let circular = list(|request| result_for(request, r#"{"tools":[],"nextCursor":"2"}"#)).await;
    let circular = circular.unwrap();
    assert_eq!(circular.entries.len(), 1);
    assert!(circular.flaws[0].contains("repeats a cursor"));
    let page = |request: &Value| {
        result_for(request, r#"{"tools":[{"name":"a", "x":1.0},{"title":"?"}],"nextCursor":"3"}"#)
    };
    let stuck = list(page).await.unwrap();
    assert_eq!(stuck.entries.len(), 1);
    assert!(stuck.flaws[0].contains("repeats a page"));
}

#[tokio::test]
async fn a_list_has_at_most_1000_pages() {
    let (upstream, mut peer, _) = connect(Era::Modern).await;
    let (list, ()) = tokio::join!(upstream.list(List::Tools), async {
        for page in 0..1000 {
            peer.answer("tools/list", json!({"tools": [], "nextCursor": page.to_string()})).await;
        }
    });
    assert_eq!(list.unwrap_err().to_string(), "the list of tools has more than 1000 pages");
}

#[tokio::test(start_paused = true)]
async fn a_call_returns_with_its_state_but_cannot_be_asked_for_input() {
    let (upstream, mut peer, _) = connect(Era::Modern).await;
    let mut round = json!({"resultType": "input_required", "requestState": "s"});
    let (result, again) = tokio::join!(call(&upstream), async {
        peer.answer("tools/call", &round).await;
        peer.answer("tools/call", r#"{"done":1}"#).await
    });
    assert_eq!((result, &again["params"]["requestState"]), (Ok(raw(r#"{"done":1}"#)), &json!("s")));

    round["inputRequests"] = json!({"k": {"method": "roots/list"}});
    let (result, _) = tokio::join!(call(&upstream), peer.answer("tools/call", &round));
    assert!(result.unwrap_err().to_string().contains("has not declared"));
}

#[tokio::test(start_paused = true)]
async fn a_subscription_that_the_server_ends_is_opened_again() {
    let (connecting, mut peer, mut events) = dial(None);
    let acknowledge = async |peer: &mut PipePeer| {
        let listen = peer.expect("subscriptions/listen").await;
        peer.notify("notifications/subscriptions/acknowledged", &listen["params"]).await;
        listen
    };
    let (_upstream, listen) = tokio::join!(connecting, async {
        peer.answer("server/discover", discovered(&json!({"listChanged": true}))).await;
        acknowledge(&mut peer).await
    });
    assert!(events.is_empty());
    peer.notify("notifications/cancelled", &json!({"requestId": listen["id"]})).await;
    acknowledge(&mut peer).await;
    assert_eq!(events.recv().await, Some(Event::Changed(ListKind::Tools)));
}

#[tokio::test]
async fn requests_that_are_written_together_keep_their_order_and_their_lines() {
    let (upstream, mut peer, _) = connect(Era::Legacy).await;
    let sizes = [1, 2, 100_000, 3, 3000, 3001, 4];
    let arguments = sizes.map(|size| raw(&format!("{{\n\"text\": \"{}\"}}", "x".repeat(size))));
    let calls = arguments.iter().map(|arguments| ToolCall { arguments, ..tool_call("tool") });
    let answering = async {
        for size in sizes {
            let request = peer.answer("tools/call", "{}").await;
            assert_eq!(request["params"]["arguments"]["text"], "x".repeat(size));
        }
    };
    let calls = futures_util::future::try_join_all(calls.map(|call| upstream.call_tool(call)));
    tokio::join!(calls, answering).0.unwrap();
}
