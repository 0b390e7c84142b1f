//! `toolcrib store copy`

use std::collections::BTreeMap;
use std::path::Path;

use rusqlite::Connection;
use rusqlite::types::Value as Cell;

use super::*;

/// A home with something in each of its tables and files, and the id of an allowed call.
async fn lived_in() -> (Scene, String) {
    let server = "[server]\n# Ours.\nlisten = '127.0.0.1:7000'\n";
    let scene = Scene::within(Postgres::machine(), format!("{NO_HOLD}{server}")).await;
    let ann = scene.ann().await;
    let legacy = scene.agent("ann", Era::Legacy).await;
    let call = r#"{"name":"mail__look","arguments":{"b":1.0,"a":"é\u0000"},"task":{}}"#;
    let task = legacy.request("tools/call", call).await.result()["task"]["taskId"].take();
    legacy.request("tasks/result", json!({"taskId": task})).await.text();
    let standing = ask(&ann, "mail__send", r#"{"n":1}"#).await;
    scene.decide(&standing, "allow-always").await;
    ann.call("mail__send", r#"{"n":1}"#).await.text();
    let allowed = ask(&ann, "mail__send", "{}").await;
    scene.decide(&allowed, "allow-once").await;
    for name in ["One", "Two"] {
        scene.create_toolset(name, &["mail.*"]).await;
    }
    scene.sandbox.write(".toolcrib/toolsets/toolsets.json.replaced-1", "{ damaged");
    for answer in ["1", "2"] {
        save(&scene, "w", answering(answer)).await;
    }
    scene.rpc("secret.set", json!({"name": "key", "value": "s3cret-value"})).await;
    sign_in(&scene, &scene.operator("olga", &["operator.read"]).await).await.unwrap();
    (scene, allowed)
}

/// By table.
fn rows(home: &Path) -> BTreeMap<String, Vec<Vec<Cell>>> {
    let db = Connection::open(home.join("state.db")).unwrap();
    let select = |sql: &str| -> Vec<Vec<Cell>> {
        let cells = |row: &rusqlite::Row<'_>| Ok((0..).map_while(|at| row.get(at).ok()).collect());
        db.prepare(sql).unwrap().query_map([], cells).unwrap().map(Result::unwrap).collect()
    };
    let tables =
        select("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'");
    let table = |row: Vec<Cell>| {
        let [Cell::Text(name)] = &row[..] else { panic!("{row:?}") };
        (name.clone(), select(&format!("SELECT * FROM {name} ORDER BY 1, 2")))
    };
    tables.into_iter().map(table).collect()
}

#[tokio::test]
async fn a_home_goes_into_postgresql_and_back_whole_and_overwrites_nothing() {
    let (postgres, (scene, allowed)) = (Postgres::start().await, lived_in().await);
    let (machine, token) =
        (scene.sandbox.clone().env("URL", postgres.url()), scene.token("ann").await);
    let copy = async |ends: &str| machine.run(&format!("store copy {ends}")).await;
    assert_contains(copy("~/.toolcrib ${URL}").await.failure(), "a gateway still runs");
    assert_contains(copy("${URL} ~/back").await.failure(), "there is no store in");
    copy("~/.toolcrib ~/while-running").await.success();
    scene.gateway.stop().await.success();

    copy("~/.toolcrib ${URL}").await.success();
    assert_contains(copy("~/.toolcrib ${URL}").await.failure(), "holds a store already");
    assert_contains(copy("${URL} ~/.toolcrib").await.failure(), "is not empty");
    copy("${URL} ~/back").await.success();
    copy("~/back ~/again").await.success();
    let original = rows(&machine.path(".toolcrib"));
    for (table, rows) in &original {
        assert!(!rows.is_empty(), "this test must put something in `{table}`");
    }
    for home in ["back", "again"] {
        assert_eq!(rows(&machine.path(home)), original);
        for file in [
            "toolcrib.toml",
            "secrets.toml",
            "toolsets/toolsets.json",
            "toolsets/toolsets.json.bak",
            "toolsets/toolsets.json.replaced-1",
            "tools/w/workflow.json",
            "tools/w/.history/1.json",
        ] {
            assert_eq!(
                machine.read(&format!("{home}/{file}")),
                machine.read(&format!(".toolcrib/{file}"))
            );
        }
    }

    let node = Postgres::node_at(&postgres.url()).await;
    let ann = Agent::connect(node.request("POST", "/mcp").bearer(&token), Era::Modern).await;
    ann.call("mail__send", "{}").await.text();
    assert_eq!(state(&node, &allowed).await, "finished");
    assert_contains(ann.call("workflow__w", "{}").await.text(), "2");
    assert_eq!(each(&records(&node, json!({"kind": "call"})).await, "status"), ["ok"; 4]);
    node.sandbox.run("store copy ~/.toolcrib ~/backup").await.success();
    assert_contains(node.sandbox.run("--home ~/backup log").await.success(), "workflow.w");
}

#[tokio::test]
async fn an_empty_database_starts_from_the_first_nodes_home_unless_that_is_at_fault() {
    let (postgres, (scene, allowed)) = (Postgres::start().await, lived_in().await);
    let machine = scene.sandbox.clone();
    machine.configure(machine.config() + &postgres.setting());
    scene.problem("takes effect at the next start").await;
    assert_contains(machine.run("check").await.failure(), "a gateway still runs");
    scene.gateway.stop().await.success();

    let secrets = machine.read(".toolcrib/secrets.toml");
    machine.write(".toolcrib/secrets.toml", "key = unquoted");
    assert_contains(machine.run("serve").await.failure(), "secrets.toml:1");
    machine.write(".toolcrib/secrets.toml", secrets);
    let node = machine.serve().await;
    assert_eq!(state(&node, &allowed).await, "allowed");
    assert_eq!(node.toolsets().await, ["One", "Two"]);
    assert_lacks(problems(&node).await, "not in force");
}

#[tokio::test]
async fn a_home_that_was_copied_into_a_database_can_join_it() {
    let (postgres, machine) = (Postgres::start().await, Postgres::machine());
    machine.run("client add cy").await.success();
    assert_contains(machine.run("store copy ~/.toolcrib $URL").await.failure(), "${NAME}");
    machine.run(&format!("store copy ~/.toolcrib {}", postgres.url())).await.success();
    machine.configure(machine.config() + &postgres.setting());
    assert_contains(machine.run("client list").await.success(), "cy");
}

#[tokio::test]
async fn every_column_of_state_db_is_in_postgresql_and_the_reverse() {
    let (postgres, machine) = (Postgres::start().await, Postgres::machine());
    machine.run("client add cy").await.success();
    let db = Connection::open(machine.path(".toolcrib/state.db")).unwrap();
    let select = "SELECT t.name || '.' || c.name || ' ' || c.type FROM sqlite_schema t, pragma_table_info(t.name) c \
                  WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' ORDER BY t.name, c.cid";
    let mut select = db.prepare(select).unwrap();
    let in_sqlite: Vec<String> =
        select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();

    machine.command("store copy ~/.toolcrib").arg(postgres.url()).output().await.success();
    let select = "SELECT table_name || '.' || column_name || ' ' || CASE data_type \
                      WHEN 'text' THEN 'TEXT' WHEN 'bytea' THEN 'BLOB' \
                      WHEN 'double precision' THEN 'REAL' ELSE 'INTEGER' END \
                  FROM information_schema.columns WHERE table_schema = 'toolcrib' \
                      AND table_name NOT IN ('store', 'documents', 'nodes', 'codes', 'batches', 'counters') \
                      AND column_name NOT IN ('node', 'position') ORDER BY table_name, ordinal_position";
    assert_eq!(postgres.sql(select).await, in_sqlite);
}
