//! What an authorization server sees of the gateway. Neither route takes a token: the callback's
//! `state` is its credential.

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

use super::{Shared, json_response, refusal};
use crate::admin::Context;
use crate::admin::logins::Finish;
use crate::auth::Operator;
use crate::auth::oauth::Callback;
use crate::login::{Attempt, CALLBACK_PATH, DOCUMENT_PATH, Login, client_document};
use crate::runtime::{Gateway, links};

/// A browser can be back before this node has heard that another began the login.
const NEWS_PATIENCE: Duration = Duration::from_secs(3);
const NEWS_RETRY: Duration = Duration::from_millis(100);

pub(super) fn routes() -> Router<Shared> {
    Router::new().route(CALLBACK_PATH, get(callback)).route(DOCUMENT_PATH, get(document))
}

async fn callback(State(Shared { gateway, .. }): State<Shared>, url: Uri) -> Response {
    let query = url.query().unwrap_or_default();
    let Some((login, attempt)) = awaiting(&gateway, query).await else {
        return login_page(Err(&Problem::new("no login is waiting for this answer")));
    };
    let name = &login.source;
    let finish =
        Finish { name: name.clone(), client: login.client.clone(), callback: query.into() };
    let operator = Operator { name: attempt.operator, ..Operator::admin() };
    let context = Context { gateway, operator };
    let finished = context.call(finish).await;
    if attempt.from_console {
        // The source's page tells how it went. Relative, as a proxy may add a path.
        return Redirect::to(&format!("../#/sources/{name}")).into_response();
    }
    login_page(finished.map_err(Problem::from).as_ref().map(|_| name.as_str()))
}

/// Looks only in memory, so that a stranger's request costs the store nothing.
async fn awaiting(gateway: &Gateway, query: &str) -> Option<(Arc<Login>, Attempt)> {
    let callback = Callback::parse(query);
    let answered = |it: &Arc<Login>| Some((it.clone(), it.stored.attempt_for(&callback)?.clone()));
    once_heard_of(|| gateway.setup().logins.values().find_map(answered)).await
}

async fn once_heard_of<T>(look: impl Fn() -> Option<T>) -> Option<T> {
    let looking = async {
        loop {
            if let Some(found) = look() {
                return found;
            }
            sleep(NEWS_RETRY).await;
        }
    };
    timeout(NEWS_PATIENCE, looking).await.ok()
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

async fn document(State(Shared { gateway, .. }): State<Shared>) -> Response {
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
            assert_eq!(timed(once_heard_of(look)).await, (Duration::from_secs(3), expected));
        }
    }
}
