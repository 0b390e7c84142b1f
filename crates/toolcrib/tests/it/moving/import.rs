//! What an import does with the servers that it has read.

use serde_json::json;

use super::{CODEX, CURSOR, GEMINI, WINDSURF, per_session, sources, toml, url_of, user_with};
use crate::support::{Era, Sandbox, Upstream, assert_contains, assert_lacks, each, reading};

const KEY: &str = "ghp_0123456789abcdef";

fn with_key(key: &str) -> serde_json::Value {
    json!({"command": "no-srv", "env": {"GITHUB_TOKEN": key}})
}

fn definitions(user: &Sandbox) -> [String; 3] {
    ["toolcrib.toml", "secrets.toml", "toolsets/toolsets.json"]
        .map(|file| user.read(&format!(".toolcrib/{file}")))
}

#[tokio::test]
async fn duplicates_merge_keys_move_and_a_second_run_changes_nothing() {
    let own = json!({"command": "/bin/toolcrib", "args": ["stdio"]});
    let user = user_with(&[
        (CURSOR, &json!({"mcpServers": {"github": with_key(KEY), "crib": own}})),
        (GEMINI, &json!({"mcpServers": {"github": with_key("another-key-1")}})),
        (WINDSURF, &json!({"mcpServers": {"gh": with_key(KEY)}})),
    ]);
    let preview = user.run("import --dry-run").await.success();
    assert!(!user.path(".toolcrib").exists());
    assert_eq!(
        preview.stdout,
        "~/.cursor/mcp.json\n  github: new source `github`\n    kept as secrets: GITHUB_TOKEN\n\
         ~/.gemini/settings.json\n  github: new source `github-gemini`\n    kept as secrets: GITHUB_TOKEN\n\
         ~/.codeium/windsurf/mcp_config.json\n  gh: the same as `github`\n    kept as secrets: GITHUB_TOKEN\n\
         Would add 2 sources. Nothing was changed.\n"
    );

    assert_lacks(user.run("import --json").await.success(), KEY);
    let first = definitions(&user);
    assert_lacks(&first[0], KEY);
    assert_eq!(
        toml(&first[1]),
        json!({"version": 1, "github-GITHUB_TOKEN": KEY, "github-gemini-GITHUB_TOKEN": "another-key-1"})
    );
    let again = user.json("import").await;
    assert_eq!(each(&again["servers"], "fate"), ["present"; 3]);
    assert_eq!(again["changed"], false);
    assert_eq!(definitions(&user), first);
}

#[tokio::test]
async fn a_source_that_was_changed_since_is_neither_overwritten_nor_doubled() {
    let user = user_with(&[(CURSOR, &json!({"mcpServers": {"github": with_key(KEY)}}))]);
    user.run("import").await.success();
    user.command("secret set github-GITHUB_TOKEN").input("rotated-key-2").output().await.success();
    let before = definitions(&user);
    assert_contains(user.run("import").await.success(), "has changed since its import");
    assert_eq!(definitions(&user), before);
}

#[tokio::test]
async fn disabled_tools_stay_off_for_every_client() {
    let [one, two] = [(); 2].map(|()| Upstream::new(Era::Modern, ["a", "b"].map(reading)));
    let (one_url, two_url) = (url_of(&one), url_of(&two));
    let user = user_with(&[
        (WINDSURF, &json!({"mcpServers": {"one": {"serverUrl": one_url, "disabledTools": ["b"]}}})),
        (CODEX, &format!("[mcp_servers.two]\nurl = '{two_url}'\nenabled_tools = ['a']")),
    ]);
    user.run("import").await.success();
    for (client, grant) in [("all", "ALL"), ("w", "imported-windsurf"), ("c", "imported-codex")] {
        user.run(&format!("client add {client} --toolset {grant}")).await.success();
    }
    let gateway = user.serve().await;
    assert_eq!(gateway.agent("w", Era::Modern).await.tools().await, ["one__a"]);
    assert_eq!(gateway.agent("c", Era::Modern).await.tools().await, ["two__a"]);
    let all = gateway.agent("all", Era::Modern).await;
    for source in ["one", "two"] {
        assert_eq!(all.call(&format!("{source}__a"), "{}").await.text(), "a {}");
        assert_contains(all.call(&format!("{source}__b"), "{}").await.failure(), "was disabled");
    }
    assert_eq!([one.calls().len(), two.calls().len()], [1, 1]);
}

#[tokio::test]
async fn a_list_of_tools_that_fits_no_rule_costs_only_its_own_server() {
    let tools: Vec<_> = (0..100).map(|number| format!("a_tool_with_the_number_{number}")).collect();
    let servers = json!({"big": {"command": "no-big", "includeTools": tools}, "small": {"command": "no-srv"}});
    let user = user_with(&[(GEMINI, &json!({"mcpServers": servers}))]);
    assert_contains(user.run("import").await.success().stdout, "does not fit into a rule");
    assert_eq!(sources(&user), per_session(json!({"small": {"command": "no-srv"}})));
    assert_lacks(user.config(), "big");
}

#[tokio::test]
async fn a_projects_servers_are_imported_only_when_named() {
    let server = json!({"command": "no-srv", "args": ["${workspaceFolder}/data"]});
    let user = user_with(&[("project/.vscode/mcp.json", &json!({"servers": {"db": server}}))]);
    assert_contains(user.run("import").await.success(), "toolcrib import .vscode/mcp.json");
    assert!(!user.path(".toolcrib").exists());

    user.run("import .vscode/mcp.json").await.success();
    let (cwd, data) = (user.path("project"), user.path("project/data"));
    assert_eq!(
        sources(&user),
        per_session(json!({"db": {"command": "no-srv", "args": [data], "cwd": cwd}}))
    );
}

#[tokio::test]
async fn a_broken_file_is_named_without_its_keys_and_the_others_are_imported() {
    let user = user_with(&[
        (CURSOR, &format!("{{\"mcpServers\": {{\n\"a\": \"{KEY}\" \"b\": 1}}}}")),
        (CODEX, &format!("\n\nkey = {KEY}")),
        (
            GEMINI,
            &json!({"mcpServers": {"fine": {"command": "no-srv"}, "odd": {"command": "x", "args": KEY}}}),
        ),
        (WINDSURF, &""),
    ]);
    let output = user.run("import").await.failure();
    assert_contains(&output, "~/.cursor/mcp.json:2: this is not JSON");
    assert_contains(&output, "~/.codex/config.toml:3: this is not TOML");
    assert_contains(&output, "odd: not carried over\n    its `args` is not a list");
    assert_lacks(&output, KEY);
    assert_eq!(sources(&user), per_session(json!({"fine": {"command": "no-srv"}})));
}

#[tokio::test]
async fn what_pasting_left_in_a_file_is_named() {
    let user =
        user_with(&[(CURSOR, &"{“mcpServers”: {}}"), (CODEX, &"```toml\n[mcp_servers]\n```")]);
    let output = user.run("import").await.failure();
    assert_contains(&output, "this line has curly quotes");
    assert_contains(&output, "remove the ``` lines");
}

#[tokio::test]
async fn an_upstream_with_a_shell_is_warned_of() {
    let upstream = Upstream::new(Era::Legacy, [reading("read_file"), reading("run_command")]);
    let [command, address] = upstream.command();
    let servers = json!({"mcpServers": {"fs": {"command": command, "args": [address]}}});
    let user = user_with(&[("project/servers.json", &servers)]);
    let output = user.run("import servers.json").await.success();
    assert_contains(output.stderr, "source `fs` runs unconfined and has `run_command`");
}

#[tokio::test]
async fn a_named_file_without_servers_is_an_error_that_names_the_keys() {
    for (file, keys) in [
        (
            "a.json",
            "`mcpServers`, `servers`, `mcp.servers`, `mcp_servers`, `context_servers`, `mcp`",
        ),
        (".zed/settings.json", "looked under `context_servers`"),
    ] {
        let user = user_with(&[(&format!("project/{file}"), &json!({"tools": {"a": 1}}))]);
        assert_contains(user.run(&format!("import {file}")).await.failure(), keys);
    }
}
