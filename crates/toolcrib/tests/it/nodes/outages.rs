//! A database that is down, hangs or loses an answer, and a node that is cut off from it.

use super::*;

const RULED: &str = "[[rules]]\ntools = ['mail.mystery']\nthen = 'allow'\n";
const MYSTERY: &str = r#"{"to":1}"#;

#[tokio::test]
async fn while_the_database_is_down_only_reads_go_on_and_none_of_their_records_is_lost() {
    let mut postgres = Postgres::start().await;
    let node = first_node(&postgres.url(), format!("{NO_HOLD}{RULED}")).await;
    let ann = node.ann().await;
    postgres.crash();
    node.becomes_ready(false).await;
    ann.call("mail__look", "{}").await.text();
    for tool in ["mail__mystery", "mail__send"] {
        let refusal = ann.call(tool, MYSTERY).await.failure();
        assert_contains(refusal, "The call did not run, because the gateway's store failed");
    }
    assert_contains(node.rpc_error("client.add", json!({"name": "cy"})).await, "UNAVAILABLE");
    node.problem("the store is out of reach").await;
    assert_contains(node.sandbox.run("stop").await.failure().stderr, "hint: `kill ");

    postgres.restart().await;
    node.becomes_ready(true).await;
    ann.call("mail__mystery", MYSTERY).await.text();
    assert_eq!(each(&node.records().await, "status"), ["ok", "refused", "refused", "ok"]);
    assert_eq!(node.mail.calls().len(), 2);
}

/// It takes the whole minute, which the engine's tests measure on a paused clock.
#[tokio::test]
async fn an_idle_node_whose_database_hangs_stops_even_reads_and_then_learns_what_it_missed() {
    let postgres = Postgres::start().await;
    let wire = Wire::to(&postgres).await;
    let a = first_node(&postgres.url(), "").await;
    let b = next_node(&wire.url, &a).await;
    let (ann, mut watcher) = (b.agent("ann", Era::Modern).await, b.socket().await);
    wire.freeze();
    b.becomes_ready(false).await;
    a.rpc("client.rotate", json!({"name": "ann"})).await;
    b.rpc("rule.list", json!({})).await;

    let token = b.admin_token();
    let is_refused = async || b.rpc_as(&token, "rule.list", json!({})).await.is_err();
    let refused = async {
        while !is_refused().await {
            tokio::time::sleep(std::time::Duration::from_millis(250)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_mins(2), refused).await.unwrap();
    assert_contains(ann.call("mail__look", "{}").await.failure(), "out of reach for over 60 s");

    wire.mend();
    assert_eq!(watcher.closed().await, 1012);
    assert_eq!(ann.prepare("tools/list", "{}").send().await.status, 401);
    b.becomes_ready(true).await;
    assert!(a.mail.calls().is_empty());
}

#[tokio::test]
async fn a_node_that_was_taken_for_dead_still_records_how_its_call_ended() {
    let postgres = Postgres::start().await;
    let wire = Wire::to(&postgres).await;
    let a = first_node(&wire.url, NO_HOLD).await;
    let b = next_node(&postgres.url(), &a).await;
    let (on_a, on_b) = (a.ann().await, b.agent("ann", Era::Legacy).await);
    let id = ask(&on_a, "mail__send", "{}").await;
    a.decide(&id, "allow-once").await;
    a.mail.hold("send");
    let running = start(&on_a, "mail__send", "{}");
    a.mail.received("tools/call", 1).await;

    wire.cut();
    eventually("the others to settle it", async || state(&b, &id).await == "unknown").await;
    assert_contains(on_b.call("mail__send", "{}").await.failure(), "Outcome unknown");
    let second = ask(&on_b, "mail__send", "{}").await;
    wire.mend();
    a.becomes_ready(true).await;
    a.mail.release("send");
    assert_eq!(running.await.unwrap().text(), "send {}");
    assert_eq!([state(&b, &id).await, state(&b, &second).await], ["finished", "pending"]);
}

#[tokio::test]
async fn a_commit_whose_answer_is_lost_leaves_nothing_running_and_nothing_twice() {
    let postgres = Postgres::start().await;
    let wire = Wire::to(&postgres).await;
    let node = first_node(&wire.url, format!("{NO_HOLD}{RULED}")).await;
    let ann = node.ann().await;
    wire.lose_commit_after("mail.look");
    ann.call("mail__look", "{}").await.text();
    eventually("the loss", async || wire.is_sound()).await;
    wire.lose_commit_after("mail.mystery");
    assert_contains(ann.call("mail__mystery", MYSTERY).await.failure(), "did not run");
    assert_eq!(each(&node.records().await, "status"), ["ok", "refused"]);

    let id = ask(&ann, "mail__send", "{}").await;
    node.decide(&id, "allow-once").await;
    wire.lose_commit_after(r#"\"claim\""#);
    ann.call("mail__send", "{}").await.failure();
    assert!(wire.is_sound());
    node.reaches(&id, "allowed").await;
    ann.call("mail__send", "{}").await.text();
    assert_eq!(node.mail.calls().len(), 2);
}
