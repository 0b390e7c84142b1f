//! Writing toolcrib's entry into an app's config, and taking it out again.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{
    CLAUDE_CODE, CODEX, CURSOR, GEMINI, Reaper, per_session, sources, toml, tools, url_of,
    user_with,
};
use crate::support::{
    Era, Sandbox, Upstream, assert_contains, assert_lacks, each, reading, value, writing,
};

fn entry(user: &Sandbox) -> Value {
    value(&user.read(CURSOR))["mcpServers"]["toolcrib"].take()
}

async fn clients(user: &Sandbox) -> Vec<String> {
    each(&user.json("client list").await["clients"], "name")
}

#[tokio::test]
async fn two_commands_move_an_app_behind_the_gateway() {
    let hinted = Upstream::new(Era::Modern, [reading("look"), writing("save"), reading("off")]);
    let silent =
        Upstream::new(Era::Legacy, [json!({"name": "go", "inputSchema": {"type": "object"}})]);
    let original = json!({"mcpServers": {
        "hinted": {"url": url_of(&hinted), "disabledTools": ["off"]},
        "silent": {"url": url_of(&silent)},
        "broken": {"command": "no-srv"},
    }});
    let user = user_with(&[(CURSOR, &original)]).env("PATH", "/usr/bin:.:/opt/node/bin");
    user.run("import").await.success();

    let offered = user.run("connect cursor").await.success();
    assert_contains(&offered, "Tools: 1 will run, 2 will ask, 1 hidden.");
    assert_contains(&offered, "every call will ask: silent\n");
    assert_contains(&offered, "bypass the gateway: hinted, silent\n");
    assert_contains(&offered, "repeat this with --switch-off");
    let backups = std::fs::read_dir(user.path(".toolcrib/backups")).unwrap();
    let backups = backups.map(|it| it.unwrap().path()).filter(|path| !path.ends_with(".gitignore"));
    let backups: Vec<_> = backups.map(|path| std::fs::read(path).unwrap()).collect();
    assert_eq!(backups, [original.to_string().into_bytes()]);
    let written = entry(&user);
    let token = written["env"]["TOOLCRIB_TOKEN"].as_str().unwrap();
    assert_lacks(&offered, token);
    assert_eq!(written["command"], env!("CARGO_BIN_EXE_toolcrib"));
    assert_eq!(written["args"], json!(["stdio", "--home", user.path(".toolcrib")]));
    assert_eq!(written["env"]["PATH"], "/usr/bin:/opt/node/bin");

    let accepted = user.json("connect cursor --switch-off --allow-unhinted").await;
    assert_eq!(accepted["tools"], json!({"run": 2, "ask": 1, "hidden": 1}));
    assert_eq!(accepted["direct"], json!(["broken"]));
    let left = json!({"mcpServers": {"toolcrib": written, "broken": {"command": "no-srv"}}});
    assert_eq!(value(&user.read(CURSOR)), left);

    let (file, config) = (user.read(CURSOR), user.config());
    user.run("import").await.success();
    user.run("connect cursor --switch-off --allow-unhinted").await.success();
    assert_eq!((user.read(CURSOR), user.config()), (file, config));

    let _reaper = Reaper(user.clone());
    let mut relay = user.command("stdio").env("TOOLCRIB_TOKEN", token).spawn();
    assert_eq!(tools(&mut relay).await, ["hinted__look", "hinted__save", "silent__go"]);

    assert_eq!(each(&toml(&user.config())["rules"], "added_by"), ["import", "connect"]);
    assert_eq!(user.json("disconnect cursor").await["restored"], json!(["hinted", "silent"]));
    assert_eq!(user.read(CURSOR), original.to_string());
    assert_eq!(clients(&user).await, ["default"]);
    assert_lacks(user.config(), "give no hints");
    assert_eq!(user.json("disconnect cursor").await["disconnected"], false);
}

#[tokio::test]
async fn one_apps_filter_takes_no_tool_from_another() {
    let upstream = Upstream::new(Era::Modern, ["a", "b", "c"].map(reading));
    let url = url_of(&upstream);
    let codex = format!("[mcp_servers.up]\nurl = '{url}'\nenabled_tools = ['a']");
    let cursor = json!({"mcpServers": {"up": {"url": url, "disabledTools": ["a", "c"]}}});
    let counts = |run, hidden| json!({"run": run, "ask": 0, "hidden": hidden});

    let user = user_with(&[(CODEX, &codex), (CURSOR, &cursor)]);
    assert_lacks(user.run("import").await.success(), "warning");
    assert_eq!(user.json("connect codex").await["tools"], counts(1, 2));
    assert_eq!(user.json("connect cursor").await["tools"], counts(1, 2));
    assert_eq!(toml(&user.config())["rules"][0]["tools"], json!(["up.c"]));

    // An import undoes nothing, so here the entry has to stay.
    let user = user_with(&[(CODEX, &codex), (CURSOR, &cursor)]);
    user.run("import --app codex").await.success();
    user.run("import").await.success();
    let connected = user.json("connect cursor --switch-off").await;
    assert_eq!((&connected["tools"], &connected["direct"]), (&counts(0, 3), &json!(["up"])));
    user.configure(user.config().replace("reason = \"", "clients = ['cursor']\nreason = \"Mine. "));
    assert_eq!(user.json("connect cursor --switch-off").await["direct"], json!(["up"]));
}

#[tokio::test]
async fn edited_rules_are_not_repeated_by_import_and_a_block_outlasts_disconnect() {
    let servers = json!({"mcpServers": {"up": {"command": "no-srv", "disabledTools": ["a"]}}});
    let user = user_with(&[(CURSOR, &servers)]);
    user.run("import").await.success();
    let mine =
        "[[rules]]\ntools = ['*']\nclients = ['cursor']\nthen = 'block'\nadded_by = 'connect'";
    user.configure(user.config().replace("It was disabled", "It was off") + mine);
    for line in ["source remove up", "import", "connect cursor", "disconnect cursor"] {
        user.run(line).await.success();
    }
    assert_eq!(each(&toml(&user.config())["rules"], "added_by"), ["import", "connect"]);
}

#[tokio::test]
async fn relative_paths_are_the_sessions_and_ordinary_values_are_no_secrets() {
    let servers = json!({"mcpServers": {
        "here": {"command": "no-srv", "args": ["--repository", "."], "cwd": "."},
        "near": {"command": "no-srv", "args": ["--root=../docs"], "cwd": "./web"},
        "sorted": {"command": "no-srv", "env": {"SORT_KEY": "created_at", "API_KEY": "k-0123456789"}},
    }});
    let user = user_with(&[(CURSOR, &servers)]);
    assert_contains(user.run("import").await.success(), "kept as secrets: API_KEY\n");
    let env = json!({"SORT_KEY": "created_at", "API_KEY": "${secret:sorted-API_KEY}"});
    let expected = json!({
        "here": {"command": "no-srv", "args": ["--repository", "."]},
        "near": {"command": "no-srv", "args": ["--root=../docs"], "cwd": "${session:folder}/web"},
        "sorted": {"command": "no-srv", "env": env},
    });
    assert_eq!(sources(&user), per_session(expected));
}

#[tokio::test]
async fn the_longest_timeout_of_an_apps_servers_is_on_toolcribs_entry() {
    let text = "[mcp_servers.a]\ncommand = 'no-a'\ntool_timeout_sec = 900\n\
                [mcp_servers.b]\ncommand = 'no-b'\ntool_timeout_sec = 20";
    let gemini = json!({"mcpServers": {"c": {"command": "no-c", "timeout": 700_000}}});
    let user = user_with(&[(CODEX, &text), (GEMINI, &gemini)]);
    for line in ["import", "connect codex", "connect gemini"] {
        user.run(line).await.success();
    }
    assert_eq!(toml(&user.read(CODEX))["mcp_servers"]["toolcrib"]["tool_timeout_sec"], 900);
    assert_eq!(value(&user.read(GEMINI))["mcpServers"]["toolcrib"]["timeout"], 700_000);
}

#[tokio::test]
async fn adding_what_no_connected_app_has_says_how_to_give_it_to_one() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let add = |name| format!("source add {name} --url {}", url_of(&upstream));
    let node = json!({"id": "a", "type": "code", "position": {"x": 0, "y": 0}, "data": {
        "title": "A", "code": "return {n: 1};", "outputs": [{"id": "n", "name": "n", "type": "number"}],
    }});
    let workflow = json!({"name": "w", "description": "", "nodes": [node], "edges": []});
    let user = user_with(&[("project/w.json", &workflow)]);
    assert_contains(user.run("workflow check w.json").await.success(), "Found 0 faults");
    user.write("project/bad.json", workflow.to_string().replace("return", "require('x'); return"));
    assert_contains(user.run("workflow check bad.json").await.failure(), "require");
    assert!(!user.path(".toolcrib").exists());
    assert_lacks(user.run(&add("first")).await.success(), "No connected app");

    user.run("connect cursor --client mine").await.success();
    let printed = user.run(&add("second")).await.success();
    assert_contains(printed, "toolcrib toolset update imported-cursor --tool 'second.*'");
    let printed = user.run("workflow import w.json --id w").await.success();
    assert_contains(printed, "No connected app has `workflow.w`");
    user.run("toolset update imported-cursor --tool *").await.success();
    assert_lacks(user.run(&add("third")).await.success(), "No connected app");
}

#[tokio::test]
async fn disconnect_restores_every_byte_and_keeps_later_edits() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let url = url_of(&upstream);
    let commented = "{\n\t// é\n\t\"n\": 1.0e2,\n\t\"mcpServers\": { // mine\n\t\t// about a\n\t\t\"a\": {\n\t\t\t\"url\": \"URL\" /* in */\n\t\t}, // after a\n\n\t\t\"stay\": {\"command\": \"no-srv\"},\n\t\t/* about b */ \"b\": {\"url\": \"URL\"} // after b\n\t\t// \"c\": {}\n\t}\n}";
    let codex = "# é\nn = 1.0e2\n\n# about a\n[mcp_servers.a] # after a\nurl = 'URL'\n\n[mcp_servers.b]\nenabled = true # yes\nurl = 'URL'\n\n[mcp_servers.b.http_headers]\n\n[other]\nx = 1\n# end";
    let windows = |text: &str| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let cases = [
        ("cursor", CURSOR, commented.to_owned()),
        ("cursor", CURSOR, windows(commented)),
        ("cursor", CURSOR, "{\"n\":1.0e2,\r\n\"mcpServers\":{\"a\":{\"url\":\"URL\"},\n\"b\":{\"url\":\"URL\",},},}".into()),
        ("claude-code --project", CLAUDE_CODE, "{\n  \"n\": 1.0e2,\n  \"projects\": {\"HERE\": {\"mcpServers\": {\n    \"a\": {\"url\": \"URL\"},\n    \"b\": {\"url\": \"URL\"}\n  }}}\n}\n".into()),
        ("codex", CODEX, codex.to_owned()),
        ("codex", CODEX, windows(codex)),
    ];
    for (app, path, text) in cases {
        let user = user_with(&[]);
        let original =
            text.replace("URL", &url).replace("HERE", user.path("project").to_str().unwrap());
        user.write(path, &original);
        user.run("import").await.success();
        std::fs::set_permissions(user.path(path), Permissions::from_mode(0o640)).unwrap();
        let report = user.json(&format!("connect {app} --switch-off")).await;
        assert_eq!(report["switchedOff"], json!(["a", "b"]), "{original}");
        assert_eq!(user.path(path).metadata().unwrap().permissions().mode() & 0o777, 0o640);
        let connected = user.read(path);
        for kept in ["\u{feff}", "about a", "about b", "mine", "\"c\"", "# end"] {
            assert_eq!(connected.contains(kept), original.contains(kept), "{kept}: {connected}");
        }
        if original.starts_with('\u{feff}') {
            assert_lacks(connected.replace("\r\n", ""), "\n");
        }
        assert_eq!(user.json(&format!("connect {app}")).await["direct"], report["direct"]);

        user.write(path, connected.replace("1.0e2", "7"));
        user.run(&format!("disconnect {app}")).await.success();
        assert_eq!(user.read(path), original.replace("1.0e2", "7"));
    }
}

#[tokio::test]
async fn disconnect_works_after_the_app_has_rewritten_its_config() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let server = json!({"url": url_of(&upstream)});
    let user = user_with(&[(CURSOR, &json!({"mcpServers": {"a": server, "b": server}}))]);
    user.run("import").await.success();
    user.run("connect cursor --switch-off").await.success();
    let newer = json!({"command": "no-srv"});
    let rewritten = json!({"mcpServers": {"b": newer, "toolcrib": entry(&user)}, "theme": 1});
    user.write(CURSOR, format!("{rewritten:#}"));
    user.run("disconnect cursor").await.success();
    assert_eq!(
        value(&user.read(CURSOR)),
        json!({"mcpServers": {"a": server, "b": newer}, "theme": 1})
    );
}

#[tokio::test]
async fn a_config_without_servers_is_left_as_it_was_found() {
    let apps = "claude-desktop claude-code cursor vscode codex gemini windsurf opencode zed copilot antigravity";
    for app in apps.split(' ') {
        let user = user_with(&[]);
        let report = user.json(&format!("connect {app}")).await;
        let file = report["file"].as_str().unwrap().trim_start_matches("~/");
        let text = user.read(file);
        let servers = match app {
            "codex" => toml(&text)["mcp_servers"].take(),
            "vscode" => value(&text)["servers"].take(),
            "opencode" => value(&text)["mcp"].take(),
            "zed" => value(&text)["context_servers"].take(),
            _ => value(&text)["mcpServers"].take(),
        };
        let own = &servers["toolcrib"];
        let (first, env) = match app {
            "opencode" => (&own["command"][1], &own["environment"]),
            _ => (&own["args"][0], &own["env"]),
        };
        assert_eq!(first, "stdio");
        assert!(env["TOOLCRIB_TOKEN"].is_string());
        assert_eq!(own["tools"] == json!(["*"]), app == "copilot");
        assert_eq!(own["type"] == "local", matches!(app, "copilot" | "opencode"));
        assert_eq!(user.run("status --json").await.json()["apps"], json!([app]));
        user.run(&format!("disconnect {app}")).await.success();
        assert!(!user.path(file).exists(), "{file}");
    }
    for text in ["", "// none", "{ }", "{\"mcpServers\": {\n  }}", "{\"mcpServers\": { // none\n}}"]
    {
        let user = user_with(&[(CURSOR, &text)]);
        user.run("connect cursor").await.success();
        user.run("disconnect cursor").await.success();
        assert_eq!(user.read(CURSOR), text);
    }
}

#[tokio::test]
async fn print_changes_nothing() {
    let user = user_with(&[]);
    let printed = user.run("connect cursor --print").await.success().json();
    assert_eq!(printed["mcpServers"]["toolcrib"]["env"]["TOOLCRIB_TOKEN"], "<token>");
    assert!(!user.path(".toolcrib").exists() && !user.path(".cursor").exists());
}

#[tokio::test]
async fn a_token_that_no_longer_works_is_replaced() {
    let user = user_with(&[]);
    user.run("connect cursor").await.success();
    let mut edited = entry(&user);
    edited["env"]["MINE"] = json!("kept");
    user.write(CURSOR, json!({"mcpServers": {"toolcrib": edited}}).to_string());
    user.run("client rotate cursor").await.success();
    user.run("connect cursor").await.success();
    let env = entry(&user)["env"].take();
    assert_ne!(env["TOOLCRIB_TOKEN"], edited["env"]["TOOLCRIB_TOKEN"]);
    assert_eq!(env["MINE"], "kept");
}

#[tokio::test]
async fn doubtful_configs_are_refused_before_anything_changes() {
    for (text, mode, cause) in [
        ("{\"mcpServers\": {", 0o600, "this is not JSON"),
        (r#"{"mcpServers": []}"#, 0o600, "is not a map of names to servers"),
        (r#"{"mcpServers": {}, "mcpServers": {}}"#, 0o600, "without changing something else"),
        (r#"{"mcpServers": {"toolcrib": {}}}"#, 0o600, "there is an entry `toolcrib` already"),
        (r#"{"mcp": {"allowed": ["a"]}}"#, 0o600, "would keep the entry `toolcrib` off"),
        ("{}", 0o400, "the file is read-only"),
    ] {
        let user = user_with(&[(GEMINI, &text)]);
        std::fs::set_permissions(user.path(GEMINI), Permissions::from_mode(mode)).unwrap();
        assert_contains(user.run("connect gemini").await.failure(), cause);
        assert_eq!(user.read(GEMINI), text);
        assert!(!user.path(".toolcrib").exists());
    }
    let user = Sandbox::new("[clients.gemini]");
    assert_contains(user.run("connect gemini").await.failure(), "there is a client `gemini`");
    user.run("connect gemini --client other").await.success();
    user.run("disconnect gemini").await.success();
    assert_eq!(clients(&user).await, ["gemini"]);
}
