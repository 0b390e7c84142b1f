//! Nodes write without waiting for each other, and still keep one log and one rate limit.

use futures_util::future::join_all;
use rustix::process::Signal;

use super::*;

const ALLOWED: &str = "[[rules]]\ntools = ['mail.send']\nthen = 'allow'\n";
const WAITING: &str = "SELECT count(*) FROM pg_locks WHERE NOT granted";

/// Makes the write of a record that has the word `slow` wait, after it has taken its id, until the
/// result is dropped.
async fn delay_slow_records(postgres: &Postgres) -> tokio_postgres::Client {
    let trigger = "CREATE FUNCTION delay() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
                     PERFORM pg_advisory_xact_lock_shared(7); RETURN NEW; END $$; \
                   CREATE TRIGGER delay AFTER INSERT ON toolcrib.audit FOR EACH ROW \
                     WHEN (NEW.arguments LIKE '%slow%') EXECUTE FUNCTION delay()";
    postgres.sql(trigger).await;
    postgres.holding("SELECT pg_advisory_lock(7)").await
}

#[tokio::test]
async fn a_follower_waits_for_a_record_that_a_later_one_has_overtaken() {
    let postgres = Postgres::start().await;
    let a = first_node(&postgres.url(), ALLOWED).await;
    let b = next_node(&postgres.url(), &a).await;
    let (on_a, on_b) = (a.ann().await, b.agent("ann", Era::Modern).await);
    // Two writers do wait for each other to make the same new facet.
    on_a.call("mail__send", "{}").await.text();
    a.records().await;
    let last = b.rpc("audit.list", json!({})).await["lastId"].take();

    let delay = delay_slow_records(&postgres).await;
    let slow = start(&on_a, "mail__send", r#"{"n":"slow"}"#);
    eventually("its write to wait", async || postgres.sql(WAITING).await == ["1"]).await;
    on_b.call("mail__send", r#"{"n":"fast"}"#).await.text();
    let page = b.rpc("audit.list", json!({"after": last})).await;
    let newest = records(&b, json!({"limit": 1})).await;
    drop(delay);
    assert_eq!(newest[0]["id"], last);
    assert_eq!((&page["records"], &page["lastId"]), (&json!([]), &last));

    slow.await.unwrap().text();
    let followed = records(&b, json!({"after": last})).await;
    assert_eq!([0, 1].map(|at| &followed[at]["arguments"]["n"]), ["slow", "fast"]);
}

#[tokio::test]
async fn a_node_that_freezes_as_it_writes_holds_no_lock() {
    let postgres = Postgres::start().await;
    let frozen = first_node(&postgres.url(), format!("{NO_HOLD}{ALLOWED}")).await;
    let other = next_node(&postgres.url(), &frozen).await;
    let (there, here) = (frozen.ann().await, other.agent("ann", Era::Legacy).await);
    let delay = delay_slow_records(&postgres).await;
    let slow = ["mail__send", "mail__mystery"].map(|tool| start(&there, tool, r#"{"to":"slow"}"#));
    eventually("its writes to wait", async || postgres.sql(WAITING).await == ["2"]).await;
    frozen.signal(Signal::STOP);
    drop(delay);

    // Both are committed with no further word from their node.
    let stored = "SELECT count(*) FROM toolcrib.audit WHERE arguments LIKE '%slow%'";
    eventually("the commits", async || postgres.sql(stored).await == ["2"]).await;
    here.call("mail__send", "{}").await.text();
    let id = ask(&here, "mail__mystery", r#"{"to":"slow"}"#).await;
    decide(&other, &id, "allow-once").await;
    here.call("mail__mystery", r#"{"to":"slow"}"#).await.text();
    frozen.signal(Signal::CONT);
    join_all(slow).await;
}

#[tokio::test]
async fn callers_on_two_nodes_get_one_approval_for_a_call_and_100_in_all() {
    let postgres = Postgres::start().await;
    let a = first_node(&postgres.url(), NO_HOLD).await;
    let b = next_node(&postgres.url(), &a).await;
    let agents = [a.ann().await, b.agent("ann", Era::Legacy).await];
    let calls = (0..120)
        .flat_map(|n| agents.each_ref().map(|agent| agent.call("mail__send", json!({"n": n}))));
    join_all(calls).await;
    let pending = a.pending().await;
    let distinct = pending.iter().map(|approval| approval["arguments"].to_string());
    assert_eq!(
        (pending.len(), distinct.collect::<std::collections::HashSet<_>>().len()),
        (100, 100)
    );
    assert_eq!(
        records(&a, json!({"status": "pending", "limit": 1000})).await.as_array().unwrap().len(),
        100
    );
}

#[tokio::test]
async fn a_rate_limit_holds_across_nodes_and_each_counts_alone_in_an_outage() {
    let postgres = Postgres::start().await;
    let wire = Wire::to(&postgres).await;
    let limits = "[[limits]]\ntools = ['mail.look']\ncalls = 3\nseconds = 86400\nper = 'client'\n";
    let a = first_node(&postgres.url(), limits).await;
    let b = next_node(&wire.url, &a).await;
    b.share_token("ben", &a).await;
    let look =
        async |agent: &Agent| agent.call("mail__look", "{}").await.result()["isError"] != true;
    let is_spent = async |node: &Gateway| {
        let question = json!({"client": "ann", "tool": "mail.look", "arguments": {}});
        let explained = node.rpc("policy.explain", question).await;
        explained.to_string().contains("Rate limit")
    };

    let on_a = a.ann().await;
    assert_eq!([look(&on_a).await, look(&on_a).await, look(&on_a).await], [true; 3]);
    eventually("the other node to hear", async || is_spent(&b).await).await;
    assert!(!look(&b.agent("ann", Era::Modern).await).await);
    let late = next_node(&postgres.url(), &a).await;
    eventually("a new node to catch up", async || is_spent(&late).await).await;

    let ben = b.agent("ben", Era::Modern).await;
    wire.cut();
    assert_eq!(
        [look(&ben).await, look(&ben).await, look(&ben).await, look(&ben).await],
        [true, true, true, false]
    );
}
