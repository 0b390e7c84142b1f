//! Standing approvals, and the waiting calls that they cover.

use super::*;

on_both_stores! {
    waiting_calls_that_an_answer_covers_go_on_unless_a_guard_holds_them: NO_HOLD,
    a_later_answer_replaces_the_one_for_its_scope: NO_HOLD,
    a_covered_call_runs_only_while_it_is_covered: NO_HOLD,
    a_call_for_a_host_goes_on_once_nothing_else_holds_it: NO_HOLD,
}

/// Arguments that the `keys` guard asks about.
const GUARDED: &str = r#"{"key":"[masked]"}"#;

async fn allow_tool(scene: &Scene, id: &str, seconds: u32) {
    let verdict = json!({"id": id, "decision": "allow-tool", "forSeconds": seconds});
    scene.rpc("approval.resolve", verdict).await;
}

async fn standing(scene: &Scene) -> Vec<String> {
    each(&scene.rpc("approval.standing", json!({})).await["standing"], "id")
}

async fn waiting(scene: &Scene) -> Vec<String> {
    each(&scene.pending().await.into(), "id")
}

async fn revoke(scene: &Scene, id: &str) {
    assert_eq!(scene.rpc("approval.revoke", json!({"id": id})).await["removed"], true);
}

async fn waiting_calls_that_an_answer_covers_go_on_unless_a_guard_holds_them(scene: Scene) {
    let (ann, ben) = (scene.ann().await, scene.agent("ben", Era::Legacy).await);
    let first = ask(&ann, "mail__send", r#"{"n":1}"#).await;
    let second = ask(&ann, "mail__send", r#"{"n":2}"#).await;
    let third = ask(&ann, "mail__send", r#"{"n":3}"#).await;
    let others = [
        ask(&ann, "mail__send", GUARDED).await,
        ask(&ann, "mail__mystery", r#"{"to":1}"#).await,
        ask(&ben, "mail__send", r#"{"n":2}"#).await,
    ];
    allow_tool(&scene, &first, 900).await;
    assert_eq!(waiting(&scene).await, others);
    ann.call("mail__send", r#"{"n":2}"#).await.text();
    assert_eq!(state(&scene, &second).await, "finished");

    // Alone, the standing approval would let the repeat of a revoked call run.
    revoke(&scene, &third).await;
    assert_eq!(standing(&scene).await, [""; 0]);
    for n in 1..=3 {
        ask(&ann, "mail__send", json!({"n": n})).await;
    }
    assert_eq!(scene.mail.calls().len(), 1);
}

async fn a_later_answer_replaces_the_one_for_its_scope(scene: Scene) {
    let ann = scene.ann().await;
    let first = ask(&ann, "mail__send", "{}").await;
    let guarded = ask(&ann, "mail__send", GUARDED).await;
    allow_tool(&scene, &first, 9000).await;
    allow_tool(&scene, &guarded, 900).await;
    assert_eq!(standing(&scene).await, [&*guarded]);
    revoke(&scene, &guarded).await;
    assert_ne!(ask(&ann, "mail__send", "{}").await, first);
    assert!(scene.mail.calls().is_empty());
}

async fn a_covered_call_runs_only_while_it_is_covered(scene: Scene) {
    let ann = scene.ann().await;
    let first = ask(&ann, "mail__send", "{}").await;
    let second = ask(&ann, "mail__send", r#"{"n":2}"#).await;
    let guarded = ask(&ann, "mail__send", GUARDED).await;
    allow_tool(&scene, &first, 900).await;
    assert_eq!(state(&scene, &second).await, "allowed");
    allow_tool(&scene, &guarded, 1).await;
    eventually("its end", async || standing(&scene).await.is_empty()).await;
    let again = scene.approval(&ask(&ann, "mail__send", r#"{"n":2}"#).await).await;
    assert_contains(&again["reasons"], "no standing approval covers it any more");
    assert!(scene.mail.calls().is_empty());
}

async fn a_call_for_a_host_goes_on_once_nothing_else_holds_it(scene: Scene) {
    let ann = scene.ann().await;
    let at = |path: &str| json!({"url": format!("https://a.example/{path}")});
    let first = ask(&ann, "mail__look", at("1")).await;
    ask(&ann, "mail__look", at("2")).await;
    let wider = ask(&ann, "mail__look", json!({"all": [at("3"), "https://b.example/"]})).await;
    let write = ask(&ann, "mail__mystery", json!({"to": at("4")})).await;
    scene.decide(&first, "allow-host").await;
    assert_eq!(waiting(&scene).await, [&*wider, &write]);
    ann.call("mail__look", at("2")).await.text();

    scene.decide(&write, "allow-host").await;
    assert_eq!(standing(&scene).await, [&*write]);
    revoke(&scene, &write).await;
    assert_ne!(ask(&ann, "mail__look", at("1")).await, first);

    let guarded = ask(&ann, "mail__mystery", json!({"to": at("5")})).await;
    allow_tool(&scene, &ask(&ann, "mail__mystery", r#"{"to":6}"#).await, 900).await;
    assert_eq!(state(&scene, &guarded).await, "pending");
    scene.decide(&wider, "allow-host").await;
    assert_eq!(state(&scene, &guarded).await, "allowed");
    ann.call("mail__mystery", json!({"to": at("5")})).await.text();
}

/// `run` runs SQL on the scene's store.
async fn stored_twins_are_listed_and_revoked_as_one(scene: &Scene, run: impl AsyncFn(&str)) {
    let ann = scene.ann().await;
    let id = ask(&ann, "mail__send", "{}").await;
    allow_tool(scene, &id, 900).await;
    run("INSERT INTO standing SELECT 'twin', scope, client, expires_at_ms - 1, body FROM standing")
        .await;
    assert_eq!(standing(scene).await, [&*id]);
    revoke(scene, &id).await;
    ask(&ann, "mail__send", r#"{"n":2}"#).await;
}

#[tokio::test]
async fn twins_in_sqlite_are_listed_and_revoked_as_one() {
    let scene = Scene::with(NO_HOLD).await;
    let database = rusqlite::Connection::open(scene.sandbox.path(".toolcrib/state.db")).unwrap();
    let run = async |sql: &str| database.execute_batch(sql).unwrap();
    stored_twins_are_listed_and_revoked_as_one(&scene, run).await;
}

#[cfg(feature = "postgres-tests")]
#[tokio::test]
async fn twins_in_postgres_are_listed_and_revoked_as_one() {
    let postgres = Postgres::start().await;
    let scene = first_node(&postgres.url(), NO_HOLD).await;
    let run = async |sql: &str| {
        postgres.sql(&format!("SET search_path = toolcrib; {sql}")).await;
    };
    stored_twins_are_listed_and_revoked_as_one(&scene, run).await;
}
