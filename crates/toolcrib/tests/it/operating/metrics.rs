//! `/metrics` and `/readyz`.

use serde_json::json;

use crate::support::{
    Era, Gateway, Postgres, Upstream, assert_contains, assert_lacks, eventually, reading, writing,
};

async fn scrape(gateway: &Gateway) -> String {
    gateway.request("GET", "/metrics").bearer(&gateway.admin_token()).send().await.text().await
}

/// The whole scrape, once it has this line.
async fn shows(gateway: &Gateway, line: &str) -> String {
    eventually(line, async || scrape(gateway).await.lines().any(|it| it == line)).await;
    scrape(gateway).await
}

fn calls(tool: &str, outcome: &str, status: &str, count: u32) -> String {
    let (source, tool) = tool.split_once('.').unwrap();
    format!(
        "toolcrib_calls_total{{client=\"ann\",source=\"{source}\",tool=\"{tool}\",\
         outcome=\"{outcome}\",status=\"{status}\"}} {count}"
    )
}

#[tokio::test]
async fn only_operators_who_may_read_get_metrics_and_anyone_gets_readiness() {
    let gateway = Gateway::with("[clients.ann]").await;
    let metrics = gateway.request("GET", "/metrics");
    assert_eq!(metrics.clone().send().await.status, 401);
    for (token, status) in [
        (gateway.token("ann").await, 401),
        (gateway.operator("pat", &["operator.approvals"]).await, 403),
        (gateway.operator("prometheus", &["operator.read"]).await, 200),
    ] {
        assert_eq!(metrics.clone().bearer(&token).send().await.status, status);
    }
    assert_eq!(gateway.request("GET", "/readyz").send().await.json().await, json!({"ok": true}));
}

#[tokio::test]
async fn calls_are_counted_by_what_the_catalog_knows() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let ann = gateway.agent("ann", Era::Modern).await;
    for name in ["up__look", "up.look", "made-up-1", "up.made-up-2", "made-up-3"] {
        ann.call(name, json!({"word": "private"})).await;
    }
    let text = shows(&gateway, &calls("(unknown).(unknown)", "block", "refused", 3)).await;
    assert_contains(&text, &calls("up.look", "allow", "ok", 2));
    assert_contains(&text, "toolcrib_call_duration_seconds_count{source=\"up\"} 2\n");
    assert_contains(&text, "toolcrib_source_tools{source=\"up\"} 1\n");
    assert_contains(&text, "toolcrib_store_up 1\n");
    assert_lacks(&text, "made-up");
    assert_lacks(&text, "private");
}

#[tokio::test]
async fn a_call_that_waits_for_a_person_counts_once_however_often_it_is_repeated() {
    let upstream = Upstream::new(Era::Modern, [writing("send")]);
    let source = format!("{}\n[approvals]\nhold_seconds = 0", upstream.over_http());
    let gateway = Gateway::serving(&source).await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    for decision in ["allow-once", "deny"] {
        let send = async || ann.call("up__send", json!({"expect": decision})).await;
        send().await;
        send().await;
        shows(&gateway, "toolcrib_pending_approvals 1").await;
        let id = gateway.rpc("approval.list", json!({})).await["approvals"][0]["id"].take();
        gateway.rpc("approval.resolve", json!({"id": id, "decision": decision})).await;
        send().await;
    }
    let text = shows(&gateway, "toolcrib_pending_approvals 0").await;
    let mut counted: Vec<_> = text.lines().filter(|it| it.starts_with("toolcrib_calls")).collect();
    counted.sort_unstable();
    assert_eq!(counted, [calls("up.send", "ask", "denied", 1), calls("up.send", "ask", "ok", 1)]);
}

#[tokio::test]
async fn a_source_that_fails_shows_but_leaves_the_node_ready() {
    let gateway = Gateway::serving("command = 'no-such-program'").await;
    let text = shows(&gateway, "toolcrib_source_state{source=\"up\",state=\"failed\"} 1").await;
    assert_contains(text, "toolcrib_source_state{source=\"up\",state=\"ready\"} 0\n");
    assert_eq!(gateway.request("GET", "/readyz").send().await.status, 200);

    gateway.rpc("source.remove", json!({"name": "up"})).await;
    assert_lacks(scrape(&gateway).await, "source=\"up\"");
}

#[cfg(feature = "postgres-tests")]
#[tokio::test]
async fn a_node_without_its_store_says_so_and_claims_no_count_of_approvals() {
    let mut postgres = Postgres::start().await;
    let node = Postgres::node_at(&postgres.url()).await;
    shows(&node, "toolcrib_pending_approvals 0").await;
    postgres.crash();
    assert_lacks(shows(&node, "toolcrib_store_up 0").await, "toolcrib_pending_approvals");
}
