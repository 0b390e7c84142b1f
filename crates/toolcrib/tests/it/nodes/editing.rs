//! The shared config as text, and hand edits of a node's own files.

use std::os::unix::fs::PermissionsExt;

use super::*;

const BLOCK: &str = "[[rules]]\ntools = ['mail.look']\nthen = 'block'\n";

async fn has_no_error(node: &Gateway) -> bool {
    !each(&problems(node).await, "severity").contains(&"error".to_owned())
}

#[tokio::test]
async fn a_hand_edit_of_a_nodes_files_is_reported_and_kept_until_it_is_applied() {
    let postgres = Postgres::start().await;
    let node = first_node(&postgres.url(), "").await;
    let (machine, ann) = (&node.sandbox, node.ann().await);
    let seed = machine.config();
    node.prints("client add cy").await;
    machine.configure(format!("# Only a comment.\n{seed}"));
    machine.run("check").await.success();

    let edited = format!("{seed}{BLOCK}");
    machine.configure(&edited);
    assert_contains(&node.problem("not in force").await["hint"], "toolcrib config apply");
    assert_contains(machine.run("check").await.failure(), "not in force");
    node.prints("client add di").await;
    assert_eq!(machine.config(), edited);
    ann.call("mail__look", "{}").await.text();

    let unconfirmed = machine.run("config apply").await.failure();
    assert_contains(&unconfirmed, "-[clients.cy]");
    assert_lacks(&unconfirmed, "[store]");
    node.prints("config apply --yes").await;
    ann.call("mail__look", "{}").await.failure();
    node.prints("client add ed").await;
    assert!(has_no_error(&node).await);
    machine.configure(&seed);
    machine.run("check").await.success();

    for (file, content) in [
        ("secrets.toml", "mine = 'by hand'".to_owned()),
        ("toolsets/toolsets.json", r#"{"version": 1, "toolsets": []}"#.to_owned()),
        ("tools/w/workflow.json", answering("1").to_string()),
    ] {
        machine.write(&format!(".toolcrib/{file}"), content);
        assert_contains(&node.problem("not in force").await["file"], file);
        std::fs::remove_file(machine.path(&format!(".toolcrib/{file}"))).unwrap();
        eventually("the report to end", async || has_no_error(&node).await).await;
    }

    machine.configure("[server]\nlisten = unquoted");
    eventually("the fault", async || !has_no_error(&node).await).await;
    node.rpc("rule.remove", json!({"number": 1})).await;
    ann.call("mail__look", "{}").await.text();

    machine.configure(Postgres::setting_for("postgres://localhost/another"));
    node.problem("takes effect at the next start").await;
}

#[tokio::test]
async fn the_shared_config_is_edited_as_text_and_each_node_keeps_its_own_settings() {
    let postgres = Postgres::start().await;
    let server = "[server]\nlisten = '127.0.0.1:1'\npublic_url = 'https://tools.example.com'\n";
    let a = first_node(&postgres.url(), server).await;
    let b = next_node(&postgres.url(), &a).await;
    assert_eq!(b.greeting["endpoint"], "https://tools.example.com/mcp");
    assert_contains(
        b.sandbox.run("client add cy").await.success(),
        "https://tools.example.com/mcp",
    );
    let before = b.rpc("config.get", json!({})).await;
    assert_lacks(&before["toml"], "listen");
    assert_lacks(&before["toml"], "[store]");

    let edit = async |addition: &str| {
        b.sandbox.write("addition", addition);
        b.sandbox.write("editor", "#!/bin/sh\ncat ~/addition >> \"$1\"\n");
        let editor = b.sandbox.path("editor");
        std::fs::set_permissions(&editor, PermissionsExt::from_mode(0o700)).unwrap();
        b.sandbox
            .command("config edit")
            .env("EDITOR", &format!("sh {}", editor.display()))
            .output()
            .await
    };
    let invalid = edit("[[rules]]\ntools = 1\n").await.failure();
    assert_contains(&invalid, "shared:toolcrib.toml:");
    assert_contains(&invalid, "Your text is kept in ~/.toolcrib/draft-");
    assert_contains(edit(&postgres.setting()).await.failure(), "[store] is each node's own");
    edit(BLOCK).await.success();
    let ann = a.ann().await;
    eventually("the rule", async || ann.call("mail__look", "{}").await.result()["isError"] == true)
        .await;

    assert_contains(a.rpc_error("config.set", before).await, "CONFLICT");
    let own = json!({"toml": "[server]\nlisten = '127.0.0.1:2'"});
    assert_contains(
        a.rpc_error("config.set", own).await,
        "`listen` under [server] is each node's own",
    );

    edit("[clients.typed]\ntoken = 'typed-in-token'\n").await.success();
    let masked = a.rpc("config.get", json!({})).await;
    assert_lacks(&masked, "typed-in-token");
    assert_lacks(records(&b, json!({})).await, "typed-in-token");
    assert_contains(a.rpc_error("config.set", masked).await, "stands for a credential");
}
