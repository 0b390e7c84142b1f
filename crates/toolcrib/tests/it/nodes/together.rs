//! What happens on one node, seen from the others.

use axum::response::IntoResponse;
use tokio::sync::mpsc;

use super::*;

#[tokio::test]
async fn a_call_held_on_one_node_is_approved_on_a_second_retried_on_a_third_and_runs_once() {
    let (posted, mut posts) = mpsc::unbounded_channel();
    let hook = Endpoint::new(move |request| {
        posted.send(value(std::str::from_utf8(request.body()).unwrap())).unwrap();
        async { "ok".into_response() }
    })
    .await;
    let postgres = Postgres::start().await;
    let a = first_node(&postgres.url(), format!("{NO_HOLD}webhook_url = '{}'", hook.url)).await;
    let (b, c) = (next_node(&postgres.url(), &a).await, next_node(&postgres.url(), &a).await);
    let mut watcher = c.socket().await;

    let id = ask(&a.ann().await, "mail__send", "{}").await;
    assert_eq!(watcher.event("approval.requested").await["approval"]["id"], id);
    decide(&b, &id, "allow-once").await;
    assert_eq!(watcher.event("approval.changed").await["approval"]["state"], "allowed");
    assert_eq!(c.agent("ann", Era::Modern).await.call("mail__send", "{}").await.text(), "send {}");
    let second = ask(&b.agent("ann", Era::Legacy).await, "mail__send", "{}").await;
    assert_eq!(a.mail.calls().len(), 1);
    assert_eq!(each(&a.records().await, "status"), ["ok", "pending"]);

    for expected in [id, second] {
        assert_eq!(soon("the webhook", posts.recv()).await.unwrap()["approval"]["id"], expected);
    }
    watcher.event("approval.requested").await;
    assert!(posts.is_empty());
}

#[tokio::test]
async fn requests_that_wait_on_two_nodes_share_one_run_which_a_starting_node_leaves_alone() {
    let postgres = Postgres::start().await;
    let a =
        first_node(&postgres.url(), "[[rules]]\ntools = ['mail.mystery']\nthen = 'allow'").await;
    let b = next_node(&postgres.url(), &a).await;
    a.mail.hold("send");
    a.mail.hold("mystery");
    let agents = [a.ann().await, b.agent("ann", Era::Modern).await];
    let waiting = agents.each_ref().map(|agent| start(agent, "mail__send", "{}"));
    let ruled = start(&agents[0], "mail__mystery", r#"{"to":1}"#);
    let id = a.asked().await;
    decide(&b, &id, "allow-once").await;
    a.mail.received("tools/call", 2).await;

    let c = Postgres::node_at(&postgres.url()).await;
    assert_eq!(each(&records(&c, json!({"kind": "call"})).await, "status"), ["running"; 2]);
    a.mail.release("send");
    a.mail.release("mystery");
    for call in waiting {
        assert_eq!(call.await.unwrap().text(), "send {}");
    }
    ruled.await.unwrap().text();
    assert_eq!(a.mail.calls().len(), 2);
}

#[tokio::test]
async fn changes_and_revocations_reach_the_other_node() {
    let postgres = Postgres::start().await;
    let a = first_node(&postgres.url(), NO_HOLD).await;
    let b = next_node(&postgres.url(), &a).await;
    let (ann, mut watcher) = (b.agent("ann", Era::Legacy).await, b.socket().await);
    let mut changes = ann.listen().await;

    save(&a, "w", answering("42")).await;
    assert_eq!(changes.next_method().await.unwrap(), "notifications/tools/list_changed");
    assert_contains(ann.call("workflow__w", "{}").await.text(), "42");

    let id = ask(&ann, "mail__send", "{}").await;
    a.decide(&id, "allow-always").await;
    for _ in 0..2 {
        ann.call("mail__send", "{}").await.text();
    }
    a.rpc("approval.revoke", json!({"id": id})).await;
    ask(&ann, "mail__send", "{}").await;

    a.prints("rule add block mail.look").await;
    watcher.event("rule.changed").await;
    assert_contains(ann.call("mail__look", "{}").await.failure(), "block");

    a.mail.change_tools([writing("send"), reading("mystery")]).await;
    let is_listed = async || ann.tools().await.contains(&"mail__mystery".to_owned());
    for node in [&a.gateway, &b] {
        node.rpc("source.restart", json!({"name": "mail"})).await;
        node.problem("new or changed tools").await;
    }
    assert!(!is_listed().await);
    a.prints("source review --accept-all").await;
    eventually("the accepted tool", is_listed).await;

    let olga = a.operator("olga", &["operator.read"]).await;
    let mut hers = Socket::connect(&b, &olga).await;
    a.rpc("operator.remove", json!({"name": "olga"})).await;
    assert_eq!(hers.closed().await, 1008);

    a.rpc("client.rotate", json!({"name": "ann"})).await;
    while changes.next().await.is_some() {}
    assert_eq!(ann.prepare("tools/list", "{}").send().await.status, 401);
}

#[tokio::test]
async fn a_link_of_one_node_signs_in_once_on_any_and_signing_out_counts_on_all() {
    let postgres = Postgres::start().await;
    let a = first_node(&postgres.url(), "").await;
    let b = Postgres::node_at(&postgres.url()).await;
    eventually("the admin token", async || opens_socket(&b, &a.admin_token()).await).await;
    let link = a.sandbox.json("console").await["link"].take();
    let (_, code) = link.as_str().unwrap().rsplit_once('/').unwrap();
    let session = sign_in(&b, code).await.unwrap();
    assert!(opens_socket(&a, &session).await);
    assert_eq!(sign_in(&a, code).await, Err(401));
    a.request("DELETE", "/session").bearer(&session).send().await;
    assert!(!opens_socket(&b, &session).await);

    let retired = a.admin_token();
    a.gateway.stop().await.success();
    assert!(!opens_socket(&b, &retired).await);
}

#[tokio::test]
async fn signing_out_counts_on_all_nodes_while_the_definitions_cannot_be_read() {
    let postgres = Postgres::start().await;
    let a = first_node(&postgres.url(), "").await;
    let b = Postgres::node_at(&postgres.url()).await;
    let session = sign_in(&a, &a.admin_token()).await.unwrap();
    eventually("the session", async || opens_socket(&b, &session).await).await;
    postgres.sql("UPDATE toolcrib.documents SET encrypted = true, body = 'damaged'").await;
    a.request("DELETE", "/session").bearer(&session).send().await;
    eventually("the sign-out", async || !opens_socket(&b, &session).await).await;
}
