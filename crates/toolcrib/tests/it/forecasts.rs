//! The verdict of `policy.explain`, held to the call that follows it.

use serde_json::{Value, json};

use crate::oversight::scene::{NO_HOLD, Scene, ask, writes};
use crate::support::{Agent, assert_contains};

/// Gives the remark, having checked that the real call meets the verdict.
async fn foretell(
    scene: &Scene,
    ann: &Agent,
    tool: &str,
    arguments: Value,
    verdict: &str,
) -> String {
    let question = json!({"client": "ann", "tool": tool, "arguments": arguments});
    let told = scene.rpc("policy.explain", question).await;
    assert_eq!(told["verdict"], verdict, "{told}");
    let result = ann.call(&tool.replace('.', "__"), arguments).await.result().clone();
    let met = match (result["isError"] == true, result.to_string().contains("Approval pending")) {
        (false, _) => "allow",
        (true, true) => "ask",
        (true, false) => "block",
    };
    assert_eq!(met, verdict, "{result}");
    told["remark"].as_str().unwrap_or_default().to_owned()
}

#[tokio::test]
async fn answers_that_were_given_count() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    let send =
        async |to, verdict| foretell(&scene, &ann, "mail.send", json!({"to": to}), verdict).await;

    assert_eq!(send("a", "ask").await, "");
    assert_contains(send("a", "ask").await, "The same call is waiting");
    scene.decide(&scene.asked().await, "deny").await;
    assert_contains(send("a", "block").await, "was denied");
    send("a", "ask").await;
    scene.decide(&scene.asked().await, "allow-once").await;
    assert_contains(send("a", "allow").await, "was allowed");

    let id = ask(&ann, "mail__send", json!({"to": "b"})).await;
    let for_an_hour = json!({"id": id, "decision": "allow-tool", "forSeconds": 3600});
    scene.rpc("approval.resolve", for_an_hour).await;
    assert_contains(send("c", "allow").await, "A standing approval by admin");
    // It answers no guard.
    send("[masked]", "ask").await;
}

#[tokio::test]
async fn a_call_that_cannot_work_or_is_over_a_limit_is_refused() {
    let limit = "[[limits]]\ntools = ['mail.look']\ncalls = 1\nseconds = 3600\n";
    let scene = Scene::with(format!("{NO_HOLD}{limit}")).await;
    let ann = scene.ann().await;
    let told =
        async |tool, arguments, verdict| foretell(&scene, &ann, tool, arguments, verdict).await;

    assert_contains(told("mail.mystery", json!({}), "block").await, "Invalid arguments");
    told("files.write_file", writes("../outside", ""), "block").await;
    assert_contains(told("files.read_file", json!({"path": "../x"}), "block").await, "outside");
    told("files.read_file", json!({}), "block").await;
    let edit = json!({"path": "absent", "old_text": "a", "new_text": "b"});
    told("files.edit_file", edit, "block").await;
    told("mail.look", json!({}), "allow").await;
    assert_contains(told("mail.look", json!({}), "block").await, "Rate limit reached");
    assert!(scene.pending().await.is_empty());

    let printed = scene.prints("explain mail.mystery --as ann {}").await;
    assert_contains(printed, "if made now: block. Invalid arguments");
}

#[tokio::test]
async fn an_answer_about_a_file_that_has_changed_does_not_count() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    let first = ask(&ann, "files__write_file", writes("a.md", "first")).await;
    let second = ask(&ann, "files__write_file", writes("a.md", "second")).await;
    for id in [first, second] {
        scene.decide(&id, "allow-once").await;
    }
    foretell(&scene, &ann, "files.write_file", writes("a.md", "first"), "allow").await;
    foretell(&scene, &ann, "files.write_file", writes("a.md", "second"), "ask").await;
}

#[tokio::test]
async fn a_client_that_may_enable_no_toolset_has_no_tool() {
    let scene = Scene::with(NO_HOLD).await;
    let patch = json!({"mode": "dynamic", "max_active_toolsets": 0});
    scene.rpc("client.update", json!({"name": "ann", "patch": patch})).await;
    let told = scene.rpc("policy.explain", json!({"client": "ann", "tool": "mail.look"})).await;
    assert_eq!(told["verdict"], "block");
}
