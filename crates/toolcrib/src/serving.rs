//! Serving HTTP, for the binary and the library alike: bounded connections, and plain answers.

mod stall;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{Request, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::stall::Impatient;

/// Further ones wait in the system's backlog.
const MOST_CONNECTIONS: usize = 8192;
/// For a request's headers, and so also for an idle connection.
const HEADER_DEADLINE: Duration = Duration::from_secs(75);
/// How long calls in flight get once a server is told to stop.
pub(crate) const DRAIN: Duration = Duration::from_secs(20);

/// Accepts connections until `stopping`, and then lets the requests in flight finish.
pub(crate) async fn serve<F>(
    listener: TcpListener,
    stopping: CancellationToken,
    answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) where
    F: Future<Output = Result<Response, Infallible>> + Send + 'static,
{
    serve_through(|stream| std::future::ready(Some(stream)), listener, stopping, answer).await;
}

/// Like [`serve`], over what `open` makes of each connection.
pub(crate) async fn serve_through<O, S, F>(
    open: impl Fn(TcpStream) -> O,
    listener: TcpListener,
    stopping: CancellationToken,
    answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) where
    O: Future<Output = Option<S>> + Send + 'static,
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    F: Future<Output = Result<Response, Infallible>> + Send + 'static,
{
    let (connections, places) = (TaskTracker::new(), Arc::new(Semaphore::new(MOST_CONNECTIONS)));
    let accept = async || (places.clone().acquire_owned().await, listener.accept().await);
    while let Some((place, accepted)) = stopping.run_until_cancelled(accept()).await {
        match accepted {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                crate::platform::shorten_send_queue(&stream);
                let conversation = converse(open(stream), stopping.child_token(), answer.clone());
                connections.spawn(async { (conversation.await, drop(place)) });
            }
            Err(error) => {
                // Most likely out of descriptors, which only time cures.
                tracing::warn!("a connection could not be accepted: {error}");
                sleep(Duration::from_millis(200)).await;
            }
        }
    }
    drop(listener);
    connections.close();
    let _ = timeout(DRAIN, connections.wait()).await;
}

async fn converse<S, F>(
    opening: impl Future<Output = Option<S>>,
    stopping: CancellationToken,
    answer: impl Fn(Request<Incoming>) -> F,
) where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    F: Future<Output = Result<Response, Infallible>>,
{
    let Some(Some(stream)) = stopping.run_until_cancelled(opening).await else { return };
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_DEADLINE);
    let stream = TokioIo::new(Impatient::new(stream));
    let mut connection = pin!(builder.serve_connection(stream, service_fn(answer)).with_upgrades());
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

pub(crate) async fn health() -> Response {
    json_response(StatusCode::OK, r#"{"ok":true}"#)
}

pub(crate) fn json_response(status: StatusCode, body: impl Into<axum::body::Body>) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body.into()).into_response()
}

/// In the shape of a JSON-RPC error, which both kinds of client can show.
pub(crate) fn refusal(status: StatusCode, message: &str) -> Response {
    let error =
        json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32600, "message": message}});
    json_response(status, error.to_string())
}

pub(crate) fn unauthorized(needed: &str) -> Response {
    let message = format!("send `Authorization: Bearer` with {needed}");
    ([(WWW_AUTHENTICATE, "Bearer realm=\"toolcrib\"")], refusal(StatusCode::UNAUTHORIZED, &message))
        .into_response()
}
