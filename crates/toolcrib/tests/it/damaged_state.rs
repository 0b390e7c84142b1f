//! A `state.db` that is lost or damaged is noticed, never built on, and never destroyed.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use rusqlite::Connection;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{
    Agent, Era, Gateway, Sandbox, Upstream, assert_contains, raw, reading, writing,
};

const PAGE: u64 = 4096;

struct Used {
    gateway: Gateway,
    upstream: Upstream,
    ann: Agent,
}

/// A home that has run and stopped, so that everything is in `state.db` itself.
async fn stopped() -> (Sandbox, Upstream) {
    let upstream = Upstream::new(Era::Modern, [reading("look"), writing("send")]);
    let gateway =
        Gateway::serving(&format!("{}\nwrite_approval = false", upstream.over_http())).await;
    gateway.agent("ann", Era::Modern).await.call("up__send", "{}").await.text();
    let sandbox = gateway.sandbox.clone();
    gateway.stop().await.success();
    (sandbox, upstream)
}

async fn restart(sandbox: &Sandbox, upstream: Upstream) -> Used {
    let gateway = sandbox.serve().await;
    gateway.settle().await;
    let ann = gateway.agent("ann", Era::Modern).await;
    ann.call("up__send", "{}").await.text();
    Used { gateway, upstream, ann }
}

fn state(sandbox: &Sandbox, suffix: &str) -> PathBuf {
    sandbox.path(&format!(".toolcrib/state.db{suffix}"))
}

fn open(sandbox: &Sandbox, suffix: &str) -> File {
    File::options().write(true).open(state(sandbox, suffix)).unwrap()
}

fn first_page(sandbox: &Sandbox, table: &str) -> u64 {
    let db = Connection::open(state(sandbox, "")).unwrap();
    let select = "SELECT rootpage FROM sqlite_schema WHERE name = ?";
    u64::from(db.query_one(select, [table], |row| row.get::<_, u32>(0)).unwrap() - 1) * PAGE
}

#[derive(Clone, Copy, Debug)]
enum Harm {
    Deleted,
    Emptied,
    Halved,
    ReplacedByAnotherHomes,
    OverwrittenByAnotherHomes,
    Zeroed(&'static str),
    PinGarbled,
}

const HARMS: [Harm; 9] = [
    Harm::Deleted,
    Harm::Emptied,
    Harm::Halved,
    Harm::ReplacedByAnotherHomes,
    Harm::OverwrittenByAnotherHomes,
    Harm::Zeroed("pins"),
    Harm::Zeroed("sqlite_autoindex_pins_1"),
    Harm::Zeroed("approvals"),
    Harm::PinGarbled,
];

impl Harm {
    /// Looks the database over now, and gives what does the harm later.
    async fn plan(self, sandbox: &Sandbox) -> impl FnOnce() + use<> {
        let (sandbox, other) = (sandbox.clone(), Sandbox::new(""));
        let (path, mut offset) = (state(&sandbox, ""), 0);
        match self {
            Self::ReplacedByAnotherHomes | Self::OverwrittenByAnotherHomes => {
                other.run("client add eve").await.success();
            }
            Self::Zeroed(table) => offset = first_page(&sandbox, table),
            Self::PinGarbled => offset = first_page(&sandbox, "pins") + PAGE - 20,
            _ => {}
        }
        move || {
            match self {
                Self::Deleted => fs::remove_file(path),
                Self::Emptied => open(&sandbox, "").set_len(0),
                Self::Halved => open(&sandbox, "").set_len(path.metadata().unwrap().len() / 2),
                Self::ReplacedByAnotherHomes => fs::rename(state(&other, ""), path),
                Self::OverwrittenByAnotherHomes => fs::copy(state(&other, ""), path).map(drop),
                Self::Zeroed(_) => open(&sandbox, "").write_all_at(&[0; 4096], offset),
                Self::PinGarbled => open(&sandbox, "").write_all_at(&[b'x'; 20], offset),
            }
            .unwrap();
        }
    }
}

async fn assert_refused(sandbox: &Sandbox) {
    for command in
        ["check", "serve --listen 127.0.0.1:0", "client add bob", "store copy ~/.toolcrib ~/copy"]
    {
        let told = sandbox.run(command).await.failure().stderr;
        assert_contains(&told, "~/.toolcrib/state.db ");
        assert_contains(&told, "`toolcrib store reset`");
    }
}

async fn assert_writes_stop(Used { gateway, upstream, ann }: &Used, advice: &str) {
    let calls = upstream.calls().len();
    assert_contains(ann.call("up__send", "{}").await.failure(), "`toolcrib check` says how");
    assert_eq!(upstream.calls().len(), calls);
    let ready = gateway.request("GET", "/readyz").send().await;
    assert_eq!(ready.status, 503);
    assert_contains(&ready.json().await["hint"], advice);
    assert_contains(&gateway.problem("state.db").await["hint"], advice);
    assert_contains(gateway.sandbox.run("check").await.failure().stderr, advice);
}

#[tokio::test]
async fn harm_while_stopped_refuses_the_start_until_a_reset_which_keeps_the_file() {
    for harm in HARMS {
        let (sandbox, _upstream) = stopped().await;
        let do_harm = harm.plan(&sandbox).await;
        do_harm();
        let harmed = fs::read(state(&sandbox, "")).ok();
        assert_refused(&sandbox).await;

        let kept = sandbox.json("store reset").await["setAside"].take();
        let kept = kept.as_str().map(|path| sandbox.path(path.trim_start_matches("~/")));
        assert!(harmed.is_none() || fs::read(kept.unwrap()).ok() == harmed, "{harm:?}");
        sandbox.run("check").await.success();
        assert_contains(sandbox.run("store reset").await.failure(), "is sound");
    }
}

#[tokio::test]
async fn harm_under_a_running_gateway_stops_writes() {
    for harm in HARMS.into_iter().filter(|harm| !matches!(harm, Harm::Deleted)) {
        let (sandbox, upstream) = stopped().await;
        let do_harm = harm.plan(&sandbox).await;
        let used = restart(&sandbox, upstream).await;
        do_harm();
        assert_writes_stop(&used, "`toolcrib store restore BACKUP`").await;
        used.ann.call("up__look", "{}").await.text();
        assert_contains(sandbox.run("store reset").await.failure(), "`toolcrib stop`");

        let harmed = fs::read(state(&sandbox, "")).ok();
        sandbox.run("stop").await.success();
        used.gateway.finish().await.success();
        assert_refused(&sandbox).await;
        assert!(fs::read(state(&sandbox, "")).ok() == harmed, "{harm:?}");
    }
}

#[tokio::test]
async fn files_that_are_removed_under_a_running_gateway_cost_only_a_restart() {
    for suffixes in [&[""][..], &["-wal"], &["-shm"], &["", "-wal", "-shm"]] {
        let (sandbox, upstream) = stopped().await;
        let used = restart(&sandbox, upstream).await;
        // Stopped meanwhile, so that it finds them all gone at once.
        used.gateway.signal(Signal::STOP);
        for suffix in suffixes {
            fs::remove_file(state(&sandbox, suffix)).unwrap();
        }
        used.gateway.signal(Signal::CONT);
        used.gateway.becomes_ready(false).await;
        assert_writes_stop(&used, "restart the gateway").await;
        let gateway = used.gateway.crash_and_restart().await;
        let log = gateway.rpc("audit.list", json!({"tool": "up.send"})).await;
        assert_eq!(log["records"].as_array().unwrap().len(), 2, "{log}");
        gateway.becomes_ready(true).await;
    }
}

#[tokio::test]
async fn a_wal_that_is_lost_after_a_crash_is_missed_and_the_rest_can_be_taken_knowingly() {
    let (sandbox, upstream) = stopped().await;
    let used = restart(&sandbox, upstream).await;
    used.gateway.signal(Signal::KILL);
    used.gateway.finish().await;
    fs::remove_file(state(&sandbox, "-wal")).unwrap();
    assert_refused(&sandbox).await;
    assert_contains(sandbox.run("check").await.failure(), "lacks its latest changes");
    sandbox.run("store restore ~/.toolcrib/state.db").await.success();
    assert_contains(sandbox.run("log").await.success(), "up.send");
}

#[tokio::test]
async fn a_backup_brings_the_pins_back_by_command_or_by_hand() {
    let (sandbox, upstream) = stopped().await;
    sandbox.run("store copy ~/.toolcrib ~/backup").await.success();
    let mut changed = reading("look");
    changed["description"] = "Changed.".into();
    upstream.script(|script| script.tools[0] = raw(changed));
    sandbox.write("bad.db", "not a database");
    assert_contains(sandbox.run("store restore ~/bad.db").await.failure(), "nothing was changed");
    for is_by_hand in [true, false] {
        sandbox.run("client rotate ann").await.success();
        fs::remove_file(state(&sandbox, "")).unwrap();
        if is_by_hand {
            fs::copy(sandbox.path("backup/state.db"), state(&sandbox, "")).unwrap();
        } else {
            sandbox.run("store restore ~/backup").await.success();
        }
        assert_contains(sandbox.run("check").await.success(), "has new or changed tools: 1");
    }
}

#[tokio::test]
async fn damage_deep_in_a_large_log_is_found_by_check_and_after_the_start() {
    for is_check in [true, false] {
        let (sandbox, _upstream) = stopped().await;
        let db = Connection::open(state(&sandbox, "")).unwrap();
        db.execute_batch(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000) \
             INSERT INTO audit (time_ms, facet, arguments, reasons) \
             SELECT time_ms, facet, json_quote(hex(zeroblob(900))), '[]' \
             FROM n, (SELECT * FROM audit ORDER BY id DESC LIMIT 1)",
        )
        .unwrap();
        drop(db);
        open(&sandbox, "").write_all_at(&[0; 4 * 4096], 500 * PAGE).unwrap();
        if is_check {
            assert_contains(sandbox.run("check").await.failure(), "state.db is damaged");
        } else {
            let gateway = sandbox.serve().await;
            gateway.becomes_ready(false).await;
            gateway.stop().await;
        }
        assert_refused(&sandbox).await;
    }
}

#[tokio::test]
async fn what_other_programs_may_do_to_a_database_is_no_damage() {
    let (sandbox, upstream) = stopped().await;
    let used = restart(&sandbox, upstream).await;
    for statement in ["DELETE FROM audit", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"] {
        Connection::open(state(&sandbox, "")).unwrap().execute_batch(statement).unwrap();
        sandbox.run("check").await.success();
        used.ann.call("up__send", "{}").await.text();
    }
    used.gateway.crash_and_restart().await.becomes_ready(true).await;
}
