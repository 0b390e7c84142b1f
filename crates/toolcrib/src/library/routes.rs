//! A library server's HTTP routes.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{ConnectInfo, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use http::StatusCode;
use http::header::{CONTENT_TYPE, HOST};
use serde_json::json;
use toolcrib_serve::responses::{health, refusal, unauthorized};

use super::Core;
use super::request_client::RequestClient;
use super::resolved::Rejection;

#[derive(Clone)]
struct Mount {
    core: Arc<Core>,
    /// Unknown when the application does the listening.
    on_loopback: Option<bool>,
}

pub(super) fn router<S>(core: Arc<Core>, on_loopback: Option<bool>) -> Router<S> {
    let mount = Mount { core, on_loopback };
    Router::new()
        .route("/mcp", any(mcp))
        .route("/healthz", get(health))
        .route("/.well-known/mcp-config", get(config_schema))
        .route_layer(from_fn_with_state(mount.clone(), guard))
        .with_state(mount)
}

async fn guard(State(mount): State<Mount>, mut request: Request, next: Next) -> Response {
    // HTTP/2 has it in the URI.
    let authority = request.uri().authority();
    if let Some(host) = authority.and_then(|host| host.as_str().parse::<http::HeaderValue>().ok()) {
        request.headers_mut().entry(HOST).or_insert(host);
    }
    match mount.core.host_check.refusal(request.headers(), mount.on_loopback == Some(true)) {
        Some(header) => {
            let why = format!(
                "this {header:?} is not allowed; see `Options::allow_host` and `allow_origin`"
            );
            refusal(StatusCode::FORBIDDEN, &why)
        }
        None => next.run(request).await,
    }
}

async fn config_schema(State(Mount { core, .. }): State<Mount>) -> Response {
    let empty = json!({"type": "object", "properties": {}});
    let schema = core.options.config_schema.as_ref().unwrap_or(&empty);
    ([(CONTENT_TYPE, "application/schema+json")], schema.to_string()).into_response()
}

async fn mcp(State(Mount { core, on_loopback }): State<Mount>, request: Request) -> Response {
    // Closing waits for a request from here, and not only once its client is known.
    let _in_flight = core.busy.token();
    if core.stopping.is_cancelled() {
        return refusal(StatusCode::SERVICE_UNAVAILABLE, "the server is closed");
    }
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
    let on_loopback =
        on_loopback.or(peer.map(|peer| peer.ip().to_canonical().is_loopback())) == Some(true);
    let (head, body) = request.into_parts();
    let is_trusted =
        core.options.trusts_client_id || core.host_check.is_local(&head.headers, on_loopback);
    let resolved = match core.identify(&head.headers, is_trusted).await {
        Ok(resolved) => resolved,
        Err(Rejection::Unauthorized) => return unauthorized("a token that this server knows"),
        Err(Rejection::LongId) => {
            return refusal(StatusCode::BAD_REQUEST, "`mcp-client-id` is longer than 256 bytes");
        }
        Err(Rejection::Unavailable) => {
            let why = "this client's permissions cannot be looked up now";
            return refusal(StatusCode::SERVICE_UNAVAILABLE, why);
        }
        Err(Rejection::BareId) => {
            let why = "`mcp-client-id` alone is trusted only from the server's own machine; see `Options::trust_client_id_header`";
            return refusal(StatusCode::FORBIDDEN, why);
        }
    };
    let client = Arc::new(RequestClient::new(core.clone(), resolved, &head.headers, is_trusted));
    core.endpoint.handle(client, Request::from_parts(head, body)).await.map(axum::body::Body::new)
}
