//! How many questions of upstreams can wait for their clients, and for how long.

use std::time::Duration;

use serde_json::{Value, json};
use toolcrib_mcp::client::{Requester, ToolCall, Upstream};
use toolcrib_mcp::server::{Description, Endpoint, Reply, Request, Service};
use toolcrib_mcp::{Era, RpcError};
use toolcrib_testing::timed;

use crate::client_pipes::connect;
use crate::support::endpoint::{Post, Response};
use crate::support::peers::result_for;
use crate::support::{implementation, principal, raw, tool_call, value};

/// Passes calls to an upstream that asks as many questions as the tool's name says.
struct Asking(Upstream);

impl Service for Asking {
    type Caller = &'static str;

    fn principal<'a>(&self, caller: &'a &'static str) -> &'a str {
        caller
    }

    fn describe(&self, _: &&'static str, _: toolcrib_mcp::Era) -> Description {
        let capabilities = raw("{}");
        Description { implementation: implementation(), instructions: None, capabilities }
    }

    async fn handle(&self, _: &&'static str, request: Request) -> Result<Reply, RpcError> {
        let name = request.params.text("name").unwrap();
        let requester =
            Requester { backchannel: Some(&request.backchannel), ..Requester::default() };
        let result = self.0.call_tool(ToolCall { requester, ..tool_call(&name) }).await;
        result.map(Reply::Result).map_err(|error| RpcError::internal(error.to_string()))
    }
}

async fn asking() -> Endpoint<Asking> {
    let (upstream, mut peer, _) = connect(Era::Modern).await;
    tokio::spawn(async move {
        while let Ok(Some(line)) = peer.input.next_line().await {
            let call = value(&line);
            let count: u32 = call["params"]["name"].as_str().unwrap().parse().unwrap();
            let questions: Value =
                (0..count).map(|key| (key.to_string(), json!({"method": "roots/list"}))).collect();
            let result = json!({"resultType": "input_required", "inputRequests": questions});
            let is_answered = call["params"].get("inputResponses").is_some();
            peer.write(result_for(&call, if is_answered { json!({}) } else { result })).await;
        }
    });
    Endpoint::new(Asking(upstream))
}

async fn modern(endpoint: &Endpoint<Asking>, caller: &'static str, params: Value) -> Value {
    let post = Post::modern("tools/call", params)
        .replace(r#"Capabilities":{}"#, r#"Capabilities":{"roots":{}}"#);
    post.by(caller).to(endpoint).await.json().await
}

async fn legacy(endpoint: &Endpoint<Asking>, questions: &str) -> Response {
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {"roots": {}}});
    let opened = Post::legacy("initialize", hello).to(endpoint).await;
    let session = opened.headers["mcp-session-id"].to_str().unwrap();
    Post::legacy("tools/call", json!({"name": questions})).within(session).to(endpoint).await
}

#[track_caller]
fn assert_says(reply: impl std::fmt::Display, part: &str) {
    assert!(reply.to_string().contains(part), "{reply}");
}

#[tokio::test]
async fn a_client_has_at_most_64_open_questions() {
    let endpoint = asking().await;
    let asked = modern(&endpoint, "ann", json!({"name": "64"})).await;
    assert_eq!(asked["result"]["inputRequests"].as_object().unwrap().len(), 64);
    let mut stream = legacy(&endpoint, "64").await;
    for _ in 0..64 {
        assert_eq!(stream.event().await.unwrap()["method"], "roots/list");
    }
    let too_many = "the client has too many unanswered questions";
    assert_says(modern(&endpoint, "ann", json!({"name": "65"})).await, too_many);
    assert_says(legacy(&endpoint, "65").await.text().await, too_many);
}

#[tokio::test]
async fn at_most_64_requests_of_a_client_await_its_input_and_4096_of_all() {
    let endpoint = asking().await;
    let no_room = "too many requests already await their client's input";
    for caller in (0..64).map(principal) {
        for _ in 0..64 {
            assert_says(modern(&endpoint, caller, json!({"name": "1"})).await, "input_required");
        }
        assert_says(modern(&endpoint, caller, json!({"name": "1"})).await, no_room);
    }
    assert_says(modern(&endpoint, "ann", json!({"name": "1"})).await, no_room);
}

#[tokio::test(start_paused = true)]
async fn a_client_has_30_minutes_to_answer() {
    let endpoint = asking().await;
    let (time, reply) = timed(async { legacy(&endpoint, "1").await.text().await }).await;
    assert_eq!(time, Duration::from_mins(30));
    assert_says(reply, "did not answer in time");

    for (pause_ms, expected) in [(1_799_999, "complete"), (1_800_001, "has expired")] {
        let state =
            modern(&endpoint, "ann", json!({"name": "1"})).await["result"]["requestState"].take();
        tokio::time::sleep(Duration::from_millis(pause_ms)).await;
        let again = json!({"name": "1", "requestState": state, "inputResponses": {"input-1": {}}});
        assert_says(modern(&endpoint, "ann", again).await, expected);
    }
}
