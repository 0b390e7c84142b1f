//! Decisions, notices, and how much of the store is listed and kept.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::oversight::scene::{NO_HOLD, Scene, ask};
use crate::support::*;

fn database(scene: &Scene) -> Connection {
    Connection::open(scene.sandbox.path(".toolcrib/state.db")).unwrap()
}

/// Leaves `count` copies of a denied approval that were closed `age_ms` ago, of `size` bytes each.
async fn with_closed_approvals(count: u32, size: u32, age_ms: i64) -> Scene {
    let scene = Scene::with(NO_HOLD).await;
    scene.decide(&ask(&scene.ann().await, "mail__send", "{}").await, "deny").await;
    let copy = "WITH RECURSIVE copies(n) AS (SELECT 1 UNION SELECT n + 1 FROM copies WHERE n < ?) \
        INSERT INTO approvals (id, revision, fingerprint, client, state, open, created_at_ms, changed_at_ms, expires_at_ms, body) \
        SELECT n, revision, n, client, state, 0, created_at_ms, changed_at_ms - ?3, expires_at_ms, printf('%-*s', ?2, body) \
        FROM copies, approvals";
    let database = database(&scene);
    database.execute(copy, (count, size, age_ms)).unwrap();
    database.execute("DELETE FROM approvals WHERE open", []).unwrap();
    scene
}

#[tokio::test]
async fn a_list_holds_1000_approvals_and_16_mib() {
    for (most, size) in [(1000, 0), (16, 1 << 20)] {
        let scene = with_closed_approvals(most + 1, size, 0).await;
        let printed = scene.sandbox.json("approvals --all").await["approvals"].take();
        assert_eq!(printed.as_array().unwrap().len(), most as usize + 1);
        for truncated in [json!(true), Value::Null] {
            let list = scene.rpc("approval.list", json!({"all": true})).await;
            assert_eq!(
                (list["approvals"].as_array().unwrap().len(), &list["truncated"]),
                (most as usize, &truncated)
            );
            database(&scene).execute("DELETE FROM approvals WHERE id = '1'", []).unwrap();
        }
    }
}

#[tokio::test]
async fn the_last_1000_closed_approvals_are_kept() {
    let scene = with_closed_approvals(1001, 0, 120_000).await.crash_and_restart().await;
    let kept =
        || database(&scene).query_one("SELECT count(*) FROM approvals", [], |row| row.get(0));
    eventually("pruning", async || kept().is_ok_and(|count: u32| count < 1001)).await;
    assert_eq!(kept(), Ok(1000));
}

#[tokio::test]
async fn a_page_of_the_log_has_at_most_1000_records() {
    let scene = Scene::with("").await;
    scene.ann().await.call("mail__look", "{}").await.text();
    scene.records().await;
    let copy = "WITH RECURSIVE copies(n) AS (SELECT 1 UNION SELECT n + 1 FROM copies WHERE n < 1000) \
        INSERT INTO audit (time_ms, facet, arguments, reasons) SELECT time_ms, facet, arguments, reasons \
        FROM copies, (SELECT * FROM audit ORDER BY id DESC LIMIT 1)";
    database(&scene).execute(copy, []).unwrap();
    for (params, count) in [(json!({}), 100), (json!({"limit": 1001}), 1000)] {
        let page = scene.rpc("audit.list", params).await;
        assert_eq!(page["records"].as_array().unwrap().len(), count);
    }
}

#[tokio::test]
async fn a_decision_has_a_note_of_4000_bytes_and_stands_for_366_days() {
    let scene = Scene::with(NO_HOLD).await;
    let id = ask(&scene.ann().await, "mail__send", "{}").await;
    let decision = |note, seconds| json!({"id": id, "decision": "allow-tool", "note": "x".repeat(note), "forSeconds": seconds});
    let year = 366 * 86_400;
    assert_contains(
        scene.rpc_error("approval.resolve", decision(4001, year)).await,
        "longer than 4000 bytes",
    );
    assert_contains(
        scene.rpc_error("approval.resolve", decision(4000, year + 1)).await,
        "forSeconds",
    );
    scene.rpc("approval.resolve", decision(4000, year)).await;
}

#[tokio::test]
async fn at_most_256_notices_are_on_their_way_to_the_webhook() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let hook = format!("webhook_url = 'http://{}/'", silent.local_addr().unwrap());
    let scene = Scene::with(format!("{NO_HOLD}{hook}\n[clients.cy]\ntoolsets = 'ALL'")).await;
    let mut last = String::new();
    for (client, calls) in [("ann", 100), ("ben", 100), ("cy", 57)] {
        let agent = scene.agent(client, Era::Legacy).await;
        for n in 0..calls {
            last = ask(&agent, "mail__send", json!({"n": n})).await;
        }
    }
    let warning = "the webhook is too far behind to hear of approval";
    eventually("a warning", async || scene.stderr().contains(&format!("{warning} {last}"))).await;
    assert_eq!(scene.stderr().matches(warning).count(), 1);
}

#[tokio::test]
async fn a_desktop_shows_3_notices_at_once() {
    let sandbox = Sandbox::empty();
    for notifier in ["bin/notify-send", "bin/osascript"] {
        // It stays for as long as the gateway does.
        let script = "#!/bin/sh\necho \"$*\" >> \"$HOME/popups\"\nwhile kill -0 $PPID; do /bin/sleep 1; done\n";
        sandbox.write(notifier, script);
        set_permissions(sandbox.path(notifier), Permissions::from_mode(0o755)).unwrap();
    }
    sandbox.write("popups", "");
    let path = sandbox.path("bin");
    let scene =
        Scene::within(sandbox.env("PATH", path.display()).env("DISPLAY", "a-desktop"), NO_HOLD)
            .await;
    let (ann, mut ids) = (scene.ann().await, Vec::new());
    for n in 0..5 {
        ids.push(ask(&ann, "mail__send", json!({"n": n})).await);
    }
    let is_shown = |id: &String| scene.sandbox.read("popups").contains(id);
    eventually("three popups", async || ids[..3].iter().all(is_shown)).await;
    eventually("the turn after the fourth", async || scene.stderr().contains(&ids[4])).await;
    assert!(!is_shown(&ids[3]));
}
