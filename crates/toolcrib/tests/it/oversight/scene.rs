//! A gateway in front of a project folder and a mail server, and a person's ways with it.

use std::fmt::Display;
use std::ops::Deref;

use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::support::{
    Agent, Answer, Era, Gateway, Sandbox, Upstream, assert_contains, eventually, reading, writing,
};

/// A request that needs a person is told so at once.
pub(crate) const NO_HOLD: &str = "[approvals]\nhold_seconds = 0\n";

/// The sources `mail` and `files`, and the clients `ann` and `ben`, who are granted everything.
pub(crate) struct Scene {
    pub gateway: Gateway,
    /// Has `look`, which reads, `send`, which writes, and `mystery`, which does not say.
    pub mail: Upstream,
}

impl Deref for Scene {
    type Target = Gateway;

    fn deref(&self) -> &Gateway {
        &self.gateway
    }
}

impl Scene {
    /// `more` is added to the config, where it continues `[sources.files]`.
    pub(crate) async fn with(more: impl Display) -> Self {
        Self::within(Sandbox::empty(), more).await
    }

    pub(crate) async fn within(sandbox: Sandbox, more: impl Display) -> Self {
        let schema = json!({"type": "object", "required": ["to"]});
        let mystery = json!({"name": "mystery", "inputSchema": schema});
        let mail = Upstream::new(Era::Modern, [reading("look"), writing("send"), mystery]);
        sandbox.configure(format!(
            "[clients.ann]\ntoolsets = 'ALL'\n[clients.ben]\ntoolsets = 'ALL'\n\
             [sources.mail]\n{}\n[sources.files]\nroot = '~/project'\n{more}",
            mail.over_http()
        ));
        let gateway = sandbox.serve().await;
        gateway.settle().await;
        Self { gateway, mail }
    }

    pub(crate) async fn crash_and_restart(self) -> Self {
        let gateway = self.gateway.crash_and_restart().await;
        gateway.settle().await;
        Self { gateway, ..self }
    }

    /// In a new session.
    pub(crate) async fn ann(&self) -> Agent {
        self.agent("ann", Era::Legacy).await
    }

    pub(crate) async fn pending(&self) -> Vec<Value> {
        self.rpc("approval.list", json!({})).await["approvals"].as_array().unwrap().clone()
    }

    /// The id of the one pending approval, once there is one.
    pub(crate) async fn asked(&self) -> String {
        eventually("an approval", async || !self.pending().await.is_empty()).await;
        let [approval] = &self.pending().await[..] else { panic!("several are pending") };
        approval["id"].as_str().unwrap().to_owned()
    }

    pub(crate) async fn approval(&self, id: &str) -> Value {
        self.rpc("approval.get", json!({"id": id})).await["approval"].take()
    }

    pub(crate) async fn reaches(&self, id: &str, state: &str) {
        eventually(state, async || self.approval(id).await["state"] == state).await;
    }

    pub(crate) async fn decide(&self, id: &str, decision: &str) {
        self.rpc("approval.resolve", json!({"id": id, "decision": decision})).await;
    }

    /// The records of calls, in the order that they were stored.
    pub(crate) async fn records(&self) -> Value {
        self.rpc("audit.list", json!({"kind": "call", "after": 0})).await["records"].take()
    }

    /// What a command that must succeed prints.
    pub(crate) async fn prints(&self, line: &str) -> String {
        self.sandbox.run(line).await.success().stdout
    }
}

/// Makes a call without waiting for its answer.
pub(crate) fn start(agent: &Agent, tool: &str, arguments: impl Display) -> JoinHandle<Answer> {
    let (agent, tool, arguments) = (agent.clone(), tool.to_owned(), arguments.to_string());
    tokio::spawn(async move { agent.call(&tool, arguments).await })
}

/// The approval that a call is told to wait for.
pub(crate) async fn ask(agent: &Agent, tool: &str, arguments: impl Display) -> String {
    let told = agent.call(tool, arguments).await.failure();
    assert_contains(&told, "Approval pending");
    let (_, rest) = told.split_once("decide approval ").unwrap();
    rest.chars().take_while(char::is_ascii_hexdigit).collect()
}

pub(crate) fn writes(path: &str, content: &str) -> Value {
    json!({"path": path, "content": content})
}
