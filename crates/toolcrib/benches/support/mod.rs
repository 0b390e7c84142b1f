//! Sends MCP requests straight into a server's routes, with no socket between.

use axum::body::{Body, to_bytes};
use serde_json::{Value, json};
use toolcrib::BoxError;
use tower_service::Service;

/// The result of a request by the holder of `token`: of 2026-07-28, unless it is `initialize`.
pub(crate) async fn request(
    routes: &mut axum::Router,
    token: &str,
    method: &str,
    mut params: Value,
) -> Result<Value, BoxError> {
    let mut post = http::Request::post("/mcp")
        .header("host", "localhost")
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream")
        .header("authorization", format!("Bearer {token}"));
    if method != "initialize" {
        post = post.header("mcp-protocol-version", "2026-07-28").header("mcp-method", method);
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
    }
    if let Some(name) = params["name"].as_str() {
        post = post.header("mcp-name", name);
    }
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let response = routes.call(post.body(Body::from(message.to_string()))?).await?;
    let body = to_bytes(response.into_body(), usize::MAX).await?;
    // A slow answer comes as an event stream, in which it is the last message.
    let body = std::str::from_utf8(&body)?;
    let last = body.lines().rev().find_map(|line| line.strip_prefix("data:"));
    let mut answer: Value = serde_json::from_str(last.unwrap_or(body))?;
    Ok(answer.get_mut("result").ok_or(body)?.take())
}
