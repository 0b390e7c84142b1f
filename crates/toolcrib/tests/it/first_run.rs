//! `toolcrib serve` on a machine that has never run it, and starting and stopping in general.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{
    Agent, Era, Gateway, Sandbox, Upstream, assert_contains, assert_lacks, each, eventually,
    reading, value,
};

#[tokio::test]
async fn the_first_run_offers_the_current_folder_to_a_default_client() {
    let sandbox = Sandbox::empty();
    sandbox.write("project/notes.txt", "hello");
    let gateway = sandbox.serve().await;
    let token = gateway.greeting["token"].as_str().unwrap();
    let agent = Agent::connect(gateway.request("POST", "/mcp").bearer(token), Era::Modern).await;

    let names = ["edit_file", "list_files", "read_file", "search_files", "write_file"];
    assert_eq!(agent.tools().await, names.map(|name| format!("files__{name}")));
    let read = agent.call("files__read_file", json!({"path": "notes.txt"})).await;
    assert_eq!(value(&read.text())["content"], "hello");
    let config = sandbox.config();
    assert!(config.starts_with("# "));
    assert_contains(&config, "listen = \"127.0.0.1:7878\"");
    assert_contains(&config, "[clients.default]\ntoolsets = [\"builtin-standard\"]");
    assert_eq!(gateway.rpc("gateway.status", json!({})).await["problems"], json!([]));
}

#[tokio::test]
async fn the_snippet_that_it_prints_connects() {
    let sandbox = Sandbox::empty();
    let mut serve = sandbox.command("serve --listen 127.0.0.1:0").spawn();
    let mut printed = String::new();
    while !printed.ends_with("\n}\n") {
        printed.extend([&serve.line().await, "\n"]);
    }
    let snippet = value(printed.split_at(printed.find('{').unwrap()).1);
    let entry = &snippet["mcpServers"]["toolcrib"];
    let url = entry["url"].as_str().unwrap();
    assert_contains(&printed, &format!("listening at {url}"));

    let token = entry["headers"]["Authorization"].as_str().unwrap().replace("Bearer ", "");
    let mut relay = sandbox.command("stdio --url").arg(url).env("TOOLCRIB_TOKEN", &token).spawn();
    relay.send(json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})).await;
    assert_contains(relay.line().await, "files__read_file");
}

#[tokio::test]
async fn the_token_is_shown_once_and_only_its_hash_is_kept() {
    let sandbox = Sandbox::empty();
    let gateway = sandbox.serve().await;
    let token = gateway.greeting["token"].as_str().unwrap().to_owned();
    let bits = token.strip_prefix("tcc_").unwrap();
    assert_eq!(hex::decode(bits).unwrap().len() * 8, 256);
    assert_lacks(gateway.stop().await.success(), bits);

    let gateway = sandbox.serve().await;
    assert_eq!(gateway.greeting["token"], json!(null));
    Agent::connect(gateway.request("POST", "/mcp").bearer(&token), Era::Legacy).await;
    assert_eq!(sandbox.home_files_holding(bits), [""; 0]);
}

#[tokio::test]
async fn the_home_is_for_its_owner_alone() {
    let gateway = Sandbox::empty().serve().await;
    gateway.rpc("secret.set", json!({"name": "key", "value": "hush"})).await;
    let mode = |path: &str| gateway.sandbox.path(path).metadata().unwrap().permissions().mode();
    assert_eq!(mode(".toolcrib") & 0o777, 0o700);
    for name in ["admin.token", "secrets.toml", "state.db", "state.db-wal"] {
        assert_eq!(mode(&format!(".toolcrib/{name}")) & 0o777, 0o600, "{name}");
    }
}

#[tokio::test]
async fn git_is_shown_only_the_files_of_a_home_that_are_safe_to_commit() {
    let with_own_rules = Sandbox::new("");
    with_own_rules.write(".toolcrib/.gitignore", "notes.txt\r\n");
    with_own_rules.write(".toolcrib/notes.txt", "");
    for sandbox in [Sandbox::empty(), Sandbox::new(""), with_own_rules] {
        let gateway = sandbox.serve().await;
        gateway.rpc("secret.set", json!({"name": "key", "value": "hush"})).await;
        gateway.create_toolset("Mine", &["files.*"]).await;
        let home = sandbox.path(".toolcrib");
        let mut walk = ignore::WalkBuilder::new(&home);
        walk.standard_filters(false).git_ignore(true).require_git(false);
        let paths = walk.sort_by_file_name(Ord::cmp).build().map(|it| it.unwrap().into_path());
        let shown: Vec<_> = paths.filter(|path| path.is_file()).collect();
        let safe = [".gitignore", "toolcrib.toml", "toolsets/toolsets.json"];
        assert_eq!(shown, safe.map(|name| home.join(name)));
    }
    let sandbox = Sandbox::new("");
    sandbox.write(".toolcrib/.gitignore", "*\n");
    sandbox.serve().await;
    assert_eq!(sandbox.read(".toolcrib/.gitignore"), "*\n");
}

#[tokio::test]
async fn neither_the_root_nor_the_users_home_is_offered_unasked() {
    for folder in ["/", "", ".."] {
        let sandbox = Sandbox::empty();
        let serve = sandbox.command("serve --json --listen 127.0.0.1:0");
        let mut serve = serve.within(sandbox.path(folder)).spawn();
        serve.line().await;
        assert_eq!(sandbox.json("source list").await["sources"], json!([]));
        serve.signal(Signal::INT);
        let said = serve.finish().await.success().stderr;
        assert_contains(&said, "No folder is offered");
        assert_contains(&said, "toolcrib source add files --root FOLDER");
    }
}

#[tokio::test]
async fn the_home_is_chosen_by_flag_then_by_variable() {
    let sandbox = Sandbox::empty().env("TOOLCRIB_HOME", "~/by-variable");
    sandbox.run("client add ann").await.success();
    sandbox.run("client add bob --home ../by-flag").await.success();
    assert_contains(sandbox.read("by-variable/toolcrib.toml"), "[clients.ann]");
    assert_contains(sandbox.read("by-flag/toolcrib.toml"), "[clients.bob]");
    assert!(!sandbox.path(".toolcrib").exists());
}

#[tokio::test]
async fn a_start_that_fails_does_not_use_up_the_first_token() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = Sandbox::empty();
    let failed = sandbox.run(&format!("serve --listen {}", taken.local_addr().unwrap())).await;
    assert_contains(failed.failure().stderr, "hint: choose another address with --listen");
    assert!(sandbox.serve().await.greeting["token"].is_string());
}

#[tokio::test]
async fn a_default_client_that_signs_in_at_a_provider_gets_no_token() {
    let sandbox = Sandbox::new(
        "identity.issuer = 'http://127.0.0.1:0'\nclients.default.claims = { groups = 'staff' }",
    );
    assert!(sandbox.serve().await.greeting["token"].is_null());
}

#[tokio::test]
async fn it_refuses_plain_http_beyond_loopback() {
    let refused = Sandbox::new("").run("serve --listen 0.0.0.0:0").await.failure();
    assert_contains(refused.stderr, "tokens would travel unencrypted");
    let foreseen = Sandbox::new("server.listen = '0.0.0.0:7878'").run("check").await.failure();
    assert_contains(foreseen.stderr, "tokens would travel unencrypted");
}

#[tokio::test]
async fn a_new_home_warns_only_of_what_its_owner_did() {
    let sandbox = Sandbox::new("[clients.default]\n");
    sandbox.run("toolset duplicate builtin-standard").await.success();
    assert_eq!(sandbox.json("check").await["problems"], json!([]));

    sandbox.run("toolset create Offline --without web-search").await.success();
    sandbox.configure(sandbox.config() + "[clients.ann]");
    let warnings = sandbox.run("check").await.stderr;
    assert_contains(&warnings, "`Offline` names `web-search`, which matches no tool");
    assert_contains(&warnings, "client `ann` has no token yet");
}

#[tokio::test]
async fn a_home_has_one_gateway() {
    let gateway = Gateway::with("").await;
    let second = gateway.sandbox.run("serve --listen 127.0.0.1:0").await.failure();
    assert_contains(second.stderr, &format!("already running at http://{}", gateway.address));
    assert_eq!(gateway.request("GET", "/healthz").send().await.json().await, json!({"ok": true}));
}

#[tokio::test]
async fn stopping_lets_a_call_finish() {
    let upstream = Upstream::new(Era::Modern, [reading("slow")]);
    upstream.hold("slow");
    let gateway = Gateway::serving(&upstream.over_stdio()).await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    let sandbox = gateway.sandbox.clone();
    let (answer, ()) = tokio::join!(ann.call("up__slow", "{}"), async {
        upstream.received("tools/call", 1).await;
        gateway.signal(Signal::TERM);
        eventually("it to begin stopping", async || gateway.stderr().contains("stopping")).await;
        upstream.release("slow");
    });
    assert_eq!(answer.text(), "slow {}");
    gateway.finish().await.success();
    let log = sandbox.json("api audit.list {\"tool\":\"up.slow\"}").await;
    assert_eq!(each(&log["records"], "status"), ["ok"]);
}

#[tokio::test]
async fn after_a_stop_state_db_is_whole_without_its_write_ahead_log() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let gateway = Gateway::serving(&upstream.over_http()).await;
    gateway.agent("ann", Era::Legacy).await.call("up__look", "{}").await.text();
    let sandbox = gateway.sandbox.clone();
    // SQLite folds the log in by itself only when the last connection is closed.
    let other = rusqlite::Connection::open(sandbox.path(".toolcrib/state.db")).unwrap();
    other.execute_batch("PRAGMA user_version").unwrap();
    assert_lacks(gateway.stop().await.success().stderr, "keep both");

    let elsewhere = Sandbox::new("");
    std::fs::copy(sandbox.path(".toolcrib/state.db"), elsewhere.path(".toolcrib/state.db"))
        .unwrap();
    let log = elsewhere.json("api audit.list {\"tool\":\"up.look\"}").await;
    assert_eq!(each(&log["records"], "status"), ["ok"]);
    assert_eq!(sandbox.read(".toolcrib/state.db-wal"), "");
}

#[tokio::test]
async fn a_stop_during_another_process_s_read_says_that_the_log_is_still_needed() {
    let gateway = Gateway::with("").await;
    let other = rusqlite::Connection::open(gateway.sandbox.path(".toolcrib/state.db")).unwrap();
    other.execute_batch("BEGIN; PRAGMA user_version").unwrap();
    gateway.rpc("client.add", json!({"name": "ann"})).await;
    assert_contains(gateway.stop().await.success().stderr, "state.db-wal; keep both");
}
