//! Accepts HTTP connections, within bounds.

#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::error::Error;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use http::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Further connections wait in the system's backlog.
const MAX_CONNECTIONS: usize = 8192;
/// Further connections are closed after one request, so that idle ones cannot crowd others out.
const MAX_KEPT_ALIVE: usize = MAX_CONNECTIONS / 2;
/// How long a request's headers may take, which also bounds how long a connection is idle.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
/// A client that has stopped reading would otherwise keep its reply in memory for ever.
const WRITE_TIMEOUT: Duration = Duration::from_mins(1);
/// How long calls in flight get once a server is told to stop.
pub const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);

/// Accepts connections until `stopping`, and then lets the requests in flight finish.
pub async fn serve<F>(
    listener: TcpListener,
    stopping: CancellationToken,
    answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) where
    F: Future<Output = Result<Response, Infallible>> + Send + 'static,
{
    serve_through(|stream| std::future::ready(Some(stream)), listener, stopping, answer).await;
}

/// Like [`serve`], but passes each connection through `open` first, as for a TLS handshake.
pub async fn serve_through<O, S, F>(
    open: impl Fn(TcpStream) -> O,
    listener: TcpListener,
    stopping: CancellationToken,
    answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) where
    O: Future<Output = Option<S>> + Send + 'static,
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    F: Future<Output = Result<Response, Infallible>> + Send + 'static,
{
    let (connections, permits) = (TaskTracker::new(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    let accept = async || (permits.clone().acquire_owned().await, listener.accept().await);
    while let Some((permit, accepted)) = stopping.run_until_cancelled(accept()).await {
        match accepted {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                shorten_send_queue(&stream);
                let is_kept = connections.len() < MAX_KEPT_ALIVE;
                let connection =
                    serve_connection(open(stream), is_kept, stopping.child_token(), answer.clone());
                connections.spawn(async { (connection.await, drop(permit)) });
            }
            Err(error) => {
                // Most likely out of descriptors, so wait for some to close.
                tracing::warn!("a connection could not be accepted: {error}");
                sleep(Duration::from_millis(200)).await;
            }
        }
    }
    drop(listener);
    connections.close();
    let _ = timeout(DRAIN_TIMEOUT, connections.wait()).await;
}

async fn serve_connection<S, F>(
    opening: impl Future<Output = Option<S>>,
    is_kept_alive: bool,
    stopping: CancellationToken,
    answer: impl Fn(Request<Incoming>) -> F,
) where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    F: Future<Output = Result<Response, Infallible>>,
{
    let Some(Some(stream)) = stopping.run_until_cancelled(opening).await else { return };
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).keep_alive(is_kept_alive);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE_TIMEOUT));
    let stream = TokioIo::new(Box::pin(stream));
    let mut connection = pin!(builder.serve_connection(stream, service_fn(answer)).with_upgrades());
    let Some(ended) = stopping.run_until_cancelled(connection.as_mut()).await else {
        connection.as_mut().graceful_shutdown();
        return drop(connection.await);
    };
    let cause = ended.as_ref().err().and_then(|error| error.source()?.downcast_ref::<io::Error>());
    if cause.is_some_and(|cause| cause.kind() == io::ErrorKind::TimedOut) {
        let seconds = WRITE_TIMEOUT.as_secs();
        tracing::warn!("closed a connection whose client read nothing for {seconds} s");
    }
}

/// Linux queues megabytes for a slow reader, and tells of its progress only once a third is gone.
/// With a short queue, a client that reads at all is not taken for one that has stalled.
fn shorten_send_queue(stream: &TcpStream) {
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(stream).set_tcp_notsent_lowat(128 << 10);
    let _ = stream;
}
