//! One login, shared by several nodes.

use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::hosted::{Hosted, TOKEN};
use super::{begin, config, log_in, source, visit, whoami};
use crate::support::{Era, Gateway, Postgres, after, assert_contains, assert_lacks, eventually};

const LOCKS: &str =
    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'";

async fn logged_in_node() -> (Hosted, Postgres, Gateway) {
    let (hosted, postgres, machine) =
        (Hosted::new().await, Postgres::start().await, Postgres::machine());
    machine.configure(config(&hosted, &postgres.setting()));
    let node = machine.serve().await;
    node.settle().await;
    log_in(&node, &hosted, json!({})).await;
    (hosted, postgres, node)
}

#[tokio::test]
async fn a_login_begun_on_one_node_is_finished_on_another() {
    let (hosted, postgres, machine) =
        (Hosted::new().await, Postgres::start().await, Postgres::machine());
    machine.configure(config(&hosted, &postgres.setting()));
    let (a, b) = (machine.serve().await, Postgres::node_at(&postgres.url()).await);

    let back = begin(&a, &hosted, json!({})).await;
    let (status, page) = visit(&back.replace(&a.address, &b.address)).await;
    assert_eq!(status, 200, "{page}");
    assert_eq!(visit(&back).await.0, 400);
    for (node, client) in [(&a, "ann"), (&b, "ben")] {
        eventually("the login", async || source(node).await["state"] == "ready").await;
        assert_eq!(whoami(node, client).await.text(), "[masked]");
    }
    assert_eq!(hosted.grants(), ["authorization_code"]);
}

#[tokio::test]
async fn nodes_that_share_a_login_spend_its_refresh_token_once() {
    let (hosted, postgres, a) = logged_in_node().await;
    let b = Postgres::node_at(&postgres.url()).await;
    b.share_token("ann", &a).await;
    assert_eq!(source(&b).await["state"], "ready");
    let agents = [a.agent("ann", Era::Modern).await, b.agent("ann", Era::Modern).await];

    // The token endpoint answers only when both nodes' calls have been refused.
    hosted.with(|it| (it.access_tokens.clear(), it.awaited_calls = agents.len()));
    for answer in join_all(agents.iter().map(|ann| ann.call("up__whoami", "{}"))).await {
        assert_eq!(answer.text(), "[masked]");
    }
    assert_eq!(hosted.grants(), ["authorization_code", "refresh_token"]);
    assert_lacks(postgres.dump(), &hex::encode(TOKEN));
}

#[tokio::test]
async fn the_settings_of_a_login_reach_every_node() {
    let (hosted, postgres, machine) =
        (Hosted::new().await, Postgres::start().await, Postgres::machine());
    hosted.with(|it| it.metadata = vec![("code_challenge_methods_supported", json!(null))]);
    machine.configure(config(&hosted, &postgres.setting()));
    let a = machine.serve().await;
    let oauth = json!({"assume_pkce": true, "extra_params": {"audience": "tools"}});
    a.rpc("source.update", json!({"name": "up", "patch": {"oauth": oauth}})).await;
    let b = Postgres::node_at(&postgres.url()).await;
    log_in(&b, &hosted, json!({})).await;
    assert_eq!(hosted.with(|it| it.asked["audience"].clone()), "tools");
}

#[tokio::test]
async fn a_node_that_freezes_in_a_refresh_holds_up_no_logout_and_revokes_its_late_tokens() {
    let (hosted, postgres, frozen) = logged_in_node().await;
    let other = Postgres::node_at(&postgres.url()).await;
    hosted.with(|it| (it.access_tokens.clear(), it.awaited_calls = usize::MAX));
    let logout = async {
        eventually("the refresh", async || hosted.with(|it| it.token_arrivals == 2)).await;
        frozen.signal(Signal::STOP);
        hosted.with(|it| it.awaited_calls = 0);
        eventually("new tokens", async || hosted.grants().len() == 2).await;
        assert_eq!(other.rpc("source.logout", json!({"name": "up"})).await["removed"], true);
        assert_eq!(postgres.sql(LOCKS).await, ["1"]);
        frozen.signal(Signal::CONT);
    };
    tokio::join!(whoami(&frozen, "ann"), logout).0.failure();
    eventually("the revocation", async || hosted.with(|it| it.refresh_tokens.is_empty())).await;
    assert_eq!(source(&other).await["logins"][0]["state"], "needed");
}

#[tokio::test]
async fn a_refresh_waits_a_minute_for_another_nodes() {
    let (hosted, postgres, node) = logged_in_node().await;
    // Nodes of different versions must agree on its key.
    let digest = hex::encode(Sha256::digest("toolcrib\0named login:up"));
    let _other =
        postgres.holding(&format!("SELECT pg_advisory_lock(x'{digest:.15}'::bigint)")).await;
    let ann = node.agent("ann", Era::Modern).await;
    hosted.with(|it| it.access_tokens.clear());
    assert_contains(after(60, ann.call("up__whoami", "{}")).await.failure(), "statement timeout");
    assert_eq!(hosted.grants(), ["authorization_code"]);
}

#[tokio::test]
async fn a_node_refreshes_8_logins_at_once() {
    let (hosted, postgres, node) = logged_in_node().await;
    let mut agents = vec![node.agent("ann", Era::Modern).await];
    for client in (0..8).map(|n| format!("c{n}")) {
        node.rpc("client.add", json!({"name": client, "settings": {"toolsets": "ALL"}})).await;
        log_in(&node, &hosted, json!({"client": client})).await;
        let agent = node.agent(&client, Era::Modern).await;
        agent.call("up__whoami", "{}").await.text();
        agents.push(agent);
    }
    hosted.with(|it| (it.access_tokens.clear(), it.calls.clear(), it.awaited_calls = usize::MAX));
    let calls = join_all(agents.iter().map(|agent| agent.call("up__whoami", "{}")));
    let (answers, ()) = tokio::join!(calls, async {
        let is_full = || hosted.with(|it| it.calls.len() == 9 && it.token_arrivals >= 9 + 8);
        eventually("the refreshes", async || is_full()).await;
        assert_eq!(postgres.sql(LOCKS).await, ["8"]);
        hosted.with(|it| it.awaited_calls = 0);
    });
    assert!(answers.iter().all(|answer| answer.text() == "[masked]"));
}
