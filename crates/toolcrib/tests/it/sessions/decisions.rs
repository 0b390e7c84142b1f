//! Rules, guards, approvals and the log know a session's folder.

use serde_json::json;

use super::*;
use crate::support::*;

const NO_HOLD: &str = "[approvals]\nhold_seconds = 0";

async fn pending(gateway: &Gateway) -> Vec<Value> {
    gateway.rpc("approval.list", json!({})).await["approvals"].as_array().unwrap().clone()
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
            session_in(&gateway, Era::Legacy, "a").await.call("up__save", arguments).await.text();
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
