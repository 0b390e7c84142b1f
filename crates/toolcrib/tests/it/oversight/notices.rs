//! How people hear that a call waits for them.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use axum::Router;
use axum::routing::post;
use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, StatusCode};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use super::scene::{NO_HOLD, Scene, ask, writes};
use crate::support::{Sandbox, Socket, assert_contains, assert_lacks, eventually, soon, value};

#[tokio::test]
async fn only_approvers_hear_of_an_approval_on_the_socket_and_it_is_already_stored() {
    let scene = Scene::with(NO_HOLD).await;
    let reader = scene.operator("rita", &["operator.read"]).await;
    let (mut approver, mut reader) = (scene.socket().await, Socket::connect(&scene, &reader).await);
    let id = ask(&scene.ann().await, "mail__send", "{}").await;
    let heard = approver.event("approval.requested").await;
    assert_eq!(heard["approval"], scene.approval(&id).await);

    approver.request("approval.resolve", json!({"id": id, "decision": "deny"})).await.unwrap();
    assert_eq!(approver.event("approval.changed").await["approval"]["state"], "denied");
    scene.prints("rule add block mail.send").await;
    loop {
        let event = reader.next_event().await["event"].take();
        assert_lacks(&event, "approval");
        if event == "rule.changed" {
            break;
        }
    }
}

#[tokio::test]
async fn the_webhook_is_signed_retried_fit_for_slack_and_carries_no_power() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/hook", listener.local_addr().unwrap());
    let (received, mut deliveries) = mpsc::unbounded_channel();
    let busy = async move |headers: HeaderMap, body: String| {
        received.send((headers, body)).unwrap();
        StatusCode::SERVICE_UNAVAILABLE
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/hook", post(busy))).into_future());
    let settings = format!("{NO_HOLD}webhook_url = '{url}'\nwebhook_secret = '${{KEY}}'");
    let scene = Scene::within(Sandbox::empty().env("KEY", "signing-key"), settings).await;
    let write = writes("<!channel>.md", "private words");
    let id = ask(&scene.ann().await, "files__write_file", write).await;

    let (headers, body) = soon("the notice", deliveries.recv()).await.unwrap();
    assert_eq!(headers["content-type"], "application/json");
    let signed = format!("{}.{body}", headers["x-toolcrib-timestamp"].to_str().unwrap());
    let mac = Hmac::<sha2::Sha256>::new_from_slice(b"signing-key").unwrap().chain_update(signed);
    let signature = format!("sha256={}", hex::encode(mac.finalize().into_bytes()));
    assert_eq!(headers["x-toolcrib-signature"], signature);

    let notice = value(&body);
    assert_eq!(notice["approval"]["id"], id);
    assert_contains(
        &notice["text"],
        "ann asks for approval: Write 13 chars to &lt;!channel&gt;.md",
    );
    assert_contains(&notice["text"], &format!("toolcrib approvals show {id}"));
    for withheld in ["private words", "signing-key", &scene.admin_token()] {
        assert_lacks(format!("{headers:?}{body}"), withheld);
    }
    assert_eq!(soon("another attempt", deliveries.recv()).await.unwrap().1, body);
}

#[tokio::test]
async fn a_desktop_is_notified_once_for_each_approval() {
    let sandbox = Sandbox::empty();
    for notifier in ["bin/notify-send", "bin/osascript"] {
        sandbox.write(notifier, "#!/bin/sh\necho \"$*\" >> \"$HOME/popups\"\n");
        set_permissions(sandbox.path(notifier), Permissions::from_mode(0o755)).unwrap();
    }
    sandbox.write("popups", "");
    let path = sandbox.path("bin");
    let sandbox = sandbox.env("PATH", path.display()).env("DISPLAY", "a-desktop");
    let scene = Scene::within(sandbox, NO_HOLD).await;
    let ann = scene.ann().await;
    for name in ["a.md", "a.md", "$(b).md"] {
        let id = ask(&ann, "files__write_file", writes(name, "private words")).await;
        let advice = format!("toolcrib approvals show {id}");
        eventually("the popup", async || scene.sandbox.read("popups").contains(&advice)).await;
    }
    let popups = scene.sandbox.read("popups");
    assert_eq!(popups.matches("ann asks for approval").count(), 2);
    assert_contains(&popups, "Write 13 chars to $(b).md");
    assert_lacks(&popups, "private words");
}
