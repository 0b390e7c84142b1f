//! A stdio client's way to the gateway.

use http::{HeaderMap, Uri};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::task::JoinHandle;
use toolcrib_mcp::ListKind;
use toolcrib_mcp::relay::{self, RelayError};
use toolcrib_testing::refusing_port;

use crate::support::endpoint::{TestEndpoint, calling, enveloped, request};
use crate::support::peers::{HttpPeer, PipePeer, initialized};

const TOOLS_CHANGED: &str = "notifications/tools/list_changed";

pub(crate) fn start(url: &Uri) -> (PipePeer, JoinHandle<Result<(), RelayError>>) {
    let (client, reader, writer) = PipePeer::new();
    (client, tokio::spawn(relay::run(reader, writer, url.clone(), HeaderMap::new(), None)))
}

async fn ask(client: &mut PipePeer, method: &str, params: Value) -> Value {
    client.write(request(9, method, params)).await;
    client.read().await
}

fn initialize() -> String {
    request(0, "initialize", json!({"protocolVersion": "2025-03-26"}))
}

#[tokio::test]
async fn piped_lines_share_a_session_that_ends_with_the_input() {
    let mut gateway = HttpPeer::start().await;
    let (mut client, relay) = start(&gateway.server.url);
    client.write(format!("{}\n{}", initialize(), request(1, "tools/list", "{}"))).await;
    client.output.shutdown().await.unwrap();

    let mut methods = Vec::new();
    while methods.last().is_none_or(|method| method != "DELETE") {
        let received = gateway.requests.recv().await.unwrap();
        if !methods.is_empty() {
            assert_eq!(received.headers["mcp-session-id"], "s");
            assert_eq!(received.headers["mcp-protocol-version"], "2025-06-18");
        }
        methods.push(received.method.to_string());
        match received.method.as_str() {
            "GET" => received.respond(405, &[], ""),
            _ => received.answer_in_session("s", format!("{:#}", initialized())),
        }
    }
    relay.await.unwrap().unwrap();
    assert_eq!([client.read().await["id"].take(), client.read().await["id"].take()], [0, 1]);
    assert_eq!(client.input.next_line().await.unwrap(), None);
}

#[tokio::test]
async fn calls_run_side_by_side_and_are_cancelled_in_either_era() {
    for modern in [false, true] {
        let test = TestEndpoint::new();
        let (server, _) = test.server().await;
        let (mut client, relay) = start(&server.url);
        let in_era = |params| if modern { enveloped(params) } else { params };
        if !modern {
            client.write(initialize()).await;
            client.read().await;
        }
        client.write(request(1, "tools/call", in_era(calling("hold", &json!({"steps": 1}))))).await;
        client.expect("notifications/progress").await;
        let mut held = test.held().await;
        let other = ask(&mut client, "tools/call", in_era(calling("echo", &json!({})))).await;
        assert_eq!(other["result"]["content"][0]["text"], "ok");

        client.notify("notifications/cancelled", &json!({"requestId": 1})).await;
        held.closed().await;
        client.output.shutdown().await.unwrap();
        relay.await.unwrap().unwrap();
        assert_eq!(client.input.next_line().await.unwrap(), None);
    }
}

#[tokio::test]
async fn mirrored_arguments_get_their_headers_with_or_without_a_list() {
    let (server, _) = TestEndpoint::new().server().await;
    for lists_first in [true, false] {
        let (mut client, _relay) = start(&server.url);
        if lists_first {
            ask(&mut client, "tools/list", enveloped(json!({}))).await;
        }
        let params = enveloped(calling("echo", &json!({"region": "é"})));
        let reply = ask(&mut client, "tools/call", params).await;
        assert_eq!(reply["result"]["resultType"], "complete");
    }
}

#[tokio::test]
async fn a_legacy_client_rides_out_a_restart() {
    let test = TestEndpoint::new();
    let (server, switch) = test.server().await;
    let (mut client, _relay) = start(&server.url);
    client.write(initialize()).await;
    client.read().await;
    test.endpoint.list_changed("ann", ListKind::Tools);
    client.expect(TOOLS_CHANGED).await;

    *switch.lock() = None;
    test.endpoint.shutdown();
    let failed = ask(&mut client, "ping", json!({})).await;
    assert!(failed["error"]["message"].as_str().unwrap().contains("may have run"), "{failed}");

    *switch.lock() = Some(TestEndpoint::new().endpoint);
    client.expect(TOOLS_CHANGED).await;
    client.expect("notifications/prompts/list_changed").await;
    client.write(format!("[{}]", request(1, "tools/call", calling("session", &json!({}))))).await;
    assert_eq!(client.read().await[0]["result"]["session"]["calls"], 1);
}

#[tokio::test]
async fn a_subscription_rides_out_a_restart() {
    let test = TestEndpoint::new();
    let (server, switch) = test.server().await;
    let (mut client, relay) = start(&server.url);
    let params = enveloped(json!({"notifications": {"toolsListChanged": true}}));
    let opened = ask(&mut client, "subscriptions/listen", params).await;
    assert_eq!(opened["method"], "notifications/subscriptions/acknowledged");

    *switch.lock() = Some(TestEndpoint::new().endpoint);
    test.endpoint.shutdown();
    assert_eq!(client.expect(TOOLS_CHANGED).await["params"]["_meta"], opened["params"]["_meta"]);
    client.output.shutdown().await.unwrap();
    relay.await.unwrap().unwrap();
}

#[tokio::test]
async fn failures_say_what_to_do_and_the_relay_carries_on() {
    let advice = |reply: Value| reply["error"]["message"].as_str().unwrap().to_owned();
    let (address, _socket) = refusing_port();
    let (mut client, _relay) = start(&format!("http://{address}/").parse().unwrap());
    let unreachable = advice(ask(&mut client, "ping", json!({})).await);
    assert!(unreachable.contains("not reachable") && unreachable.contains("`toolcrib serve`"));

    let mut gateway = HttpPeer::start().await;
    let (mut client, _relay) = start(&gateway.server.url);
    let (refused, ()) = tokio::join!(ask(&mut client, "ping", json!({})), async {
        gateway.expect("ping").await.respond(401, &[], "");
    });
    assert!(advice(refused).contains("TOOLCRIB_TOKEN"));

    client.write("not json").await;
    assert_eq!(client.read().await["error"]["code"], -32700);
    let huge = ask(&mut client, "ping", json!({"a": "x".repeat(16 << 20)})).await;
    assert_eq!(huge["id"], 9);
    assert_eq!(advice(huge), "the request is larger than 16 MiB");
}
