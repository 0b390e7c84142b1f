//! All of MCP beyond plain calls, between clients and upstreams of either era.

mod apps;
mod contents;
mod credentials;
mod instructions;
mod pinned_texts;
mod questions;
mod subscriptions;
mod tasks;
mod transports;

use serde_json::{Value, json};

use crate::support::{Agent, Era, Gateway, Upstream};

/// Every way to reach an upstream of this era.
fn ways(era: Era) -> Vec<fn(&Upstream) -> String> {
    let mut ways: Vec<fn(&Upstream) -> String> = vec![Upstream::over_stdio, Upstream::over_http];
    if era == Era::Legacy {
        ways.push(Upstream::over_old_http);
    }
    ways
}

/// A gateway with the source `up`, and the clients `one` and `two`, which have everything.
async fn gateway_for(source: &str) -> Gateway {
    let clients = "[clients.one]\ntoolsets = \"ALL\"\ntoken = \"token-of-one\"\n\
                   [clients.two]\ntoolsets = \"ALL\"\ntoken = \"token-of-two\"";
    Gateway::with(format!("{clients}\n[sources.up]\n{source}")).await
}

async fn agent(gateway: &Gateway, client: &str, era: Era, capabilities: Value) -> Agent {
    let post = gateway.request("POST", "/mcp").bearer(&format!("token-of-{client}"));
    Agent::connect_with(post, era, capabilities).await
}

async fn plain(gateway: &Gateway, client: &str, era: Era) -> Agent {
    agent(gateway, client, era, json!({})).await
}

/// An upstream with the prompt `greet`, these resources and one template.
fn library(era: Era, uris: &[&str], template: &str) -> Upstream {
    let upstream = Upstream::new(era, [crate::support::reading("look")]);
    let resources: Vec<_> = uris.iter().map(|uri| json!({"uri": uri, "name": "it"})).collect();
    upstream.script(|script| {
        script.lists.extend([
            ("prompts", json!([{"name": "greet", "x-extra": 1}])),
            ("resources", json!(resources)),
            ("resourceTemplates", json!([{"uriTemplate": template, "name": "any"}])),
        ]);
    });
    upstream
}

/// The `tool` and `status` of each call in the log, oldest first.
async fn logged(gateway: &Gateway) -> Vec<String> {
    let log = gateway.rpc("audit.list", json!({"kind": "call"})).await;
    let line =
        |it: &Value| format!("{} {}", it["tool"].as_str().unwrap(), it["status"].as_str().unwrap());
    log["records"].as_array().unwrap().iter().rev().map(line).collect()
}
