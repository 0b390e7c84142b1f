//! The gateway that `toolcrib stdio` starts, and `status` and `stop`.

use serde_json::{Value, json};

use super::{Reaper, ask, sources, tools, user_with};
use crate::support::{Era, Sandbox, Upstream, assert_contains, assert_lacks, reading};

const TOKEN: &str = "a-token-of-sufficient-length-0123456789";

fn user(upstream: &Upstream) -> (Sandbox, Reaper) {
    let source = upstream.over_stdio();
    let config =
        format!("[sources.up]\n{source}\n[clients.ann]\ntoolsets = 'ALL'\ntoken = '{TOKEN}'");
    let user = user_with(&[(".toolcrib/toolcrib.toml", &config)]).env("TOOLCRIB_TOKEN", TOKEN);
    (user.clone(), Reaper(user))
}

#[tokio::test]
async fn apps_that_launch_together_share_one_gateway_that_outlives_them() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let (user, _reaper) = user(&upstream);
    for mut relay in [(); 3].map(|()| user.command("stdio").spawn()) {
        assert_eq!(tools(&mut relay).await, ["up__look"]);
        assert_eq!(relay.finish().await.success().to_string(), "exit: 0\n");
    }
    assert_eq!(upstream.seen(|seen| seen.launches.len()), 1);
    assert!(!user.path(".toolcrib/gateway.log.1").exists());

    assert_contains(user.run("status").await.success(), "up      ready, 1 tool");
    assert_eq!(user.json("stop").await["stopped"], true);
    assert_eq!(user.run("status").await.code, Some(3));
    assert_eq!(user.json("stop").await["stopped"], false);
}

#[tokio::test]
async fn a_started_gateways_source_has_an_empty_folder_of_its_own_that_lasts() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let (user, _reaper) = user(&upstream);
    let mut folders = Vec::new();
    for run in 0..2 {
        let mut relay = user.command("stdio").spawn();
        tools(&mut relay).await;
        relay.finish().await.success();
        let cwd = upstream.seen(|seen| seen.launches[run]["cwd"].clone());
        let folder = std::path::PathBuf::from(cwd.as_str().unwrap());
        assert!(folder.starts_with(user.path(".local/state")) && folder.ends_with("up"), "{cwd}");
        assert_eq!(folder.read_dir().unwrap().count(), run);
        std::fs::write(folder.join("data"), "").unwrap();
        user.run("stop").await.success();
        folders.push(folder);
    }
    assert_eq!(folders[0], folders[1]);
}

#[tokio::test]
async fn a_started_gateway_offers_no_folder_and_loses_no_token() {
    let user = user_with(&[]);
    let _reaper = Reaper(user.clone());
    user.run("stdio").await.success();
    assert_eq!(sources(&user), Value::Null);
    assert_lacks(user.read(".toolcrib/gateway.log"), "tcc_");
    user.run("stop").await.success();
    assert_contains(&user.serve().await.greeting["token"], "tcc_");
}

#[tokio::test]
async fn a_started_gateway_does_not_inherit_the_clients_token() {
    let user =
        user_with(&[(".toolcrib/toolcrib.toml", &"[sources.a]\ncommand = '${TOOLCRIB_TOKEN}'")]);
    let _reaper = Reaper(user.clone());
    user.command("stdio").env("TOOLCRIB_TOKEN", TOKEN).output().await.success();
    assert_contains(user.run("status").await, "the variable `TOOLCRIB_TOKEN` is not set");
}

#[tokio::test]
async fn a_relay_follows_a_restart_and_replaces_a_gateway_that_is_gone() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let (user, reaper) = user(&upstream);
    let first = user.serve().await;
    let mut relay = user.command("stdio").spawn();
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}});
    assert_eq!(
        ask(&mut relay, "initialize", hello).await["result"]["serverInfo"]["name"],
        "toolcrib"
    );
    let mut look = async || {
        let answer = ask(&mut relay, "tools/call", json!({"name": "up__look"})).await;
        assert_eq!(answer["result"]["content"][0]["text"], "look {}", "{answer}");
    };
    look().await;

    let second = first.crash_and_restart().await;
    look().await;
    assert!(!user.path(".toolcrib/gateway.log").exists());

    user.run("stop").await.success();
    drop(second);
    look().await;
    reaper.kill();
    user.run("status").await;
    look().await;
    assert_eq!(upstream.calls().len(), 4);
}

#[tokio::test]
async fn a_gateway_that_cannot_start_says_why_and_not_on_stdout() {
    let user = user_with(&[(".toolcrib/toolcrib.toml", &"[sorces.a]")]);
    let output = user.run("stdio").await.failure();
    assert_contains(&output.stderr, "the gateway did not start");
    assert_contains(&output.stderr, "toolcrib.toml:1");
    assert_eq!(output.stdout, "");
}

#[tokio::test]
async fn only_the_process_that_was_meant_is_stopped() {
    let gateway = Sandbox::new("").serve().await;
    let refusal = gateway.rpc_error("gateway.stop", json!({"pid": 0})).await;
    assert_eq!(refusal, "CONFLICT: this gateway is not process 0");
    assert_eq!(gateway.sandbox.json("status").await["running"], true);
}

#[tokio::test]
async fn a_started_gateways_log_begins_anew_at_8_mib() {
    let user = user_with(&[]);
    let _reaper = Reaper(user.clone());
    user.run("stdio").await.success();
    let log = std::fs::File::options().write(true).open(user.path(".toolcrib/gateway.log"));
    log.unwrap().set_len(8 << 20).unwrap();

    user.run("stop").await.success();
    assert_eq!(user.read(".toolcrib/gateway.log.1").len(), 8 << 20);
    let log = user.read(".toolcrib/gateway.log");
    assert!(log.contains("stopping") && !log.contains('\0'), "{log:.500}");
}
