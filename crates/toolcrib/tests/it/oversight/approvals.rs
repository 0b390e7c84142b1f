//! Approvals as the person who decides them meets them.

use serde_json::json;

use super::scene::{NO_HOLD, Scene, ask, start, writes};
use crate::support::{Era, assert_contains, assert_lacks, each, eventually};

#[tokio::test]
async fn the_list_has_the_pending_approvals_and_deciding_needs_its_own_scope() {
    let scene = Scene::with(NO_HOLD).await;
    let id = ask(&scene.ann().await, "mail__send", json!({"to": "ben"})).await;
    let [listed] = &scene.pending().await[..] else { panic!("one call was made") };
    let created = listed["createdAtMs"].as_i64().unwrap();
    let expires = listed["expiresAtMs"].as_i64().unwrap();
    assert_eq!((expires - created) / 60_000, 60);
    assert_eq!(
        listed["similar"][0],
        json!({"scope": "recipient", "description": "mail.send to ben", "forSeconds": 2_592_000})
    );
    assert_eq!(
        *listed,
        json!({
            "id": id, "client": "ann", "tool": "mail.send", "arguments": {"to": "ben"},
            "similar": listed["similar"],
            "description": "Call mail.send", "state": "pending",
            "reasons": ["no rule matches, and this tool (effect: write) needs approval"],
            "createdAtMs": created, "expiresAtMs": expires,
        })
    );

    let writer = scene.operator("walt", &["operator.read", "operator.write"]).await;
    let approver = scene.operator("olga", &["operator.approvals"]).await;
    let verdict = json!({"id": id, "decision": "allow-once"});
    for (method, params) in [("approval.list", json!({})), ("approval.resolve", verdict)] {
        let refused = scene.rpc_as(&writer, method, params.clone()).await.unwrap_err();
        assert_eq!(refused["message"], "missing scope: operator.approvals");
        scene.rpc_as(&approver, method, params).await.unwrap();
    }
    assert!(scene.pending().await.is_empty());
    let late = scene.rpc_error("approval.resolve", json!({"id": id, "decision": "deny"})).await;
    assert_eq!(late, format!("CONFLICT: approval {id} is no longer pending: olga allowed it"));
}

#[tokio::test]
async fn nobody_is_asked_about_a_call_that_cannot_work() {
    let scene = Scene::with("").await;
    let ann = scene.ann().await;
    let missing = json!({"path": "none.md", "old_text": "a", "new_text": "b"});
    for (tool, arguments, cause) in [
        ("mail__mystery", json!({}), r#""to" is a required property"#),
        ("files__write_file", json!({"path": "a.md"}), "content"),
        ("files__write_file", writes("../outside", "x"), "outside"),
        ("files__edit_file", missing, "none.md"),
    ] {
        assert_contains(ann.call(tool, arguments).await.failure(), cause);
    }
    assert_eq!(scene.rpc("approval.list", json!({"all": true})).await["approvals"], json!([]));
    assert_eq!(each(&scene.records().await, "status"), ["refused"; 4]);
}

#[tokio::test]
async fn the_note_of_a_denial_reaches_the_model() {
    let scene = Scene::with("").await;
    let held = start(&scene.ann().await, "mail__send", "{}");
    let deny = scene.sandbox.command(&format!("approvals deny {} --note", scene.asked().await));
    deny.arg("Ask Ben first.").output().await.success();
    assert_eq!(
        held.await.unwrap().failure(),
        "A person denied this call, and it did not run. Their note: Ask Ben first."
    );
    assert_eq!(each(&scene.records().await, "status"), ["denied"]);
    assert!(scene.mail.calls().is_empty());
}

#[tokio::test]
async fn allow_always_covers_this_client_tool_and_arguments_until_it_is_revoked() {
    let scene = Scene::with(NO_HOLD).await;
    let id = ask(&scene.ann().await, "mail__send", r#"{"n":1}"#).await;
    scene.prints(&format!("approvals allow {id} --always")).await;
    let scene = scene.crash_and_restart().await;
    let ann = scene.ann().await;
    for _ in 0..3 {
        ann.call("mail__send", r#"{"n":1}"#).await.text();
    }
    assert_eq!(each(&scene.records().await, "approvalId"), [id.as_str(); 3]);
    ask(&ann, "mail__send", r#"{"n":2}"#).await;
    ask(&scene.agent("ben", Era::Legacy).await, "mail__send", r#"{"n":1}"#).await;

    assert_contains(scene.prints("approvals standing").await, &format!("{id}  ann"));
    scene.prints(&format!("approvals revoke {id}")).await;
    let again = scene.approval(&ask(&ann, "mail__send", r#"{"n":1}"#).await).await;
    assert_contains(&again["reasons"], &format!("has already run, on approval {id}"));
    assert_eq!(scene.mail.calls().len(), 3);
}

#[tokio::test]
async fn allow_tool_covers_any_arguments_for_its_time_but_lifts_no_block() {
    let rule = "[[rules]]\ntools = ['mail.send']\nwhen = 'has(args.all)'\nthen = 'block'";
    let scene = Scene::with(format!("{NO_HOLD}{rule}")).await;
    let ann = scene.ann().await;
    let id = ask(&ann, "mail__send", "{}").await;
    let timeless = json!({"id": id, "decision": "allow-tool"});
    assert_contains(scene.rpc_error("approval.resolve", timeless).await, "needs a time");
    scene.prints(&format!("approvals allow {id} --for 15m")).await;
    ann.call("mail__send", r#"{"n":1}"#).await.text();
    assert_contains(ann.call("mail__send", r#"{"all":true}"#).await.failure(), "blocked");
    let other = ask(&ann, "mail__mystery", r#"{"to":1}"#).await;

    scene.prints(&format!("approvals allow {other} --for 1s")).await;
    let standing = async || scene.sandbox.json("approvals standing").await["standing"].take();
    eventually("its end", async || each(&standing().await, "id") == [id.as_str()]).await;
    ask(&ann, "mail__mystery", r#"{"to":2}"#).await;

    scene.prints(&format!("approvals revoke {id}")).await;
    assert_ne!(ask(&ann, "mail__send", "{}").await, id);
    assert_eq!(scene.mail.calls().len(), 1);
}

#[tokio::test]
async fn grants_rules_and_definitions_are_checked_again_before_an_allowed_call_runs() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    scene.decide(&ask(&ann, "mail__send", "{}").await, "allow-always").await;

    scene.prints("rule add block mail.send").await;
    assert_contains(ann.call("mail__send", "{}").await.failure(), "blocked");
    scene.prints("rule remove 1").await;

    let grant = |toolsets| json!({"name": "ann", "patch": {"toolsets": toolsets}});
    scene.rpc("client.update", grant("builtin-minimal")).await;
    assert_eq!(ann.call("mail__send", "{}").await.error()["code"], -32602);
    scene.rpc("client.update", grant("ALL")).await;

    scene.mail.change_tools([json!({"name": "send", "description": "To everyone."})]).await;
    let changes = async || scene.rpc("source.review", json!({})).await["changes"].take();
    eventually("the change", async || changes().await != json!([])).await;
    scene.prints("source review --accept-all").await;
    ask(&ann, "mail__send", "{}").await;
    assert!(scene.mail.calls().is_empty());
}

#[tokio::test]
async fn a_new_client_of_an_old_name_inherits_no_approval() {
    let scene = Scene::with(NO_HOLD).await;
    scene.decide(&ask(&scene.ann().await, "mail__send", "{}").await, "allow-always").await;
    scene.rpc("client.remove", json!({"name": "ann"})).await;
    scene.rpc("client.add", json!({"name": "ann", "settings": {"toolsets": "ALL"}})).await;
    let refused = scene.sandbox.run("call mail.send --as ann").await.failure();
    assert_contains(refused, "Approval pending");
}

#[tokio::test]
async fn a_write_is_shown_as_a_diff_which_holds_only_while_the_file_stays_the_same() {
    let scene = Scene::with(NO_HOLD).await;
    scene.sandbox.write("project/notes.md", "one\ntwo\n");
    let (ann, write) = (scene.ann().await, writes("notes.md", "one\nthree\n"));
    let id = ask(&ann, "files__write_file", &write).await;
    let shown = scene.prints(&format!("approvals show {id}")).await;
    let diff = "--- a/notes.md\n+++ b/notes.md\n@@ -1,2 +1,2 @@\n one\n-two\n+three\n";
    assert_contains(shown, &format!("ann: Write 10 chars to notes.md\n{diff}"));

    scene.sandbox.write("project/notes.md", "one\nmine\n");
    scene.decide(&id, "allow-once").await;
    let again = ask(&ann, "files__write_file", &write).await;
    assert_eq!(scene.sandbox.read("project/notes.md"), "one\nmine\n");
    let why = format!("approval {id} was withdrawn: the file changed after the diff was shown");
    assert_contains(&scene.approval(&again).await["reasons"], &why);
    assert_contains(&scene.approval(&again).await["diff"], "-mine");

    scene.decide(&again, "allow-once").await;
    ann.call("files__write_file", &write).await.text();
    assert_eq!(scene.sandbox.read("project/notes.md"), "one\nthree\n");
}

#[tokio::test]
async fn an_approved_write_does_not_follow_a_link_that_was_turned_since() {
    let scene = Scene::with(NO_HOLD).await;
    let link = scene.sandbox.path("project/link");
    for name in ["project/a.md", "project/b.md"] {
        scene.sandbox.write(name, "same");
    }
    std::os::unix::fs::symlink("a.md", &link).unwrap();
    let (ann, write) = (scene.ann().await, writes("link", "new"));
    scene.decide(&ask(&ann, "files__write_file", &write).await, "allow-always").await;
    std::fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink("b.md", &link).unwrap();
    let again = scene.approval(&ask(&ann, "files__write_file", &write).await).await;
    assert_eq!(again["description"], "Write 3 chars to b.md");
    assert_eq!(scene.sandbox.read("project/b.md"), "same");
}

#[tokio::test]
async fn control_and_bidirectional_characters_are_made_visible() {
    let scene = Scene::with(NO_HOLD).await;
    let (ann, sly) = (scene.ann().await, "a\u{202e}b\u{1b}[2J\u{9b}c");
    let mail = ask(&ann, "mail__send", json!({"to": sly})).await;
    let file = ask(&ann, "files__write_file", writes("x\u{202e}dm.sh", sly)).await;
    assert_eq!(scene.approval(&file).await["description"], r"Write 9 chars to x\u202edm.sh");
    let show = |id| format!("approvals show {id}");
    for command in [show(mail), show(file), "approvals".to_owned(), "log".to_owned()] {
        let shown = scene.prints(&command).await;
        assert_contains(&shown, r"a\u202eb\u001b[2J\u009bc");
        assert!(shown.is_ascii(), "{shown}");
    }
    assert_lacks(scene.stderr(), "\u{202e}");
}

#[tokio::test]
async fn long_numbers_reach_the_approver_the_upstream_and_the_log_digit_for_digit() {
    let scene = Scene::with(NO_HOLD).await;
    let digits = ["9007199254740993", "123456789012345678901234567890"];
    let arguments = format!(r#"{{"a":{},"b":{}}}"#, digits[0], digits[1]);
    let id = ask(&scene.ann().await, "mail__send", &arguments).await;
    let scene = scene.crash_and_restart().await;
    for command in ["approvals", "--json approvals", &format!("approvals show {id}")] {
        let shown = scene.prints(command).await;
        assert!(digits.iter().all(|it| shown.contains(it)), "{shown}");
    }
    scene.decide(&id, "allow-once").await;
    scene.ann().await.call("mail__send", &arguments).await.text();
    assert_contains(&scene.mail.calls()[0], &arguments);
    assert_contains(scene.prints("log --json").await, &arguments);
}

#[tokio::test]
async fn an_unanswered_approval_expires_as_a_denial() {
    let scene = Scene::with("[approvals]\nexpire_minutes = 0.005").await;
    let told = scene.ann().await.call("mail__send", "{}").await.failure();
    assert_eq!(told, "Nobody approved this call in time, so it counts as denied and did not run.");
    let records = scene.records().await;
    assert_eq!(each(&records, "status"), ["denied"]);
    let late = json!({"id": records[0]["approvalId"], "decision": "allow-once"});
    assert_contains(scene.rpc_error("approval.resolve", late).await, "nobody answered in time");
}

#[tokio::test]
async fn a_client_has_at_most_100_pending() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    let calls: Vec<_> = (0..101).map(|n| start(&ann, "mail__send", json!({"n": n}))).collect();
    let mut refused = 0;
    for call in calls {
        refused += usize::from(call.await.unwrap().failure().contains("100 of your calls"));
    }
    let pending = scene.pending().await;
    assert_eq!((pending.len(), refused), (100, 1));

    let id = ask(&ann, "mail__send", &pending[0]["arguments"]).await;
    ask(&scene.agent("ben", Era::Legacy).await, "mail__send", "{}").await;
    scene.decide(&id, "deny").await;
    ask(&ann, "mail__send", "{}").await;
}

#[tokio::test]
async fn an_allowed_call_whose_tool_fails_is_said_to_have_failed() {
    let scene = Scene::with(NO_HOLD).await;
    let failure = json!({"content": [], "isError": true});
    scene.mail.script(|script| drop(script.results.insert("send".to_owned(), failure.into())));
    let ann = scene.ann().await;
    let id = ask(&ann, "mail__send", "{}").await;
    scene.decide(&id, "allow-once").await;
    ann.call("mail__send", "{}").await;
    let approval = scene.approval(&id).await;
    assert_eq!([&approval["state"], &approval["status"]], ["finished", "error"]);
    assert_contains(scene.prints("approvals --all").await, " failed ");
    assert_contains(scene.prints(&format!("approvals show {id}")).await, "failed (allow-once");
}

#[tokio::test]
async fn another_servers_edit_is_shown_as_a_diff_beside_its_exact_arguments() {
    let scene = Scene::with(NO_HOLD).await;
    let edit = json!({"path": "a.md", "edits": [{"oldText": "one\ntwo", "newText": "one\n2"}]});
    let id = ask(&scene.ann().await, "mail__send", edit).await;
    let shown = scene.prints(&format!("approvals show {id}")).await;
    assert_contains(&shown, r#""oldText": "one\ntwo""#);
    assert_contains(shown, "/edits/0/newText, not from a file:\n one\n-two\n+2\n");
}
