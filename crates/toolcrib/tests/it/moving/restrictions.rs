//! What an app had off or always asked about, wherever it says so.

use serde_json::{Value, json};

use super::{
    ANTIGRAVITY, CLAUDE_CODE, CODEX, COPILOT, CURSOR, GEMINI, OPENCODE, WINDSURF, ZED, in_settings,
    toml, url_of, user_with,
};
use crate::support::{Era, Sandbox, Upstream, assert_contains, assert_lacks, each, reading};

const TOOLS: [&str; 4] = ["get_a", "get_b", "put", "x.y"];

/// The tools that `client` can call, with a `?` after those that ask.
pub(super) async fn usable(user: &Sandbox, client: &str) -> String {
    let listed = user.json(&format!("tools --as {client}")).await;
    let name = |tool: &Value| {
        let name = tool["id"].as_str().unwrap().split_once('.').unwrap().1;
        match tool["outcomes"].to_string().as_str() {
            r#"["allow"]"# => Some(name.to_owned()),
            r#"["ask"]"# => Some(format!("{name}?")),
            r#"["block"]"# => None,
            other => panic!("{name}: {other}"),
        }
    };
    listed["tools"].as_array().unwrap().iter().filter_map(name).collect::<Vec<_>>().join(" ")
}

/// Each case has the rest of the app's config, another of its files, and what is left of the tools.
/// It must hold for a new source, and for one that another app has whole.
async fn check(app: &str, config: &str, cases: &[(&str, (&str, &str), &str)]) {
    let upstream = Upstream::new(Era::Modern, TOOLS.map(reading));
    let url = url_of(&upstream);
    for (text, (path, other), expected) in cases {
        for is_shared in [false, true] {
            let user = user_with(&[(config, &text.replace("URL", &url))]);
            if !path.is_empty() {
                user.write(path, other);
            }
            if is_shared {
                user.write(WINDSURF, json!({"mcpServers": {"w": {"url": url}}}).to_string());
                user.run("import --app windsurf").await.success();
                user.run("client add windsurf --toolset imported-windsurf").await.success();
            }
            user.run("import").await.success();
            assert_eq!(user.json("import").await["changed"], false, "{text} {other}");
            user.run(&format!("client add {app} --toolset imported-{app}")).await.success();
            assert_eq!(usable(&user, app).await, *expected, "{text} {other}");
            if is_shared {
                assert_eq!(usable(&user, "windsurf").await, TOOLS.join(" "), "{text} {other}");
            }
        }
    }
}

const UP: &str = r#"{"mcpServers": {"up": {"url": "URL"}}}"#;
const NONE: (&str, &str) = ("", "");

#[tokio::test]
async fn claude_codes_permissions_and_lists() {
    let file = |text| (".claude/settings.json", text);
    let named = r#"{"permissions": {"allow": ["mcp__up"], "ask": ["mcp__up__get_*", "Bash"],
        "deny": ["mcp__up__get_b", "mcp__up__x_y", "mcp__upper"]}}"#;
    let cases = [
        (UP, file(named), "get_a? put"),
        (UP, file(r#"{"permissions": {"ask": ["mcp__up"]}}"#), "get_a? get_b? put? x.y?"),
        (UP, file(r#"{"permissions": {"deny": ["mcp__*"]}}"#), ""),
        (UP, file(r#"{"deniedMcpServers": [{"serverUrl": "http://127.0.0.1:*"}]}"#), ""),
        (UP, file(r#"{"allowedMcpServers": [{"serverName": "other"}]}"#), ""),
    ];
    check("claude-code", CLAUDE_CODE, &cases).await;
}

#[tokio::test]
async fn codexs_approval_modes() {
    let all = "[mcp_servers.up]\nurl = 'URL'\ndefault_tools_approval_mode = 'prompt'\n\
               tools.get_a.approval_mode = 'approve'";
    let one = "[mcp_servers.up]\nurl = 'URL'\ntools.put.approval_mode = 'prompt'";
    let cases = [(all, NONE, "get_a get_b? put? x.y?"), (one, NONE, "get_a get_b put? x.y")];
    check("codex", CODEX, &cases).await;
}

#[tokio::test]
async fn geminis_enablement_lists_and_policies() {
    let policies = "[[rule]]\nmcpName = 'up'\ndecision = 'deny'\npriority = 1\n\
        [[rule]]\ntoolName = 'mcp_up_get_*'\ndecision = 'allow'\npriority = 9\n\
        [[rule]]\nmcpName = '*'\ntoolName = ['put']\ndecision = 'ask_user'\npriority = 5";
    let lists = r#"{"mcpServers": {"up": {"url": "URL"}},
        "tools": {"exclude": ["put", "mcp_up_get_b"], "confirmationRequired": ["mcp_up_get_a"]}}"#;
    let upper = r#"{"mcpServers": {"Up": {"url": "URL"}}}"#;
    let cases = [
        (upper, (".gemini/mcp-server-enablement.json", r#"{"up": {"enabled": false}}"#), ""),
        (UP, (".gemini/policies/mine.toml", policies), "get_a get_b put?"),
        (lists, NONE, "get_a? x.y"),
    ];
    check("gemini", GEMINI, &cases).await;
}

#[tokio::test]
async fn opencodes_last_matching_rule_wins() {
    let with = |rest| format!(r#"{{"mcp": {{"up": {{"type": "remote", "url": "URL"}}}}, {rest}}}"#);
    let texts = [
        r#""tools": {"up*": false, "up_get_*": true}, "permission": {"up_get_b": "ask"}"#,
        r#""permission": {"up_get_*": "deny", "up_get_a": "allow", "*_put": {"*": "ask"}}"#,
        r#""agent": {"build": {"tools": {"up_x_y": false}}}"#,
        r#""tools": {"up_*": false}, "agent": {"mine": {"tools": {"up_*": true}}}"#,
    ]
    .map(with);
    let left = ["get_a get_b?", "get_a put? x.y", "get_a get_b put", ""];
    let cases: Vec<_> =
        texts.iter().zip(left).map(|(text, left)| (text.as_str(), NONE, left)).collect();
    check("opencode", OPENCODE, &cases).await;
}

#[tokio::test]
async fn zeds_profile_and_tool_permissions() {
    let with =
        |agent| format!(r#"{{"context_servers": {{"up": {{"url": "URL"}}}}, "agent": {agent}}}"#);
    let texts = [
        r#"{"profiles": {"write": {"context_servers": {"up": {"tools": {"put": false}}}}},
            "tool_permissions": {"default": "allow", "tools": {
              "mcp:up:get_a": {"default": "confirm"}, "mcp:up:x.y": {"default": "deny"}}}}"#,
        r#"{"default_profile": "mine", "profiles": {"mine": {"context_servers": {"up": {"tools": {"put": true}}}}}}"#,
    ]
    .map(with);
    check("zed", ZED, &[(&texts[0], NONE, "get_a? get_b"), (&texts[1], NONE, "put")]).await;
}

#[tokio::test]
async fn the_other_apps_lists() {
    let with = |tools| format!(r#"{{"mcpServers": {{"up": {{"url": "URL", "tools": {tools}}}}}}}"#);
    let [all, one, none] = [r#"["*"]"#, r#"["put"]"#, "[]"].map(with);
    let off = (".copilot/settings.json", r#"{"disabledMcpServers": ["up"]}"#);
    let cases = [
        (&*all, NONE, "get_a get_b put x.y"),
        (&one, NONE, "put"),
        (&none, NONE, ""),
        (UP, off, ""),
    ];
    check("copilot", COPILOT, &cases).await;

    let grants = r#"{"permissions": {"ask": ["mcp(up/*)"], "deny": ["mcp(up/put)", "mcp(b/*)"]}}"#;
    let cases = [(UP, (".gemini/antigravity-cli/settings.json", grants), "get_a? get_b? x.y?")];
    check("antigravity", ANTIGRAVITY, &cases).await;

    let denied = (".cursor/cli-config.json", r#"{"permissions": {"deny": ["Mcp(*:get_*)"]}}"#);
    check("cursor", CURSOR, &[(UP, denied, "put x.y")]).await;

    let asked = r#"{"chat.tools.eligibleForAutoApproval": {"up/put": false, "get_a": true}}"#;
    let settings = in_settings("Code/User/settings.json");
    let cases =
        [(&*UP.replace("mcpServers", "servers"), (&*settings, asked), "get_a get_b put? x.y")];
    check("vscode", &in_settings("Code/User/mcp.json"), &cases).await;
}

#[tokio::test]
async fn a_name_in_an_entrys_list_is_no_glob_but_a_star_switches_all_off() {
    let with = |list| format!(r#"{{"mcpServers": {{"up": {{"url": "URL", {list}}}}}}}"#);
    let [only, except, all] = [
        r#""includeTools": ["get_?", "put"]"#,
        r#""disabledTools": ["[gp]*"]"#,
        r#""disabledTools": ["*"]"#,
    ]
    .map(with);
    let cases = [(&*only, NONE, "put"), (&except, NONE, "get_a get_b put x.y"), (&all, NONE, "")];
    check("cursor", CURSOR, &cases).await;
}

#[tokio::test]
async fn a_server_whose_restrictions_cannot_be_carried_over_stays_in_the_app() {
    let server = json!({"up": {"command": "no-srv"}});
    let agents = json!({"mcp": server, "agent": {"plan": {"permission": {"up_put": "deny"}}}});
    let user = user_with(&[
        (OPENCODE, &agents),
        (GEMINI, &json!({"mcpServers": server})),
        (
            ".gemini/policies/a.toml",
            &"[[rule]]\nmcpName = 'up'\nargsPattern = 'x'\ndecision = 'deny'",
        ),
    ]);
    let printed = user.run("import").await.success();
    assert_contains(&printed, "its tools differ between the app's agents");
    assert_contains(&printed, "on a condition that cannot be imported");
    assert_contains(&printed, "Nothing to change.");

    user.write(".gemini/mcp-server-enablement.json", "{");
    assert_contains(user.run("import").await.failure(), "enablement.json:1: this is not JSON");
}

#[tokio::test]
async fn an_ask_for_one_app_holds_for_its_client_under_any_name() {
    let upstream = Upstream::new(Era::Modern, [reading("put")]);
    let url = url_of(&upstream);
    let codex = format!("[mcp_servers.up]\nurl = '{url}'\ndefault_tools_approval_mode = 'prompt'");
    let user = user_with(&[(CODEX, &codex), (CURSOR, &UP.replace("URL", &url))]);
    user.run("import").await.success();
    assert_lacks(user.run("check").await.success(), "warning");
    user.run("connect codex --client mine --switch-off").await.success();
    // The direct entry is now off, which must not switch the source off too.
    assert_eq!(user.json("import").await["changed"], false);
    assert_eq!(usable(&user, "mine").await, "put?");
}

#[tokio::test]
async fn a_later_import_takes_away_what_was_switched_off_meanwhile() {
    let upstream = Upstream::new(Era::Modern, TOOLS.map(reading));
    let url = url_of(&upstream);
    let user = user_with(&[]);
    for (rest, left) in [
        (json!({}), "get_a get_b put x.y"),
        (json!({"includeTools": ["get_a", "put"]}), "get_a put"),
        (json!({"includeTools": ["put"]}), "put"),
        (json!({"disabled": true}), ""),
    ] {
        let mut entry = rest;
        entry["url"] = json!(url);
        user.write(GEMINI, json!({"mcpServers": {"up": entry}}).to_string());
        user.run("import").await.success();
        user.run("client add c --toolset imported-gemini").await;
        assert_eq!(usable(&user, "c").await, left);
    }
}

#[tokio::test]
async fn a_source_that_is_imported_afresh_loses_its_old_exclusions() {
    let upstream = Upstream::new(Era::Modern, TOOLS.map(reading));
    let url = url_of(&upstream);
    let config = |off| json!({"mcpServers": {"up": {"url": url, "disabledTools": [off]}}});
    let user = user_with(&[(CURSOR, &config("put"))]);
    user.run("import").await.success();
    user.run("source remove up").await.success();
    user.write(CURSOR, config("get_a").to_string());
    user.run("import").await.success();
    assert_eq!(user.json("connect cursor --switch-off").await["switchedOff"], json!(["up"]));
    assert_eq!(usable(&user, "cursor").await, "get_b put x.y");
    assert_eq!(each(&toml(&user.config())["rules"], "then"), ["block"]);
}

#[tokio::test]
async fn a_projects_later_denial_holds_for_its_own_server_that_is_switched_off() {
    let upstream = Upstream::new(Era::Modern, TOOLS.map(reading));
    let config = json!({"mcpServers": {"up": {"url": url_of(&upstream)}}});
    for (app, file, settings, [one, all]) in [
        ("claude-code", ".mcp.json", ".claude/settings.json", ["mcp__up__put", "mcp__up"]),
        ("cursor", ".cursor/mcp.json", ".cursor/cli.json", ["Mcp(up:put)", "Mcp(up:*)"]),
    ] {
        let user = user_with(&[(&format!("project/{file}"), &config)]);
        user.run(&format!("import {file}")).await.success();
        let report = user.json(&format!("connect {app} --project --switch-off")).await;
        let client = report["client"].as_str().unwrap();
        let deny = |rule| {
            let text = json!({"permissions": {"deny": [rule]}}).to_string();
            user.write(&format!("project/{settings}"), text);
        };
        deny(one);
        user.run(&format!("import {file}")).await.success();
        assert_eq!(usable(&user, client).await, "get_a get_b x.y");
        assert_eq!(user.json("import").await["changed"], false);

        deny(all);
        user.run("import").await.success();
        let refusal = user.run(&format!("call up.get_a --as {client}")).await.failure();
        assert_contains(refusal, "It was disabled in the app");
    }
}

#[tokio::test]
async fn opencodes_agents_in_markdown_files() {
    let config =
        r#"{"mcp": {"up": {"url": "URL"}}, "agent": {"build": {"tools": {"up_put": true}}}}"#;
    let build = "\u{feff}---\r\ndescription: Use it: always\r\ntools:\r\n  # no writes\r\n  up_put: false\r\n\
                 permission: {\"up_get_*\": ask}\r\n---\r\ntools: none\r\n";
    let cases = [
        (config, (".config/opencode/agent/build.md", build), "get_a? get_b? x.y"),
        (config, (".config/opencode/agents/a/b.md", "---\nmode: all\n---"), "get_a get_b put x.y"),
    ];
    check("opencode", OPENCODE, &cases).await;

    let broken =
        ("project/.opencode/agent/build.md", &"---\nmode: all\ntools: {a: false]\n---" as _);
    let user = user_with(&[("project/opencode.json", &config), broken]);
    let refusal = user.run("import opencode.json").await.failure();
    assert_contains(&refusal, "is not YAML");
    assert_contains(&refusal, "build.md:3");
}
