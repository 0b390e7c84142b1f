//! `/session`: signing in and out.
//!
//! The session is not a cookie, since a browser sends a cookie of `localhost` to every port there.
//! The page keeps it in its origin's storage, and presents it in `connect`.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::header::CACHE_CONTROL;
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use toolcrib_engine::Problem;
use toolcrib_state::tokens::StoredSession;

use crate::auth::{CODE_TTL, SESSION_TTL, bearer};
use crate::runtime::links;
use crate::web::{AppState, json_response, refusal, unauthorized};

/// Trades a link's code, or an operator's token, for a session. A session cannot renew itself.
pub(super) async fn open(State(state): State<AppState>, headers: HeaderMap) -> Response {
    let gateway = state.gateway;
    let issuer = match bearer(&headers) {
        Some(token) => gateway.sessions.redeem(token).await.or(Some(token)),
        None => None,
    };
    let holder = |token| Some((token, gateway.setup().tokens.operators.get(&token)?.name.clone()));
    let Some((issuer, operator)) = issuer.and_then(holder) else {
        return unauthorized("an operator's token, or the code of an unused sign-in link");
    };
    let session = gateway.sessions.open(issuer, None, SESSION_TTL).await;
    respond(session.map(|session| opened(&operator, &session)))
}

pub(super) fn opened(operator: &str, (token, session): &(String, StoredSession)) -> Value {
    tracing::info!("operator `{operator}` signed in to the console");
    json!({"token": token, "operator": operator, "expiresAtMs": session.expires_at_ms})
}

pub(super) async fn close(State(state): State<AppState>, headers: HeaderMap) -> Response {
    let Some(session) = bearer(&headers) else { return unauthorized("the session's token") };
    respond(state.gateway.sessions.close(session).await.map(|()| json!({})))
}

pub(super) async fn link(State(state): State<AppState>, headers: HeaderMap) -> Response {
    let gateway = state.gateway;
    let issuer =
        bearer(&headers).filter(|token| gateway.setup().tokens.operators.contains_key(token));
    let Some(issuer) = issuer else {
        return unauthorized("an operator's token, such as the one in admin.token");
    };
    let link = links::sign_in(&gateway, issuer).await;
    respond(link.map(|link| json!({"link": link, "validForSeconds": CODE_TTL.as_secs()})))
}

pub(super) fn respond(outcome: Result<Value, Problem>) -> Response {
    let response = match outcome {
        Ok(body) => json_response(StatusCode::OK, body.to_string()),
        Err(problem) => refusal(StatusCode::SERVICE_UNAVAILABLE, &problem.message),
    };
    ([(CACHE_CONTROL, "no-store")], response).into_response()
}
