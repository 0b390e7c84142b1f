//! The way to the authorization server and back.

use serde_json::{Value, json};

use super::hosted::{Hosted, TOKEN};
use super::{begin, config, log_in, logged_in, source, visit, whoami};
use crate::support::{Era, Gateway, Sandbox, assert_contains, assert_lacks, eventually};

#[tokio::test]
async fn a_source_says_how_to_log_in_and_the_command_does_it_through_the_gateway() {
    let hosted = Hosted::new().await;
    let gateway = Gateway::with(config(&hosted, "")).await;
    let before = source(&gateway).await;
    assert_contains(&before["cause"], "it needs a login: run `toolcrib source login up`");
    assert_eq!(before["logins"][0]["state"], "needed");

    let mut command = gateway.sandbox.command("source login up").spawn();
    let back = hosted.authorize(&command.line().await);
    assert!(back.starts_with(&format!("http://{}/sources/callback?", gateway.address)), "{back}");
    assert_contains(visit(&back).await.1, "Logged in to `up`");
    assert_contains(command.finish().await.success().stdout, "up.whoami");
    let asked = hosted.with(|it| it.asked.clone());
    assert_eq!((&*asked["scope"], &asked["resource"]), ("read", &format!("{}/mcp", hosted.url)));

    assert_eq!(whoami(&gateway, "ann").await.text(), "[masked]");
    assert!(hosted.with(|it| it.authorizations.iter().all(|sent| sent.contains(TOKEN))));
    assert_eq!(gateway.sandbox.home_files_holding(TOKEN), ["secrets.toml"]);
    assert!(gateway.sandbox.home_files_holding("the-code").is_empty());
    assert_lacks(source(&gateway).await, TOKEN);
    assert_eq!(gateway.rpc("secret.list", json!({})).await["secrets"], json!([]));

    assert_eq!(visit(&back).await.0, 400);
    assert_eq!(hosted.grants(), ["authorization_code"]);
}

#[tokio::test]
async fn without_a_gateway_the_command_takes_the_browser_or_a_pasted_address() {
    let hosted = Hosted::new().await;
    let sandbox = Sandbox::new(config(&hosted, ""));
    for is_pasted in [false, true] {
        let mut command = sandbox.command("source login up").spawn();
        let back = hosted.authorize(&command.line().await);
        assert_eq!(visit(&back.replace("state=", "state=x")).await.0, 404);
        if is_pasted {
            command.send(&back).await;
        } else {
            assert_contains(visit(&back).await.1, "Logged in to `up`");
        }
        assert_contains(command.finish().await.success().stdout, "up.whoami");

        assert_eq!(sandbox.run("source logout up").await.success().stdout, "Logged out of `up`.\n");
        assert!(hosted.with(|it| it.refresh_tokens.is_empty()));
        assert!(sandbox.home_files_holding(TOKEN).is_empty());
        assert_contains(sandbox.run("check").await.failure().stderr, "it needs a login");
    }
}

#[tokio::test]
async fn an_answer_that_is_not_the_issuers_spends_no_code_and_leaves_the_old_login() {
    let hosted = Hosted::new().await;
    let gateway = logged_in(&hosted).await;
    let iss = format!("&iss={}", hosted.url);
    for (instead, complaint) in [
        (String::new(), "does not say that it is from"),
        (format!("{iss}/&error=call_this_number"), "does not say that it is from"),
        (format!("{iss}&error=access_denied&error_description=%1b[2J"), "refused: access_denied"),
    ] {
        let mut command = gateway.sandbox.command("source login up").spawn();
        let back = hosted.authorize(&command.line().await).replace(&iss, &instead);
        let (status, page) = visit(&back).await;
        assert_eq!(status, 400);
        for told in [page, command.finish().await.failure().stderr] {
            assert_contains(&told, complaint);
            assert_lacks(&told, "call_this_number");
            assert_lacks(&told, "\u{1b}");
        }
    }
    assert_eq!(hosted.grants(), ["authorization_code"]);
    assert_eq!(whoami(&gateway, "ann").await.text(), "[masked]");
}

#[tokio::test]
async fn a_login_has_10_minutes_to_be_finished() {
    let hosted = Hosted::new().await;
    let gateway = Gateway::with(config(&hosted, "")).await;
    let now_ms = || std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
    let (before, back) = (now_ms(), begin(&gateway, &hosted, json!({})).await);
    let stored = gateway.sandbox.read(".toolcrib/secrets.toml");
    let after_key = stored.split_once("expiresAtMs").unwrap().1;
    let end = after_key.split(|it: char| !it.is_ascii_digit()).find(|it| !it.is_empty()).unwrap();
    assert!((before..=now_ms()).contains(&(end.parse::<u128>().unwrap() - 600_000)));

    gateway.sandbox.write(".toolcrib/secrets.toml", stored.replace(end, &now_ms().to_string()));
    assert_eq!(visit(&back).await.0, 400);
    assert!(hosted.grants().is_empty());
}

#[tokio::test]
async fn metadata_that_cannot_be_trusted_starts_no_login() {
    let hosted = Hosted::new().await;
    let gateway = Gateway::with(config(&hosted, "")).await;
    for (key, value, complaint) in [
        ("resource", json!(format!("{}/other", hosted.url)), "which is not its URL"),
        ("issuer", json!(format!("{}/other", hosted.url)), "that of another issuer"),
        ("authorization_endpoint", json!("javascript:alert(1)"), "OAuth needs https://"),
        ("code_challenge_methods_supported", json!(["plain"]), "no login with PKCE"),
        ("registration_endpoint", Value::Null, "registers no clients"),
    ] {
        hosted.with(|it| it.metadata = vec![(key, value)]);
        assert_contains(gateway.rpc_error("source.login", json!({"name": "up"})).await, complaint);
    }
}

#[tokio::test]
async fn a_gateway_with_a_public_url_can_be_its_own_client_id() {
    let hosted = Hosted::new().await;
    let offers = ("client_id_metadata_document_supported", json!(true));
    hosted.with(|it| it.metadata = vec![offers]);
    let public = "[server]\npublic_url = 'https://tools.example.com/crib'";
    let gateway = Gateway::with(config(&hosted, public)).await;
    begin(&gateway, &hosted, json!({})).await;
    let document = gateway.request("GET", "/sources/client.json").send().await.json().await;
    let asked = hosted.with(|it| it.asked.clone());
    assert_eq!(asked["client_id"], "https://tools.example.com/crib/sources/client.json");
    assert_eq!(document["client_id"], asked["client_id"]);
    assert_eq!(document["redirect_uris"], json!([asked["redirect_uri"]]));

    let patch = json!({"oauth": {"use_client_document": false}});
    gateway.rpc("source.update", json!({"name": "up", "patch": patch})).await;
    begin(&gateway, &hosted, json!({})).await;
    assert_eq!(hosted.with(|it| it.asked["client_id"].clone()), "registered");
}

#[tokio::test]
async fn a_login_is_finished_only_while_the_token_that_began_it_is_valid() {
    let hosted = Hosted::new().await;
    let gateway = Gateway::with(config(&hosted, "")).await;
    let begin = async |token: &str| {
        let begun = gateway.rpc_as(token, "source.login", json!({"name": "up"})).await.unwrap();
        hosted.authorize(begun["url"].as_str().unwrap())
    };
    let back = begin(&gateway.operator("ana", &["operator.admin"]).await).await;
    gateway.rpc("operator.remove", json!({"name": "ana"})).await;
    assert_contains(visit(&back).await.1, "has been removed");

    let namesake = gateway.operator("ana", &["operator.admin"]).await;
    assert_eq!(visit(&back).await.0, 400);
    let back = begin(&namesake).await;
    let rotated = gateway.rpc("operator.rotate", json!({"name": "ana"})).await;
    assert_eq!(visit(&back).await.0, 400);
    assert!(hosted.grants().is_empty());
    assert_eq!(visit(&begin(rotated["token"].as_str().unwrap()).await).await.0, 200);
}

#[tokio::test]
async fn a_token_goes_only_to_the_url_that_it_was_issued_for() {
    let hosted = Hosted::new().await;
    let gateway = logged_in(&hosted).await;
    let other = Hosted::new().await;
    let update = async |patch| {
        gateway.rpc("source.update", json!({"name": "up", "patch": patch})).await;
        source(&gateway).await
    };
    let moved = update(json!({"url": format!("{}/mcp", other.url)})).await;
    assert_contains(&moved["cause"], "it needs a login");
    let borrowed = update(json!({"headers": {"X-Key": "${secret:login:up}"}})).await;
    assert_contains(&borrowed["cause"], "there is no secret");
    assert!(other.with(|it| it.authorizations.is_empty()));

    let back = update(json!({"url": format!("{}/mcp", hosted.url), "headers": null})).await;
    assert_eq!(back["state"], "ready");
    gateway.rpc("source.remove", json!({"name": "up"})).await;
    assert!(gateway.sandbox.home_files_holding(TOKEN).is_empty());
}

#[tokio::test]
async fn a_client_with_its_own_login_never_uses_anothers() {
    let hosted = Hosted::new().await;
    let gateway = logged_in(&hosted).await;
    log_in(&gateway, &hosted, json!({"client": "ben"})).await;
    assert_contains(gateway.sandbox.config(), "oauth = {}");
    for client in ["ann", "ben"] {
        whoami(&gateway, client).await.text();
    }
    assert_eq!(
        hosted.with(|it| it.calls.clone()),
        ["a0001", "a0002"].map(|it| TOKEN.to_owned() + it)
    );

    gateway.sandbox.run("source logout up --client ben").await.success();
    let refused = whoami(&gateway, "ben").await;
    assert_contains(refused.failure(), "`toolcrib source login up --client ben`");
    whoami(&gateway, "ann").await.text();
    let typo = json!({"name": "up", "client": "bne"});
    assert_contains(gateway.rpc_error("source.login", typo).await, "client not found");
}

#[tokio::test]
async fn a_removed_client_leaves_no_login_for_the_next_of_its_name() {
    let hosted = Hosted::new().await;
    let gateway = Gateway::with(config(&hosted, "")).await;
    log_in(&gateway, &hosted, json!({"client": "ben"})).await;
    gateway.rpc("client.remove", json!({"name": "ben"})).await;
    assert_lacks(gateway.sandbox.config(), "ben");
    assert!(gateway.sandbox.home_files_holding(TOKEN).is_empty());
}

#[tokio::test]
async fn a_removed_source_gives_its_tokens_back_unless_the_removal_fails() {
    let hosted = Hosted::new().await;
    let gateway = logged_in(&hosted).await;
    log_in(&gateway, &hosted, json!({"client": "ben"})).await;
    let config = gateway.sandbox.config();
    gateway.sandbox.write(".toolcrib/toolcrib.toml", "[");
    gateway.rpc_error("source.remove", json!({"name": "up"})).await;
    gateway.rpc_error("client.remove", json!({"name": "ben"})).await;
    assert_eq!(hosted.with(|it| it.refresh_tokens.len()), 2);

    gateway.sandbox.write(".toolcrib/toolcrib.toml", config);
    gateway.rpc("source.remove", json!({"name": "up"})).await;
    assert_eq!(hosted.with(|it| it.refresh_tokens.len()), 0);
}

#[tokio::test]
async fn an_operator_is_told_that_a_tool_is_missing_for_want_of_a_login() {
    let hosted = Hosted::new().await;
    let gateway = Gateway::with(config(&hosted, "")).await;
    let refused = gateway.sandbox.run("call up.whoami --as ann").await.failure();
    assert_contains(refused.stderr, "`toolcrib source login up`");
}

#[tokio::test]
async fn an_approval_holds_for_one_login_only() {
    let hosted = Hosted::new().await;
    let gateway =
        Gateway::with(config(&hosted, "read_approval = true\n[approvals]\nhold_seconds = 0")).await;
    let agent = gateway.agent("ann", Era::Legacy).await;
    let call = async || agent.call("up__whoami", "{}").await;
    log_in(&gateway, &hosted, json!({})).await;
    call().await.failure();
    let id = gateway.rpc("approval.list", json!({})).await["approvals"][0]["id"].take();
    gateway.rpc("approval.resolve", json!({"id": id, "decision": "allow-always"})).await;
    call().await.text();

    log_in(&gateway, &hosted, json!({})).await;
    assert_contains(call().await.failure(), "Approval pending");
}

#[tokio::test]
async fn a_missing_scope_is_named_and_a_new_login_adds_it() {
    let hosted = Hosted::new().await;
    let gateway = logged_in(&hosted).await;
    hosted.with(|it| it.wants_scope = true);
    let told = whoami(&gateway, "ann").await.failure();
    assert_contains(told, "run `toolcrib source login up --scope=write`");
    log_in(&gateway, &hosted, json!({"scopes": ["write"]})).await;
    begin(&gateway, &hosted, json!({"scopes": ["admin"]})).await;
    assert_eq!(hosted.with(|it| it.asked["scope"].clone()), "read write admin");
}

#[tokio::test]
async fn a_login_that_cannot_be_read_is_kept_until_it_is_logged_out() {
    let hosted = Hosted::new().await;
    let sandbox = Sandbox::new(config(&hosted, ""));
    let secrets = "\"login:up\" = '{\"version\":2}'\n";
    sandbox.write(".toolcrib/secrets.toml", secrets);
    assert_contains(sandbox.run("source login up").await.failure().stderr, "newer toolcrib");
    assert_eq!(sandbox.read(".toolcrib/secrets.toml"), secrets);
    sandbox.run("source logout up").await.success();
    assert_contains(sandbox.run("check").await.failure().stderr, "it needs a login");
}

#[tokio::test]
async fn a_code_is_redeemed_once_and_its_tokens_undo_no_logout() {
    let hosted = Hosted::new().await;
    let gateway = Gateway::with(config(&hosted, "")).await;
    let back = begin(&gateway, &hosted, json!({})).await;
    hosted.with(|it| it.awaited_calls = usize::MAX);
    let ((_, page), ()) = tokio::join!(visit(&back), async {
        eventually("the code", async || hosted.with(|it| it.token_arrivals == 1)).await;
        let again =
            gateway.rpc_error("source.finishLogin", json!({"name": "up", "callback": back}));
        assert_contains(again.await, "no login is waiting");
        gateway.rpc("source.logout", json!({"name": "up"})).await;
        hosted.with(|it| it.awaited_calls = 0);
    });
    assert_contains(page, "ended or replaced meanwhile");
    assert_eq!(hosted.grants(), ["authorization_code"]);
    assert!(hosted.with(|it| it.refresh_tokens.is_empty()));
    assert_eq!(source(&gateway).await["logins"][0]["state"], "needed");
}
