//! Updates of resources.

use serde_json::{Value, json};

use super::{gateway_for, library, plain, ways};
use crate::support::{Era, Events, eventually, value};

const UPDATED: &str = "notifications/resources/updated";

fn filter(uris: &[&str]) -> Value {
    json!({"resourceSubscriptions": uris})
}

async fn next_update(events: &mut Events) -> Value {
    loop {
        let mut event = value(events.next().await.unwrap().as_str());
        if event["method"] == UPDATED {
            return event["params"]["uri"].take();
        }
    }
}

#[tokio::test]
async fn each_client_hears_of_its_own_resources_in_every_pairing() {
    for upstream_era in Era::BOTH {
        for way in ways(upstream_era) {
            let upstream = library(upstream_era, &[], "memo://{name}");
            let gateway = gateway_for(&way(&upstream)).await;
            let (one, two) = (
                plain(&gateway, "one", Era::Legacy).await,
                plain(&gateway, "two", Era::Modern).await,
            );
            let mut first = one.listen_for(filter(&["memo://a", "memo://both"])).await;
            let mut second = two.listen_for(filter(&["memo://b", "memo://both"])).await;

            for uri in ["memo://a/part", "memo://ab", "memo://b", "memo://both"] {
                upstream.announce(UPDATED, json!({"uri": uri})).await;
            }
            for (events, own) in [(&mut first, "memo://a/part"), (&mut second, "memo://b")] {
                let mut heard = std::collections::BTreeSet::new();
                while heard.len() < 2 {
                    heard.insert(next_update(events).await.as_str().unwrap().to_owned());
                }
                assert_eq!(Vec::from_iter(heard), [own, "memo://both"]);
            }
        }
    }
}

#[tokio::test]
async fn an_upstream_is_subscribed_once_until_the_last_client_leaves() {
    let upstream = library(Era::Legacy, &[], "memo://{name}");
    let gateway = gateway_for(&upstream.over_stdio()).await;
    let (one, two) =
        (plain(&gateway, "one", Era::Legacy).await, plain(&gateway, "two", Era::Modern).await);
    let _first = one.listen_for(filter(&["memo://a"])).await;
    let mut second = two.listen_for(filter(&["memo://a"])).await;

    one.request("resources/unsubscribe", json!({"uri": "memo://a"})).await.result();
    upstream.announce(UPDATED, json!({"uri": "memo://a"})).await;
    assert_eq!(next_update(&mut second).await, "memo://a");
    let count = |method| upstream.seen(|seen| seen.params(method).len());
    assert_eq!((count("resources/subscribe"), count("resources/unsubscribe")), (1, 0));

    drop(second);
    upstream.received("resources/unsubscribe", 1).await;
}

#[tokio::test]
async fn a_subscription_outlasts_its_source_and_ends_with_the_grant() {
    let upstream = library(Era::Legacy, &[], "memo://{name}");
    let gateway = gateway_for(&upstream.over_stdio()).await;
    let agent = plain(&gateway, "one", Era::Modern).await;
    let interests = json!({"resourceSubscriptions": ["memo://a"], "toolsListChanged": true});
    let mut events = agent.listen_for(interests).await;

    gateway.rpc("source.update", json!({"name": "up", "patch": {"env": {"A": "1"}}})).await;
    assert_eq!(next_update(&mut events).await, "memo://a");
    assert_eq!(upstream.seen(|seen| seen.params("resources/subscribe").len()), 2);

    let set = gateway.create_toolset("Tools", &["up.look", "up.late"]).await;
    gateway.rpc("client.update", json!({"name": "one", "patch": {"toolsets": [set]}})).await;
    let mut events_of_two =
        plain(&gateway, "two", Era::Modern).await.listen_for(filter(&["memo://a"])).await;
    upstream.announce(UPDATED, json!({"uri": "memo://a"})).await;
    assert_eq!(next_update(&mut events_of_two).await, "memo://a");
    gateway.signal(rustix::process::Signal::TERM);
    while let Some(event) = events.next().await {
        assert_ne!(event.get("method"), Some(UPDATED.into()));
    }
    eventually("the end", async || events_of_two.next().await.is_none()).await;
}

#[tokio::test]
async fn a_subscription_keeps_a_lazy_source_awake_only_while_it_is_granted() {
    let upstream = library(Era::Legacy, &[], "memo://{name}");
    let gateway =
        gateway_for(&format!("{}\nlazy = true\nidle_seconds = 0.1", upstream.over_stdio())).await;
    let grant = async |toolsets: Value| {
        gateway.rpc("client.update", json!({"name": "one", "patch": {"toolsets": toolsets}})).await;
    };
    let state = async || {
        gateway.rpc("source.status", json!({"name": "up"})).await["source"]["state"].take()
    };
    let agent = plain(&gateway, "one", Era::Modern).await;
    let mut events = agent.listen_for(filter(&["memo://a"])).await;
    upstream.received("resources/subscribe", 1).await;

    grant(json!([])).await;
    eventually("the source to sleep", async || state().await == "idle").await;
    grant(json!("ALL")).await;
    assert_eq!(next_update(&mut events).await, "memo://a");
    assert_eq!(state().await, "ready");
}
