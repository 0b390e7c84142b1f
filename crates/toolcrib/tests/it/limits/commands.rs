//! How long a command waits for a gateway that holds its home and does not do as it should.

use std::fs::File;

use axum::response::IntoResponse;
use serde_json::json;
use tokio::net::TcpSocket;

use crate::support::*;

/// A home whose gateway is said to be at `url`, for as long as the file is kept.
fn held_by(url: &str) -> (Sandbox, File) {
    let sandbox = Sandbox::new("").env("TOOLCRIB_ADMIN_TOKEN", "the-token-of-an-operator");
    let address = json!({"url": url, "commandUrl": url, "pid": 7});
    sandbox.write(".toolcrib/gateway.json", address.to_string());
    let lock = File::create(sandbox.path(".toolcrib/gateway.lock")).unwrap();
    lock.lock().unwrap();
    (sandbox, lock)
}

#[tokio::test]
async fn a_command_waits_30_seconds_for_a_gateway_to_listen_and_40_for_it_to_stop() {
    let deaf = TcpSocket::new_v4().unwrap();
    deaf.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (starting, _lock) = held_by(&format!("http://{}", deaf.local_addr().unwrap()));
    let stubborn = Endpoint::new(async |_| r#"{"result":{"stopping":true}}"#.into_response()).await;
    let (stopping, _lock) = held_by(&stubborn.url);

    let (status, stop) =
        tokio::join!(after(30, starting.run("status")), after(40, stopping.run("stop")));
    assert_contains(status.failure(), "a gateway holds ~/.toolcrib but does not answer");
    assert_contains(stop.failure(), "the gateway (process 7) was told to stop, but still runs");
}
