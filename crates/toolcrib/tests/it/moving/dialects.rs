//! Each app's config, as it and its users write it. No command in these exists, and no URL is
//! complete without a variable that is not set, so nothing is started or reached.

use serde_json::{Value, json};

use super::{
    ANTIGRAVITY, CLAUDE_CODE, CODEX, COPILOT, CURSOR, GEMINI, OPENCODE, WINDSURF, ZED, in_settings,
    per_session, sources, toml, user_with,
};
use crate::support::{assert_contains, assert_lacks};

/// Imports `text` from `path` as it is, and as other editors save it. Gives what was printed.
async fn imports(path: &str, text: &str, expected: Value) -> String {
    let comment = if path == CODEX { "# é" } else { "// é" };
    let windows = format!("\u{feff}{comment}\n{text}\n").replace('\n', "\r\n");
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = per_session(expected);
    let mut printed = String::new();
    for content in [utf16, windows.into_bytes(), text.into()] {
        let user = user_with(&[]);
        user.write(path, &content);
        printed = user.run("import").await.success().to_string();
        let found = sources(&user).to_string().replace(user.path("").to_str().unwrap(), "~");
        assert_eq!(found.parse::<Value>().unwrap(), expected, "{printed}");
        assert_eq!(std::fs::read(user.path(path)).unwrap(), content);
    }
    printed
}

#[tokio::test]
async fn claude_desktop_has_no_variables_and_often_windows_paths() {
    let text = r#"{"globalShortcut": "", "mcpServers": {
        "Café Notes": {"command": "C:\\Program Files\\srv.exe", "args": ["C:\\Users\\Zoë", 8080],
                       "env": {"API_KEY": "sk-0123456789", "DEBUG": true}},
        "remote": {"command": "no-srv", "args": ["--header", "X-Team:${TEAM}"]}}}"#;
    let expected = json!({
        "Cafe-Notes": {
            "command": r"C:\Program Files\srv.exe", "args": [r"C:\Users\Zoë", "8080"],
            "env": {"API_KEY": "${secret:Cafe-Notes-API_KEY}", "DEBUG": "true"},
        },
        "remote": {"command": "no-srv", "args": ["--header", "X-Team:$${TEAM}"]},
    });
    let printed = imports(&in_settings("Claude/claude_desktop_config.json"), text, expected).await;
    assert_lacks(printed, "sk-0123456789");
}

#[tokio::test]
async fn claude_code_has_servers_per_user_and_per_project() {
    let text = r#"{"numStartups": 3, "mcpServers": {
        "api": {"type": "http", "url": "${BASE}/mcp", "headers": {"Authorization": "Bearer ${T}"}, "timeout": 600000},
        "old": {"type": "sse", "url": "${BASE}/events"},
        "socket": {"type": "ws", "url": "${BASE}"}},
      "projects": {"/no/shop": {"disabledMcpServers": ["off"], "mcpServers": {
        "api": {"type": "stdio", "command": "no-srv", "args": ["${MODE:-dev}"], "env": {}},
        "off": {"command": "no-other"}}}}}"#;
    let expected = json!({
        "api": {"url": "${BASE}/mcp", "headers": {"Authorization": "Bearer ${T}"}, "timeout_seconds": 600},
        "old": {"url": "${BASE}/events"},
        "api-shop": {"command": "no-srv", "args": ["${MODE:-dev}"], "cwd": "/no/shop"},
        "off": {"command": "no-other", "cwd": "/no/shop", "enabled": false},
    });
    let printed = imports(CLAUDE_CODE, text, expected).await;
    assert_contains(&printed, "socket: not carried over\n    it is reached by neither HTTP");
}

#[tokio::test]
async fn cursor_takes_a_whole_command_line() {
    let text = r#"{"mcpServers": {
        "line": {"command": "no-srv -y pkg", "args": ["${userHome}${/}notes"], "autoApprove": ["a"]},
        "web": {"url": "${env:BASE}/mcp", "headers": {"X-Key": "${env:K}"}},
        "quoted": {"command": "/no/srv --key 'k-123456'"},
        "here": {"command": "no-srv", "args": ["${workspaceFolder}"]},
        "named": {"command": "no-srv", "args": ["${workspaceFolderBasename}"]},
        "far": {"url": "${env:BASE}/mcp", "headers": {"X-Root": "${workspaceFolder}"}}}}"#;
    let expected = json!({
        "line": {"command": "no-srv", "args": ["-y", "pkg", "~/notes"]},
        "web": {"url": "${BASE}/mcp", "headers": {"X-Key": "${K}"}},
        "here": {"command": "no-srv", "args": ["${session:folder}"]},
        "far": {"url": "${BASE}/mcp", "headers": {"X-Root": "${session:folder}"}, "per_session": true},
    });
    let printed = imports(CURSOR, text, expected).await;
    assert_contains(&printed, "left out: autoApprove");
    assert_contains(&printed, "quoted: not carried over");
    assert_lacks(&printed, "k-123456");
    assert_contains(&printed, "only the app knows what `${workspaceFolderBasename}` is");
}

#[tokio::test]
async fn vs_code_references_stay_references_and_unresolved_ones_are_named() {
    let text = r#"{
        "inputs": [{"type": "promptString", "id": "k", "password": true}],
        "servers": { /* all of them */
            "a": {"type": "stdio", "command": "no-srv", // the one
                  "env": {"A": "${env:A}", "B": "${B:-x}", "K": "${input:k}",},},
            "dotenv": {"command": "no-srv", "envFile": "${userHome}/.env"},
            "pipe": {"type": "http", "url": "unix:///no/socket"},
        },
    }"#;
    let env = json!({"A": "${A}", "B": "${B:-x}", "K": "${secret:input-k}"});
    let expected = json!({"a": {"command": "no-srv", "env": env}});
    let printed = imports(&in_settings("Code/User/mcp.json"), text, expected).await;
    assert_contains(&printed, "needs the variable A, which is not set");
    assert_contains(&printed, "`toolcrib secret set input-k`");
    assert_lacks(&printed, "variable B");
    assert_contains(
        &printed,
        "dotenv: not carried over\n    toolcrib has no counterpart of its `envFile`",
    );
    assert_contains(&printed, "pipe: not carried over");
}

#[tokio::test]
async fn codex_names_variables_in_fields_of_their_own() {
    let text = r#"model = "x"
        [mcp_servers.a]
        command = 'C:\Users\Zoë\srv.exe'
        env_vars = ["PASS", { name = "ON", source = "local" }]
        enabled = false
        startup_timeout_sec = 20
        [mcp_servers.a.env]
        K = "v"
        [mcp_servers."b.c"]
        url = "http://127.0.0.1:0/mcp"
        bearer_token_env_var = "T"
        http_headers = { X-A = "é" }
        env_http_headers = { X-B = "VAR" }
        tool_timeout_sec = 1.5"#;
    let expected = toml(
        r#"[a]
        command = 'C:\Users\Zoë\srv.exe'
        env = { K = "v", PASS = "${PASS:-}", ON = "${ON:-}" }
        enabled = false
        start_timeout_seconds = 20
        [b-c]
        url = "http://127.0.0.1:0/mcp"
        headers = { X-A = "é", X-B = "${VAR}", Authorization = "Bearer ${T}" }
        timeout_seconds = 1.5"#,
    );
    imports(CODEX, text, expected).await;
}

#[tokio::test]
async fn gemini_takes_variables_without_braces() {
    let text = r#"{"mcp": {"excluded": ["off"]}, "mcpServers": {
        "web": {"httpUrl": "$BASE/mcp", "headers": {"X-Key": "$K", "X-Price": "5$ or $5"}, "timeout": 30000, "trust": true},
        "off": {"command": "no-srv", "cwd": "~/work"}}}"#;
    let expected = json!({
        "web": {"url": "${BASE}/mcp", "headers": {"X-Key": "${K}", "X-Price": "5$ or $5"}, "timeout_seconds": 30},
        "off": {"command": "no-srv", "cwd": "~/work", "enabled": false},
    });
    assert_contains(imports(GEMINI, text, expected).await, "left out: trust");
}

#[tokio::test]
async fn each_apps_oauth_settings_come_along() {
    let text = r#"{"mcpServers": {
        "claude": {"url": "${BASE}/a", "oauth": {"clientId": "c", "callbackPort": 8080, "scopes": "x y"}},
        "cursor": {"url": "${BASE}/b", "auth": {"CLIENT_ID": "c", "CLIENT_SECRET": "s-123456789"}},
        "codex": {"url": "${BASE}/c", "scopes": ["x"]},
        "gemini": {"url": "${BASE}/d", "oauth": {"enabled": true}, "authProviderType": "dynamic_discovery"},
        "google": {"url": "${BASE}/e", "authProviderType": "google_credentials"},
        "by-hand": {"url": "${BASE}/f", "oauth": {"tokenUrl": "${BASE}/token"}}}}"#;
    let back = "http://localhost:8080/callback";
    let expected = json!({
        "claude": {"url": "${BASE}/a", "oauth": {"client_id": "c", "scopes": ["x", "y"], "redirect_url": back}},
        "cursor": {"url": "${BASE}/b", "oauth": {"client_id": "c", "client_secret": "${secret:cursor-client_secret}"}},
        "codex": {"url": "${BASE}/c", "oauth": {"scopes": ["x"]}},
        "gemini": {"url": "${BASE}/d"},
    });
    let printed = imports(CURSOR, text, expected).await;
    assert_contains(&printed, "no counterpart of its `authProviderType`");
    assert_contains(&printed, "no counterpart of its `oauth.tokenUrl`");
    assert_lacks(&printed, "s-123456789");
}

#[tokio::test]
async fn windsurf_has_its_own_key_for_urls() {
    let text = r#"{"mcpServers": {
        "web": {"serverUrl": "${env:BASE}/mcp", "disabled": true, "disabledTools": []},
        "old": {"serverUrl": "${env:BASE}/sse"}}}"#;
    let expected =
        json!({"web": {"url": "${BASE}/mcp", "enabled": false}, "old": {"url": "${BASE}/sse"}});
    imports(WINDSURF, text, expected).await;
}

#[tokio::test]
async fn opencode_has_its_own_references_and_a_list_for_a_command() {
    let text = r#"{"$schema": "x", "mcp": {
        "a": {"type": "local", "command": ["no-srv", "${A}"], "environment": {"B": "x{env:B}"}, "timeout": 9000},
        "web": {"type": "remote", "url": "{env:BASE}/mcp", "oauth": {"scope": "x y"}, "enabled": false},
        "filed": {"type": "local", "command": ["no-srv", "{file:~/key}"]}}}"#;
    let expected = json!({
        "a": {
            "command": "no-srv", "args": ["$${A}"], "env": {"B": "x${B}"},
            "timeout_seconds": 9, "start_timeout_seconds": 9,
        },
        "web": {"url": "${BASE}/mcp", "oauth": {"scopes": ["x", "y"]}, "enabled": false},
    });
    for path in [OPENCODE.to_owned(), format!("{OPENCODE}c")] {
        assert_contains(imports(&path, text, expected.clone()).await, "filed: not carried over");
    }
}

#[tokio::test]
async fn zed_has_two_forms_of_a_command() {
    let text = r#"{"lsp": {"x": {"command": "no-lsp"}}, "context_servers": {
        "flat": {"source": "custom", "command": "no-srv", "args": ["$A"], "env": null, "timeout": 90},
        "nested": {"command": {"path": "no-other", "args": ["a"], "env": {"B": "b"}}, "settings": {}},
        "extension": {"settings": {"token": "t"}}}}"#;
    let expected = json!({
        "flat": {"command": "no-srv", "args": ["$A"], "timeout_seconds": 90},
        "nested": {"command": "no-other", "args": ["a"], "env": {"B": "b"}},
    });
    let printed = imports(ZED, text, expected).await;
    assert_contains(&printed, "extension: not carried over");
    assert_lacks(&printed, "left out");
}

#[tokio::test]
async fn copilot_and_antigravity_are_told_by_their_paths() {
    let text = r#"{"mcpServers": {
        "a": {"type": "local", "command": "no-srv", "env": {"B": "$B"}, "tools": ["*"], "timeout": "5000"}}}"#;
    let expected = json!({"a": {"command": "no-srv", "env": {"B": "${B}"}, "timeout_seconds": 5}});
    imports(COPILOT, text, expected).await;
    for (path, app) in [(COPILOT, "copilot"), (ANTIGRAVITY, "antigravity"), (ZED, "zed")] {
        let key = if app == "zed" { "context_servers" } else { "mcpServers" };
        let user = user_with(&[(path, &text.replace("mcpServers", key))]);
        let printed = user.run(&format!("import ../{path}")).await.success();
        assert_contains(printed, &format!("Next: toolcrib connect {app}"));
    }
}

#[tokio::test]
async fn a_config_is_found_where_a_variable_or_a_package_has_moved_it() {
    let text = json!({"mcpServers": {"a": {"command": "no-srv"}}});
    let package = "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude";
    for (variable, file) in [
        ("GEMINI_CLI_HOME", GEMINI.to_owned()),
        ("COPILOT_HOME", "mcp-config.json".to_owned()),
        ("LOCALAPPDATA", format!("{package}/claude_desktop_config.json")),
    ] {
        let user = user_with(&[(&format!("moved/{file}"), &text)]);
        let user = user.clone().env(variable, user.path("moved").display());
        assert_contains(user.run("import").await.success(), "Next: toolcrib connect");
    }
}

#[tokio::test]
async fn a_plugins_servers_are_a_bare_map_for_all_projects() {
    let kit = ".claude/plugins/cache/market/kit/1.0";
    let text = json!({"db": {"command": "${CLAUDE_PLUGIN_ROOT}/no-srv", "args": ["${CLAUDE_PROJECT_DIR}"]}});
    let user = user_with(&[
        (&format!("{kit}/.mcp.json"), &text),
        (&format!("{kit}/.claude-plugin/plugin.json"), &r#"{"name": "tools"}"#),
        (".claude/settings.json", &r#"{"permissions": {"deny": ["mcp__plugin_tools_db__drop"]}}"#),
    ]);
    let printed = user.command("import").arg(user.path(kit).join(".mcp.json").display()).output();
    let printed = printed.await.success();
    assert_contains(&printed, "off: drop");
    assert_contains(&printed, "the installed plugin `tools`, so its servers are for all projects");
    assert_contains(&printed, "Next: toolcrib connect claude-code\n");
    let expected =
        json!({"db": {"command": user.path(kit).join("no-srv"), "args": ["${session:folder}"]}});
    assert_eq!(sources(&user), per_session(expected));
}

#[tokio::test]
async fn any_other_mcp_json_is_a_projects() {
    let kit = ".claude/plugins/cache/market/kit/1.0";
    for (folder, beside) in [
        ("project", "project/.claude-plugin/marketplace.json"),
        ("project", "project/.claude-plugin/plugin.json"),
        ("project/package", "project/.git/HEAD"),
        (kit, ".claude/plugins/installed_plugins.json"),
        (".claude/plugins/cache/market/kit/0.9", ".claude/plugins/installed_plugins.json"),
    ] {
        let file = format!("{folder}/.mcp.json");
        let user = user_with(&[(&file, &json!({"db": {"command": "no-srv"}}))]);
        let install = json!({"installPath": user.path(kit), "projectPath": user.path("project")});
        user.write(beside, json!({"plugins": {"kit@market": [install]}}).to_string());
        let printed = user.command("import").arg(user.path(&file).display()).output();
        assert_contains(printed.await.success(), "only for ~/project");
    }
}

#[tokio::test]
async fn opencodes_configs_are_read_together() {
    let [(_db, db), (_mail, mail)] = ["query", "send"].map(super::projects::server);
    let second = json!({"mcp": {"db": {"enabled": false}, "mail": mail}});
    let user = user_with(&[
        (super::OPENCODE, &json!({"mcp": {"db": db}})),
        (".config/opencode/opencode.jsonc", &second),
    ]);
    user.run("import").await.success();
    let printed = user.run("connect opencode --switch-off").await.success();
    assert_contains(&printed, "Tools: 1 will run");
    assert_contains(&printed, "remove them from ~/.config/opencode/opencode.jsonc: mail\n");
    assert_eq!(sources(&user)["db"]["enabled"], false);
}

#[tokio::test]
async fn a_server_that_two_of_opencodes_configs_define_stays_direct() {
    let [(_new, new), (_old, old)] = ["query", "query"].map(super::projects::server);
    let legacy = ".config/opencode/config.json";
    let user = user_with(&[
        (super::OPENCODE, &json!({"mcp": {"db": new}})),
        (legacy, &json!({"mcp": {"db": old}})),
    ]);
    assert_contains(user.run("import").await.success(), "two of the app's configs define it");
    assert_eq!(user.json("connect opencode --switch-off").await["switchedOff"], json!([]));

    user.run("disconnect opencode").await.success();
    user.write(legacy, r#"{"mcp": []}"#);
    assert_contains(user.run("connect opencode").await.failure(), "is not a map");
    assert_lacks(user.read(super::OPENCODE), "toolcrib");
}
