//! The audit log: what it holds, how it is searched, and how it is kept small.

use rusqlite::Connection;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::scene::{NO_HOLD, Scene, ask, start, writes};
use crate::support::{Era, assert_contains, assert_lacks, each, eventually, value};

fn database(scene: &Scene) -> Connection {
    Connection::open(scene.sandbox.path(".toolcrib/state.db")).unwrap()
}

/// Repeats the newest record, with `arguments` in place of its own.
fn repeat_last_record(scene: &Scene, times: u32, arguments: &Value) {
    let copy = "WITH RECURSIVE copies(n) AS (SELECT 1 UNION SELECT n + 1 FROM copies WHERE n < ?) \
                INSERT INTO audit (time_ms, facet, arguments, reasons) \
                SELECT time_ms, facet, ?, reasons \
                FROM copies, (SELECT * FROM audit ORDER BY id DESC LIMIT 1)";
    database(scene).execute(copy, (times, arguments.to_string())).unwrap();
}

async fn exported(scene: &Scene, filters: &str) -> Value {
    scene.prints(&format!("log --json {filters}")).await.lines().map(value).collect()
}

#[tokio::test]
async fn each_call_has_one_record_refusals_too_and_so_has_each_admin_change() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    let id = ask(&ann, "mail__send", json!({"to": "ben"})).await;
    let olga = scene.operator("olga", &["operator.approvals"]).await;
    let verdict = json!({"id": id, "decision": "allow-once"});
    scene.rpc_as(&olga, "approval.resolve", verdict.clone()).await.unwrap();
    ann.call("mail__send", json!({"to": "ben"})).await.text();
    ann.call("files__read_file", json!({"path": "none.md"})).await.failure();
    ann.call("nothing", "{}").await.error();
    scene.rpc("client.update", json!({"name": "ann", "patch": {"toolsets": []}})).await;
    ann.call("mail__look", "{}").await.error();

    let records = scene.records().await;
    assert_eq!(each(&records, "tool"), ["mail.send", "files.read_file", "nothing", "mail.look"]);
    assert_eq!(each(&records, "status"), ["ok", "error", "refused", "refused"]);
    assert_eq!(records[3]["reasons"], json!(["the tool is in none of the client's toolsets"]));
    let sent = &records[0];
    assert!(sent["durationMs"].is_f64() && sent["resultBytes"].as_u64() > Some(30), "{sent}");
    assert_eq!(sent["timeMs"], scene.approval(&id).await["createdAtMs"]);
    assert_eq!(
        json!([sent["client"], sent["arguments"], sent["outcome"], sent["approvedBy"]]),
        json!(["ann", {"to": "ben"}, "ask", "olga"])
    );

    let changes = exported(&scene, "--kind admin").await;
    let methods = ["client.rotate", "operator.add", "approval.resolve", "client.update"];
    assert_eq!(each(&changes, "tool"), methods);
    assert_eq!((&changes[2]["client"], &changes[2]["arguments"]), (&json!("olga"), &verdict));
}

#[tokio::test]
async fn a_write_is_on_disk_before_it_runs_and_unknown_after_a_crash() {
    let scene = Scene::with("[[rules]]\ntools = ['mail.send']\nthen = 'allow'").await;
    scene.mail.hold("send");
    let call = scene.ann().await.prepare("tools/call", json!({"name": "mail__send"}));
    let _running = tokio::spawn(call.try_send());
    scene.mail.received("tools/call", 1).await;
    let scene = scene.crash_and_restart().await;
    assert_eq!(each(&scene.records().await, "status"), ["unknown"]);
}

#[tokio::test]
async fn while_the_log_cannot_be_written_only_reads_run_and_their_records_follow() {
    let scene = Scene::with("write_approval = false").await;
    let (ann, database) = (scene.ann().await, database(&scene));
    scene.records().await;
    let full =
        "CREATE TRIGGER no_room BEFORE INSERT ON audit BEGIN SELECT raise(ABORT, 'full'); END";
    database.execute_batch(full).unwrap();
    ann.call("mail__look", "{}").await.text();
    for (tool, arguments) in [("files__write_file", writes("a.md", "x")), ("mail__send", json!({}))]
    {
        assert_contains(ann.call(tool, arguments).await.failure(), "store failed: state.db: full");
    }
    assert_contains(scene.sandbox.run("rule add allow *").await.failure(), "state.db: full");
    assert_lacks(scene.sandbox.config(), "rules");
    assert!(!scene.sandbox.path("project/a.md").exists() && scene.mail.calls().len() == 1);

    database.execute_batch("DROP TRIGGER no_room").unwrap();
    assert_eq!(each(&scene.records().await, "status"), ["ok", "refused", "refused"]);
}

#[tokio::test]
async fn secrets_are_masked_and_large_arguments_are_cut_with_their_digest_kept() {
    let (scene, secret) = (Scene::with(NO_HOLD).await, "correct-horse-battery");
    scene.rpc("secret.set", json!({"name": "key", "value": secret})).await;
    let ann = scene.ann().await;
    let large = json!({"key": secret, "body": "x".repeat(100_000)});
    scene.decide(&ask(&ann, "mail__send", &large).await, "allow-always").await;
    ann.call("mail__send", &large).await.text();
    ask(&ann, "files__write_file", writes(secret, secret)).await;
    ann.call(secret, "{}").await.error();
    assert_contains(&scene.mail.calls()[0], secret);

    let record = scene.records().await[0].take();
    let masked = large.to_string().replace(secret, "[masked]");
    assert_eq!(record["arguments"].as_str(), masked.get(..4096));
    assert_eq!(record["argumentsDigest"], hex::encode(Sha256::digest(masked)));
    for file in [".toolcrib/state.db", ".toolcrib/state.db-wal"] {
        let stored = std::fs::read(scene.sandbox.path(file)).unwrap();
        assert!(!String::from_utf8_lossy(&stored).contains(secret), "{file} has the secret");
    }
}

#[tokio::test]
async fn the_log_is_filtered_by_client_tool_outcome_status_and_time() {
    let scene = Scene::with(NO_HOLD).await;
    let (ann, ben) = (scene.ann().await, scene.agent("ben", Era::Legacy).await);
    let calls = [(&ann, "mail.look"), (&ben, "mail.look"), (&ann, "mail.send"), (&ben, "m?[il")];
    for (n, (agent, tool)) in calls.into_iter().enumerate() {
        agent.call(tool, json!({"n": n})).await;
        scene.records().await;
    }
    let backdate = r#"UPDATE audit SET time_ms = 1577966400000 WHERE arguments = '{"n":0}'"#;
    database(&scene).execute(backdate, []).unwrap();
    for (filters, expected) in [
        ("--client ann", &[0, 2][..]),
        ("--tool mail.look", &[0, 1]),
        ("--tool mail.* --client ann --outcome ask", &[2]),
        ("--tool m?[il", &[3]),
        ("--tool mail.loo?", &[]),
        ("--outcome block", &[3]),
        ("--status pending", &[2]),
        ("--since 1h", &[1, 2, 3]),
        ("--since 2020-01-01 --until 2020-01-04", &[0]),
        ("-n 2", &[2, 3]),
    ] {
        let records = exported(&scene, &format!("--kind call {filters}")).await;
        let found = records.as_array().unwrap().iter().map(|it| it["arguments"]["n"].clone());
        assert_eq!(found.collect::<Vec<_>>(), expected, "{filters}");
    }
}

#[tokio::test]
async fn pages_and_exports_miss_and_repeat_nothing_however_far_apart_the_matches_are() {
    let scene = Scene::with("").await;
    let (ann, ben) = (scene.ann().await, scene.agent("ben", Era::Legacy).await);
    for (agent, copies) in [(&ann, 1199), (&ben, 25_000), (&ann, 899)] {
        agent.call("mail__look", "{}").await.text();
        scene.records().await;
        repeat_last_record(&scene, copies, &json!({}));
    }
    let ids = |records: &Value| -> Vec<_> {
        records.as_array().unwrap().iter().map(|it| it["id"].as_i64().unwrap()).collect()
    };
    let mut all = ids(&exported(&scene, "--all --client ann").await);
    assert!(all.len() == 2100 && all.is_sorted_by(|a, b| a < b));

    let mut paged = Vec::new();
    for _ in 0..4 {
        let filter = json!({"client": "ann", "limit": 1000, "before": paged.last()});
        paged.extend(ids(&scene.rpc("audit.list", filter).await["records"]));
    }
    all.reverse();
    assert_eq!(paged, all);
}

#[tokio::test]
async fn following_shows_records_as_they_come_and_again_when_they_end() {
    let scene = Scene::with("").await;
    let ann = scene.ann().await;
    ann.call("mail__look", "{}").await.text();
    let early = start(&ann, "mail__send", json!({"n": 1}));
    let id = scene.asked().await;
    let follow = |filter| scene.sandbox.command(&format!("log --json -f {filter}")).spawn();
    let (mut calls, mut successes) = (follow("--kind call"), follow("--tool mail.* --status ok"));
    assert_eq!(value(&successes.line().await)["tool"], "mail.look");
    let mut shows = async |status| assert_eq!(value(&calls.line().await)["status"], status);
    shows("ok").await;
    shows("pending").await;
    scene.decide(&id, "deny").await;
    early.await.unwrap().failure();
    shows("denied").await;

    start(&ann, "mail__send", json!({"n": 2}));
    shows("pending").await;
    ann.call("mail__look", "{}").await.text();
    assert_eq!(value(&successes.line().await)["tool"], "mail.look");
    scene.decide(&scene.asked().await, "allow-once").await;
    assert_eq!(value(&successes.line().await)["arguments"]["n"], 2);
}

#[tokio::test]
async fn retention_is_bounded_by_age() {
    for (config, most) in [("", 90), ("[audit]\nretention_days = 7", 7)] {
        let scene = Scene::with(config).await;
        let ann = scene.ann().await;
        for days in [most + 1, most - 1] {
            ann.call("mail__look", json!({"days": days})).await.text();
        }
        scene.records().await;
        let backdate =
            "UPDATE audit SET time_ms = time_ms - coalesce(arguments ->> 'days', 0) * 86400000";
        database(&scene).execute(backdate, []).unwrap();
        let scene = scene.crash_and_restart().await;
        eventually("pruning", async || scene.records().await[1].is_null()).await;
        assert_eq!(scene.records().await[0]["arguments"]["days"], most - 1);
    }
}

#[tokio::test]
async fn retention_is_bounded_by_size_and_spares_the_newest_records_and_open_approvals() {
    let scene = Scene::with(format!("{NO_HOLD}[audit]\nmax_megabytes = 1")).await;
    let ann = scene.ann().await;
    let id = ask(&ann, "mail__send", "{}").await;
    repeat_last_record(&scene, 3000, &json!("x".repeat(900)));
    ann.call("mail__look", "{}").await.text();
    scene.records().await;

    let scene = scene.crash_and_restart().await;
    let count = || database(&scene).query_one("SELECT count(*) FROM audit", [], |row| row.get(0));
    eventually("pruning", async || count().is_ok_and(|left: u32| left < 1024)).await;
    assert_eq!(each(&exported(&scene, "-n 1").await, "tool"), ["mail.look"]);
    assert!(count().unwrap() > 700);
    scene.decide(&id, "allow-once").await;
    scene.ann().await.call("mail__send", "{}").await.text();
    assert_eq!(each(&exported(&scene, "--tool mail.send --status ok").await, "approvalId"), [id]);
}

#[tokio::test]
async fn the_suggested_toolset_covers_what_a_client_really_ran_and_shows_what_it_would_lose() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    for tool in ["mail__look", "mail__look", "files__list_files", "mail__send", "nothing"] {
        ann.call(tool, "{}").await;
    }
    ann.call("files__search_files", json!({"pattern": "long ago"})).await.text();
    scene.agent("ben", Era::Legacy).await.call("files__read_file", json!({"path": "a"})).await;
    scene.records().await;
    let backdate = "UPDATE audit SET time_ms = time_ms - 8 * 86400000 WHERE arguments LIKE '%ago%'";
    database(&scene).execute(backdate, []).unwrap();

    let shown = scene.prints("toolset suggest --from ann --since 7d --save Used").await;
    assert_contains(
        shown,
        "KEEPS             CALLS\nfiles.list_files  1\nmail.look         2\n\nLOSES\n\
         files.edit_file\nfiles.read_file\nfiles.search_files\nfiles.write_file\n\
         mail.mystery\nmail.send\n",
    );
    scene.prints("client update ann --toolset Used").await;
    assert_eq!(ann.tools().await, ["files__list_files", "mail__look"]);
}
