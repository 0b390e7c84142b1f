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

use crate::auth::{CODE_LIFE, bearer};
use crate::runtime::links;
use crate::web::{Shared, json_response, refusal, unauthorized};

/// Trades a link's code, or an operator's token, for a session. A session cannot renew itself.
pub(super) async fn open(
    State(Shared { gateway, .. }): State<Shared>,
    sent: HeaderMap,
) -> Response {
    let issuer = match bearer(&sent) {
        Some(sent) => gateway.sessions.redeem(sent).await.or(Some(sent)),
        None => None,
    };
    let holder = |token| Some((token, gateway.setup().holders.operators.get(&token)?.name.clone()));
    let Some((issuer, operator)) = issuer.and_then(holder) else {
        return unauthorized("an operator's token, or the code of an unused sign-in link");
    };
    answer(gateway.sessions.open(issuer).await.map(|session| opened(&operator, &session)))
}

pub(super) fn opened(operator: &str, (token, session): &(String, StoredSession)) -> Value {
    tracing::info!("operator `{operator}` signed in to the console");
    json!({"token": token, "operator": operator, "expiresAtMs": session.expires_at_ms})
}

pub(super) async fn close(State(shared): State<Shared>, sent: HeaderMap) -> Response {
    let Some(session) = bearer(&sent) else { return unauthorized("the session's token") };
    answer(shared.gateway.sessions.close(session).await.map(|()| json!({})))
}

pub(super) async fn link(
    State(Shared { gateway, .. }): State<Shared>,
    sent: HeaderMap,
) -> Response {
    let issuer = bearer(&sent).filter(|it| gateway.setup().holders.operators.contains_key(it));
    let Some(issuer) = issuer else {
        return unauthorized("an operator's token, such as the one in admin.token");
    };
    let link = links::sign_in(&gateway, issuer).await;
    answer(link.map(|link| json!({"link": link, "validForSeconds": CODE_LIFE.as_secs()})))
}

pub(super) fn answer(outcome: Result<Value, Problem>) -> Response {
    let response = match outcome {
        Ok(body) => json_response(StatusCode::OK, body.to_string()),
        Err(problem) => refusal(StatusCode::SERVICE_UNAVAILABLE, &problem.message),
    };
    ([(CACHE_CONTROL, "no-store")], response).into_response()
}
