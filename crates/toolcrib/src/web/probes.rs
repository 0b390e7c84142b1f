//! `/readyz` for load balancers, and `/metrics` for Prometheus.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use serde_json::json;

use super::{Shared, json_response, refusal, unauthorized};
use crate::admin::Context;
use crate::auth::Scope;
use crate::telemetry::Metrics;

/// Anyone may ask, so it names no cause beyond the store. Sources do not count: one that fails
/// costs only its own tools, and would on any node.
pub(super) async fn ready(State(shared): State<Shared>) -> Response {
    let reason = if shared.stopping.is_cancelled() {
        "the gateway is stopping"
    } else if shared.gateway.store_health().is_err() {
        "the store is unavailable"
    } else {
        return json_response(StatusCode::OK, r#"{"ok":true}"#);
    };
    let body = json!({"ok": false, "reason": reason});
    json_response(StatusCode::SERVICE_UNAVAILABLE, body.to_string())
}

pub(super) async fn metrics(State(shared): State<Shared>, sent: HeaderMap) -> Response {
    let Some(Context { operator, .. }) = shared.context(&sent) else {
        return unauthorized("the token of an operator who has operator.read");
    };
    if !operator.may(Scope::Read) {
        return refusal(StatusCode::FORBIDDEN, &format!("missing scope: {}", Scope::Read));
    }
    ([(CONTENT_TYPE, Metrics::MEDIA_TYPE)], shared.metrics.scrape().await).into_response()
}
