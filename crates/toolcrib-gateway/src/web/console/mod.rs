//! The web console's routes: its files, and signing in. All else that it does goes through `/ws`.

mod assets;
mod provider;
mod session;

use axum::Router;
use axum::routing::{get, post};

use super::AppState;

pub(super) fn routes() -> Router<AppState> {
    Router::new()
        .route("/", get(assets::page))
        .route("/assets/{name}", get(assets::file))
        .route("/session", post(session::open).delete(session::close))
        .route("/session/link", post(session::link))
        .route("/session/provider", get(provider::describe).post(provider::begin))
        .route("/session/callback", get(provider::redirect).post(provider::finish))
}
