//! The gateway's entrances over HTTP: `/mcp` for agents, and the rest for operators.

mod agents;
mod body;
mod callers;
mod console;
mod listener;
mod logins;
mod ports;
mod probes;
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
use http::{HeaderMap, Request, StatusCode};
use hyper::body::Incoming;
pub use listener::serve;
pub use logins::login_page;
use opentelemetry_sdk::trace::SdkTracer;
pub use ports::Ports;
#[cfg(debug_assertions)]
pub use socket::fuzz;
use tokio_util::sync::CancellationToken;
use toolcrib_mcp::server::Endpoint;
use toolcrib_serve::responses::{health, json_response, refusal, unauthorized};
use toolcrib_serve::{Disallowed, GateService};
use tower_service::Service;

use self::callers::Enabled;
use self::traced::{Caller, Traced};
use crate::admin::Context;
use crate::auth::bearer;
use crate::runtime::Gateway;
use crate::telemetry::Metrics;

/// What the operators' routes share.
#[derive(Clone)]
struct Shared {
    gateway: Arc<Gateway>,
    metrics: Arc<Metrics>,
    started: Instant,
    stopping: CancellationToken,
}

impl Shared {
    /// The operator whose own token a request carries. A console's session does not count.
    fn context(&self, headers: &HeaderMap) -> Option<Context> {
        let operator = self.gateway.setup().holders.operators.get(&bearer(headers)?)?.clone();
        Some(Context { gateway: self.gateway.clone(), operator })
    }
}

/// Checks each request's `Host` and `Origin`, and sends it to its route.
struct Entrances {
    gateway: Arc<Gateway>,
    mcp: Endpoint<Traced>,
    enabled: Arc<Enabled>,
    operators: Router,
    on_loopback: bool,
    is_traced: bool,
}

impl Entrances {
    fn new(
        shared: Shared,
        sealing_key: [u8; 32],
        tracer: Option<SdkTracer>,
        on_loopback: bool,
    ) -> Self {
        let gateway = shared.gateway.clone();
        let operators = Router::new()
            .route("/healthz", get(health))
            .route("/readyz", get(probes::ready))
            .route("/metrics", get(probes::metrics))
            .route("/rpc", post(rpc::answer))
            .route("/api/tools/{id}", any(workflows::answer))
            .route("/ws", get(socket::upgrade))
            .merge(console::routes())
            .merge(logins::routes())
            .merge(resource::routes())
            .fallback(async || {
                refusal(StatusCode::NOT_FOUND, "nothing is here; agents connect to /mcp")
            })
            .with_state(shared);
        let is_traced = tracer.is_some();
        let mcp = Endpoint::new(Traced { agents: GateService::new(sealing_key), tracer });
        Self { gateway, mcp, enabled: Arc::default(), operators, on_loopback, is_traced }
    }

    async fn enter(self: Arc<Self>, request: Request<Incoming>) -> Result<Response, Infallible> {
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
        // Every call comes this way, so it does not go through the router.
        if !matches!(request.uri().path(), "/mcp" | "/mcp/") {
            return Box::pin(self.operators.clone().call(request)).await;
        }
        let agent = match self.caller(&setup, request.headers()).await {
            Ok(agent) => Arc::new(agent),
            Err(refusal) => return Ok(*refusal),
        };
        let end_ms = callers::stream_end(&agent, &request);
        let caller = Caller::new(agent, self.is_traced.then(|| request.headers()));
        let response = self.mcp.handle(caller, request).await;
        Ok(response.map(|body| callers::until(end_ms, Body::new(body))))
    }
}
