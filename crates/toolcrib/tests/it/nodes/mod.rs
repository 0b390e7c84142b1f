//! Several gateways on one PostgreSQL.

mod contract;
#[cfg(feature = "postgres-tests")]
mod copying;
#[cfg(feature = "postgres-tests")]
mod editing;
#[cfg(feature = "postgres-tests")]
mod outages;
#[cfg(feature = "postgres-tests")]
mod overtaking;
#[cfg(feature = "postgres-tests")]
mod side_by_side;
#[cfg(feature = "postgres-tests")]
mod starting;
#[cfg(feature = "postgres-tests")]
mod together;

use std::fmt::Display;

use serde_json::{Value, json};

use crate::oversight::scene::{NO_HOLD, Scene, ask, start};
use crate::support::*;

/// The first node, whose home the database starts from.
async fn first_node(url: &str, more: impl Display) -> Scene {
    Scene::within(Postgres::machine(), format!("{more}{}", Postgres::setting_for(url))).await
}

/// A further node, on which `ann` has the token that she has on `first`.
async fn next_node(url: &str, first: &Gateway) -> Gateway {
    let node = Postgres::node_at(url).await;
    node.share_token("ann", first).await;
    node
}

/// A workflow that gives `{answer}`.
fn answering(answer: &str) -> Value {
    let data = json!({"code": format!("return {{ answer: {answer} }}")});
    let node = json!({"id": "n", "type": "code", "position": {"x": 0, "y": 0}, "data": data});
    json!({"name": "Answer", "nodes": [node], "edges": []})
}

async fn save(gateway: &Gateway, id: &str, definition: Value) {
    gateway.rpc("workflow.save", json!({"id": id, "definition": definition})).await;
}

async fn records(gateway: &Gateway, filter: Value) -> Value {
    gateway.rpc("audit.list", filter).await["records"].take()
}

async fn problems(gateway: &Gateway) -> Value {
    gateway.rpc("gateway.status", json!({})).await["problems"].take()
}

async fn state(gateway: &Gateway, approval: &str) -> Value {
    gateway.rpc("approval.get", json!({"id": approval})).await["approval"]["state"].take()
}

async fn decide(gateway: &Gateway, id: &str, decision: &str) {
    gateway.rpc("approval.resolve", json!({"id": id, "decision": decision})).await;
}

/// A session's token, or the status of the refusal.
async fn sign_in(gateway: &Gateway, credential: &str) -> Result<String, u16> {
    let response = gateway.request("POST", "/session").bearer(credential).send().await;
    if response.status != 200 {
        return Err(response.status);
    }
    Ok(response.json().await["token"].as_str().unwrap().to_owned())
}

async fn opens_socket(gateway: &Gateway, token: &str) -> bool {
    Socket::open(gateway).await.request("connect", Socket::hello(token)).await.is_ok()
}
