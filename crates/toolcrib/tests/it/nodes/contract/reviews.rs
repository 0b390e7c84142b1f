//! Accepting the definitions of several sources, while the store fails on the last of them.

use super::*;

/// `alter` runs SQL. `fail` makes the store refuse the pins of `notes`, until `recover`.
async fn accepts_all_or_none(scene: Scene, alter: impl AsyncFn(&str), fail: &str, recover: &str) {
    let notes = Upstream::new(Era::Modern, [reading("look")]);
    scene.prints(&format!("source add notes --url http://{}/mcp", notes.listen(None))).await;
    for upstream in [&scene.mail, &notes] {
        upstream.change_tools([writing("look")]).await;
    }
    let waiting =
        async |scene: &Scene| each(&scene.rpc("source.review", json!({})).await["changes"], "tool");
    eventually("the changes", async || waiting(&scene).await.len() == 2).await;

    alter(fail).await;
    scene.sandbox.run("source review --accept-all").await.failure();
    alter(recover).await;
    assert_eq!(waiting(&scene).await, ["mail.look", "notes.look"]);
    let scene = scene.crash_and_restart().await;
    assert_eq!(waiting(&scene).await, ["mail.look", "notes.look"]);

    scene.prints("source review --accept-all").await;
    assert_eq!(waiting(&scene).await, [""; 0]);
}

#[tokio::test]
async fn sqlite() {
    let scene = Scene::with("").await;
    let path = scene.sandbox.path(".toolcrib/state.db");
    let alter =
        async |sql: &str| rusqlite::Connection::open(&path).unwrap().execute_batch(sql).unwrap();
    let fail = "CREATE TRIGGER failing BEFORE INSERT ON pins WHEN NEW.source = 'notes' \
                BEGIN SELECT RAISE(ABORT, 'no'); END";
    Box::pin(accepts_all_or_none(scene, alter, fail, "DROP TRIGGER failing")).await;
}

#[cfg(feature = "postgres-tests")]
#[tokio::test]
async fn postgres() {
    let postgres = Postgres::start().await;
    let scene = first_node(&postgres.url(), "").await;
    let alter = async |sql: &str| drop(postgres.sql(sql).await);
    let fail =
        "ALTER TABLE toolcrib.pins ADD CONSTRAINT failing CHECK (source <> 'notes') NOT VALID";
    let recover = "ALTER TABLE toolcrib.pins DROP CONSTRAINT failing";
    Box::pin(accepts_all_or_none(scene, alter, fail, recover)).await;
}
