//! The frames, the handshake and the events on `/ws`.

use serde_json::{Value, json};

use crate::support::{Era, Gateway, Socket, Upstream, after, eventually, reading};

#[tokio::test]
async fn the_server_challenges_and_then_says_hello() {
    let gateway = Gateway::with("").await;
    let mut socket = Socket::open(&gateway).await;
    let challenge = socket.frame().await.unwrap();
    assert_eq!((&challenge["event"], challenge.get("seq")), (&json!("connect.challenge"), None));
    assert!(challenge["payload"]["nonce"].is_string() && challenge["payload"]["ts"].is_i64());

    let mut params = Socket::hello(&gateway.admin_token());
    params["device"] = json!({"id": "ignored"});
    let hello = socket.request("connect", params).await.unwrap();
    assert_eq!((&hello["type"], &hello["protocol"]), (&json!("hello-ok"), &json!(4)));
    assert_eq!(hello["auth"], json!({"role": "operator", "scopes": ["operator.admin"]}));
    let policy =
        json!({"maxPayload": 524_288, "maxBufferedBytes": 1_572_864, "tickIntervalMs": 30_000});
    assert_eq!(hello["policy"], policy);
    assert!(hello["features"]["methods"].as_array().unwrap().contains(&json!("toolset.list")));
}

#[tokio::test]
async fn a_refused_connect_is_answered_and_then_closed() {
    let gateway = Gateway::with("").await;
    let with = |key: &str, value: Value| {
        let mut params = Socket::hello(&gateway.admin_token());
        params[key] = value;
        params
    };
    for (method, params, error, close) in [
        ("toolset.list", json!({}), "INVALID_REQUEST", 1008),
        ("connect", json!({}), "INVALID_REQUEST", 1008),
        ("connect", with("auth", json!({"token": "wrong"})), "FORBIDDEN", 1008),
        ("connect", with("auth", json!(null)), "FORBIDDEN", 1008),
        ("connect", with("role", json!("node")), "INVALID_REQUEST", 1008),
        ("connect", with("minProtocol", json!(5)), "INVALID_REQUEST", 1002),
        ("connect", with("maxProtocol", json!(2)), "INVALID_REQUEST", 1002),
    ] {
        let mut socket = Socket::open(&gateway).await;
        assert_eq!(socket.request(method, params.clone()).await.unwrap_err()["code"], error);
        assert_eq!(socket.closed().await, close, "{params}");
    }
}

#[tokio::test]
async fn a_connection_gets_the_scopes_that_it_asks_for_and_its_token_allows() {
    let gateway = Gateway::with("").await;
    let token = gateway.operator("olga", &["operator.write", "operator.approvals"]).await;
    let mut params = Socket::hello(&token);
    params["scopes"] = json!(["operator.read", "operator.admin", "operator.pairing"]);
    let mut socket = Socket::open(&gateway).await;
    let hello = socket.request("connect", params).await.unwrap();
    assert_eq!(hello["auth"]["scopes"], json!(["operator.read"]));
    let refused = socket.request("approval.list", json!({})).await.unwrap_err();
    assert_eq!(refused["message"], "missing scope: operator.approvals");
}

#[tokio::test]
async fn a_bad_frame_is_answered_and_leaves_the_socket_open() {
    let gateway = Gateway::with("").await;
    let mut socket = gateway.socket().await;
    for frame in [
        "{",
        "[]",
        r#"{"type":"req","id":1,"method":"client.list"}"#,
        r#"{"type":"req","id":"","method":"client.list"}"#,
    ] {
        socket.send(frame).await;
        assert_eq!(socket.frame().await.unwrap()["error"]["code"], "INVALID_REQUEST", "{frame}");
    }
    socket.send(r#"{"type":"req","id":"a","method":"client.list"}"#).await;
    let response = json!({"type": "res", "id": "a", "ok": true, "payload": {"clients": []}});
    assert_eq!(socket.frame().await, Ok(response));
}

#[tokio::test]
async fn a_slow_request_does_not_hold_up_the_next() {
    let upstream = Upstream::new(Era::Modern, [reading("slow")]);
    upstream.hold("slow");
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let mut socket = gateway.socket().await;
    let params = json!({"client": "ann", "tool": "up.slow"});
    socket
        .send(json!({"type": "req", "id": "slow", "method": "tool.call", "params": params}))
        .await;
    upstream.received("tools/call", 1).await;
    socket.request("client.list", json!({})).await.unwrap();
    upstream.release("slow");
    while socket.frame().await.unwrap()["id"] != "slow" {}
}

#[tokio::test]
async fn changes_are_announced_in_sequence_to_those_who_may_know() {
    let gateway = Gateway::with("").await;
    let token = gateway.operator("olga", &["operator.read"]).await;
    let mut socket = Socket::connect(&gateway, &token).await;
    gateway.create_toolset("A", &[]).await;
    gateway.operator("unseen", &["operator.read"]).await;
    gateway.rpc("client.add", json!({"name": "ann"})).await;
    gateway.rpc("source.add", json!({"name": "files", "settings": {"root": "~/project"}})).await;
    gateway.sandbox.write(".toolcrib/secrets.toml", "by = 'hand'");

    let mut heard = Vec::new();
    for seq in 1.. {
        let event = socket.next_event().await;
        assert_eq!(event["seq"], seq);
        let name = event["event"].as_str().unwrap();
        heard.extend(name.strip_suffix(".changed").map(str::to_owned));
        if name == "secret.changed" {
            break;
        }
    }
    heard.dedup();
    assert_eq!(heard, ["toolset", "client", "source", "secret"]);
}

#[tokio::test]
async fn revoking_a_token_closes_its_sockets_and_stopping_closes_the_rest() {
    let gateway = Gateway::with("").await;
    let token = gateway.operator("olga", &["operator.approvals"]).await;
    let [mut revoked, mut admin] =
        [Socket::connect(&gateway, &token).await, gateway.socket().await];
    gateway.rpc("operator.remove", json!({"name": "olga"})).await;
    assert_eq!(revoked.closed().await, 1008);
    admin.request("client.list", json!({})).await.unwrap();
    assert_eq!(tokio::join!(admin.closed(), gateway.stop()).0, 1001);
}

/// One test, since each takes the gateway's ten seconds of patience.
#[tokio::test]
async fn a_socket_that_never_connects_and_one_that_stops_reading_are_closed() {
    let gateway = Gateway::with("").await;
    let large = json!({"name": "Large", "description": "x".repeat(1 << 20), "tools": []});
    gateway.rpc("toolset.create", large).await;
    let mut slow = gateway.socket().await;
    for id in 0..200 {
        slow.send(json!({"type": "req", "id": id.to_string(), "method": "toolset.list"})).await;
    }
    assert_eq!(gateway.toolsets().await, ["Large"]);
    let mute = after(10, async { Socket::open(&gateway).await.closed().await });
    let slow = async {
        eventually("the gateway to give up", async || gateway.stderr().contains("too slow")).await;
        slow.closed().await
    };
    assert_eq!(tokio::join!(mute, slow), (1008, 1008));
}
