//! The web console's routes: its files, and signing in. All else that it does goes through `/ws`.

mod assets;
mod provider;
mod session;

use axum::Router;
use axum::routing::{get, post};

use super::Shared;

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/", get(assets::page))
        .route("/assets/{name}", get(assets::file))
        .route("/session", post(session::open).delete(session::close))
        .route("/session/link", post(session::link))
        .route("/session/provider", get(provider::describe).post(provider::begin))
        .route("/session/callback", get(provider::arrive).post(provider::finish))
}
