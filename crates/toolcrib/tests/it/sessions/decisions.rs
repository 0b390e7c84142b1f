//! Rules, guards, approvals and the log know a session's folder.

use serde_json::json;

use super::*;
use crate::support::*;

const NO_HOLD: &str = "[approvals]\nhold_seconds = 0";

async fn pending(gateway: &Gateway) -> Vec<Value> {
    gateway.rpc("approval.list", json!({})).await["approvals"].as_array().unwrap().clone()
}

/// Calls `save` over HTTP, as a client that has these roots.
async fn save_with_roots(gateway: &Gateway, post: &Request, roots: &[&str]) -> Answer {
    let agent = Agent::connect_with(post.clone(), Era::Legacy, json!({"roots": {}})).await;
    agent.call_answering("up__save", &Relay::roots_at(gateway, roots)).await.0
}

#[tokio::test]
async fn an_approval_given_in_one_folder_does_not_run_in_another() {
    for setting in ["per_session = true", "per_client = true", ""] {
        let upstream = upstream();
        let gateway =
            Gateway::serving(&format!("{}\n{setting}\n{NO_HOLD}", upstream.over_stdio())).await;
        let verdicts = [
            json!({"decision": "allow-once"}),
            json!({"decision": "allow-always"}),
            json!({"decision": "allow-tool", "forSeconds": 600}),
        ];
        for (number, mut verdict) in verdicts.into_iter().enumerate() {
            let arguments = json!({"number": number});
            let mut here = Relay::start(&gateway, "ann", Era::Modern, "start", &["a"]).await;
            assert_contains(
                here.call("up__save", arguments.clone()).await.failure(),
                "Approval pending",
            );
            let approval = pending(&gateway).await.pop().unwrap();
            assert_eq!(approval["folder"], path(&gateway, "a"));
            verdict["id"] = approval["id"].clone();
            gateway.rpc("approval.resolve", verdict).await;

            for (start, roots) in [("start", &["b"][..]), ("", &[])] {
                let mut elsewhere = Relay::start(&gateway, "ann", Era::Legacy, start, roots).await;
                assert_contains(
                    elsewhere.call("up__save", arguments.clone()).await.failure(),
                    "Approval pending",
                );
            }
            assert_eq!(upstream.calls().len(), number);
            here.process.finish().await.success();
            let mut again = session_in(&gateway, Era::Legacy, "a").await;
            again.call("up__save", arguments).await.text();
            again.process.finish().await.success();
        }
        assert_contains(gateway.sandbox.run("approvals standing").await.success(), "any in ~/a");
        assert_contains(gateway.sandbox.run("log").await.success(), "in ~/a");
        let id = pending(&gateway).await[0]["id"].as_str().unwrap().to_owned();
        assert_contains(
            gateway.sandbox.run(&format!("approvals show {id}")).await.success(),
            "Folder: ~/b",
        );
    }
}

#[tokio::test]
async fn two_sessions_in_one_folder_share_a_standing_approval_and_no_other() {
    let upstream = upstream();
    let gateway = per_session(&upstream, NO_HOLD).await;
    let mut first = session_in(&gateway, Era::Legacy, "a").await;
    let mut second = session_in(&gateway, Era::Modern, "a").await;
    let listed = async || gateway.rpc("source.status", json!({"name": "up"})).await;
    for session in [&mut first, &mut second] {
        session.call("up__look", json!({})).await.text();
    }
    assert_eq!(listed().await["source"]["sessions"].as_array().unwrap().len(), 2);

    for decision in ["allow-once", "allow-always"] {
        assert_contains(first.call("up__save", json!({})).await.failure(), "Approval pending");
        let id = pending(&gateway).await.pop().unwrap()["id"].take();
        gateway.rpc("approval.resolve", json!({"id": id, "decision": decision})).await;
        let other = second.call("up__save", json!({})).await.result();
        assert_eq!(other["isError"] == true, decision == "allow-once", "{other}");
        first.call("up__save", json!({})).await.text();
    }
    assert_eq!(upstream.calls().len(), 5);
}

#[tokio::test]
async fn a_session_keeps_its_approval_to_itself_when_the_gateway_restarts() {
    let upstream = upstream();
    let gateway = per_session(&upstream, NO_HOLD).await;
    let mut first = session_in(&gateway, Era::Legacy, "a").await;
    let mut second = session_in(&gateway, Era::Legacy, "a").await;
    first.call("up__save", json!({})).await.failure();
    let id = pending(&gateway).await[0]["id"].take();
    second.call("up__save", json!({})).await.failure();
    gateway.rpc("approval.resolve", json!({"id": id, "decision": "allow-once"})).await;

    let _gateway = gateway.crash_and_restart().await;
    assert_contains(second.call("up__save", json!({})).await.failure(), "Approval pending");
    first.call("up__save", json!({})).await.text();
}

#[tokio::test]
async fn callers_whose_further_roots_differ_share_no_approval_of_one_call() {
    let upstream = upstream();
    let gateway = per_session(&upstream, NO_HOLD).await;
    let post = gateway.request("POST", "/mcp").bearer(&gateway.token("ann").await);
    let save_with = async |root| save_with_roots(&gateway, &post, &["a", root]).await;
    save_with("b").await.failure();
    let id = &pending(&gateway).await[0]["id"];
    gateway.rpc("approval.resolve", json!({"id": id, "decision": "allow-once"})).await;
    assert_contains(save_with("c").await.failure(), "Approval pending");
    save_with("b").await.text();

    save_with_roots(&gateway, &post, &["a", "d", "e"]).await.failure();
    let id = pending(&gateway).await.pop().unwrap()["id"].take();
    gateway.rpc("approval.resolve", json!({"id": id, "decision": "allow-once"})).await;
    save_with_roots(&gateway, &post, &["a", "e", "d"]).await.text();
}

#[tokio::test]
async fn a_root_that_links_out_of_the_folder_is_not_within_it() {
    let gateway = Gateway::serving(
        "root = '${session:folder}/docs'\nper_session = true\n\
         [[rules]]\ntools = ['up.read_file']\nwhen = '!within(args.path, folder)'\nthen = 'block'",
    )
    .await;
    for file in ["a/docs/x.txt", "b/other", "outside/x.txt"] {
        gateway.sandbox.write(file, "text");
    }
    std::os::unix::fs::symlink("../outside", gateway.sandbox.path("b/docs")).unwrap();
    let read_in = async |folder| {
        let mut session = session_in(&gateway, Era::Legacy, folder).await;
        session.call("up__read_file", json!({"path": "x.txt"})).await
    };
    read_in("a").await.text();
    assert_contains(read_in("b").await.failure(), "blocked");
}

#[tokio::test]
async fn an_approval_from_another_machine_holds_only_under_its_first_root() {
    for setting in ["per_session = true", "per_client = true"] {
        let upstream = upstream();
        let gateway =
            Gateway::serving(&format!("{}\n{setting}\n{NO_HOLD}", upstream.over_stdio())).await;
        let post = gateway.request("POST", "/mcp").bearer(&gateway.token("ann").await);
        let post = post.header("x-forwarded-for", "192.0.2.1");
        let save_in = async |root| save_with_roots(&gateway, &post, &[root]).await;
        assert_contains(save_in("a").await.failure(), "Approval pending");
        let id = &pending(&gateway).await[0]["id"];
        gateway.rpc("approval.resolve", json!({"id": id, "decision": "allow-always"})).await;
        assert_contains(save_in("b").await.failure(), "Approval pending");
        save_in("a").await.text();
    }
}

#[tokio::test]
async fn a_rule_compares_the_file_tools_paths_with_the_folder() {
    let rule =
        "[[rules]]\ntools = ['up.*_file']\nwhen = '!within(args.path, folder)'\nthen = 'block'";
    for (root, own) in
        [("root = '~/all'", "a/x.txt"), ("root = '${session:folder}'\nper_session = true", "x.txt")]
    {
        let sandbox = Sandbox::empty();
        for folder in ["a", "ab"] {
            sandbox.write(&format!("real/{folder}/x.txt"), format!("in {folder}"));
        }
        std::os::unix::fs::symlink("real", sandbox.path("all")).unwrap();
        sandbox.configure(format!("[clients.ann]\ntoolsets = 'ALL'\n[sources.up]\n{root}\n{rule}"));
        let gateway = sandbox.serve().await;
        let mut session = session_in(&gateway, Era::Legacy, "all/a").await;
        assert_contains(session.call("up__read_file", json!({"path": own})).await.text(), "in a");
        session.call("up__read_file", json!({"path": "ab/x.txt"})).await.failure();
        let found = session.call("up__search_files", json!({"pattern": "in a"})).await.text();
        assert_contains(&found, own);
        assert_lacks(&found, "in ab");
    }
}

#[tokio::test]
async fn a_standing_approval_from_no_folder_holds_in_all_only_if_the_source_is_the_same_in_all() {
    for (setting, holds) in [("", true), ("per_session = true", false)] {
        let upstream = upstream();
        let gateway =
            Gateway::serving(&format!("{}\n{setting}\n{NO_HOLD}", upstream.over_stdio())).await;
        gateway.agent("ann", Era::Legacy).await.call("up__save", "{}").await.failure();
        let id = &pending(&gateway).await[0]["id"];
        gateway.rpc("approval.resolve", json!({"id": id, "decision": "allow-always"})).await;
        session_in(&gateway, Era::Legacy, "a").await.call("up__save", json!({})).await.result();
        assert_eq!(upstream.calls().len(), usize::from(holds));
    }
}

#[tokio::test]
async fn a_rule_can_read_the_folder_and_cannot_be_evaluated_without_one() {
    let upstream = upstream();
    let rules = "[[rules]]\ntools = ['up.save']\nwhen = 'within(args.path, folder)'\nthen = 'allow'\n\
                 [[rules]]\ntools = ['up.look']\nwhen = '!within(args.path, folder)'\nthen = 'block'\n\
                 [[rules]]\ntools = ['up.ask']\nwhen = 'args.all.exists(folder, folder.bad)'\nthen = 'block'";
    let gateway = Gateway::serving(&format!("{}\n{NO_HOLD}\n{rules}", upstream.over_stdio())).await;
    let at = |place: &str| json!({"path": path(&gateway, place)});
    for era in Era::BOTH {
        let mut session = Relay::start(&gateway, "ann", era, "b", &["a"]).await;
        session.call("up__save", at("a/x")).await.text();
        session.call("up__look", at("a/x")).await.text();
        assert_contains(session.call("up__save", at("b/x")).await.failure(), "Approval pending");
        assert_contains(session.call("up__look", at("ab/x")).await.failure(), "blocked");

        let mut homeless = session_in(&gateway, era, "").await;
        assert_contains(homeless.call("up__save", at("x")).await.failure(), "Approval pending");
        assert_contains(
            homeless.call("up__look", at("x")).await.failure(),
            "this session has no folder",
        );
        assert_contains(
            homeless.call("up__ask", json!({"all": [{"bad": true}]})).await.failure(),
            "blocked",
        );
        homeless.call("up__ask", json!({"all": [{"bad": false}]})).await.text();
    }
    let explain = gateway.sandbox.command("explain up.save --as ann").arg(at("project/x"));
    assert!(explain.output().await.success().stdout.starts_with("allow"));
}

#[tokio::test]
async fn the_guards_follow_a_relative_path_from_the_sessions_folder_and_roots() {
    let upstream = upstream();
    let gateway = per_session(&upstream, NO_HOLD).await;
    for folder in ["a", "b"] {
        gateway.sandbox.write(&format!("{folder}/.env"), "x");
        std::os::unix::fs::symlink(".env", gateway.sandbox.path(&format!("{folder}/{folder}.txt")))
            .unwrap();
    }
    let mut session = Relay::start(&gateway, "ann", Era::Legacy, "start", &["a", "b"]).await;
    session.call("up__look", json!({"path": "c.txt"})).await.text();
    for linked in ["a.txt", "b.txt"] {
        assert_contains(
            session.call("up__look", json!({"path": linked})).await.failure(),
            "Approval pending",
        );
    }
    assert_contains(
        session.call("up__look", json!({"path": "../.toolcrib"})).await.failure(),
        "blocked",
    );
}
