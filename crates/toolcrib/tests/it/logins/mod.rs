//! Logging in to upstreams that want OAuth.

mod flow;
mod hosted;
#[cfg(feature = "postgres-tests")]
mod nodes;
mod providers;
mod renewal;
mod stand_in;

use serde_json::{Value, json};

use self::hosted::Hosted;
use crate::support::{Answer, Era, Gateway, Request};

/// The source `up`, continued by `more`, and the clients `ann` and `ben`.
fn config(hosted: &Hosted, more: &str) -> String {
    format!(
        "clients.ann.toolsets = 'ALL'\nclients.ben.toolsets = 'ALL'\n\
         [sources.up]\nurl = '{}/mcp'\n{more}",
        hosted.url
    )
}

/// The status and the page that a browser gets at `url`.
async fn visit(url: &str) -> (u16, String) {
    let url: http::Uri = url.parse().unwrap();
    let (address, path) = (url.authority().unwrap(), url.path_and_query().unwrap());
    let response = Request::new(address.as_str(), "GET", path.as_str()).send().await;
    (response.status, response.text().await)
}

/// The URL that the browser of a new login is sent back to.
async fn begin(gateway: &Gateway, hosted: &Hosted, mut params: Value) -> String {
    params["name"] = "up".into();
    hosted.authorize(gateway.rpc("source.login", params).await["url"].as_str().unwrap())
}

async fn log_in(gateway: &Gateway, hosted: &Hosted, params: Value) {
    let (status, page) = visit(&begin(gateway, hosted, params).await).await;
    assert_eq!(status, 200, "{page}");
    source(gateway).await;
}

async fn logged_in(hosted: &Hosted) -> Gateway {
    let gateway = Gateway::with(config(hosted, "")).await;
    log_in(&gateway, hosted, json!({})).await;
    gateway
}

/// Once it has started or failed.
async fn source(gateway: &Gateway) -> Value {
    gateway.rpc("source.status", json!({"name": "up", "wait": true})).await["source"].take()
}

async fn whoami(gateway: &Gateway, client: &str) -> Answer {
    gateway.agent(client, Era::Modern).await.call("up__whoami", "{}").await
}
