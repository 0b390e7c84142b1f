//! Allowing similar calls: what is offered, and what a scope that was taken covers.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::scene::{NO_HOLD, Scene, ask, writes};
use crate::support::{
    Era, Gateway, Relay, Sandbox, Upstream, assert_contains, each, eventually, writing,
};

/// A session in `project`, with a local server that has no profile.
struct Work {
    gateway: Gateway,
    session: Relay,
    _upstream: Upstream,
}

impl Work {
    async fn with(more: &str) -> Self {
        Self::within(Sandbox::empty(), more).await
    }

    async fn within(sandbox: Sandbox, more: &str) -> Self {
        let hinted = |name, hints| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": hints});
        let tools = [
            writing("save"),
            writing("git_add"),
            writing("write_file"),
            writing("browser_snapshot"),
            writing("merge_pull_request"),
            hinted("open", json!({"destructiveHint": false})),
            hinted("purge", json!({"destructiveHint": true, "openWorldHint": false})),
            hinted("mystery", json!({})),
        ];
        let upstream = Upstream::new(Era::Legacy, tools);
        sandbox.configure(format!(
            "{NO_HOLD}[clients.ann]\ntoolsets = 'ALL'\n[sources.up]\n{}\nper_session = true\n{more}",
            upstream.over_stdio()
        ));
        let gateway = sandbox.serve().await;
        gateway.settle().await;
        let session = Relay::start(&gateway, "ann", Era::Legacy, "project", &[]).await;
        Self { gateway, session, _upstream: upstream }
    }

    /// The approval that the call waits for, or `None` if it ran.
    async fn call(&mut self, tool: &str, arguments: Value) -> Option<Value> {
        let answer = self.session.call(&format!("up__{tool}"), arguments).await;
        let told = (answer.result()["isError"] == true).then(|| answer.failure())?;
        let id =
            told.split_once("decide approval ").unwrap_or_else(|| panic!("{told}")).1.get(..12);
        Some(self.gateway.rpc("approval.get", json!({"id": id})).await["approval"].take())
    }

    /// The scopes on offer for a call that must ask.
    async fn offers(&mut self, tool: &str, arguments: Value) -> Vec<String> {
        let approval = self.call(tool, arguments.clone()).await;
        let approval = approval.unwrap_or_else(|| panic!("{tool} ran with {arguments}"));
        approval.get("similar").map(|similar| each(similar, "scope")).unwrap_or_default()
    }

    async fn take(&mut self, scope: &str, tool: &str, arguments: Value) -> String {
        let id =
            self.call(tool, arguments.clone()).await.unwrap()["id"].as_str().unwrap().to_owned();
        self.gateway
            .sandbox
            .run(&format!("approvals allow {id} --similar {scope}"))
            .await
            .success();
        assert_eq!(self.call(tool, arguments).await, None);
        id
    }

    async fn move_to(&mut self, folder: &str) {
        self.session = Relay::start(&self.gateway, "ann", Era::Legacy, folder, &[]).await;
    }

    async fn standing(&self) -> Vec<String> {
        each(&self.gateway.sandbox.json("approvals standing").await["standing"], "similar")
    }
}

#[tokio::test]
async fn no_scope_reaches_outside_the_folder_or_a_protected_file() {
    let mut work = Work::with("").await;
    let sandbox = work.gateway.sandbox.clone();
    sandbox.write("outside/a", "");
    sandbox.write("project/.github/workflows/ci.yml", "");
    sandbox.write("project/plain", "");
    symlink("../outside", sandbox.path("project/out")).unwrap();
    symlink(".github/workflows", sandbox.path("project/flows")).unwrap();
    symlink("plain", sandbox.path("project/CLAUDE.md")).unwrap();
    sandbox.write("project/.git/hooks/sample", "");
    symlink("../../scripts/check.sh", sandbox.path("project/.git/hooks/pre-push")).unwrap();
    std::fs::create_dir_all(sandbox.path("project/.claude/skills")).unwrap();
    symlink("../../skills/a", sandbox.path("project/.claude/skills/a")).unwrap();
    std::fs::hard_link(sandbox.path("outside/a"), sandbox.path("project/twin")).unwrap();

    assert_eq!(work.offers("save", json!({"path": "src/a"})).await, ["folder", "source", "tool"]);
    work.take("folder", "save", json!({"path": "src/a"})).await;
    assert_eq!(work.call("open", json!({"files": ["b", sandbox.path("project/c/d")]})).await, None);
    assert_eq!(work.offers("mystery", json!({"path": "a"})).await, ["tool"]);
    work.take("tool", "save", json!({})).await;
    work.take("source", "open", json!({})).await;
    for arguments in [
        json!({"path": sandbox.path("outside/a")}),
        json!({"path": sandbox.path("project-old/a")}),
        json!({"path": "../a"}),
        json!({"path": "~/a"}),
        json!({"path": "out/b"}),
        json!({"path": "out/../b"}),
        json!({"path": "twin"}),
        json!({"path": "a", "options": [{"backup": "/tmp/a"}]}),
        json!({"files": "[\"../a\"]"}),
        json!({"path": format!("file://{}", sandbox.path("outside/a").display())}),
        json!({"source": "a", "destination": ".github"}),
        json!({"path": "flows/ci.yml"}),
        json!({"path": "CLAUDE.md"}),
        json!({"path": "plain"}),
        json!({"path": "skills/a/notes.md"}),
        json!({"path": "scripts/check.sh"}),
        json!({"input": "delete from orders"}),
        json!({"path": "app/.Cursor/rules/a"}),
        json!({"path": ".git/hooks/pre-commit"}),
        json!({"path": ".env"}),
        json!({"path": "a", "content": format!("ghp_{}", "a1B2".repeat(9))}),
        json!({"path": "a", "script": "ls"}),
        json!({"query": "DELETE FROM orders"}),
    ] {
        assert_eq!(work.offers("save", arguments.clone()).await, [""; 0], "{arguments}");
    }
    for (path, warning) in
        [("../a", "outside the session's folder"), ("AGENTS.md", "configures agents")]
    {
        assert_contains(
            &work.call("save", json!({"path": path})).await.unwrap()["reasons"],
            warning,
        );
    }
    assert_eq!(
        work.call("save", json!({"path": "a.sql", "content": "DELETE FROM orders"})).await,
        None
    );
}

#[tokio::test]
async fn a_folder_outlasts_its_session_and_holds_in_no_other_project() {
    let mut work = Work::with("").await;
    let id = work.take("folder", "save", json!({"path": "a"})).await;
    let inside = json!({"path": work.gateway.sandbox.path("project/b")});
    work.move_to("other").await;
    assert!(work.call("save", json!({"path": "b"})).await.is_some());
    assert!(work.call("save", inside.clone()).await.is_some());
    work.move_to("project").await;
    assert_eq!(work.call("save", inside.clone()).await, None);

    let explained = work.gateway.sandbox.run(r#"explain up.save --as ann {"path":"c"}"#).await;
    assert_contains(explained.stdout, "if made now: allow");
    let listed = work.gateway.sandbox.json("approvals standing").await["standing"][0].take();
    assert_contains(&listed["similar"], "Writes by up inside");
    let lifetime =
        listed["expiresAtMs"].as_i64().unwrap() - listed["answer"]["atMs"].as_i64().unwrap();
    assert_eq!(lifetime, 30 * 86_400_000);
    work.gateway.sandbox.run(&format!("approvals revoke {id}")).await.success();
    assert!(work.call("save", inside).await.is_some());
}

#[tokio::test]
async fn a_source_is_allowed_short_of_code_and_destruction_until_its_session_ends() {
    let mut work = Work::with("").await;
    assert_eq!(work.offers("save", json!({"body": "<p>Hi</p>"})).await, ["source", "tool"]);
    work.take("source", "save", json!({})).await;
    assert_eq!(work.call("open", json!({"text": "Select a plan from the list"})).await, None);
    assert_eq!(work.offers("purge", json!({})).await, ["tool"]);
    assert_eq!(work.offers("mystery", json!({})).await, ["tool"]);
    // Only the new host holds this one.
    assert_eq!(work.offers("open", json!({"url": "https://example.com"})).await, [""; 0]);

    let second = Relay::start(&work.gateway, "ann", Era::Legacy, "project", &[]).await;
    let first = std::mem::replace(&mut work.session, second);
    assert!(work.call("open", json!({"n": 2})).await.is_some());
    assert_eq!(work.standing().await.len(), 1);
    first.process.finish().await;
    eventually("its end", async || work.standing().await.is_empty()).await;
}

#[tokio::test]
async fn a_scope_lifts_no_block_and_no_other_rule_than_it_was_given_for() {
    let rule =
        |then| format!("[[rules]]\ntools = ['up.*']\nwhen = 'has(args.{then})'\nthen = '{then}'\n");
    let mut work = Work::with(&(rule("ask") + &rule("block"))).await;
    work.take("source", "save", json!({})).await;
    let blocked = work.session.call("up__save", json!({"block": 1})).await;
    assert_contains(blocked.failure(), "rule 2 says block");
    work.take("tool", "save", json!({"ask": 1})).await;
    assert_contains(&work.standing().await[1], "where rule 1 asks");
    assert_eq!(work.call("save", json!({"ask": 2})).await, None);
}

#[tokio::test]
async fn a_profile_says_which_arguments_are_paths_and_where_they_start() {
    let mut work = Work::with("profile = 'git'").await;
    work.gateway.sandbox.write("project/.git/HEAD", "");
    let repository = work.gateway.sandbox.path("project");
    work.move_to("project/app").await;
    work.take("folder", "git_add", json!({"repo_path": repository, "files": ["a"]})).await;
    let add = |files| json!({"repo_path": "..", "files": [files], "note": "/etc/a"});
    assert_eq!(work.call("git_add", add("b")).await, None);
    assert!(work.call("git_add", add("../b")).await.is_some());
}

#[tokio::test]
async fn the_filesystem_server_starts_from_its_first_root_or_else_its_allowed_folder() {
    let sandbox = Sandbox::empty();
    sandbox.write("allowed/a", "");
    let more =
        format!("profile = 'filesystem'\nenv.ALLOWED = '{}'", sandbox.path("allowed").display());
    let mut work = Work::within(sandbox, &more).await;
    assert_eq!(work.offers("write_file", json!({"path": "a"})).await, [""; 0]);
    work.session =
        Relay::start(&work.gateway, "ann", Era::Legacy, "", &["project", "second"]).await;
    work.take("folder", "write_file", json!({"path": "a"})).await;
    let second = json!({"path": work.gateway.sandbox.path("second/a")});
    assert_eq!(work.offers("write_file", second).await, ["folder"]);

    // The server drops a root that is no folder.
    work.session =
        Relay::start(&work.gateway, "ann", Era::Legacy, "project", &["project/gone"]).await;
    std::fs::remove_dir(work.gateway.sandbox.path("project/gone")).unwrap();
    assert_eq!(work.offers("write_file", json!({"path": "b"})).await, [""; 0]);

    let mut contained = Work::with("profile = 'filesystem'\nenv.IMAGE = 'mcp/filesystem:1'").await;
    assert_eq!(contained.offers("write_file", json!({"path": "a"})).await, [""; 0]);
}

#[tokio::test]
async fn a_browser_gets_no_folder_and_saves_no_capture_over_other_work() {
    let mut work = Work::with("profile = 'playwright'").await;
    let saving = |name| json!({"filename": name});
    for name in ["project/main.js", "project/old.png"] {
        work.gateway.sandbox.write(name, "");
    }
    assert_eq!(work.offers("browser_snapshot", saving("a.md")).await, ["source", "tool"]);
    work.take("source", "browser_snapshot", saving("a.md")).await;
    assert_eq!(work.call("browser_snapshot", saving("old.png")).await, None);
    assert_eq!(work.offers("browser_snapshot", saving("main.js")).await, [""; 0]);
}

#[tokio::test]
async fn what_a_profile_calls_destructive_asks_each_time() {
    let mut work = Work::with("profile = 'github'").await;
    assert_eq!(work.offers("merge_pull_request", json!({})).await, [""; 0]);
}

#[tokio::test]
async fn a_private_file_behind_an_allowed_local_server_still_asks() {
    let mut work = Work::with("[[rules]]\ntools = ['up.open']\nthen = 'allow'").await;
    for (path, asks) in [("env", false), (".env", true), ("@fs/a/%2Eenv.local?raw", true)] {
        for url in [format!("http://localhost:3000/{path}"), format!("localhost:3000/{path}#a")] {
            assert_eq!(work.call("open", json!({"url": url})).await.is_some(), asks, "{url}");
        }
    }
    assert_eq!(work.call("open", json!({"url": "https://example.com/.env"})).await, None);
}

#[tokio::test]
async fn a_required_argument_that_has_a_default_can_be_left_out() {
    let schema = json!({"type": "object", "required": ["a"], "properties": {"a": {"default": 1}}});
    let upstream = Upstream::new(Era::Legacy, [json!({"name": "save", "inputSchema": schema})]);
    let gateway = Gateway::serving(&format!("{}\n{NO_HOLD}", upstream.over_http())).await;
    ask(&gateway.agent("ann", Era::Legacy).await, "up__save", "{}").await;
}

#[tokio::test]
async fn every_recipient_must_have_been_allowed() {
    let scene = Scene::with(NO_HOLD).await;
    recipients_are_allowed_one_by_one(&scene, "mail__send").await;
}

async fn recipients_are_allowed_one_by_one(gateway: &Gateway, tool: &str) {
    let ann = gateway.agent("ann", Era::Legacy).await;
    let mail = |to: &[&str], text| json!({"to": to, "text": text});
    let id = ask(&ann, tool, mail(&["a@example.com", "b@example.com"], 1)).await;
    let covered = ask(&ann, tool, mail(&["b@example.com"], 2)).await;
    let other = ask(&ann, tool, json!({"to": "a@example.com", "bcc": "c@example.com"})).await;
    let offered = gateway.sandbox.run(&format!("approvals allow {id} --similar")).await.success();
    assert_contains(offered.stdout, "send to a@example.com, b@example.com");
    let refused = gateway.sandbox.run(&format!("approvals allow {id} --similar folder")).await;
    assert_contains(refused.failure().stderr, "it offers: recipient, source, tool");

    gateway.sandbox.run(&format!("approvals allow {id} --similar recipient")).await.success();
    let pending = async || each(&gateway.sandbox.json("approvals list").await["approvals"], "id");
    assert_eq!(pending().await, [other], "{covered} is settled");
    ann.call(tool, mail(&["a@example.com"], 3)).await.text();
    ask(&gateway.agent("ben", Era::Legacy).await, tool, mail(&["a@example.com"], 3)).await;

    assert_eq!(gateway.sandbox.json(&format!("approvals show {id}-2")).await["approval"]["id"], id);
    gateway.sandbox.run(&format!("approvals revoke {id}-2")).await.success();
    assert_ne!(ask(&ann, tool, mail(&["b@example.com"], 2)).await, covered);
    ann.call(tool, mail(&["a@example.com"], 4)).await.text();
    let many: Vec<_> = (0..11).map(|n| format!("{n}@example.com")).collect();
    for (to, scopes) in [(&many[..10], 3), (&many[..], 2)] {
        let id = ask(&ann, tool, json!({"to": to})).await;
        let offered = gateway.sandbox.json(&format!("approvals allow {id} --similar")).await;
        assert_eq!(offered["similar"].as_array().unwrap().len(), scopes);
    }
}

#[cfg(feature = "postgres-tests")]
#[tokio::test]
async fn postgres_keeps_scopes_and_replays_the_same() {
    use crate::support::Postgres;
    let postgres = Postgres::start().await;
    let scene =
        Scene::within(Postgres::machine(), format!("{NO_HOLD}{}", postgres.setting())).await;
    recipients_are_allowed_one_by_one(&scene, "mail__send").await;
    let rules = json!([{"tools": ["mail.*"], "then": "block"}]);
    let replayed = scene.rpc("rule.replay", json!({"rules": rules})).await;
    assert_eq!([&replayed["calls"], &replayed["total"]["block"]], [9, 9]);
}

#[tokio::test]
async fn without_a_session_folder_the_folder_is_drawn_from_the_call() {
    let mut work = Work::with("").await;
    work.move_to("").await;
    let sandbox = work.gateway.sandbox.clone();
    let at = |path| json!({"path": sandbox.path(path)});
    assert_eq!(work.offers("save", at("top")).await, [""; 0]);
    assert_eq!(work.offers("save", at(".config/a")).await, [""; 0]);
    assert_eq!(work.offers("save", at("notes/a")).await, ["folder"]);
    work.take("folder", "save", at("notes/a")).await;
    assert_eq!(work.call("save", at("notes/old/b")).await, None);
    assert_eq!(work.call("save", at("notes/1/2/3/4/5/6/7/8/b")).await, None);
    assert!(work.call("save", at("notes/1/2/3/4/5/6/7/8/9/b")).await.is_some());
    assert!(work.call("save", at("notes/AGENTS.md")).await.is_some());
    assert!(work.call("save", at("other/b")).await.is_some());
}

#[tokio::test]
async fn one_key_allows_the_file_tools_in_their_root_until_the_time_is_up() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    ask(&ann, "files__write_file", writes("docs/a", "1")).await;
    let mut watched = scene.sandbox.command("approvals watch").spawn();
    watched.send("7\n1").await;
    eventually("the answer", async || scene.pending().await.is_empty()).await;
    assert_contains(watched.stderr(), "[1] allow, and for up to 30 days: Writes by files inside");
    drop(watched);
    ann.call("files__write_file", writes("b", "2")).await.text();
    ask(&ann, "files__write_file", writes(".gitlab-ci.yml", "3")).await;

    let id = ask(&ann, "mail__send", json!({"n": 1})).await;
    scene.prints(&format!("approvals allow {id} --similar tool --for 1s")).await;
    let standing = async || scene.rpc("approval.standing", json!({})).await["total"] == 1;
    eventually("the end of the second", standing).await;
    ask(&ann, "mail__send", json!({"n": 2})).await;
}
