//! The OAuth callback and the client metadata document. Neither takes a token: the callback is
//! authenticated by its `state`.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use http::header::{CACHE_CONTROL, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use http::{StatusCode, Uri};
use tokio::time::{sleep, timeout};
use toolcrib_engine::Problem;

use super::{AppState, json_response, refusal};
use crate::admin::Context;
use crate::admin::sources::logins::Finish;
use crate::auth::oauth::Callback;
use crate::auth::{ADMIN, Operator};
use crate::login::{Attempt, CALLBACK_PATH, DOCUMENT_PATH, Login, client_document};
use crate::runtime::{Gateway, links};

/// With several nodes, the callback can arrive before this node has loaded the login attempt.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(super) fn routes() -> Router<AppState> {
    Router::new().route(CALLBACK_PATH, get(callback)).route(DOCUMENT_PATH, get(document))
}

async fn callback(State(AppState { gateway, .. }): State<AppState>, url: Uri) -> Response {
    let query = url.query().unwrap_or_default();
    let Some((login, attempt)) = pending_attempt(&gateway, query).await else {
        return login_page(Err(&Problem::new("no login is waiting for this answer")));
    };
    let name = &login.source;
    let finish =
        Finish { name: name.clone(), client: login.client.clone(), callback: query.into() };
    let Some(operator) = initiator(&gateway, &attempt) else {
        let gone = "the operator who began this login has been removed or signed out";
        return login_page(Err(&Problem::new(gone)));
    };
    let finished = Context { gateway, operator }.call(finish).await;
    if attempt.from_console {
        // The source's page tells how it went. Relative, as a proxy may add a path.
        return Redirect::to(&format!("../#/sources/{name}")).into_response();
    }
    login_page(finished.map_err(Problem::from).as_ref().map(|_| name.as_str()))
}

/// Whoever began `attempt`, with the rights that they have now.
fn initiator(gateway: &Gateway, attempt: &Attempt) -> Option<Operator> {
    match attempt.credential() {
        Some(credential) => gateway.setup().operator(&gateway.sessions, credential),
        None => (attempt.operator == ADMIN).then(Operator::admin),
    }
}

/// Reads only from memory, so that unauthenticated requests put no load on the store.
async fn pending_attempt(gateway: &Gateway, query: &str) -> Option<(Arc<Login>, Attempt)> {
    let callback = Callback::parse(query);
    let answered =
        |login: &Arc<Login>| Some((login.clone(), login.stored.attempt_for(&callback)?.clone()));
    poll(|| gateway.setup().logins.values().find_map(answered)).await
}

async fn poll<T>(look: impl Fn() -> Option<T>) -> Option<T> {
    let looking = async {
        loop {
            if let Some(found) = look() {
                return found;
            }
            sleep(POLL_INTERVAL).await;
        }
    };
    timeout(ATTEMPT_TIMEOUT, looking).await.ok()
}

/// What a browser is told at the end of a login to this source. Plain text, since it can quote an
/// authorization server.
pub fn login_page(outcome: Result<&str, &Problem>) -> Response {
    let headers = [
        (CACHE_CONTROL, "no-store"),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    let (status, text) = match outcome {
        Ok(name) => (StatusCode::OK, format!("Logged in to `{name}`. You can close this page.")),
        Err(problem) => (StatusCode::BAD_REQUEST, format!("Not logged in: {problem}")),
    };
    (status, headers, format!("toolcrib\n\n{text}\n")).into_response()
}

async fn document(State(AppState { gateway, .. }): State<AppState>) -> Response {
    match links::base_url(&gateway).filter(|url| url.starts_with("https://")) {
        Some(url) => json_response(StatusCode::OK, client_document(&url).to_string()),
        None => refusal(StatusCode::NOT_FOUND, "only a gateway with an https:// URL has this"),
    }
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::timed;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_logins_answer_waits_3_seconds_for_its_attempt() {
        for (delay_ms, expected) in [(3000, Some(())), (3001, None)] {
            let heard = tokio::time::Instant::now() + Duration::from_millis(delay_ms);
            let look = || (tokio::time::Instant::now() >= heard).then_some(());
            assert_eq!(timed(poll(look)).await, (Duration::from_secs(3), expected));
        }
    }
}
