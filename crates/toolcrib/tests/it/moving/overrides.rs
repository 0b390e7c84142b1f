//! What a project takes away of a user-wide server, in whichever order the two are moved in.

use serde_json::{Value, json};

use super::projects::start;
use super::{CLAUDE_CODE, CODEX, CURSOR, GEMINI, OPENCODE, Reaper, ask, toml, url_of, user_with};
use crate::support::{Era, Sandbox, Upstream, reading, value};

/// Those of `db`'s tools that the entry `toolcrib` in `config` runs in `folder`.
async fn running(user: &Sandbox, config: &str, folder: &str) -> String {
    let text = user.read(config);
    let root = if config == CODEX { toml(&text) } else { value(&text) };
    let mut entries = root.as_object().unwrap().values();
    let own = entries.find_map(|section| section.get("toolcrib")).unwrap();
    let own = match own["command"].as_array() {
        Some(words) => json!({"args": words[1..], "env": own["environment"]}),
        None => own.clone(),
    };
    let mut relay = start(user, &own, folder);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let listed = super::tools(&mut relay).await;
    let mut names = Vec::new();
    for tool in ["drop", "read"] {
        let Some(name) = listed.iter().find(|name| name.ends_with(tool)) else { continue };
        let answer = ask(&mut relay, "tools/call", json!({"name": name, "_meta": meta})).await;
        let has_run = answer["error"] == Value::Null && answer["result"]["isError"] != true;
        names.extend(has_run.then_some(tool));
    }
    names.join(" ")
}

/// `files` are the user's config, the project's, and any others. In them, `USER` and `OWN` stand
/// for the URLs of two servers.
async fn check(app: &str, files: &[(&str, &str)], left: &str) {
    let upstreams = [(); 2].map(|()| Upstream::new(Era::Modern, ["drop", "read"].map(reading)));
    let [users, own] = upstreams.each_ref().map(url_of);
    let config = files[0].0;
    let import = format!("import {}", files[1].0.trim_start_matches("project/"));
    let user_wide = [("import".into(), ""), (format!("connect {app} --switch-off"), "")];
    let project =
        [(import, "project"), (format!("connect {app} --project --switch-off"), "project")];
    let bare = [("import".to_owned(), "project")];
    let has_own = files.iter().any(|(_, text)| text.contains("OWN"));
    let mut orders = vec![[&user_wide[..], &project].concat(), [&user_wide[..], &bare].concat()];
    if has_own {
        orders.push([&project[..], &user_wide].concat());
        orders.push([&project[..1], &user_wide].concat());
    }
    for order in orders {
        let user = user_with(&[]);
        let _reaper = Reaper(user.clone());
        for (path, text) in files {
            user.write(path, text.replace("USER", &users).replace("OWN", &own));
        }
        for (line, folder) in &order {
            user.command(line).within(user.path(folder)).output().await.success();
        }
        assert_eq!(user.json("import").await["changed"], false, "{order:?}");
        assert_eq!(running(&user, config, "project").await, left, "{order:?}");
        assert_eq!(running(&user, config, "other").await, "drop read", "{order:?}");
    }
}

const USERS: &str = r#"{"mcpServers": {"db": {"url": "USER"}}}"#;
const OWN: &str = r#"{"mcpServers": {"db": {"url": "OWN"}}}"#;

#[tokio::test]
async fn claude_codes_denial_holds_for_a_server_that_the_project_has_too() {
    let both = r#"{"mcpServers": {"db": {"type": "http", "url": "USER"}, "ci": {"url": "OWN"}}}"#;
    let denial = r#"{"permissions": {"deny": ["mcp__db__drop"]}}"#;
    let files = [
        (CLAUDE_CODE, USERS),
        ("project/.mcp.json", both),
        ("project/.claude/settings.json", denial),
    ];
    check("claude-code", &files, "read").await;
}

#[tokio::test]
async fn a_projects_config_may_hold_nothing_but_a_restriction() {
    let excluded = ("project/.gemini/settings.json", r#"{"mcp": {"excluded": ["db"]}}"#);
    check("gemini", &[(GEMINI, USERS), excluded], "").await;
}

#[tokio::test]
async fn a_restriction_beside_a_projects_servers_is_carried_over() {
    let own = r#"{"tools": {"db_drop": false}, "mcp": {"ci": {"url": "OWN"}}}"#;
    let files = [(OPENCODE, r#"{"mcp": {"db": {"url": "USER"}}}"#), ("project/opencode.json", own)];
    check("opencode", &files, "read").await;
}

#[tokio::test]
async fn a_projects_server_hides_the_users_of_that_name() {
    check("cursor", &[(CURSOR, USERS), ("project/.cursor/mcp.json", OWN)], "").await;
    check("claude-code", &[(CLAUDE_CODE, USERS), ("project/.mcp.json", OWN)], "").await;
    let [users, own] = ["USER", "OWN"].map(|url| format!("[mcp_servers.db]\nurl = '{url}'"));
    check("codex", &[(CODEX, &users), ("project/.codex/config.toml", &own)], "").await;
}

#[tokio::test]
async fn a_projects_server_that_was_declined_hides_nothing() {
    let declined = ("project/.claude/settings.json", r#"{"disabledMcpjsonServers": ["db"]}"#);
    let files = [(CLAUDE_CODE, USERS), ("project/.mcp.json", OWN), declined];
    check("claude-code", &files, "drop read").await;
}

#[tokio::test]
async fn a_hidden_server_has_what_the_project_allows_under_its_other_name() {
    for (switch, left) in [(r#""disabled": true"#, ""), (r#""disabledTools": ["drop"]"#, "read")] {
        let own = format!(
            r#"{{"mcpServers": {{"db": {{"url": "OWN"}}, "prod": {{"url": "USER", {switch}}}}}}}"#
        );
        check("cursor", &[(CURSOR, USERS), ("project/.cursor/mcp.json", &own)], left).await;
    }
}

#[tokio::test]
async fn a_projects_partial_entry_is_laid_over_the_users() {
    let upstream = Upstream::new(Era::Modern, [reading("read")]);
    let url = url_of(&upstream);
    let user = user_with(&[
        (CODEX, &format!("[mcp_servers.db]\nurl = '{url}'\nhttp_headers = {{ team = 'a' }}")),
        ("project/.codex/config.toml", &"[mcp_servers.db]\nhttp_headers = { stage = 'dev' }"),
    ]);
    for line in ["import", "connect codex --switch-off", "import .codex/config.toml"] {
        user.run(line).await.success();
    }
    let merged = json!({"url": url, "headers": {"team": "a", "stage": "dev"}});
    assert_eq!(super::sources(&user)["db-project"], merged);
    let report = user.json("connect codex --project --switch-off").await;
    assert_eq!((&report["switchedOff"], &report["tools"]["run"]), (&json!(["db"]), &json!(1)));
}
