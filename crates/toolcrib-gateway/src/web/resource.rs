//! `/mcp` as an OAuth protected resource: where clients learn of the identity provider, and how
//! they are turned away.

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::StatusCode;
use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use serde_json::json;

use super::{AppState, json_response, refusal, unauthorized};
use crate::auth::oidc::{AuthError, Identity};
use crate::runtime::{Gateway, links};

const METADATA: &str = "/.well-known/oauth-protected-resource";

pub(super) fn routes() -> Router<AppState> {
    // What follows is the path of `/mcp` as clients see it, which a proxy may have made longer.
    Router::new()
        .route(METADATA, get(metadata))
        .route(&format!("{METADATA}/{{*path}}"), get(metadata))
}

/// The resource URL, which is the default audience of tokens.
pub(super) fn url(gateway: &Gateway) -> String {
    format!("{}/mcp", links::base_url(gateway).unwrap_or_default())
}

async fn metadata(State(AppState { gateway, .. }): State<AppState>) -> Response {
    let setup = gateway.setup();
    let Some(Identity { spec, .. }) = setup.identity.as_deref() else {
        return refusal(StatusCode::NOT_FOUND, "this gateway has no identity provider");
    };
    let mut document = json!({
        "resource": url(&gateway),
        "resource_name": "toolcrib",
        "authorization_servers": [spec.issuer],
        "bearer_methods_supported": ["header"],
    });
    let scopes = spec.scopes_to_request();
    if let (Some(fields), false) = (document.as_object_mut(), scopes.is_empty()) {
        fields.insert("scopes_supported".to_owned(), json!(scopes));
    }
    json_response(StatusCode::OK, document.to_string())
}

/// The response to a request that failed authentication. `error` is `None` if it had no token.
pub(super) fn challenge(
    gateway: &Gateway,
    identity: Option<&Identity>,
    error: Option<AuthError>,
) -> Response {
    let Some(identity) = identity else {
        return unauthorized("a client's token, from `toolcrib client add`");
    };
    let (status, code) = match &error {
        None => (StatusCode::UNAUTHORIZED, None),
        Some(AuthError::Invalid(_)) => (StatusCode::UNAUTHORIZED, Some("invalid_token")),
        Some(AuthError::InsufficientScope(_)) => {
            (StatusCode::FORBIDDEN, Some("insufficient_scope"))
        }
        // Neither has a challenge, since signing in again would not help.
        Some(AuthError::Forbidden(why)) => return refusal(StatusCode::FORBIDDEN, why),
        Some(outage @ AuthError::Unavailable) => {
            let refusal = refusal(StatusCode::SERVICE_UNAVAILABLE, &outage.to_string());
            return ([(RETRY_AFTER, "10")], refusal).into_response();
        }
    };
    let metadata = format!("{}{METADATA}/mcp", links::base_url(gateway).unwrap_or_default());
    let scope = Some(identity.spec.scopes_to_request().join(" ")).filter(|scope| !scope.is_empty());
    let parameters =
        [("error", code), ("resource_metadata", Some(&metadata)), ("scope", scope.as_deref())];
    let present =
        parameters.iter().filter_map(|(key, value)| Some(format!("{key}=\"{}\"", (*value)?)));
    let challenge = format!("Bearer {}", present.collect::<Vec<_>>().join(", "));
    let message = error.map_or_else(
        || format!("sign in at {}, or send a client's token", identity.spec.issuer),
        |error| error.to_string(),
    );
    ([(WWW_AUTHENTICATE, challenge)], refusal(status, &message)).into_response()
}
