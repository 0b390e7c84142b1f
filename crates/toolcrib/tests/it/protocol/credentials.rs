//! Sources that differ by client: in their credentials, or only in their process.

use serde_json::{Value, json};

use super::{gateway_for, plain};
use crate::support::{
    Era, Gateway, Upstream, assert_contains, assert_lacks, eventually, raw, reading, writing,
};

fn header_of(client: &str) -> String {
    format!(
        "[sources.up.clients.{client}]\nheaders = {{ authorization = \"Bearer key-of-{client}\" }}"
    )
}

async fn token_used_by(gateway: &Gateway, upstream: &Upstream, client: &str) -> String {
    plain(gateway, client, Era::Modern).await.call("up__look", "{}").await.text();
    let tokens = upstream.seen(|seen| {
        let call = seen
            .headers
            .iter()
            .rfind(|it| it.get("mcp-method").is_some_and(|it| it == "tools/call"));
        call.unwrap()
            .get_all("authorization")
            .iter()
            .map(|it| it.to_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    });
    tokens.join(" and ")
}

fn keys(upstream: &Upstream) -> Vec<Value> {
    let mut keys = upstream
        .seen(|seen| seen.launches.iter().map(|it| it["env"]["WHO"].clone()).collect::<Vec<_>>());
    keys.sort_by_key(Value::to_string);
    keys
}

#[tokio::test]
async fn a_client_has_its_own_headers_and_sees_the_tools_that_they_reach() {
    let upstream = Upstream::new(Era::Modern, [reading("look"), reading("common")]);
    let own = [reading("look"), reading("private")].map(raw).to_vec();
    upstream
        .script(|script| drop(script.tools_by_token.insert("Bearer key-of-one".to_owned(), own)));
    let shared = "pin = false\nguards.keys = false\nheaders.Authorization = 'Bearer key-of-all'";
    let gateway =
        gateway_for(&format!("{}\n{shared}\n{}", upstream.over_http(), header_of("one"))).await;

    assert_eq!(token_used_by(&gateway, &upstream, "one").await, "Bearer key-of-one");
    assert_eq!(token_used_by(&gateway, &upstream, "two").await, "Bearer key-of-all");
    let (one, two) =
        (plain(&gateway, "one", Era::Legacy).await, plain(&gateway, "two", Era::Legacy).await);
    assert_eq!(one.tools().await, ["up__look", "up__private"]);
    assert_eq!(two.tools().await, ["up__common", "up__look"]);
    assert_eq!(two.call("up.private", "{}").await.error()["message"], "Unknown tool: up.private");

    let echoed = two.call("up__look", json!({"guess": "key-of-one"})).await.text();
    assert_lacks(echoed, "key-of-one");
    assert_lacks(gateway.rpc("source.list", json!({})).await, "key-of-");
}

#[tokio::test]
async fn without_a_shared_instance_the_source_exists_only_for_the_named_clients() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let gateway =
        gateway_for(&format!("{}\nshared = false\n{}", upstream.over_http(), header_of("one")))
            .await;
    assert_eq!(token_used_by(&gateway, &upstream, "one").await, "Bearer key-of-one");
    assert!(plain(&gateway, "two", Era::Legacy).await.tools().await.is_empty());
    assert!(upstream.seen(|seen| seen.headers.iter().all(|it| it.contains_key("authorization"))));
    let source = gateway.rpc("source.status", json!({"name": "up"})).await["source"].take();
    assert_eq!(
        (&source["state"], &source["clients"][0]["state"]),
        (&json!("ready"), &json!("ready"))
    );
}

#[tokio::test]
async fn broken_settings_never_fall_back_on_the_shared_ones() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    let own = "clients.one.env.WHO = \"${secret:missing}\"\nclients.tow.env.WHO = \"2\"";
    let gateway = gateway_for(&format!("{}\n{own}", upstream.over_stdio())).await;
    let failure = plain(&gateway, "one", Era::Legacy).await.call("up__look", "{}").await.failure();
    assert_contains(failure, "source `up` is off for `one`");
    assert!(upstream.calls().is_empty());
    assert_contains(gateway.problem("unknown client `tow`").await, "two");
}

#[tokio::test]
async fn changing_one_clients_settings_restarts_only_its_process_and_voids_only_its_approvals() {
    let upstream = Upstream::new(Era::Legacy, [writing("save")]);
    let own = "env.WHO = \"all\"\nclients.one.env.WHO = \"1\"\n[approvals]\nhold_seconds = 0";
    let gateway = gateway_for(&format!("{}\n{own}", upstream.over_stdio())).await;
    let (one, two) =
        (plain(&gateway, "one", Era::Legacy).await, plain(&gateway, "two", Era::Legacy).await);
    for agent in [&one, &two] {
        agent.call("up__save", "{}").await.failure();
        let id = gateway.rpc("approval.list", json!({})).await["approvals"][0]["id"].take();
        gateway.rpc("approval.resolve", json!({"id": id, "decision": "allow-always"})).await;
        agent.call("up__save", "{}").await.text();
    }

    let update = "source update up --set clients.one.env.WHO=first --set clients.one.env.API_KEY=typed-0123456789";
    assert_contains(gateway.sandbox.run(update).await.success(), "for one: ready");
    assert_eq!(keys(&upstream), ["1", "all", "first"]);
    assert_contains(gateway.sandbox.config(), "${secret:up-one-API_KEY}");
    two.call("up__save", "{}").await.text();
    assert_contains(one.call("up__save", "{}").await.failure(), "Approval pending");
}

#[tokio::test]
async fn per_client_starts_a_process_for_each_caller_and_ends_it_with_the_client() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    let gateway = gateway_for(&format!("{}\nper_client = true", upstream.over_stdio())).await;
    let launches = || upstream.seen(|seen| seen.launches.clone());
    for (client, era, count) in
        [("one", Era::Legacy, 2), ("one", Era::Modern, 2), ("two", Era::Modern, 3)]
    {
        let agent = plain(&gateway, client, era).await;
        assert_eq!(agent.tools().await, ["up__look"]);
        agent.call("up__look", "{}").await.text();
        assert_eq!(launches().len(), count);
    }

    let runs = |index: usize| {
        let pid = rustix::process::Pid::from_raw(
            launches()[index]["pid"].as_i64().unwrap().try_into().unwrap(),
        );
        rustix::process::test_kill_process(pid.unwrap()).is_ok()
    };
    gateway.rpc("client.remove", json!({"name": "one"})).await;
    eventually("the end of one's process", async || !runs(1)).await;
    assert!(runs(0) && runs(2));
}
