//! Nothing in the toolset store is lost: not to damage, to other writers or to a crash.

use std::cell::RefCell;

use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Era, Gateway, Sandbox, assert_contains, each, entries, eventually, value};

const STORE: &str = ".toolcrib/toolsets/toolsets.json";
const CONFIG: &str = "sources.files.root = '~/project'\nclients.ann.toolsets = ['Docs']";
/// Each with what is said of it.
const UNREADABLE: [(&str, &str); 5] = [
    (
        "{\"version\": 1,\n\"toolsets\": [{\"id\": \"a\"",
        "toolsets.json:2: the toolset store cannot be read",
    ),
    ("", "the file is empty"),
    ("{\"version\": 1}", "missing field `toolsets`"),
    ("{\"version\": 1, \"toolsets\": [{\"id\": 1}]}", "toolsets[0].id: invalid type"),
    ("{\"version\": 2, \"toolsets\": []}", "version 2, from a newer toolcrib"),
];

async fn tools(gateway: &Gateway) -> Vec<String> {
    gateway.agent("ann", Era::Modern).await.tools().await
}

#[tokio::test]
async fn a_running_gateway_keeps_its_last_good_state_and_overwrites_nothing() {
    let gateway = Gateway::with(CONFIG).await;
    let id = gateway.create_toolset("Docs", &["files.read_file"]).await;
    let (sandbox, good) = (&gateway.sandbox, gateway.sandbox.read(STORE));
    for (text, cause) in UNREADABLE {
        sandbox.write(STORE, text);
        gateway.problem(cause.trim_start_matches("toolsets.json:2: ")).await;
        for (method, params) in [
            ("toolset.create", json!({"name": "New", "tools": []})),
            ("toolset.delete", json!({"id": id})),
            ("toolset.import", json!({"document": value(&good), "mode": "replace"})),
            ("toolset.export", json!({})),
        ] {
            let refusal = gateway.rpc_error(method, params).await;
            assert!(refusal.starts_with("UNAVAILABLE: ") && refusal.contains(cause), "{refusal}");
        }
        assert_eq!(sandbox.read(STORE), text);
        assert_eq!(tools(&gateway).await, ["files__read_file"]);
        assert_contains(sandbox.run("toolset list").await.success().stderr, cause);
    }
    sandbox.write(STORE, good);
    gateway.create_toolset("New", &[]).await;
    assert_eq!(gateway.toolsets().await, ["Docs", "New"]);
}

#[tokio::test]
async fn a_starting_gateway_grants_no_custom_set_until_an_operator_restores() {
    let sandbox = Sandbox::new(CONFIG);
    sandbox.run("toolset create Docs --tool read-docs").await.success();
    sandbox.run("toolset update Docs --without files.list_files").await.success();
    sandbox.write(STORE, "{\"version\": 1, \"tool");
    let gateway = sandbox.serve().await;
    gateway.settle().await;
    assert_eq!(tools(&gateway).await, [""; 0]);
    assert_contains(sandbox.run("check").await.failure().stderr, "`toolcrib toolset restore`");
    let refused = sandbox.run("toolset create Other").await.failure();
    assert_eq!(refused.stderr.matches("cannot be read").count(), 1, "{refused}");

    let restored = sandbox.json("toolset restore").await;
    assert_eq!(tools(&gateway).await, ["files__list_files", "files__read_file"]);
    let aside = restored["setAside"].as_str().unwrap().trim_start_matches("~/");
    assert_eq!(sandbox.read(aside), "{\"version\": 1, \"tool");
}

#[tokio::test]
async fn restoring_an_old_name_keeps_the_grants() {
    let gateway = Gateway::with(CONFIG).await;
    let id = gateway.create_toolset("Docs", &["files.read_file"]).await;
    assert_contains(gateway.rpc_error("toolset.restore", json!({})).await, "no backup to restore");
    gateway.rpc("toolset.update", json!({"id": id, "patch": {"name": "Papers"}})).await;
    gateway.rpc("toolset.restore", json!({})).await;
    assert_eq!(gateway.toolsets().await, ["Docs"]);
    assert_eq!(tools(&gateway).await, ["files__read_file"]);
}

#[tokio::test]
async fn a_missing_store_is_empty_and_its_backup_is_not_used() {
    let gateway = Gateway::with(CONFIG).await;
    gateway.create_toolset("Docs", &["*"]).await;
    gateway.create_toolset("Other", &[]).await;
    std::fs::remove_file(gateway.sandbox.path(STORE)).unwrap();
    eventually("an empty store", async || gateway.toolsets().await.is_empty()).await;
    assert_eq!(tools(&gateway.crash_and_restart().await).await, [""; 0]);
}

#[tokio::test]
async fn a_store_as_people_save_it_reads_as_a_clean_one() {
    let sandbox = Sandbox::new(format!("server.toolsets_path = '~/sets.json'\n{CONFIG}"));
    let saved = "\u{feff}// Ours\r\n{\"version\": 1, \"toolsets\": [\r\n\
        {\"id\": \"d\", \"name\": \"Docs\", \"description\": \"// no comment,]\", /* why */ \"tools\": [\r\n\
        {\"toolId\": \"read-docs\", \"enabled\": true,},\r\n\
        {\"toolId\": \"files.list_files \", \"enabled\": false},\r\n],},],}\r\n";
    sandbox.write("sets.json", saved);
    let shown = sandbox.json("toolset show Docs").await;
    assert_eq!(shown["toolset"]["description"], "// no comment,]");
    assert_eq!(shown["report"]["tools"], json!(["files.read_file"]));

    sandbox.write(
        "sets.json",
        saved.replace("\"enabled\": true", "\"enabled\": true, \"permision\": []"),
    );
    let checked = sandbox.run("check").await.failure();
    assert_contains(
        checked.stderr,
        "~/sets.json:4: the toolset store cannot be read: unknown key `permision`",
    );
}

/// Runs `toolcrib toolset create` ten times on each of `lanes` at once.
async fn create_from_commands(sandbox: &Sandbox, lanes: usize) {
    join_all((0..lanes).map(async |lane| {
        for n in 0..10 {
            sandbox.json(&format!("toolset create cli-{lane}-{n}")).await;
        }
    }))
    .await;
}

#[tokio::test]
async fn two_hundred_concurrent_creates_leave_two_hundred_toolsets() {
    let gateway = Gateway::with("").await;
    let over_rpc =
        join_all((0..80).map(async |n| gateway.create_toolset(&format!("rpc-{n}"), &[]).await));
    let over_sockets = join_all((0..8).map(async |lane| {
        let mut socket = gateway.socket().await;
        for n in 0..10 {
            let params = json!({"name": format!("ws-{lane}-{n}"), "tools": []});
            socket.request("toolset.create", params).await.unwrap();
        }
    }));
    tokio::join!(over_rpc, over_sockets, create_from_commands(&gateway.sandbox, 4));
    assert_eq!(gateway.toolsets().await.len(), 200);
    assert_eq!(gateway.crash_and_restart().await.toolsets().await.len(), 200);
}

#[tokio::test]
async fn commands_without_a_gateway_lose_nothing_to_each_other_or_to_one_that_starts() {
    let sandbox = Sandbox::new("");
    let starting = async {
        eventually("the first write", async || sandbox.path(STORE).exists()).await;
        sandbox.serve().await
    };
    let (gateway, ()) = tokio::join!(starting, create_from_commands(&sandbox, 8));
    eventually("all of them", async || gateway.toolsets().await.len() == 80).await;
}

#[tokio::test]
async fn a_kill_amid_writes_keeps_every_acknowledged_one() {
    let mut gateway = Gateway::with("").await;
    let acknowledged = RefCell::new(Vec::new());
    for round in 1..=8 {
        let writers = join_all((0..4).map(async |lane| {
            for n in 0.. {
                let name = format!("{round}-{lane}-{n}");
                gateway
                    .rpc("toolset.create", json!({"name": name, "tools": entries(&["*"])}))
                    .await;
                acknowledged.borrow_mut().push(name);
            }
        }));
        let enough = acknowledged.borrow().len() + round;
        tokio::select! {
            _ = writers => {}
            () = eventually("some writes", async || acknowledged.borrow().len() >= enough) => {}
        }
        gateway = gateway.crash_and_restart().await;
        let stored = each(&value(&gateway.sandbox.read(STORE))["toolsets"], "name");
        assert!(acknowledged.borrow().iter().all(|name| stored.contains(name)), "{stored:?}");
        assert_eq!(gateway.toolsets().await, stored);
    }
}
