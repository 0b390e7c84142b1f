//! Workflows: saved, offered, approved and run.

mod api_keys;
mod approvals;
mod callers;
mod commands;
mod inner_calls;
mod library;
mod rest;
mod results;
mod sandbox;
mod storage;
mod trials;

use serde_json::{Value, json};

use crate::support::*;

/// The client `agent` holds every tool, and a call that needs a person is pending at once.
const AGENT: &str = "[approvals]\nhold_seconds = 0\n[clients.agent]\ntoolsets = \"ALL\"\n";

/// A workflow of one node, `n`, whose result is all that `code` returns.
fn script(code: &str) -> Value {
    let node =
        json!({"id": "n", "type": "code", "position": {"x": 0, "y": 0}, "data": {"code": code}});
    json!({"name": "Script", "nodes": [node], "edges": []})
}

/// A [`script`] with more top-level keys.
fn script_with(code: &str, more: Value) -> Value {
    let (mut definition, Value::Object(more)) = (script(code), more) else {
        panic!("not an object")
    };
    definition.as_object_mut().unwrap().extend(more);
    definition
}

/// A workflow that calls these tools in turn, and gives the `text` of the last.
fn calling(tools: &[&str]) -> Value {
    let code = format!(
        "let text; for (const id of {tools:?}) ({{ text }} = await tools.call(id, {{}})); return {{ text }}"
    );
    script_with(&code, json!({"tools": tools}))
}

fn rule(tool: &str, then: &str) -> String {
    format!("[[rules]]\ntools = [{tool:?}]\nthen = {then:?}\n")
}

fn file(id: &str) -> String {
    format!(".toolcrib/tools/{id}/workflow.json")
}

/// A gateway whose source `up` can `look` and `wait`, which read, and `change`, which writes.
async fn with_upstream(more: &str) -> (Gateway, Upstream, Agent) {
    let upstream =
        Upstream::new(Era::Modern, [reading("look"), reading("wait"), writing("change")]);
    let gateway =
        Gateway::with(format!("{AGENT}[sources.up]\n{}\n{more}", upstream.over_http())).await;
    let agent = gateway.agent("agent", Era::Legacy).await;
    (gateway, upstream, agent)
}

async fn alone() -> (Gateway, Agent) {
    let gateway = Gateway::with(AGENT).await;
    let agent = gateway.agent("agent", Era::Legacy).await;
    (gateway, agent)
}

async fn save(gateway: &Gateway, id: &str, definition: Value) -> Value {
    gateway.rpc("workflow.save", json!({"id": id, "definition": definition})).await["workflow"]
        .take()
}

async fn call(agent: &Agent, id: &str) -> Answer {
    agent.call(&format!("workflow__{id}"), "{}").await
}

/// The names of the tools that the upstream was asked to run.
fn ran(upstream: &Upstream) -> Vec<String> {
    upstream.calls().iter().map(|call| call.get("name").unwrap().to().unwrap()).collect()
}

/// The log's records of calls, oldest first.
async fn logged(gateway: &Gateway) -> Vec<Value> {
    let page = gateway.rpc("audit.list", json!({"kind": "call", "limit": 1000})).await;
    let mut records = page["records"].as_array().unwrap().clone();
    records.sort_by_key(|record| record["id"].as_i64());
    records
}

async fn problems(gateway: &Gateway) -> String {
    each(&gateway.rpc("gateway.status", json!({})).await["problems"], "message").join("\n")
}
