//! A held call as its client meets it: in both eras, across sessions, restarts and hang-ups.

use serde_json::{Value, json};

use super::scene::{NO_HOLD, Scene, ask, start};
use crate::support::{Agent, Era, assert_contains, each};

fn send() -> Value {
    json!({"name": "mail__send", "arguments": {}})
}

#[tokio::test]
async fn a_held_request_becomes_a_stream_and_continues_on_the_decision() {
    let scene = Scene::with("").await;
    for (earlier, era) in Era::BOTH.into_iter().enumerate() {
        let agent = scene.agent("ann", era).await;
        let mut events = agent.prepare("tools/call", send()).send().await.events();
        assert_eq!(scene.mail.calls().len(), earlier);
        scene.decide(&scene.asked().await, "allow-once").await;
        assert_contains(events.next().await.unwrap(), "send {}");
    }
}

#[tokio::test]
async fn a_legacy_client_is_told_to_repeat_and_a_repeat_from_any_session_joins() {
    let scene = Scene::with("[approvals]\nhold_seconds = 0.1").await;
    let told = scene.ann().await.call("mail__send", r#"{"a":1,"b":2}"#).await.failure();
    let id = scene.asked().await;
    assert_contains(&told, "this call has not run");
    assert_contains(&told, "repeat the same call with the same arguments");
    assert_contains(&told, &format!("http://{}/#/approvals/{id}", scene.address));
    assert!(!told.contains("toolcrib approvals"), "an agent with a shell would run it: {told}");
    assert_eq!(ask(&scene.ann().await, "mail.send", r#"{ "b": 2, "a": 1 }"#).await, id);

    scene.decide(&id, "allow-once").await;
    let modern = scene.agent("ann", Era::Modern).await;
    modern.call("mail__send", r#"{"a":1,"b":2}"#).await.text();
    assert_ne!(ask(&scene.ann().await, "mail__send", r#"{"a":1,"b":2}"#).await, id);
    assert_eq!(scene.mail.calls().len(), 1);
}

#[tokio::test]
async fn a_modern_client_gets_fewer_than_ten_rounds_and_then_the_same_result() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.agent("ann", Era::Modern).await;
    let (mut params, mut rounds) = (send(), 0);
    let last = loop {
        let answer = ann.request("tools/call", &params).await;
        if answer.result()["resultType"] != "input_required" {
            break answer;
        }
        rounds += 1;
        assert!(rounds < 10, "the official SDKs would have given up");
        params["requestState"] = answer.result()["requestState"].take();
    };
    assert_eq!(rounds, 8);
    assert_eq!(last.failure(), scene.ann().await.call("mail__send", "{}").await.failure());
    assert_eq!(each(&scene.records().await, "status"), ["pending"]);
}

#[tokio::test]
async fn sealed_state_holds_for_its_own_call_alone_and_outlasts_a_restart() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.agent("ann", Era::Modern).await;
    let first = ann.request("tools/call", send()).await.result();
    let state = first["requestState"].as_str().unwrap();
    let repeat = |arguments, state: &str| json!({"name": "mail__send", "arguments": arguments, "requestState": state});
    scene.decide(&scene.asked().await, "allow-once").await;

    let ben = scene.agent("ben", Era::Modern).await;
    for (agent, params) in [
        (&ben, repeat(json!({}), state)),
        (&ann, repeat(json!({"to": "all"}), state)),
        (&ann, repeat(json!({}), &format!("0{state}"))),
    ] {
        assert_eq!(agent.request("tools/call", params).await.error()["code"], -32602);
    }
    assert!(scene.mail.calls().is_empty());

    let scene = scene.crash_and_restart().await;
    let ann = scene.agent("ann", Era::Modern).await;
    assert_eq!(ann.request("tools/call", repeat(json!({}), state)).await.text(), "send {}");
    let replayed = ann.request("tools/call", repeat(json!({}), state)).await;
    assert_eq!(replayed.result()["resultType"], "input_required");
    assert_eq!(scene.mail.calls().len(), 1);
}

#[tokio::test]
async fn a_client_that_accepts_every_elicitation_approves_nothing() {
    let scene = Scene::with(NO_HOLD).await;
    let post = scene.request("POST", "/mcp").bearer(&scene.token("ann").await);
    for era in Era::BOTH {
        let eager = json!({"elicitation": {"form": {}, "url": {}}});
        let agent = Agent::connect_with(post.clone(), era, eager).await;
        let first = agent.request("tools/call", send()).await;
        assert!(first.notifications.is_empty() && first.result()["inputRequests"].is_null());
        let mut params = send();
        params["requestState"] = first.result()["requestState"].take();
        params["inputResponses"] = json!({"approval": {"action": "accept", "content": {}}});
        agent.request("tools/call", params).await.result();
    }
    let verdict = json!({"id": scene.asked().await, "decision": "allow-once"});
    assert!(scene.rpc_as(&scene.token("ann").await, "approval.resolve", verdict).await.is_err());
    assert_eq!((scene.pending().await.len(), scene.mail.calls().len()), (1, 0));
}

#[tokio::test]
async fn concurrent_duplicates_and_decisions_come_to_one_run() {
    let scene = Scene::with("").await;
    let agents = [scene.ann().await, scene.agent("ann", Era::Modern).await];
    let requests = agents.iter().cycle().take(16).map(|it| it.prepare("tools/call", send()).send());
    let held = futures_util::future::join_all(requests).await;

    let (token, id) = (scene.admin_token(), scene.asked().await);
    let verdict = json!({"id": id, "decision": "allow-once"});
    let verdicts = [(); 8].map(|()| scene.rpc_as(&token, "approval.resolve", verdict.clone()));
    let replies = futures_util::future::join_all(verdicts).await;
    assert_eq!(replies.iter().flatten().count(), 1);
    for response in held {
        assert_contains(response.events().next().await.unwrap(), "send {}");
    }
    assert_eq!(scene.mail.calls().len(), 1);
    assert_eq!(each(&scene.records().await, "status"), ["ok"]);
}

#[tokio::test]
async fn a_call_held_before_a_restart_runs_exactly_once_after_it() {
    let scene = Scene::with("").await;
    let _held = scene.ann().await.prepare("tools/call", send()).send().await;
    let id = scene.asked().await;
    let scene = scene.crash_and_restart().await;
    scene.prints(&format!("approvals allow {id}")).await;
    let scene = scene.crash_and_restart().await;
    assert!(scene.mail.calls().is_empty());
    assert_eq!(scene.ann().await.call("mail__send", "{}").await.text(), "send {}");
    assert_eq!(scene.mail.calls().len(), 1);
    assert_eq!(each(&scene.records().await, "approvedBy"), ["admin"]);
}

#[tokio::test]
async fn stopping_answers_a_held_call_and_it_can_be_decided_with_no_gateway() {
    let scene = Scene::with("").await;
    let held = start(&scene.ann().await, "mail__send", "{}");
    let (id, sandbox) = (scene.asked().await, scene.sandbox.clone());
    scene.gateway.stop().await.success();
    assert_contains(held.await.unwrap().failure(), "Approval pending");
    sandbox.run(&format!("approvals allow {id}")).await.success();
    let ann = sandbox.run("call mail.send --as ann").await.success();
    assert_eq!((ann.stdout.as_str(), scene.mail.calls().len()), ("send {}\n", 1));
}

#[tokio::test]
async fn a_client_that_leaves_before_or_during_the_run_gets_the_result_on_its_retry() {
    for (era, cancels) in [(Era::Legacy, false), (Era::Legacy, true), (Era::Modern, false)] {
        let scene = Scene::with("").await;
        let agent = scene.agent("ann", era).await;
        let call_and_leave = async |id: u32, meanwhile: Option<&str>| {
            let held = agent.prepare("tools/call", send()).send().await;
            if let Some(approval) = meanwhile {
                scene.reaches(approval, "running").await;
            }
            if cancels {
                let params = json!({"requestId": id});
                let method = "notifications/cancelled";
                let cancel = json!({"jsonrpc": "2.0", "method": method, "params": params});
                agent.post.clone().body(cancel).send().await;
                assert_eq!(held.events().next().await, None);
            } else {
                drop(held);
            }
            // A round trip through another process, by which the hang-up has long arrived.
            scene.prints("approvals").await;
        };
        call_and_leave(2, None).await;
        let id = scene.asked().await;
        scene.decide(&id, "allow-once").await;
        for line in ["approvals --all", "approvals list --all", "approvals --all list"] {
            assert_contains(scene.prints(line).await, "allowed");
        }
        assert!(scene.mail.calls().is_empty());

        scene.mail.hold("send");
        call_and_leave(3, Some(&id)).await;
        scene.mail.release("send");
        scene.reaches(&id, "finished").await;
        assert!(scene.mail.seen(|seen| seen.params("notifications/cancelled").is_empty()));

        let scene = scene.crash_and_restart().await;
        assert_eq!(scene.ann().await.call("mail__send", "{}").await.text(), "send {}");
        assert_eq!(scene.mail.calls().len(), 1);
    }
}

#[tokio::test]
async fn a_call_cut_off_by_a_crash_has_an_unknown_outcome_and_is_not_run_again() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    let id = ask(&ann, "mail__send", "{}").await;
    scene.decide(&id, "allow-once").await;
    scene.mail.hold("send");
    let _running = ann.prepare("tools/call", send()).send().await;
    scene.mail.received("tools/call", 1).await;
    assert_contains(ann.call("mail__send", "{}").await.failure(), "is still running");

    let scene = scene.crash_and_restart().await;
    assert_contains(scene.prints("log --kind call").await, "outcome unknown");
    let ann = scene.ann().await;
    assert_contains(ann.call("mail__send", "{}").await.failure(), "Outcome unknown");
    let again = scene.approval(&ask(&ann, "mail__send", "{}").await).await;
    assert_contains(&again["reasons"], &format!("may already have run, on approval {id}"));
    assert_eq!(scene.mail.calls().len(), 1);
}
