//! Keeps connections to one origin open between requests.

use std::error::Error as _;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::header::SERVER;
use http::{HeaderMap, Request, Response};
use http_body_util::Full;
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use crate::body::Body;
use crate::connector::{Connector, Route};
use crate::error::{Error, root_cause};

/// A request that crosses the server's closing of an idle connection fails, and cannot be sent
/// again. So the client closes first, and load balancers commonly wait for 60 seconds.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);
/// For a pinned address, which can be any server, and so may close much sooner without saying so.
const PINNED_IDLE_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_IDLE_CONNECTIONS: usize = 64;
/// All calls share one HTTP/2 connection, so a dead one must be noticed. Only a busy one is pinged.
const PING_INTERVAL: Duration = Duration::from_secs(30);
const MAX_HTTP2_HEADER_BYTES: u32 = 64 << 10;
/// How many closed connections a request may be offered before it fails.
const MAX_CLOSED_CONNECTIONS: usize = 3;

type Connections = legacy::Client<Connector, Full<Bytes>>;

pub(crate) struct Pool {
    connector: Connector,
    connections: Connections,
    idle_timeout: Duration,
    /// Set by the first response. Replaces `connections` if the server closes idle ones sooner.
    short_lived: OnceLock<Option<Box<Connections>>>,
}

impl Pool {
    pub(crate) fn new(route: Route) -> Self {
        let idle_timeout = if route.pinned.is_some() { PINNED_IDLE_TIMEOUT } else { IDLE_TIMEOUT };
        let connector = Connector(Arc::new(route));
        let connections = build(&connector, idle_timeout);
        Self { connector, connections, idle_timeout, short_lived: OnceLock::new() }
    }

    /// Writes the request at most once. It is built again only if its connection turned out to be
    /// closed before taking it.
    pub(crate) async fn send(
        &self,
        request: impl Fn() -> Request<Full<Bytes>>,
    ) -> Result<Response<Body>, Error> {
        let short_lived = self.short_lived.get().and_then(Option::as_deref);
        let connections = short_lived.unwrap_or(&self.connections);
        let mut closed = 0;
        let response = loop {
            match connections.request(request()).await {
                Ok(response) => break response,
                Err(error) if is_unsent(&error) && closed < MAX_CLOSED_CONNECTIONS => closed += 1,
                Err(error) if is_unsent(&error) || error.is_connect() => {
                    let own = error.source().and_then(|cause| cause.downcast_ref()).cloned();
                    return Err(own.unwrap_or_else(|| Error::Connect(root_cause(&error))));
                }
                Err(error) => return Err(Error::Interrupted(root_cause(&error))),
            }
        };
        self.short_lived.get_or_init(|| {
            let timeout = server_idle_timeout(response.headers())?;
            let timeout = timeout.saturating_sub(Duration::from_secs(1)).max(timeout / 2);
            (timeout < self.idle_timeout).then(|| Box::new(build(&self.connector, timeout)))
        });
        Ok(Body::decompress(response))
    }
}

fn build(connector: &Connector, idle_timeout: Duration) -> Connections {
    legacy::Client::builder(TokioExecutor::new())
        .retry_canceled_requests(false)
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(idle_timeout)
        .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS)
        .http2_keep_alive_interval(PING_INTERVAL)
        .http2_max_header_list_size(MAX_HTTP2_HEADER_BYTES)
        .build(connector.clone())
}

/// hyper cancels only a request that was still waiting for its connection.
fn is_unsent(error: &legacy::Error) -> bool {
    error.source().and_then(|cause| cause.downcast_ref()).is_some_and(hyper::Error::is_canceled)
}

/// Node says `Keep-Alive: timeout=5`. uvicorn, which runs most Python servers, has the same default
/// and does not say so.
fn server_idle_timeout(headers: &HeaderMap) -> Option<Duration> {
    let Some(keep_alive) = headers.get("keep-alive") else {
        return (headers.get(SERVER)? == "uvicorn").then_some(Duration::from_secs(5));
    };
    let mut parameters = keep_alive.to_str().ok()?.split(',');
    let seconds = parameters.find_map(|parameter| parameter.trim().strip_prefix("timeout="))?;
    seconds.parse().ok().map(Duration::from_secs)
}
