//! What an operator can send, over HTTP, on the socket and to a command.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use toolcrib_engine::now_ms;

use crate::support::*;

/// The status that `head` is answered with.
async fn status_of(gateway: &Gateway, head: String) -> String {
    let mut stream = TcpStream::connect(&gateway.address).await.unwrap();
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut start = [0; 12];
    soon("a status", stream.read_exact(&mut start)).await.unwrap();
    String::from_utf8_lossy(&start[9..]).into_owned()
}

#[tokio::test]
async fn a_request_may_have_100_headers_in_408_kib() {
    let gateway = Gateway::with("").await;
    let start = "GET /healthz HTTP/1.1\r\nhost: localhost\r\n";
    for (count, status) in [(100, "200"), (101, "431")] {
        let head = format!("{start}{}\r\n", "a: b\r\n".repeat(count - 1));
        assert_eq!(status_of(&gateway, head).await, status);
    }
    let unfinished = |size: usize| format!("{start}a: {}", "b".repeat(size - start.len() - 3));
    assert_eq!(status_of(&gateway, unfinished((408 << 10) - 4) + "\r\n\r\n").await, "200");
    assert_eq!(status_of(&gateway, unfinished(408 << 10)).await, "431");
}

#[tokio::test]
async fn the_params_of_admin_methods_are_bounded() {
    type Params = fn(usize) -> Value;
    let gateway = Gateway::with("[clients.ann]").await;
    let cases: [(&str, usize, Params, &str); 7] = [
        ("client.add", 64, |n| json!({"name": "x".repeat(n)}), "use up to 64 characters"),
        (
            "source.add",
            64,
            |n| json!({"name": "x".repeat(n), "settings": {"root": "~/project"}}),
            "use up to 64 characters",
        ),
        (
            "secret.set",
            64,
            |n| json!({"name": "x".repeat(n), "value": "v"}),
            "use up to 64 characters",
        ),
        (
            "secret.set",
            64 << 10,
            |n| json!({"name": "a", "value": "x".repeat(n)}),
            "is longer than 64 KiB",
        ),
        (
            "toolset.create",
            1200,
            |n| json!({"name": "x".repeat(n), "tools": []}),
            "longer than 1200 bytes",
        ),
        ("policy.matrix", 50, |n| json!({"clients": vec!["ann"; n]}), "at most 50 at once"),
        (
            "audit.series",
            200,
            |n| json!({"sinceMs": 0, "bucketMs": 1, "buckets": n}),
            "must be 1 to 200",
        ),
    ];
    for (method, most, params, refusal) in cases {
        gateway.rpc(method, params(most)).await;
        let error = gateway.rpc_as(&gateway.admin_token(), method, params(most + 1)).await;
        assert_contains(error.unwrap_err(), refusal);
    }
}

#[tokio::test]
async fn params_may_be_nested_126_deep() {
    let gateway = Gateway::serving("root = '~/project'").await;
    for (depth, is_refused) in [(126, false), (127, true)] {
        let arguments = (1..depth).fold(json!(0), |inner, _| json!({"a": inner}));
        let params = json!({"client": "ann", "tool": "up.list_files", "arguments": arguments});
        let outcome = gateway.rpc_as(&gateway.admin_token(), "tool.call", params).await;
        assert_eq!(format!("{outcome:?}").contains("nested too deeply"), is_refused, "{outcome:?}");
    }
}

#[tokio::test]
async fn a_batch_holds_256_requests() {
    let gateway = Gateway::with("").await;
    let send = async |count| {
        let batch = json!(vec![json!({"jsonrpc": "2.0", "id": 1, "method": "client.list"}); count]);
        gateway
            .request("POST", "/rpc")
            .bearer(&gateway.admin_token())
            .body(batch)
            .send()
            .await
            .json()
            .await
    };
    assert_eq!(send(256).await.as_array().unwrap().len(), 256);
    assert_eq!(send(257).await["error"]["message"], "a batch holds 1 to 256 requests");
}

#[tokio::test]
async fn a_definition_sent_to_the_rest_routes_may_have_4_mib() {
    let gateway = Gateway::with("").await;
    let put = gateway.request("PUT", "/api/tools/w").bearer(&gateway.admin_token());
    assert_eq!(put.status_on_announcing((4 << 20) + 1).await, 413);
    let draft = r#"{"name":"W","nodes":[]}"#;
    let largest = draft.to_owned() + &" ".repeat((4 << 20) - draft.len());
    assert_eq!(put.body(largest).send().await.status, 200);
}

#[tokio::test]
async fn a_frame_may_have_512_kib() {
    let gateway = Gateway::with("").await;
    let mut socket = gateway.socket().await;
    let request = r#"{"type":"req","id":"a","method":"client.list"}"#;
    let padded = |size: usize| request.to_owned() + &" ".repeat(size - request.len());
    socket.send(padded(512 << 10)).await;
    assert_eq!(socket.frame().await.unwrap()["ok"], true);
    socket.send(padded((512 << 10) + 1)).await;
    assert_eq!(socket.closed().await, 1009);
}

#[tokio::test]
async fn a_socket_runs_64_requests_at_once() {
    let upstream = Upstream::new(Era::Modern, ["first", "rest"].map(reading));
    upstream.hold("first");
    upstream.hold("rest");
    let gateway = Gateway::serving(&upstream.over_stdio()).await;
    let mut socket = gateway.socket().await;
    for tool in ["up.first"].into_iter().chain(["up.rest"; 63]) {
        let params = json!({"client": "ann", "tool": tool});
        socket
            .send(json!({"type": "req", "id": tool, "method": "tool.call", "params": params}))
            .await;
    }
    socket.send(json!({"type": "req", "id": "next", "method": "client.list"})).await;
    upstream.received("tools/call", 64).await;
    upstream.release("first");
    let mut answered = Vec::new();
    while answered.len() < 2 {
        answered.extend(socket.frame().await.unwrap()["id"].as_str().map(str::to_owned));
    }
    assert_eq!(answered, ["up.first", "next"]);
}

#[tokio::test]
async fn at_most_1024_sockets_are_open() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(
        Resource::Nofile,
        Rlimit { current: files.current.map(|now| now.max(4096)), ..files },
    )
    .unwrap();
    let gateway = Gateway::with("").await;
    let mut open = Vec::new();
    for _ in 0..1024 {
        open.push(gateway.socket().await);
    }
    let refusal = tokio_tungstenite::connect_async(format!("ws://{}/ws", gateway.address));
    assert_contains(Box::pin(refusal).await.unwrap_err(), "503");
}

#[tokio::test]
async fn a_sign_in_link_lasts_10_minutes_and_a_session_7_days() {
    let gateway = Gateway::with("").await;
    let post = async |path| {
        gateway.request("POST", path).bearer(&gateway.admin_token()).send().await.json().await
    };
    assert_eq!(post("/session/link").await["validForSeconds"], 600);
    let before = now_ms();
    let start = post("/session").await["expiresAtMs"].as_i64().unwrap() - 7 * 86_400_000;
    assert!((before..=now_ms()).contains(&start));
}

#[tokio::test]
async fn a_file_of_the_home_may_have_32_mib_and_standard_input_16() {
    let sandbox = Sandbox::new("");
    // What is not too large is read, and then found to be no text.
    for (size, is_refused) in [(32 << 20, false), ((32 << 20) + 1, true)] {
        sandbox.write(".toolcrib/toolcrib.toml", vec![0xff; size]);
        let said = sandbox.run("check").await.failure().stderr;
        assert_eq!(said.contains("it is larger than 32 MiB"), is_refused, "{said}");
    }
    sandbox.configure("");
    for (size, is_refused) in [(16 << 20, false), ((16 << 20) + 1, true)] {
        let said =
            sandbox.command("secret set a").input(vec![0xff; size]).output().await.failure().stderr;
        assert_eq!(said.contains("standard input is larger than 16 MiB"), is_refused, "{said}");
    }
}

#[tokio::test]
async fn a_gateway_has_at_most_256_threads() {
    let refused = Sandbox::new("").run("serve --threads 257").await;
    assert_eq!(refused.code, Some(2));
    assert_contains(refused.stderr, "1..=256");
}

#[tokio::test]
async fn a_gateway_has_1_thread_by_default() {
    let help = Sandbox::new("").run("serve --help").await.success().stdout;
    let (_, threads) = help.split_once("--threads").unwrap();
    assert_contains(threads.split(" --").next().unwrap(), "[default: 1]");
}
