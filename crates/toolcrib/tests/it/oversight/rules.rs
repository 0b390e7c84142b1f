//! Rules, above all on the file tools.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::scene::{NO_HOLD, Scene, ask, writes};
use crate::support::{Era, Sandbox, assert_contains, assert_lacks, each, eventually};

fn rule(then: &str, tool: &str, folder: &str) -> String {
    format!(
        "[[rules]]\ntools = ['{tool}']\nwhen = 'within(args.path, \"{folder}\")'\n\
         then = '{then}'\nreason = 'It is in {folder}.'\n"
    )
}

#[tokio::test]
async fn rules_short_circuit_read_and_write_approval_in_both_directions() {
    for asks in [false, true] {
        let rules = ["allow", "ask", "block"].map(|then| rule(then, "files.*", then)).concat();
        let defaults = format!("read_approval = {asks}\nwrite_approval = {asks}\n");
        let scene = Scene::with(format!("{defaults}{NO_HOLD}{rules}")).await;
        let ann = scene.ann().await;
        let default = if asks { "ask" } else { "allow" };
        for (folder, outcome) in
            [("allow", "allow"), ("ask", "ask"), ("block", "block"), ("other", default)]
        {
            let (path, on_disk) = (format!("{folder}/a.md"), format!("project/{folder}/a.md"));
            scene.sandbox.write(&on_disk, "old");
            let read = ann.call("files__read_file", json!({"path": path})).await;
            let write = ann.call("files__write_file", writes(&path, "new")).await;
            match outcome {
                "allow" => assert_contains(read.text(), "old"),
                "ask" => assert_contains(read.failure(), "Approval pending"),
                _ => assert_contains(read.failure(), "rule 3 says block: It is in block."),
            }
            assert_eq!(write.result()["isError"] == true, outcome != "allow");
            assert_eq!(scene.sandbox.read(&on_disk) == "new", outcome == "allow");
            assert_eq!(
                each(&scene.records().await, "outcome").last_chunk().unwrap(),
                &[outcome; 2]
            );
        }
    }
}

#[tokio::test]
async fn a_rule_sees_the_path_as_it_really_resolves() {
    let rules = rule("allow", "files.write_file", "docs") + &rule("block", "files.*", "private");
    let scene = Scene::with(format!("{NO_HOLD}{rules}")).await;
    for path in ["docs/a.md", "src/x", "private/plan"] {
        scene.sandbox.write(&format!("project/{path}"), "old");
    }
    for (target, link) in [("../src", "docs/folder"), ("../src/x", "docs/x"), ("private", "open")] {
        symlink(target, scene.sandbox.path("project").join(link)).unwrap();
    }
    let ann = scene.ann().await;
    for path in ["docs/../src/x", "docs/folder/x", "docs/x", "docs-old/x"] {
        ask(&ann, "files__write_file", writes(path, "new")).await;
    }
    let shown = each(&scene.pending().await.into(), "description");
    assert_eq!(shown[..3], ["Write 3 chars to src/x"; 3]);
    assert_eq!(scene.sandbox.read("project/src/x"), "old");

    let absolute = scene.sandbox.path("project/private/plan").display().to_string();
    for path in ["open/plan", "docs/../private/plan", &absolute] {
        let read = ann.call("files__read_file", json!({"path": path})).await;
        assert_contains(read.failure(), "rule 2 says block");
    }
    ann.call("files__write_file", writes("src/../docs/a.md", "new")).await.text();
    assert_eq!(scene.sandbox.read("project/docs/a.md"), "new");
}

#[tokio::test]
async fn a_search_skips_the_files_whose_reading_would_be_blocked_or_asked_about() {
    let rules = ["block", "ask"].map(|then| rule(then, "files.read_file", then)).concat();
    let scene = Scene::with(rules).await;
    for folder in ["block", "ask", "open"] {
        scene.sandbox.write(&format!("project/{folder}/a.md"), format!("needle-{folder}"));
    }
    symlink("../block/a.md", scene.sandbox.path("project/open/link.md")).unwrap();
    symlink("../ask", scene.sandbox.path("project/open/folder")).unwrap();
    let ann = scene.ann().await;
    for (path, matches) in [(".", 1), ("open", 1), ("block", 0), ("open/folder", 0)] {
        let search = json!({"pattern": "needle", "path": path});
        let found = ann.call("files__search_files", search).await.text();
        assert_eq!(found.matches("needle-").count(), matches, "{path}: {found}");
        assert_eq!(found.matches("needle-open").count(), matches, "{path}: {found}");
    }
}

#[tokio::test]
async fn a_tool_of_unknown_effect_asks() {
    let scene = Scene::with(NO_HOLD).await;
    scene.rpc("source.update", json!({"name": "mail", "patch": {"write_approval": false}})).await;
    let ann = scene.ann().await;
    ann.call("mail__send", "{}").await.text();
    let id = ask(&ann, "mail__mystery", json!({"to": "a"})).await;
    assert_contains(&scene.approval(&id).await["reasons"], "(effect: unknown) needs approval");
    assert_eq!(scene.mail.calls().len(), 1);
}

#[tokio::test]
async fn neither_an_allow_rule_nor_approve_all_makes_a_read_only_source_writable() {
    let scene = Scene::with(
        "read_only = true\nwrite_approval = false\n\
         [clients.bot]\ntoolsets = 'ALL'\napproval = 'approve_all'\n\
         [[rules]]\ntools = ['*']\nclients = ['ann']\nthen = 'allow'",
    )
    .await;
    for client in ["ann", "bot"] {
        let agent = scene.agent(client, Era::Legacy).await;
        agent.call("mail__send", "{}").await.text();
        assert_lacks(agent.tools().await.join(" "), "write_file");
        let refused = agent.call("files.write_file", writes("a.md", "new")).await;
        assert_contains(refused.failure(), "read-only");
    }
    assert!(!scene.sandbox.path("project/a.md").exists());
}

#[tokio::test]
async fn explain_gives_the_outcome_and_its_reasons_and_runs_nothing() {
    let scene = Scene::with(rule("allow", "write-files", "docs")).await;
    let explain = async |path| {
        let command = scene.sandbox.command("explain files.write_file --as ann");
        command.arg(writes(path, "x")).output().await.success().stdout
    };
    assert_eq!(explain("docs/a.md").await, "allow\n  rule 1 says allow: It is in docs.\n");
    assert_eq!(
        explain("./a.md").await,
        "ask\n  no rule matches, and this tool (effect: write) needs approval\n  \
         the rules saw {\"path\":\"a.md\",\"content\":\"x\"}\n"
    );
    let explained =
        scene.rpc("policy.explain", json!({"client": "ben", "tool": "mail.look"})).await;
    assert_eq!(explained["outcome"], "allow");
    assert!(scene.mail.calls().is_empty() && scene.pending().await.is_empty());
    assert!(!scene.sandbox.path("project/docs").exists());
    assert_eq!(scene.records().await, json!([]));
}

#[tokio::test]
async fn an_edited_rule_applies_to_the_very_next_call() {
    let scene = Scene::with("").await;
    let ann = scene.ann().await;
    let rule = |then| json!({"tools": ["mail.*"], "when": "args.n > 1", "then": then});
    scene.rpc("rule.add", json!({"rule": rule("block")})).await;
    assert_contains(ann.call("mail__look", r#"{"n":2}"#).await.failure(), "rule 1 says block");
    ann.call("mail__look", r#"{"n":1}"#).await.text();

    let update = json!({"number": 1, "rule": rule("allow"), "ifRule": rule("block")});
    scene.rpc("rule.update", update.clone()).await;
    ann.call("mail__send", r#"{"n":2}"#).await.text();
    assert_contains(scene.rpc_error("rule.update", update).await, "CONFLICT");
    assert_contains(scene.prints("rule list").await, "args.n > 1");
    scene.prints("rule remove 1").await;
    assert_lacks(scene.sandbox.config(), "args.n");
}

#[tokio::test]
async fn a_rule_that_does_not_compile_is_reported_and_the_last_good_rules_stay() {
    let broken = "[[rules]]\ntools = ['*']\nwhen = 'witin(args.path, \"a\")'\nthen = 'block'\n";
    for command in ["check", "serve --listen 127.0.0.1:0"] {
        let refused = Sandbox::new(broken).run(command).await.failure();
        assert_contains(&refused, "toolcrib.toml:3");
        assert_contains(&refused, "there is no function `witin`");
    }

    let scene = Scene::with("[[rules]]\ntools = ['mail.look']\nthen = 'block'\n").await;
    let added = json!({"rule": {"tools": ["*"], "when": "args.a ==", "then": "allow"}});
    assert_contains(scene.rpc_error("rule.add", added).await, "does not compile");
    scene.sandbox.configure(scene.sandbox.config().replace("'block'", "'allow'") + broken);
    eventually("the report", async || scene.stderr().contains("no function `witin`")).await;
    assert_contains(scene.ann().await.call("mail__look", "{}").await.failure(), "blocked");
}

#[tokio::test]
async fn a_typo_in_a_rule_is_reported_when_it_is_loaded() {
    let scene =
        Scene::with("[[rules]]\ntools = ['mail.sned']\nclients = ['anne']\nthen = 'block'").await;
    let reports = ["`mail.sned`, which matches no tool", "`anne`, which matches no client"];
    eventually("the reports", async || reports.iter().all(|it| scene.stderr().contains(it))).await;
    let checked = scene.sandbox.run("check").await.failure();
    assert_contains(&checked, reports[0]);
    assert_contains(&checked, "`mail.send`");
    let added = scene.sandbox.run("rule add block files.wirte_file").await;
    assert_contains(added.stderr, "rule 2 names `files.wirte_file`, which matches no tool");
}

#[tokio::test]
async fn a_new_rule_with_a_slip_is_refused_or_told_about_at_once() {
    let scene = Scene::with("").await;
    let malformed = scene.sandbox.run("rule add block files.{write_file,edit_file").await;
    assert_contains(&malformed.stderr, "is not a valid glob: unclosed alternate group");
    assert_eq!(scene.rpc("rule.list", json!({})).await["rules"], json!([]));

    let rule = json!({
        "tools": ["files.write_file", "files.edit_flie"], "clients": ["anne"],
        "when": "args.paht == 'a' || args.content == ''", "then": "block",
    });
    for method in ["rule.check", "rule.add"] {
        let warnings = scene.rpc(method, json!({"rule": rule})).await["warnings"].take();
        let meant = ["files.edit_file", "ann", "path"].map(|it| format!("did you mean `{it}`?"));
        assert_eq!(crate::support::each(&warnings, "hint"), meant, "{method}");
    }
    scene.problem("rule 1 reads the argument `paht`, which none of its tools has").await;
    let added =
        scene.sandbox.run("rule add ask files.read_file --when args.ofset>0").await.success();
    assert_contains(&added.stderr, "did you mean `offset`?");
}
