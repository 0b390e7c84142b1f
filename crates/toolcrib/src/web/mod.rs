//! The gateway's entrances over HTTP: `/mcp` for agents, and the rest for operators.

mod agents;
mod console;
mod listener;
mod pending;
mod ports;
mod probes;
mod rpc;
mod socket;
mod tls;
mod traced;
mod workflows;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::response::Response;
use axum::routing::{any, get, post};
use http::{HeaderMap, Request, StatusCode};
use hyper::body::Incoming;
pub(crate) use listener::serve;
use opentelemetry_sdk::trace::SdkTracer;
pub(crate) use pending::pending_result;
pub(crate) use ports::Ports;
pub(crate) use tls::Tls;
use tokio_util::sync::CancellationToken;
use toolcrib_mcp::server::Endpoint;
use tower_service::Service;

use self::agents::Configured;
use self::traced::{Caller, Traced};
use crate::agents::Agents;
use crate::auth::{ANONYMOUS, bearer};
use crate::gateway::{Gateway, Setup};
use crate::serving::{health, json_response, refusal, unauthorized};
use crate::telemetry::Metrics;

/// What the operators' routes share.
#[derive(Clone)]
struct Shared {
    gateway: Arc<Gateway>,
    metrics: Arc<Metrics>,
    started: Instant,
    stopping: CancellationToken,
}

/// Checks each request's `Host` and `Origin`, and sends it to its route.
struct Entrances {
    gateway: Arc<Gateway>,
    mcp: Endpoint<Traced>,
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
            .fallback(async || {
                refusal(StatusCode::NOT_FOUND, "nothing is here; agents connect to /mcp")
            })
            .with_state(shared);
        let is_traced = tracer.is_some();
        let mcp = Endpoint::new(Traced { agents: Agents::new(sealing_key), tracer });
        Self { gateway, mcp, operators, on_loopback, is_traced }
    }

    async fn enter(self: Arc<Self>, request: Request<Incoming>) -> Result<Response, Infallible> {
        let setup = self.gateway.setup();
        if let Some(why) = setup.guard.refusal(request.headers(), self.on_loopback) {
            return Ok(refusal(StatusCode::FORBIDDEN, why));
        }
        // Every call comes this way, so it does not go through the router.
        if !matches!(request.uri().path(), "/mcp" | "/mcp/") {
            return Box::pin(self.operators.clone().call(request)).await;
        }
        let Some(name) = self.client(&setup, request.headers()) else {
            return Ok(unauthorized("a client's token, from `toolcrib client add`"));
        };
        let agent = Arc::new(Configured { gateway: self.gateway.clone(), name });
        let caller = Caller::new(agent, self.is_traced.then(|| request.headers()));
        Ok(self.mcp.handle(caller, request).await.map(axum::body::Body::new))
    }

    /// Wrong credentials are never taken for none.
    fn client(&self, setup: &Setup, headers: &HeaderMap) -> Option<Arc<str>> {
        if headers.contains_key(http::header::AUTHORIZATION) {
            return setup.holders.clients.get(&bearer(headers)?).cloned();
        }
        let is_welcome = setup.definitions.config.spec.clients.contains_key(ANONYMOUS)
            && setup.guard.is_local(headers, self.on_loopback);
        is_welcome.then(|| ANONYMOUS.into())
    }
}
