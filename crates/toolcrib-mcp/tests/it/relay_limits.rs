//! What the relay holds, and how long it waits, while the gateway is away.

use std::time::Duration;

use http::{HeaderMap, Uri};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpSocket;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use toolcrib_mcp::relay::{self, Launcher, RelayError};
use toolcrib_testing::{refusing_port, timed};

use crate::relay::start;
use crate::support::endpoint::{calling, enveloped, request};
use crate::support::peers::{HttpPeer, PipePeer, initialized, notification, result_for};
use crate::support::with_clock_held;

/// Asks the test where the gateway is.
struct Asking(mpsc::UnboundedSender<oneshot::Sender<Uri>>);

#[async_trait::async_trait]
impl Launcher for Asking {
    async fn find(&self) -> Option<Uri> {
        None
    }

    async fn ensure_running(&self) -> Result<Uri, String> {
        let (answer, answered) = oneshot::channel();
        self.0.send(answer).unwrap();
        answered.await.map_err(|error| error.to_string())
    }
}

/// A relay to a port that is ours, and refuses.
struct Offline {
    client: PipePeer,
    relay: JoinHandle<Result<(), RelayError>>,
    launches: mpsc::UnboundedReceiver<oneshot::Sender<Uri>>,
    port: TcpSocket,
}

impl Offline {
    fn new() -> Self {
        let (address, port) = refusing_port();
        let url = format!("http://{address}/").parse().unwrap();
        let (client, reader, writer) = PipePeer::new();
        let (asks, launches) = mpsc::unbounded_channel();
        let relay = relay::run(reader, writer, url, HeaderMap::new(), Some(Box::new(Asking(asks))));
        Self { client, relay: tokio::spawn(relay), launches, port }
    }

    /// Sends a request, which then waits for as long as the result is kept.
    async fn send(&mut self, method: &str) -> oneshot::Sender<Uri> {
        self.client.write(request(1, method, "{}")).await;
        with_clock_held(self.launches.recv()).await.unwrap()
    }

    async fn failure(&mut self) -> String {
        self.client.read().await["error"]["message"].as_str().unwrap().to_owned()
    }
}

#[tokio::test]
async fn a_relay_has_at_most_256_requests_in_flight() {
    let (mut offline, mut waiting) = (Offline::new(), Vec::new());
    for _ in 0..256 {
        waiting.push(offline.send("ping").await);
    }
    offline.client.write(request(1, "ping", "{}")).await;
    assert_eq!(offline.failure().await, "256 requests are already in flight");
}

#[tokio::test(start_paused = true)]
async fn a_request_waits_40_seconds_for_the_gateway_to_be_back() {
    with_clock_held(async {
        let mut offline = Offline::new();
        let address = offline.port.local_addr().unwrap();
        let first = offline.send("ping").await;
        tokio::time::advance(Duration::from_millis(39_999)).await;
        first.send(format!("http://{address}/a").parse().unwrap()).unwrap();
        let second = offline.launches.recv().await.unwrap();
        tokio::time::advance(Duration::from_millis(1)).await;
        second.send(format!("http://{address}/b").parse().unwrap()).unwrap();
        assert!(offline.failure().await.contains("not reachable"));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_relay_gives_initialize_70_seconds() {
    let mut offline = Offline::new();
    let _waiting = offline.send("initialize").await;
    let (time, failure) = timed(offline.failure()).await;
    assert!(failure.starts_with("the toolcrib gateway did not answer"), "{failure}");
    assert_eq!(time, Duration::from_secs(70));
}

#[tokio::test(start_paused = true)]
async fn a_relay_gives_a_notification_or_a_response_30_seconds() {
    let response = result_for(&json!({"id": 1}), "{}");
    for message in [notification("notifications/initialized", &json!({})).to_string(), response] {
        let mut gateway = HttpPeer::start().await;
        let (mut client, _relay) = start(&gateway.server.url);
        let _unanswered = with_clock_held(async {
            client.write(request(0, "initialize", "{}")).await;
            gateway.expect("initialize").await.answer_in_session("s", initialized());
            client.line().await;
            let stream = gateway.expect("GET").await;
            client.write(format!("{message}\nwhat the relay itself refuses")).await;
            (stream, gateway.requests.recv().await)
        })
        .await;
        let (time, refusal) = timed(client.read()).await;
        assert_eq!((time, &refusal["error"]["code"]), (Duration::from_secs(30), &json!(-32700)));
    }
}

#[tokio::test(start_paused = true)]
async fn requests_have_10_minutes_after_the_end_of_input() {
    let mut offline = Offline::new();
    let _waiting = offline.send("ping").await;
    offline.client.output.shutdown().await.unwrap();
    let (time, ended) = timed(offline.relay).await;
    ended.unwrap().unwrap();
    assert_eq!(time, Duration::from_mins(10));
}

#[tokio::test]
async fn a_relay_mirrors_the_arguments_of_10000_tools() {
    let mut gateway = HttpPeer::start().await;
    let (mut client, _relay) = start(&gateway.server.url);
    let schema = json!({"properties": {"a": {"type": "string", "x-mcp-header": "A"}}});
    let tools: Value =
        (0..=10_000).map(|name| json!({"name": name.to_string(), "inputSchema": schema})).collect();
    client.write(request(1, "tools/list", enveloped(json!({})))).await;
    gateway.answer("tools/list", json!({"tools": tools})).await;
    client.line().await;
    for (name, is_mirrored) in [("9999", true), ("10000", false)] {
        client.write(request(2, "tools/call", enveloped(calling(name, &json!({"a": "b"}))))).await;
        let received = gateway.expect("tools/call").await;
        assert_eq!(received.headers.contains_key("mcp-param-a"), is_mirrored);
        received.answer("{}");
        client.line().await;
    }
}
