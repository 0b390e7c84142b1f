//! Tokens that end, early or on time.

use futures_util::future::join_all;
use serde_json::json;

use super::hosted::{Hosted, TOKEN};
use super::{config, logged_in, source, whoami};
use crate::support::{Era, Gateway, Sandbox, assert_contains, assert_lacks, eventually};

const CALLERS: usize = 16;
const MACHINE: &str = "oauth = { grant = 'client_credentials', client_id = 'ci', \
    client_secret = 'machine-secret-1' }";

/// Not even the start of a token is in what operators can see.
async fn assert_nothing_leaked(gateway: Gateway) {
    assert_lacks(gateway.rpc("audit.list", json!({})).await, TOKEN);
    assert_lacks(gateway.rpc("source.log", json!({"name": "up"})).await, TOKEN);
    assert_lacks(source(&gateway).await, TOKEN);
    assert_lacks(gateway.stop().await, TOKEN);
}

#[tokio::test]
async fn a_token_revoked_early_is_refreshed_once_for_all_who_wait() {
    let hosted = Hosted::new().await;
    let gateway = logged_in(&hosted).await;
    let ann = gateway.agent("ann", Era::Modern).await;
    hosted.with(|it| (it.access_tokens.clear(), it.awaited_calls = CALLERS));

    for answer in join_all((0..CALLERS).map(|_| ann.call("up__whoami", "{}"))).await {
        // The new token did not exist yet when the call began.
        assert_eq!(answer.text(), "[masked]");
    }
    assert_eq!(hosted.grants(), ["authorization_code", "refresh_token"]);
    assert_eq!(hosted.with(|it| (it.calls.len(), it.sessions)), (2 * CALLERS, 1));
    assert_nothing_leaked(gateway).await;
}

#[tokio::test]
async fn a_call_is_retried_once_and_the_echo_of_its_token_is_scrubbed() {
    let hosted = Hosted::new().await;
    let gateway = logged_in(&hosted).await;
    hosted.with(|it| it.refuses_all = true);
    let told = whoami(&gateway, "ann").await.failure();
    assert_contains(&told, "did not run");
    assert_contains(&told, "[masked] is not valid");
    assert_contains(&told, "toolcrib source login up");
    assert_lacks(&told, "hosted-");
    assert_eq!(hosted.with(|it| it.calls.len()), 2);
    assert_eq!(hosted.grants(), ["authorization_code", "refresh_token"]);
    assert_nothing_leaked(gateway).await;
}

#[tokio::test]
async fn processes_that_share_a_login_spend_its_refresh_token_once() {
    let hosted = Hosted::new().await;
    let gateway = logged_in(&hosted).await;
    let sandbox = gateway.sandbox.clone();
    gateway.stop().await.success();
    hosted.with(|it| it.access_tokens.clear());
    for called in join_all((0..4).map(|_| sandbox.run("call up.whoami --as ann"))).await {
        assert_eq!(called.success().stdout, "[masked]\n");
    }
    assert_eq!(hosted.grants(), ["authorization_code", "refresh_token"]);
}

#[tokio::test]
async fn a_token_is_renewed_when_its_time_is_up_without_being_refused() {
    let hosted = Hosted::new().await;
    hosted.with(|it| it.expires_in = Some(1));
    let gateway = logged_in(&hosted).await;
    hosted.with(|it| it.expires_in = None);
    let first = format!("{TOKEN}a0001");
    eventually("a new token", async || {
        whoami(&gateway, "ann").await.text();
        hosted.with(|it| it.calls.last() != Some(&first))
    })
    .await;
    assert_eq!(hosted.with(|it| it.sessions), 1);
}

#[tokio::test]
async fn a_login_outlasts_an_outage_but_not_a_revoked_grant() {
    let hosted = Hosted::new().await;
    let gateway = logged_in(&hosted).await;
    hosted.with(|it| (it.access_tokens.clear(), it.is_token_endpoint_down = true));
    assert_contains(whoami(&gateway, "ann").await.failure(), "could not be renewed");
    hosted.with(|it| it.is_token_endpoint_down = false);
    gateway.sandbox.run("source restart up").await.success();
    assert_eq!(whoami(&gateway, "ann").await.text(), "[masked]");

    hosted.with(|it| (it.access_tokens.clear(), it.refresh_tokens.clear()));
    let told = whoami(&gateway, "ann").await.failure();
    assert_contains(&told, "invalid_grant");
    assert_contains(&told, "it needs a login: run `toolcrib source login up`");
    assert_lacks(&told, TOKEN);
    assert_eq!(source(&gateway).await["logins"][0]["state"], "needed");
    assert_nothing_leaked(gateway).await;
}

#[tokio::test]
async fn a_machine_logs_in_by_itself_and_only_where_it_first_did() {
    let (hosted, other) = (Hosted::new().await, Hosted::new().await);
    let gateway = Gateway::with(config(&hosted, MACHINE)).await;
    hosted.with(|it| it.access_tokens.clear());
    assert_eq!(whoami(&gateway, "ann").await.text(), "[masked]");
    assert_eq!(hosted.grants(), ["client_credentials"; 2]);
    assert_eq!(hosted.with(|it| it.sessions), 1);
    assert_lacks(source(&gateway).await, "machine-secret-1");

    let elsewhere = ("authorization_servers", json!([other.url]));
    hosted.with(|it| (it.access_tokens.clear(), it.metadata.push(elsewhere)));
    assert_contains(whoami(&gateway, "ann").await.failure(), "it now names the issuer");
    let rotated = json!({"oauth": {"client_secret": "machine-secret-2"}});
    gateway.rpc("source.update", json!({"name": "up", "patch": rotated})).await;
    assert_contains(&source(&gateway).await["cause"], "it now names the issuer");
    assert!(other.grants().is_empty());
}

#[tokio::test]
async fn a_typed_secret_is_stored_apart_and_settings_that_clash_are_refused() {
    let hosted = Hosted::new().await;
    let sandbox = Sandbox::new(config(&hosted, ""));
    let set = async |pairs: &str| sandbox.run(&format!("source update up --set {pairs}")).await;
    for (pairs, complaint) in [
        ("oauth.grant=client_credentials", "client credentials need"),
        ("oauth.client_secret=machine-secret-1", "needs `oauth.client_id`"),
        ("oauth.redirect_url=https://example.com/", "must be on loopback"),
        ("oauth.stated_issuer=https://example.com", "needs `oauth.issuer`"),
        ("oauth.resource=", "must not be empty"),
        ("oauth.extra_params.code_challenge=x", "cannot set a parameter that toolcrib sets"),
        ("oauth.client_id=1 --set headers.authorization=x", "cannot have both"),
    ] {
        assert_contains(set(pairs).await.failure().stderr, complaint);
    }
    let all = "oauth.grant=client_credentials --set oauth.client_id=123 \
        --set oauth.client_secret=machine-secret-1";
    assert_contains(set(all).await.success().stdout, "up.whoami");
    assert_eq!(sandbox.home_files_holding("machine-secret-1"), ["secrets.toml"]);
}
