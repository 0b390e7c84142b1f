//! Legacy sessions, and the streams that announce changes.

use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use toolcrib_mcp::ListKind;

use crate::support::endpoint::{Post, Response, TestEndpoint, calling};

const TOOLS_CHANGED: &str = "notifications/tools/list_changed";

fn inspect() -> Post {
    Post::legacy("tools/call", calling("session", &json!({})))
}

/// How many times this was asked since the session's state was made.
pub(crate) async fn calls(test: &TestEndpoint, caller: &'static str, session: &str) -> Value {
    test.json(inspect().by(caller).within(session)).await["result"]["session"]["calls"].take()
}

async fn get(test: &TestEndpoint, session: &str) -> Response {
    test.send(Post::bare(Method::GET).within(session)).await
}

fn listen() -> Post {
    let wanted = json!({"toolsListChanged": true, "resourcesListChanged": true});
    Post::modern("subscriptions/listen", json!({"notifications": wanted}))
}

#[tokio::test]
async fn initialize_settles_on_a_legacy_version() {
    let test = TestEndpoint::new();
    for (asked, settled) in
        [("2024-11-05", "2024-11-05"), ("2026-07-28", "2025-11-25"), ("x", "2025-11-25")]
    {
        let initialize = Post::legacy("initialize", json!({"protocolVersion": asked}));
        let result = test.json(initialize).await["result"].take();
        assert_eq!(result["protocolVersion"], settled);
        assert_eq!(result["serverInfo"], json!({"name": "crib", "version": "1"}));
    }
}

#[tokio::test]
async fn a_legacy_request_needs_no_session() {
    let response =
        TestEndpoint::new().send(inspect().header("mcp-protocol-version", "2025-06-18")).await;
    assert_eq!(response.json().await["result"], json!({"version": "2025-06-18", "session": null}));
}

#[tokio::test]
async fn a_session_survives_a_restart_and_is_told_to_list_again() {
    let session = TestEndpoint::new().open("ann", "2025-06-18").await;
    let restarted = TestEndpoint::new();
    let facts = restarted.json(inspect().within(&session)).await["result"].take();
    assert_eq!(facts, json!({"version": "2025-06-18", "session": {"calls": 1, "elicits": true}}));
    assert_eq!(get(&restarted, &session).await.event().await.unwrap()["method"], TOOLS_CHANGED);
}

#[tokio::test]
async fn a_foreign_altered_or_deleted_session_is_not_found() {
    let test = TestEndpoint::new();
    let session = test.open("ann", "2025-06-18").await;
    for stranger in [
        inspect().within(&session).by("bob"),
        Post::bare(Method::GET).within(&session).by("bob"),
        Post::bare(Method::DELETE).within(&session).by("bob"),
        inspect().within(&session.replace("2025-06-18", "2025-03-26")),
        inspect().within("made-up"),
    ] {
        assert_eq!(test.status(stranger).await, 404);
    }
    let mut stream = get(&test, &session).await;
    assert_eq!(test.status(Post::bare(Method::DELETE).within(&session)).await, 200);
    assert_eq!(stream.event().await, None);
    assert_eq!(test.status(inspect().within(&session)).await, 404);
}

#[tokio::test(start_paused = true)]
async fn idle_state_expires_unless_a_stream_is_open() {
    let test = TestEndpoint::new();
    let (idle, streaming) = (test.open("ann", "x").await, test.open("ann", "x").await);
    let _stream = get(&test, &streaming).await;
    for (minutes, expected) in [(0, [1, 1]), (59, [2, 2]), (61, [1, 3])] {
        tokio::time::advance(Duration::from_mins(minutes)).await;
        let counts = [calls(&test, "ann", &idle).await, calls(&test, "ann", &streaming).await];
        assert_eq!(counts, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn sessions_that_are_never_closed_push_out_only_their_owners_state() {
    let test = TestEndpoint::new();
    let (anns, bobs) = (test.open("ann", "x").await, test.open("bob", "x").await);
    assert_eq!([calls(&test, "ann", &anns).await, calls(&test, "bob", &bobs).await], [1, 1]);
    tokio::time::advance(Duration::from_secs(1)).await;
    for _ in 0..1024 {
        test.open("ann", "x").await;
    }
    assert_eq!([calls(&test, "ann", &anns).await, calls(&test, "bob", &bobs).await], [1, 2]);
}

#[tokio::test(start_paused = true)]
async fn changes_wait_for_a_legacy_stream_and_merge() {
    let test = TestEndpoint::new();
    let session = test.open("ann", "x").await;
    test.endpoint.list_changed("ann", ListKind::Tools);
    test.endpoint.list_changed("ann", ListKind::Tools);
    test.endpoint.list_changed("bob", ListKind::Prompts);
    let mut first = get(&test, &session).await;
    assert_eq!(first.event().await.unwrap()["method"], TOOLS_CHANGED);
    first.assert_quiet().await;

    let mut second = get(&test, &session).await;
    test.endpoint.list_changed("ann", ListKind::Prompts);
    assert_eq!(first.event().await, None);
    assert_eq!(second.event().await.unwrap()["method"], "notifications/prompts/list_changed");
}

#[tokio::test(start_paused = true)]
async fn a_subscription_carries_what_was_granted_and_ends_with_a_result() {
    let test = TestEndpoint::new();
    let tag = json!({"io.modelcontextprotocol/subscriptionId": 1});
    let mut stream = test.send(listen()).await;
    let granted = json!({"notifications": {"toolsListChanged": true}, "_meta": tag});
    assert_eq!(stream.event().await.unwrap()["params"], granted);

    test.endpoint.list_changed("bob", ListKind::Tools);
    test.endpoint.list_changed("ann", ListKind::Prompts);
    stream.assert_quiet().await;
    test.endpoint.list_changed("ann", ListKind::Tools);
    let expected = json!({"jsonrpc": "2.0", "method": TOOLS_CHANGED, "params": {"_meta": tag}});
    assert_eq!(stream.event().await.unwrap(), expected);

    test.endpoint.shutdown();
    let end = stream.event().await.unwrap();
    assert_eq!(end["result"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 1);
    assert_eq!(stream.event().await, None);
}

#[tokio::test(start_paused = true)]
async fn disconnecting_a_principal_leaves_the_others_alone() {
    let test = TestEndpoint::new();
    let session = test.open("ann", "x").await;
    assert_eq!(calls(&test, "ann", &session).await, 1);
    let (mut anns, mut bobs) = (get(&test, &session).await, test.send(listen().by("bob")).await);
    bobs.event().await.unwrap();
    test.endpoint.disconnect("ann");
    assert_eq!(anns.event().await, None);
    assert_eq!(calls(&test, "ann", &session).await, 1);
    bobs.assert_quiet().await;
}

#[tokio::test]
async fn a_principal_has_at_most_256_streams() {
    let test = TestEndpoint::new();
    let mut open = Vec::new();
    for _ in 0..256 {
        open.push(test.send(listen()).await);
    }
    assert!(open.iter().all(|stream| stream.status == 200));
    assert_eq!(test.status(listen()).await, 429);
    assert_eq!(test.status(listen().by("bob")).await, 200);
    open.pop();
    assert_eq!(test.status(listen()).await, 200);
}
