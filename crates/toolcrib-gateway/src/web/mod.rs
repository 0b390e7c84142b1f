//! The gateway's HTTP server: `/mcp` for agents, and the other routes for operators.

mod agents;
mod body;
mod callers;
mod console;
mod listener;
mod logins;
mod ports;
mod probes;
mod provider_token;
mod resource;
mod rpc;
mod socket;
mod tls;
mod traced;
mod workflows;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::response::Response;
use axum::routing::{any, get, post};
pub use callers::{LOCAL_KEY_HEADER, local_key};
use http::{HeaderMap, Request, StatusCode};
use hyper::body::Incoming;
pub use listener::serve;
pub use logins::login_page;
use opentelemetry_sdk::trace::SdkTracer;
pub use ports::Ports;
#[cfg(debug_assertions)]
pub use socket::fuzz;
use tokio_util::sync::CancellationToken;
use toolcrib_engine::TokenHash;
use toolcrib_mcp::server::Endpoint;
use toolcrib_serve::responses::{health, json_response, refusal, unauthorized};
use toolcrib_serve::{Disallowed, GateService};
use tower_service::Service;

use self::provider_token::EnabledByPrincipal;
use self::traced::{Caller, Traced};
use crate::admin::Context;
use crate::auth::bearer;
use crate::runtime::Gateway;
use crate::telemetry::Metrics;

/// What the operators' routes share.
#[derive(Clone)]
struct AppState {
    gateway: Arc<Gateway>,
    metrics: Arc<Metrics>,
    started: Instant,
    stopping: CancellationToken,
}

impl AppState {
    /// The operator whose own token a request carries. A console's session does not count.
    fn context(&self, headers: &HeaderMap) -> Option<Context> {
        let operator = self.gateway.setup().tokens.operators.get(&bearer(headers)?)?.clone();
        Some(Context { gateway: self.gateway.clone(), operator })
    }
}

/// Checks each request's `Host` and `Origin`, and sends it to its route.
struct Server {
    gateway: Arc<Gateway>,
    mcp: Endpoint<Traced>,
    enabled: Arc<EnabledByPrincipal>,
    router: Router,
    on_loopback: bool,
    local_key: TokenHash,
    is_traced: bool,
}

impl Server {
    fn new(
        state: AppState,
        sealing_key: [u8; 32],
        tracer: Option<SdkTracer>,
        on_loopback: bool,
    ) -> Self {
        let gateway = state.gateway.clone();
        let router = Router::new()
            .route("/healthz", get(health))
            .route("/readyz", get(probes::ready))
            .route("/metrics", get(probes::metrics))
            .route("/rpc", post(rpc::handle))
            .route("/api/tools/{id}", any(workflows::handle))
            .route("/ws", get(socket::upgrade))
            .merge(console::routes())
            .merge(logins::routes())
            .merge(resource::routes())
            .fallback(async || {
                refusal(StatusCode::NOT_FOUND, "nothing is here; agents connect to /mcp")
            })
            .with_state(state);
        let is_traced = tracer.is_some();
        let agents = GateService::new(sealing_key).with_tasks(gateway.database.clone());
        let mcp = Endpoint::new(Traced { agents, tracer });
        let local_key = TokenHash::of(&local_key(&sealing_key));
        Self { gateway, mcp, enabled: Arc::default(), router, on_loopback, local_key, is_traced }
    }

    async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Result<Response, Infallible> {
        // Dropped early, or a request that outlasts an edit would free the old one on this thread.
        let setup = self.gateway.setup();
        if let Some(header) = setup.host_check.refusal(request.headers(), self.on_loopback) {
            let why = match header {
                Disallowed::Host => {
                    "this Host is not allowed; see allowed_hosts and public_url under [server]"
                }
                Disallowed::Origin => {
                    "this Origin is not allowed; see allowed_origins under [server]"
                }
            };
            return Ok(refusal(StatusCode::FORBIDDEN, why));
        }
        // `/mcp` is the hot path, so it bypasses the router.
        if !matches!(request.uri().path(), "/mcp" | "/mcp/") {
            drop(setup);
            return Box::pin(self.router.clone().call(request)).await;
        }
        let mut agent = match self.caller(&setup, request.headers()).await {
            Ok(agent) => agent,
            Err(refusal) => return Ok(*refusal),
        };
        agent.is_local = self.is_local(&setup, request.headers());
        drop(setup);
        let agent = Arc::new(agent);
        let end_ms = callers::stream_end(&agent, &request);
        let caller = Caller::new(agent, self.is_traced.then(|| request.headers()));
        let response = self.mcp.handle(caller, request).await;
        Ok(response.map(|body| callers::until(end_ms, Body::new(body))))
    }
}
