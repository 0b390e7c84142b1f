//! What one client, and all of them together, can make the endpoint hold.

use std::time::Duration;

use futures_util::FutureExt;
use http::Method;
use serde_json::{Value, json};
use toolcrib_testing::timed;

use crate::server_sessions::calls;
use crate::support::endpoint::{Post, TestEndpoint, calling};
use crate::support::principal;

async fn refusal(test: &TestEndpoint, post: Post) -> Value {
    test.json(post).await["error"]["message"].take()
}

fn hold() -> Post {
    Post::legacy("tools/call", calling("hold", &json!({})))
}

#[tokio::test]
async fn a_message_its_params_and_their_meta_may_have_256_members_each() {
    let test = TestEndpoint::new();
    let members = |count| (0..count).map(|key: u32| (key.to_string(), 0)).collect::<Value>();
    let posts = |count| {
        let mut whole = members(count - 3);
        (whole["jsonrpc"], whole["id"], whole["method"]) = (json!("2.0"), json!(1), json!("ping"));
        let meta = json!({"_meta": members(count)});
        [Post::of(whole), Post::legacy("ping", members(count)), Post::legacy("ping", meta)]
    };
    for (largest, larger) in posts(256).into_iter().zip(posts(257)) {
        assert_eq!(test.status(largest).await, 200);
        let refusal = refusal(&test, larger).await;
        assert!(refusal.as_str().unwrap().ends_with("has more than 256 members"), "{refusal}");
    }
}

#[tokio::test]
async fn an_id_may_have_1024_bytes_with_its_quotes() {
    let test = TestEndpoint::new();
    let ping = |size: usize| {
        Post::of(json!({"jsonrpc": "2.0", "id": "x".repeat(size - 2), "method": "ping"}))
    };
    assert_eq!(test.status(ping(1024)).await, 200);
    let refusal = refusal(&test, ping(1025)).await;
    assert_eq!(refusal, "`id` must be an integer or a string of up to 1024 bytes");
}

#[tokio::test]
async fn a_notification_over_64_kib_is_not_passed_on() {
    let test = TestEndpoint::new();
    for (size, is_passed) in [(64 << 10, true), ((64 << 10) + 1, false)] {
        let mut params = calling("echo", &json!({"steps": 1}));
        let around = r#"{"progressToken":"","progress":1}"#.len();
        params["_meta"]["progressToken"] = json!("x".repeat(size - around));
        let reply = test.send(Post::legacy("tools/call", params)).await.text().await;
        assert!(reply.contains(r#""text":"ok""#));
        assert_eq!(reply.contains("notifications/progress"), is_passed);
    }
}

#[tokio::test]
async fn a_session_runs_at_most_1024_requests() {
    let test = TestEndpoint::new();
    let session = test.open("ann", "x").await;
    let mut running = Vec::new();
    for _ in 0..1024 {
        running.push(test.hang_up(hold().within(&session)).await);
    }
    let refusal = refusal(&test, hold().within(&session)).await;
    assert_eq!(refusal, "this session already has 1024 requests running");
}

#[tokio::test]
async fn at_most_4096_legacy_requests_outlive_their_connection() {
    let test = TestEndpoint::new();
    let mut orphans = Vec::new();
    for _ in 0..=4096 {
        orphans.push(test.hang_up(hold()).await);
    }
    let first_cancelled =
        orphans.iter_mut().position(|held| held.closed().now_or_never().is_some());
    assert_eq!(first_cancelled, Some(4096));
}

#[tokio::test(start_paused = true)]
async fn beyond_16384_sessions_the_client_with_the_most_makes_room() {
    let test = TestEndpoint::new();
    let mut oldest = Vec::new();
    for owner in ["bob", "ann", "ann"] {
        let session = test.open(owner, "x").await;
        assert_eq!(calls(&test, owner, &session).await, 1);
        oldest.push((owner, session));
        tokio::time::advance(Duration::from_secs(1)).await;
    }
    let others = (0..20).map(principal).cycle();
    for owner in ["ann"; 1000].into_iter().chain(others).take(16_385 - oldest.len()) {
        test.open(owner, "x").await;
    }
    for (index, expected) in [(0, 2), (2, 2), (1, 1)] {
        let (owner, session) = &oldest[index];
        assert_eq!(calls(&test, owner, session).await, expected, "session {index}");
    }
}

#[tokio::test]
async fn the_last_16384_deleted_sessions_stay_deleted() {
    let test = TestEndpoint::new();
    let mut deleted = Vec::new();
    for _ in 0..=16_384 {
        let session = test.open("ann", "x").await;
        test.send(Post::bare(Method::DELETE).within(&session)).await;
        deleted.push(session);
    }
    for (session, status) in deleted.iter().zip([200, 404]) {
        assert_eq!(test.status(Post::legacy("ping", "{}").within(session)).await, status);
    }
}

/// Those of `uris` that a modern stream is subscribed to.
async fn granted(test: &TestEndpoint, uris: &[String]) -> Value {
    let wanted = json!({"notifications": {"resourceSubscriptions": uris}});
    let mut stream = test.send(Post::modern("subscriptions/listen", wanted)).await;
    stream.event().await.unwrap()["params"]["notifications"]["resourceSubscriptions"].take()
}

#[tokio::test]
async fn a_session_or_a_stream_has_at_most_256_subscriptions() {
    let test = TestEndpoint::new();
    let uris: Vec<_> = (0..=256).map(|number| format!("a://{number}")).collect();
    assert_eq!(granted(&test, &uris).await, json!(uris[..256]));

    let session = test.open("ann", "x").await;
    let subscribe = |uri| Post::legacy("resources/subscribe", json!({"uri": uri})).within(&session);
    for uri in &uris[..256] {
        assert_eq!(refusal(&test, subscribe(uri)).await, Value::Null);
    }
    let refusal = refusal(&test, subscribe(&uris[256])).await;
    assert_eq!(refusal, "this session already has 256 subscriptions");
}

#[tokio::test(start_paused = true)]
async fn a_stream_opens_without_a_subscription_that_takes_10_seconds() {
    let uris = ["slow", "quick"].map(String::from);
    let opened = timed(granted(&TestEndpoint::new(), &uris)).await;
    assert_eq!(opened, (Duration::from_secs(10), json!(["quick"])));
}
