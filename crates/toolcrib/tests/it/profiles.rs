//! Profiles: how a source gets one, and what it makes of a server's tools. `e2e` has the real servers.

use serde_json::{Value, json};

use crate::support::{Era, Gateway, Sandbox, Upstream, assert_contains, assert_lacks, reading};

fn unhinted(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

/// The outcome and its reasons.
async fn explain(gateway: &Gateway, client: &str, tool: &str, arguments: Value) -> String {
    let call = json!({"client": client, "tool": tool, "arguments": arguments});
    let explained = gateway.rpc("policy.explain", call).await;
    format!("{} {}", explained["outcome"].as_str().unwrap(), explained["reasons"])
}

#[tokio::test]
async fn a_profile_overrules_hints_and_the_sources_own_settings_overrule_it() {
    let tools =
        [unhinted("git_log"), reading("git_commit"), reading("git_new"), unhinted("git_add")];
    let upstream = Upstream::new(Era::Legacy, tools);
    let source = format!("{}\nprofile = 'git'\neffects.git_add = 'read'", upstream.over_stdio());
    let gateway = Gateway::serving(&source).await;
    let listed = gateway.rpc("tool.list", json!({})).await;
    let effect = |tool: &Value| format!("{} {}", tool["id"], tool["effect"]).replace('"', "");
    assert_eq!(
        listed["tools"].as_array().unwrap().iter().map(effect).collect::<Vec<_>>(),
        ["up.git_add read", "up.git_commit write", "up.git_log read", "up.git_new unknown"]
    );

    for (patch, is_per_session) in [(json!({}), true), (json!({"per_session": false}), false)] {
        let updated = gateway.rpc("source.update", json!({"name": "up", "patch": patch})).await;
        assert_eq!(updated["source"]["perSession"], is_per_session);
    }
}

#[tokio::test]
async fn arguments_can_make_a_call_more_than_its_tool() {
    let tools = ["browser_snapshot", "browser_navigate"].map(unhinted);
    let upstream = Upstream::new(Era::Legacy, tools);
    let gateway = Gateway::serving(&format!(
        "{}\nprofile = 'playwright'\n[clients.reader]\ntoolsets = 'Minimal'\n\
         [clients.writer]\ntoolsets = 'Standard'",
        upstream.over_stdio()
    ))
    .await;
    for (client, tool, arguments, expected) in [
        ("reader", "snapshot", json!({"filename": ""}), "allow"),
        ("reader", "snapshot", json!({"FileName": "a.md"}), "block"),
        (
            "ann",
            "snapshot",
            json!({"filename": "a.md"}),
            "effect is write: `filename` names a file",
        ),
        ("ann", "snapshot", json!({"filename": ".git/hooks/a"}), "the private_files guard"),
        ("writer", "navigate", json!({"url": "localhost:3000/a"}), "(effect: write)"),
        ("writer", "navigate", json!({"url": " Java\nScript:alert(1)"}), "block"),
        ("ann", "navigate", json!({"url": "data:text/html,a"}), "effect is execute"),
    ] {
        let explained = explain(&gateway, client, &format!("up.browser_{tool}"), arguments).await;
        assert_contains(explained, expected);
    }
}

#[tokio::test]
async fn only_one_plain_select_is_a_read() {
    let upstream = Upstream::new(Era::Legacy, [reading("query")]);
    let gateway =
        Gateway::serving(&format!("{}\nprofile = 'postgres'", upstream.over_stdio())).await;
    let select = json!({"sql": "SELECT count(*) FROM orders;"});
    assert_contains(explain(&gateway, "ann", "up.query", select.clone()).await, "allow [");
    for arguments in [
        json!({"sql": "DELETE FROM orders"}),
        json!({"sql": "SELECT 1; COMMIT; DELETE FROM orders"}),
        json!({"sql": "SELECT 1", "SQL": "DELETE FROM orders"}),
        json!({"sql": ["SELECT 1"]}),
        json!({"sql": {"text": "COMMIT; DELETE FROM orders", "sql": "SELECT 1"}}),
    ] {
        assert_contains(explain(&gateway, "ann", "up.query", arguments).await, "ask [");
    }
    let unusual = explain(&gateway, "ann", "up.query", json!({"sql": "SELECT notify_all()"})).await;
    assert_contains(unusual, "no plain SELECT, since it calls `notify_all`");
    let listed = gateway.rpc("tool.list", json!({"client": "ann"})).await;
    assert_eq!(listed["tools"][0]["outcomes"], json!(["allow", "ask"]));

    gateway.sandbox.run("source update up --set effects.query=execute").await.success();
    assert_contains(explain(&gateway, "ann", "up.query", select).await, "ask [");
}

#[tokio::test]
async fn adding_a_source_writes_its_profile_and_another_command_takes_it_away() {
    let gateway = Gateway::with("").await;
    let profile_after = async |method, params| {
        gateway.rpc(method, params).await["source"]["settings"]["profile"].take()
    };
    let git = json!({"command": "uvx", "args": ["mcp-server-git"], "enabled": false});
    assert_eq!(profile_after("source.add", json!({"name": "a", "settings": git})).await, "git");
    assert_contains(gateway.sandbox.config(), "profile = \"git\"");
    for (patch, expected) in [
        (json!({"args": ["mcp-server-time"]}), json!("time")),
        (json!({"args": ["other"]}), Value::Null),
        (json!({"profile": false}), json!(false)),
        (json!({"args": ["mcp-server-git"]}), json!(false)),
        (json!({"profile": null}), Value::Null),
        (json!({"args": ["mcp-server-git", "-v"]}), Value::Null),
    ] {
        assert_eq!(
            profile_after("source.update", json!({"name": "a", "patch": patch})).await,
            expected
        );
    }
    // A source without the key keeps its effects, and is told of the profile.
    assert_contains(gateway.sandbox.run("check").await.stderr, "source update a --set profile=git");
}

#[tokio::test]
async fn a_profile_that_does_not_exist_is_named_with_its_line() {
    for (written, expected) in [
        ("'playwrite'", "did you mean `playwright`"),
        ("true", "the name of a profile, or false"),
        ("3", "the name of a profile, or false"),
    ] {
        let sandbox = Sandbox::new(format!("[sources.a]\ncommand = 'a'\nprofile = {written}\n"));
        let told = sandbox.run("check").await.failure().stderr;
        assert_contains(&told, expected);
        assert_contains(&told, "toolcrib.toml:");
    }
}

#[tokio::test]
async fn import_shares_only_a_stateless_server_and_connect_allows_none_wholesale() {
    let user = Sandbox::empty();
    let mut servers = json!({});
    let mut upstreams = Vec::new();
    for (name, program, args) in [
        ("clock", "mcp-server-time", json!([])),
        ("local", "mcp-server-time", json!(["--zones=./zones"])),
        ("notes", "mcp-server-memory", json!([])),
        ("other", "other", json!([])),
    ] {
        let upstream = Upstream::new(Era::Legacy, [unhinted("mystery")]);
        let path = format!("{name}/{program}");
        user.write(&path, format!("#!/bin/sh\nexec '{}'\n", upstream.command().join("' '")));
        let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        std::fs::set_permissions(user.path(&path), executable).unwrap();
        servers[name] = json!({"command": user.path(&path), "args": args});
        upstreams.push(upstream);
    }
    user.write(".cursor/mcp.json", json!({"mcpServers": servers}).to_string());
    user.run("import --app cursor").await.success();
    let sources = user.json("source list").await;
    let summary = |source: &Value| json!([source["settings"]["profile"], source["perSession"]]);
    assert_eq!(
        sources["sources"].as_array().unwrap().iter().map(summary).collect::<Value>(),
        json!([["time", false], ["time", true], ["memory", true], [null, true]])
    );
    let connected = user.run("connect cursor --json").await.success();
    assert_eq!(connected.json()["unhinted"], json!(["other"]));
    assert_lacks(connected.stderr, "All sessions share");
}
