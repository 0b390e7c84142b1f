//! `/session/provider` and `/session/callback`: signing in through the identity provider.

use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::header::{AUTHORIZATION, CACHE_CONTROL};
use http::{HeaderMap, StatusCode, Uri};
use serde_json::json;
use toolcrib_engine::{Problem, random};
use toolcrib_serve::bearer_token;

use super::session::{opened, respond};
use crate::auth::oidc::{AuthError, Console, Identity};
use crate::runtime::{Gateway, Setup, links};
use crate::web::{AppState, refusal};

pub(super) struct Refused(StatusCode, String);

/// The provider's host, for the sign-in page to offer, or `null`.
pub(super) async fn describe(State(AppState { gateway, .. }): State<AppState>) -> Response {
    let issuer = configured(&gateway.setup())
        .ok()
        .and_then(|(identity, _)| identity.spec.issuer.parse().ok());
    respond(Ok(json!({"provider": issuer.as_ref().and_then(Uri::host)})))
}

/// Returns a ticket for the page to keep, and the URL to go to.
pub(super) async fn begin(
    State(AppState { gateway, .. }): State<AppState>,
) -> Result<Response, Refused> {
    let setup = gateway.setup();
    let (identity, console) = configured(&setup)?;
    let ticket = hex::encode(random()?);
    let url = identity.begin_sign_in(console, &ticket, &callback(&gateway)).await?;
    Ok(respond(Ok(json!({"ticket": ticket, "url": url}))))
}

/// Hands the provider's answer to the page, which has the ticket that it needs.
pub(super) async fn redirect(uri: Uri) -> Response {
    let page = format!("../#/signed-in?{}", uri.query().unwrap_or_default());
    ([(CACHE_CONTROL, "no-store")], Redirect::to(&page)).into_response()
}

/// Trades the provider's answer, in the query, and the ticket, as the bearer token, for a session.
pub(super) async fn finish(
    State(AppState { gateway, .. }): State<AppState>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, Refused> {
    let setup = gateway.setup();
    let (identity, console) = configured(&setup)?;
    let ticket = headers.get(AUTHORIZATION).and_then(bearer_token).ok_or_else(|| {
        Refused(StatusCode::UNAUTHORIZED, "this sign-in was not begun in this tab".to_owned())
    })?;
    let query = uri.query().unwrap_or_default();
    let person = identity.finish_sign_in(console, ticket, &callback(&gateway), query).await?;
    let issuer = identity.issuer_for(&person);
    let name = person.subject.clone();
    let session = gateway.sessions.open(issuer, Some(person), console.session_ttl()).await?;
    Ok(respond(Ok(opened(&name, &session))))
}

fn configured(setup: &Setup) -> Result<(&Identity, &Console), Refused> {
    let both =
        setup.identity.as_deref().and_then(|identity| Some((identity, identity.console.as_ref()?)));
    both.ok_or_else(|| {
        Refused(StatusCode::NOT_FOUND, "[identity.console] is not set up".to_owned())
    })
}

fn callback(gateway: &Gateway) -> String {
    format!("{}/session/callback", links::base_url(gateway).unwrap_or_default())
}

impl From<AuthError> for Refused {
    fn from(error: AuthError) -> Self {
        let status = match error {
            AuthError::Invalid(_) => StatusCode::UNAUTHORIZED,
            AuthError::InsufficientScope(_) | AuthError::Forbidden(_) => StatusCode::FORBIDDEN,
            AuthError::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, error.to_string())
    }
}

impl From<Problem> for Refused {
    fn from(problem: Problem) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, problem.message)
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        refusal(self.0, &self.1)
    }
}
