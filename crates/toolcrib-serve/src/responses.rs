//! Plain HTTP answers.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use serde_json::json;

/// The answer at `/healthz`.
#[expect(clippy::unused_async, reason = "it is a route's handler")]
pub async fn health() -> Response {
    json_response(StatusCode::OK, r#"{"ok":true}"#)
}

pub fn json_response(status: StatusCode, body: impl Into<axum::body::Body>) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body.into()).into_response()
}

/// In the shape of a JSON-RPC error, which both kinds of client can show.
pub fn refusal(status: StatusCode, message: &str) -> Response {
    let error =
        json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32600, "message": message}});
    json_response(status, error.to_string())
}

/// A 401 that names the credential that is `needed`.
pub fn unauthorized(needed: &str) -> Response {
    let message = format!("send `Authorization: Bearer` with {needed}");
    ([(WWW_AUTHENTICATE, "Bearer realm=\"toolcrib\"")], refusal(StatusCode::UNAUTHORIZED, &message))
        .into_response()
}
