//! `rule suggest`

use serde_json::{Value, json};

use super::scene::{NO_HOLD, Scene, ask, writes};
use crate::support::{Agent, assert_contains};

async fn answer(scene: &Scene, agent: &Agent, decision: &str, tool: &str, arguments: Value) {
    scene.decide(&ask(agent, tool, &arguments).await, decision).await;
    agent.call(tool, arguments).await.result();
}

/// Each as `saved tool when`.
async fn suggested(scene: &Scene) -> Vec<String> {
    let line = |one: &Value| {
        let when = one["rule"]["when"].as_str().unwrap_or("always");
        format!("{} {} {when}", one["saved"], one["rule"]["tools"][0].as_str().unwrap())
    };
    scene.sandbox.json("rule suggest").await["suggestions"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[tokio::test]
async fn the_narrowest_rule_that_saves_the_most_and_matches_no_denial_is_suggested() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    for path in ["docs/a", "docs/old/b", "docs/c", "src/a"] {
        answer(&scene, &ann, "allow-once", "files__write_file", writes(path, path)).await;
    }
    for (n, team) in [(0, "a \"b\""), (1, "a \"b\""), (2, "d")] {
        let arguments = json!({"team": team, "action": "list", "text": "Hello", "n": n});
        answer(&scene, &ann, "allow-once", "mail__send", arguments).await;
    }
    let within = |saved, folder| {
        format!(
            "{saved} files.write_file within(args.path, \"{folder}\") && !is_protected(args.path)"
        )
    };
    assert_eq!(
        suggested(&scene).await,
        [within(4, "."), r#"3 mail.send args.action == "list""#.to_owned()]
    );

    answer(&scene, &ann, "deny", "files__write_file", writes("src/b", "")).await;
    answer(&scene, &ann, "deny", "mail__send", json!({"team": "c", "action": "list"})).await;
    let team = r#"2 mail.send args.team == "a \"b\"" && args.action == "list""#.to_owned();
    assert_eq!(suggested(&scene).await, [within(3, "docs"), team]);

    // What it prints is config, and saves what it said.
    let printed = scene.prints("rule suggest").await;
    scene.sandbox.write("next.toml", scene.sandbox.config() + &printed);
    assert_contains(scene.prints("rule replay --config ../next.toml").await, "5 would newly run");

    // Nothing can be checked against a denial whose arguments were cut.
    answer(&scene, &ann, "deny", "mail__send", json!({"text": "a".repeat(5000)})).await;
    assert_eq!(suggested(&scene).await, [within(3, "docs")]);
}

#[tokio::test]
async fn a_suggestion_bounds_hosts_and_recipients_and_allows_no_code() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    for n in 0..2 {
        for (tool, arguments) in [
            ("mail__look", json!({"url": format!("https://a.example.com/{n}")})),
            ("mail__mystery", json!({"to": ["a@example.com"], "n": n})),
            ("files__write_file", writes(&format!("docs/old/{n}"), "")),
            ("mail__send", json!({"sql": format!("SELECT {n}")})),
        ] {
            answer(&scene, &ann, "allow-once", tool, arguments).await;
        }
    }
    assert_eq!(
        suggested(&scene).await,
        [
            r#"2 files.write_file within(args.path, "docs/old") && !is_protected(args.path)"#,
            r#"2 mail.look (args.url + "/").startsWith("https://a.example.com/")"#,
            r#"2 mail.mystery args.to.all(item, item in ["a@example.com"])"#,
        ]
    );
}

#[tokio::test]
async fn a_call_that_a_standing_approval_covered_was_no_question() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    answer(&scene, &ann, "allow-always", "mail__send", json!({})).await;
    ann.call("mail__send", "{}").await.text();
    let answer = scene.sandbox.json("rule suggest").await;
    assert_eq!(answer, json!({"questions": 1, "suggestions": []}));
}

#[tokio::test]
async fn answers_and_suggestions_are_bounded() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    answer(&scene, &ann, "allow-once", "mail__send", json!({"to": "a"})).await;
    answer(&scene, &ann, "deny", "mail__send", json!({"to": "b"})).await;
    let database = rusqlite::Connection::open(scene.sandbox.path(".toolcrib/state.db")).unwrap();
    let copy = |count: u32, whose: &str, to: &str| {
        let insert = format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) \
             INSERT INTO audit (time_ms, facet, arguments, reasons, approval_id, approved_by) \
             SELECT time_ms, facet, json_object('to', {to}), reasons, i, approved_by FROM n, audit \
             WHERE audit.id = (SELECT min(id) FROM audit WHERE arguments = '{{\"to\":\"{whose}\"}}')"
        );
        database.execute(&insert, []).unwrap();
    };
    let counts = async || {
        let answer = scene.rpc("rule.suggest", json!({})).await;
        json!([answer["questions"], answer["suggestions"].as_array().unwrap().len()])
    };
    copy(10_001, "a", "'c' || (i % 300)");
    copy(9_999, "b", "'b'");
    assert_eq!(counts().await, json!([10_000, 10]));
    copy(1, "b", "'b'");
    assert_eq!(counts().await, json!([10_000, 0]));
}
