//! One login, shared by several nodes.

use futures_util::future::join_all;
use serde_json::json;

use super::hosted::{Hosted, TOKEN};
use super::{begin, config, log_in, source, visit, whoami};
use crate::support::{Era, Postgres, assert_lacks, eventually};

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
    let (hosted, postgres, machine) =
        (Hosted::new().await, Postgres::start().await, Postgres::machine());
    machine.configure(config(&hosted, &postgres.setting()));
    let a = machine.serve().await;
    a.settle().await;
    log_in(&a, &hosted, json!({})).await;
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
