//! `source.import`: the importer, for text that has no file.

use serde_json::{Map, Value, json};

use super::{per_session, sources, toml, user_with};
use crate::support::{Gateway, assert_contains, assert_lacks, each};

const KEY: &str = "ghp_0123456789abcdef";

async fn planned(gateway: &Gateway, text: &str) -> Value {
    gateway.rpc("source.planImport", json!({"text": text})).await
}

#[tokio::test]
async fn pasted_text_and_a_file_become_the_same_sources_and_rules() {
    let text = json!({"mcpServers": {
        "记忆": {"command": "no-srv --stdio", "env": {"GITHUB_TOKEN": KEY}},
        "my server": {"command": "no-srv", "args": ["a"], "disabledTools": ["wipe"]},
        "my.server": {"command": "no-srv", "args": ["b"], "disabled": true},
        "broken": {"command": "no-srv", "envFile": ".env"},
    }});
    let text = format!("\u{feff}// mine\r\n{text:#}");
    let (user, gateway) = (user_with(&[("project/a.json", &text)]), Gateway::with("").await);
    let by_file = user.json("import a.json").await;

    let preview = planned(&gateway, &text).await;
    assert_eq!(sources(&gateway.sandbox), Value::Null);
    let pasted = gateway.rpc("source.import", json!({"text": text})).await;
    assert_eq!(pasted, preview);
    assert_eq!(each(&pasted["servers"], "fate"), each(&by_file["servers"], "fate"));
    assert_eq!(sources(&gateway.sandbox), sources(&user));
    assert_eq!(toml(&gateway.sandbox.config())["rules"], toml(&user.config())["rules"]);
    assert_lacks(pasted, KEY);
    assert_lacks(gateway.rpc("audit.list", json!({})).await, KEY);
    assert_eq!(gateway.sandbox.home_files_holding(KEY), ["secrets.toml"]);
}

#[tokio::test]
async fn a_server_is_read_however_a_readme_shows_it() {
    let gateway = Gateway::with("").await;
    let entry = r#"{"command": "npx", "args": ["-y", "@a/memory@2"]}"#;
    for text in [
        entry.to_owned(),
        entry.trim_matches(['{', '}']).to_owned(),
        format!("\"memory\": {entry},"),
        format!("{{\"memory\": {entry}}}"),
        format!("\"mcpServers\": {{\"memory\": {entry}}} // and so on"),
        format!("```json\n{{\n\u{a0}\u{a0}\"servers\": {{\"memory\": {entry},}}}}\n```"),
        format!("Add this to your config:\n\n```json\n{entry}\n```\nThen restart the app."),
        format!("{entry}\n```"),
        format!("{{\"memory\": {entry}, \"memory\": {entry}}}"),
        format!("{{\"mcp\": {{\"servers\": {{\"memory\": {entry}}}}}}}"),
        format!("{{\"context_servers\": {{\"memory\": {entry}}}}}"),
        r#"{"mcp": {"memory": {"type": "local", "command": ["npx", "-y", "@a/memory@2"]}}}"#.into(),
        "[mcp_servers.memory]\ncommand = 'npx'\nargs = ['-y', '@a/memory@2']".into(),
    ] {
        let expected = json!({"memory": {"command": "npx", "args": ["-y", "@a/memory@2"]}});
        assert_eq!(planned(&gateway, &text).await["sources"], per_session(expected), "{text}");
    }
    let settings = r#"{"statusLine": {"type": "command", "command": "date"}}"#;
    assert_eq!(planned(&gateway, settings).await["servers"], json!([]));
}

#[tokio::test]
async fn every_server_of_a_paste_is_added_or_told_of() {
    let gateway = Gateway::with("").await;
    let server = |command| json!({"command": command});
    let text = json!({
        "mcpServers": {"a": server("a"), "toolcrib": server("b"), "crib": server("toolcrib")},
        "servers": {"c": server("c"), "bare": {"url": "localhost:1/mcp"}},
        "context_servers": {"d": server("d")},
        "mcp": {"odd": {"url": "http://localhost:1", "headers": {"Bad Name": "x"}}},
        "stray": server("e"),
    });
    let plan = planned(&gateway, &text.to_string()).await;
    assert_eq!(
        plan["sources"],
        per_session(json!({"a": server("a"), "c": server("c"), "d": server("d")}))
    );
    let servers = plan["servers"].as_array().unwrap().iter().filter(|it| it["fate"] == "skipped");
    assert_eq!(
        json!(servers.map(|it| [&it["name"], &it["notes"][0]]).collect::<Vec<_>>()),
        json!([
            ["toolcrib", "that name is for toolcrib's own entry; give it another"],
            ["crib", "it is toolcrib itself"],
            ["bare", "its URL does not start with http:// or https://"],
            ["odd", "the name of one of its headers has a space, a colon or the like"],
            ["stray", "it stands outside `mcpServers`; move it in there"],
        ])
    );
}

#[tokio::test]
async fn a_mistake_in_a_paste_is_told_with_its_line_and_character() {
    let gateway = Gateway::with("").await;
    for (text, expected) in [
        ("{\n“a”: {}}", "line 2: this is not JSON: the character “ (U+201C) cannot stand here"),
        ("{\"é\":\u{a0}{}}", "line 1: this is not JSON: the character (U+00A0) cannot stand here"),
        ("\u{200b}{}", "line 1: this is not JSON: the character (U+200B) cannot stand here"),
        ("Add:\n```\n{'a': {}}\n```", "line 3: this is not JSON: it has single quotes"),
        ("{\"a\": {}", "line 1: this is not JSON: it ends before every brace"),
        (r#"{"command": "C:\Users"}"#, "line 1: this is not JSON: it has a single backslash"),
        ("{\"a\": {}\n\"b\": {}}", "line 2: this is not JSON: a comma or a closing brace is"),
        ("\"a\": {\"command\": \"x\"},\n\"a\": {\"command\": \"y\"}", "line 2: `a` is there twice"),
        (r#"{"servers": {"a": {"url": "x"}}, "servers": {}}"#, "line 1: `servers` is there twice"),
    ] {
        let refusal = gateway.rpc_error("source.planImport", json!({"text": text})).await;
        assert_contains(refusal, expected);
    }
}

#[tokio::test]
async fn placeholders_of_a_readme_are_named() {
    let gateway = Gateway::with("").await;
    let env =
        json!({"A": "<TOKEN>", "B": "your-key-here", "C": "sk-...", "D": "a<1", "E": "yours"});
    let text = json!({"command": "no-srv", "args": ["-y", "/path/to/data"], "env": env});
    let notes = planned(&gateway, &text.to_string()).await["servers"][0]["notes"].take();
    assert_eq!(notes, json!(["looks like a placeholder: argument 2, A, B, C"]));
}

#[tokio::test]
async fn a_refused_server_leaves_nothing_behind_and_the_others_are_added() {
    let gateway = Gateway::with("").await;
    let server = |arg| json!({"command": "no-srv", "args": [arg], "disabledTools": ["wipe"]});
    let text = json!({"first": server("a"), "second": server("plum-orchard")}).to_string();
    let marks = json!({"first": [{"setting": "args.7"}], "second": [{"setting": "args.0"}]});
    let stray = json!({"text": text, "marks": {"third": []}});
    assert_contains(gateway.rpc_error("source.import", stray).await, "is not to be added");

    let imported = gateway.rpc("source.import", json!({"text": text, "marks": marks})).await;
    assert_eq!(each(&imported["servers"], "fate"), ["skipped", "added"]);
    assert_lacks(gateway.sandbox.config(), "first");
    assert_contains(gateway.sandbox.config(), "second.wipe");
    assert_lacks(gateway.rpc("toolset.list", json!({})).await, "first.");
    assert_lacks(gateway.rpc("audit.list", json!({})).await, "plum-orchard");
    assert_lacks(imported, "plum-orchard");
}

#[tokio::test]
async fn pasted_text_learns_nothing_of_files_or_variables() {
    let gateway = Gateway::with("").await;
    gateway.sandbox.write("project/there", "");
    let server = |file| json!({"command": "npx", "args": [file, "${PATH}"]});
    let project = gateway.sandbox.path("project").display().to_string();
    let servers = json!({"a": server("there"), "b": server("missing")});
    let text = json!({"projects": {project: {"mcpServers": servers}}}).to_string();
    assert_eq!(planned(&gateway, &text).await["sources"], per_session(servers));
}

#[tokio::test]
async fn a_paste_may_have_200_servers() {
    let gateway = Gateway::with("").await;
    let text = |amount: usize| {
        let server = |number: usize| (number.to_string(), json!({"command": "no-srv"}));
        json!((0..amount).map(server).collect::<Map<_, _>>()).to_string()
    };
    assert_eq!(each(&planned(&gateway, &text(200)).await["servers"], "fate").len(), 200);
    let refusal = gateway.rpc_error("source.import", json!({"text": text(201)})).await;
    assert_contains(refusal, "at most 200 servers");
}
