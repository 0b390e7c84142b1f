//! The guards, under default settings.

mod destinations;
mod keys;
mod paths;

use std::fmt::Display;

use serde_json::{Value, json};

use crate::oversight::scene::{NO_HOLD, ask};
use crate::support::*;

const ALLOW_ALL: &str = "[[rules]]\ntools = ['*']\nthen = 'allow'\n";

/// A local server, `up`, and two clients that have all of it.
struct Guarded {
    gateway: Gateway,
    /// Has `read`, which may reach any host, `parse`, which reads and does not, and `write`.
    upstream: Upstream,
    ann: Agent,
}

impl Guarded {
    /// `more` continues the source's settings.
    async fn with(more: &str) -> Self {
        let mut parse = reading("parse");
        parse["annotations"]["openWorldHint"] = false.into();
        let upstream = Upstream::new(Era::Modern, [reading("read"), parse, writing("write")]);
        let clients = "[clients.ann]\ntoolsets = 'ALL'\n[clients.ben]\ntoolsets = 'ALL'";
        let source = format!("[sources.up]\n{}\nwrite_approval = false", upstream.over_stdio());
        let gateway = Gateway::with(format!("{NO_HOLD}{clients}\n{source}\n{more}")).await;
        Self { ann: gateway.agent("ann", Era::Legacy).await, gateway, upstream }
    }

    /// What becomes of a call: `runs`, or the outcome and the guard's name, as `explain` has them too.
    async fn verdict(&self, tool: &str, arguments: impl Display) -> String {
        let (tool, arguments) = (format!("up.{tool}"), value(&arguments.to_string()));
        let call = json!({"client": "ann", "tool": tool, "arguments": arguments});
        let explained = self.gateway.rpc("policy.explain", call).await;
        let calls = self.upstream.calls().len();
        self.ann.call(&tool, &arguments).await.result();
        assert_eq!(
            self.upstream.calls().len() > calls,
            explained["outcome"] == "allow",
            "{arguments}"
        );
        let guard = explained["reasons"][0].as_str().unwrap().split_once(" guard: ");
        match (explained["outcome"].as_str().unwrap(), guard) {
            ("allow", _) => "runs".to_owned(),
            (outcome, guard) => format!("{outcome}: {}", guard.unwrap().0),
        }
    }

    async fn resolve(&self, verdict: Value) {
        self.gateway.rpc("approval.resolve", verdict).await;
    }
}

#[tokio::test]
async fn an_approval_says_which_of_its_reasons_a_guard_gave() {
    let guarded = Guarded::with("[[rules]]\ntools = ['up.read']\nthen = 'ask'").await;
    for path in ["notes.txt", ".env"] {
        guarded.ann.call("up.read", json!({"path": path})).await.failure();
    }
    let approvals = guarded.gateway.rpc("approval.list", json!({})).await["approvals"].take();
    let guard = "the private_files guard: `.env` is a kind of file that holds keys or passwords";
    assert_eq!(approvals[0]["reasons"], json!(["rule 1 says ask"]));
    assert_eq!(approvals[0].get("guardReasons"), None);
    assert_eq!(approvals[1]["reasons"], json!([guard, "rule 1 says ask"]));
    assert_eq!(approvals[1]["guardReasons"], json!([guard]));
}

#[tokio::test]
async fn a_source_can_switch_off_each_guard_but_home() {
    let it = Guarded::with("").await;
    let key = format!("ghp_{}", "a1".repeat(18));
    for (guard, arguments) in [
        ("private_files", json!({"path": ".env"})),
        ("keys", json!({"query": key})),
        ("destinations", json!({"url": "https://example.com/"})),
    ] {
        assert_eq!(it.verdict("read", &arguments).await, format!("ask: the {guard}"));
        it.gateway
            .sandbox
            .run(&format!("source update up --set guards.{guard}=false"))
            .await
            .success();
        assert_eq!(it.verdict("read", &arguments).await, "runs");
    }
    let refused = it.gateway.sandbox.run("source update up --set guards.home=false").await;
    assert_contains(refused.stderr, "the guard `home` cannot be switched off");
    assert_eq!(it.verdict("read", json!({"path": "~/.toolcrib"})).await, "block: the home");
}

#[tokio::test]
async fn an_answer_for_the_exact_call_covers_a_guard_and_one_for_the_tool_does_not() {
    let it = Guarded::with("").await;
    let (first, second) = (json!({"path": "a/.env"}), json!({"path": "b/.env"}));
    let id = ask(&it.ann, "up.read", &first).await;
    it.resolve(json!({"id": id, "decision": "allow-tool", "forSeconds": 600})).await;
    it.ann.call("up.read", &first).await.text();

    let id = ask(&it.ann, "up.read", &second).await;
    it.resolve(json!({"id": id, "decision": "allow-always"})).await;
    for _ in 0..2 {
        it.ann.call("up.read", &second).await.text();
    }
    ask(&it.ann, "up.read", &first).await;
}
