//! `rule replay`

use serde_json::{Value, json};

use super::scene::{NO_HOLD, Scene, ask, writes};
use crate::support::{Era, Upstream, assert_contains, reading};

/// Each row as `tool client allow ask block unknown`.
fn rows(replayed: &Value) -> Vec<String> {
    let row = |row: &Value| {
        let cells =
            ["tool", "client", "allow", "ask", "block", "unknown"].map(|key| row[key].to_string());
        cells.join(" ").replace('"', "")
    };
    replayed["changes"].as_array().unwrap().iter().map(row).collect()
}

async fn replay_with(scene: &Scene, change: impl FnOnce(String) -> String) -> Vec<String> {
    scene.sandbox.write("candidate.toml", change(scene.sandbox.config()));
    rows(&scene.sandbox.json("rule replay --config ../candidate.toml").await)
}

#[tokio::test]
async fn a_candidate_shows_what_would_newly_run_ask_or_be_blocked() {
    let scene = Scene::with(NO_HOLD).await;
    let (ann, ben) = (scene.ann().await, scene.agent("ben", Era::Modern).await);
    for n in 0..3 {
        ann.call("mail__look", json!({"n": n})).await.text();
    }
    ben.call("mail__look", json!({"n": 9})).await.text();
    ann.call("mail__look", json!({"n": 0, "text": "a".repeat(5000)})).await.text();
    ask(&ann, "files__write_file", writes("src/../docs/a", "1")).await;
    ask(&ann, "files__write_file", writes("src/a", "1")).await;

    let rules = "[[rules]]\ntools = ['mail.look']\nwhen = 'args.n > 1'\nthen = 'ask'\n\
        [[rules]]\ntools = ['mail.*']\nclients = ['ben']\nthen = 'block'\n\
        [[rules]]\ntools = ['files.*']\nwhen = 'args.path == \"docs/a\"'\nthen = 'allow'\n";
    assert_eq!(
        replay_with(&scene, |config| config + rules).await,
        ["files.write_file ann 1 0 0 0", "mail.look ann 0 1 0 1", "mail.look ben 0 0 1 0"]
    );
    assert_contains(
        scene.prints("rule replay --config ../candidate.toml --since 1h").await,
        "Of 7 calls: 1 would newly run, 1 newly ask and 1 newly be blocked; 3 unchanged, 1 unknown.",
    );
    assert_eq!(scene.sandbox.json("rule replay --since 2999-01-01").await["calls"], 0);

    // Grants and a source's settings count as rules do.
    let narrowed = |config: String| {
        let config = config.replace("[clients.ben]\ntoolsets = 'ALL'", "");
        config.replace("[sources.files]", "[sources.files]\nread_only = true")
    };
    assert_eq!(
        replay_with(&scene, narrowed).await,
        ["files.write_file ann 0 0 2 0", "mail.look ann 0 0 0 1", "mail.look ben 0 0 1 0"]
    );
    assert_eq!(scene.mail.calls().len(), 5);
}

#[tokio::test]
async fn what_guards_and_limits_did_is_no_change() {
    let limit = "[[limits]]\ntools = ['mail.look']\nclients = ['ben']\ncalls = 1\nseconds = 9999\n";
    let scene = Scene::with(format!("{NO_HOLD}{limit}")).await;
    let (ann, ben) = (scene.ann().await, scene.agent("ben", Era::Modern).await);
    let id = ask(&ann, "mail__look", json!({"url": "https://a.example.com"})).await;
    scene.decide(&id, "allow-host").await;
    ann.call("mail__look", json!({"url": "https://a.example.com/b"})).await.text();
    ask(&ann, "mail__look", json!({"text": format!("ghp_{}", "a1B2".repeat(9))})).await;
    ben.call("mail__look", json!({"text": "[masked]"})).await.text();
    ben.call("mail__look", "{}").await.failure();
    ann.call("no__such", "{}").await.error();
    ann.call("mail__look", r#"{"a":1,"a":2}"#).await.error();
    let replayed = scene.sandbox.json("rule replay").await;
    assert_eq!([&replayed["calls"], &replayed["unchanged"]], [7, 7]);

    let off =
        |config: String| config.replace("[sources.mail]", "[sources.mail]\nguards.keys = false");
    assert_eq!(replay_with(&scene, off).await, ["mail.look ann 1 0 0 0"]);
    // A rule cannot be tried on a value that was masked.
    let rule = "[[rules]]\ntools = ['mail.look']\nwhen = 'has(args.x)'\nthen = 'block'\n";
    assert_eq!(
        replay_with(&scene, |config| config + rule).await,
        ["mail.look ann 0 0 0 1", "mail.look ben 0 0 0 1"]
    );
}

#[tokio::test]
async fn a_draft_is_compared_with_the_log_or_with_what_is_in_force() {
    let scene =
        Scene::with(format!("{NO_HOLD}[[rules]]\ntools = ['mail.look']\nthen = 'allow'")).await;
    let ann = scene.ann().await;
    ask(&ann, "mail__send", "{}").await;
    ann.call("mail__look", json!({"url": "https://a.example.com"})).await.text();
    scene.prints("rule add allow mail.send").await;

    // Without its rule, the new host would have asked.
    let draft = |against| json!({"rules": [{"tools": ["mail.send"], "then": "allow"}], "againstCurrent": against});
    assert_eq!(rows(&scene.rpc("rule.replay", draft(true)).await), ["mail.look ann 0 1 0 0"]);
    assert_eq!(
        rows(&scene.rpc("rule.replay", draft(false)).await),
        ["mail.look ann 0 1 0 0", "mail.send ann 1 0 0 0"]
    );

    let reader = scene.operator("reader", &["operator.read"]).await;
    scene.rpc_as(&reader, "rule.replay", draft(true)).await.unwrap();
    let refusal = scene.rpc_as(&reader, "rule.replay", json!({"config": ""})).await.unwrap_err();
    assert_eq!(refusal["data"]["code"], "FORBIDDEN");
    scene.sandbox.write("bad.toml", "\n[[rules]]\ntools = ['a']\nthen = 'ask'\nwhen = 'a = 1'");
    assert_contains(
        scene.sandbox.run("rule replay --config ../bad.toml").await.failure().stderr,
        "bad.toml:5",
    );
}

#[tokio::test]
async fn every_page_of_the_log_is_read_and_1000_rows_are_given() {
    let scene = Scene::with("").await;
    let ann = scene.ann().await;
    for n in 0..1001 {
        ann.call(&format!("made_up_{n}"), json!({"text": "a".repeat(5000)})).await.error();
    }
    let replayed = scene.rpc("rule.replay", json!({})).await;
    assert_eq!([&replayed["calls"], &replayed["total"]["unknown"]], [1001, 1001]);
    assert_eq!(rows(&replayed).len(), 1000);
}

#[tokio::test]
async fn a_guard_that_did_not_apply_then_reads_the_arguments_now() {
    let mut tool = reading("cat");
    tool["annotations"]["openWorldHint"] = json!(false);
    let local = Upstream::new(Era::Legacy, [tool]);
    let source = format!("[sources.up]\n{}\neffects.cat = 'read'\n", local.over_stdio());
    let scene = Scene::with(format!("{source}guards.private_files = false\n")).await;
    let ann = scene.ann().await;
    for arguments in [json!({"path": ".env"}), json!({"url": "https://a.example.com"})] {
        ann.call("up__cat", arguments).await.text();
    }
    scene.prints("source update up --unset guards").await;
    assert_eq!(rows(&scene.sandbox.json("rule replay").await), ["up.cat ann 0 1 0 0"]);
    for setting in ["trust_hints = false", "tools.cat.fixed.file = 'id_rsa'"] {
        let change =
            |config: String| config.replace("effects.cat", &format!("{setting}\neffects.cat"));
        assert_eq!(replay_with(&scene, change).await, ["up.cat ann 0 2 0 0"], "{setting}");
    }
}

#[tokio::test]
async fn a_source_that_would_have_to_start_afresh_is_unknown_and_mistakes_are_told() {
    let scene = Scene::with("[sources.off]\nurl = 'http://localhost:9'\nenabled = false\n").await;
    let ann = scene.ann().await;
    ann.call("files__list_files", "{}").await.result();
    ann.call("mail__look", "{}").await.result();
    ann.call("off__look", "{}").await.error();
    let change = |config: String| {
        let config =
            config.replace("enabled = false", "") + "[[rules]]\ntools = ['mail.lok']\nthen = 'ask'";
        let config = config.replace("[sources.files]", "[sources.files]\ndeny = ['a']");
        config.replace("[sources.mail]", "[sources.mail]\nfixed.a = '${NOPE}'")
    };
    assert_eq!(
        replay_with(&scene, change).await,
        ["files.list_files ann 0 0 0 1", "mail.look ann 0 0 0 1", "off__look ann 0 0 0 1"]
    );
    let told = scene.sandbox.run("rule replay --config ../candidate.toml").await.stderr;
    assert_contains(&told, "the variable `NOPE` is not set");
    assert_contains(&told, "did you mean `mail.look`");
}
