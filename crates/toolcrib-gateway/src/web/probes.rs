//! `/readyz` for load balancers, and `/metrics` for Prometheus.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use serde_json::json;
use toolcrib_state::tokens::Scope;

use super::{AppState, json_response, refusal, unauthorized};
use crate::admin::Context;
use crate::telemetry::Metrics;

/// Unauthenticated, so it reveals only the store's state. Sources are not checked: a failed one
/// affects only its own tools, and would fail on any node.
pub(super) async fn ready(State(state): State<AppState>) -> Response {
    let body = if state.stopping.is_cancelled() {
        json!({"ok": false, "reason": "the gateway is stopping"})
    } else if let Some(damage) = state.gateway.database.damage() {
        let reason = "the store is unavailable: state.db is lost or damaged";
        json!({"ok": false, "reason": reason, "hint": damage.hint})
    } else if state.gateway.store_health().is_err() {
        json!({"ok": false, "reason": "the store is unavailable"})
    } else {
        return json_response(StatusCode::OK, r#"{"ok":true}"#);
    };
    json_response(StatusCode::SERVICE_UNAVAILABLE, body.to_string())
}

pub(super) async fn metrics(State(state): State<AppState>, headers: HeaderMap) -> Response {
    let Some(Context { operator, .. }) = state.context(&headers) else {
        return unauthorized("the token of an operator who has operator.read");
    };
    if !operator.may(Scope::Read) {
        return refusal(StatusCode::FORBIDDEN, &format!("missing scope: {}", Scope::Read));
    }
    ([(CONTENT_TYPE, Metrics::MEDIA_TYPE)], state.metrics.scrape().await).into_response()
}
