//! Accepts connections until told to stop, and then lets the requests in flight finish.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use toolcrib_mcp::ListKind;

use super::{Entrances, Shared};
use crate::gateway::{Gateway, Notice};

/// Further ones wait in the system's backlog.
const MOST_CONNECTIONS: usize = 8192;
/// For a request's headers, and so also for an idle connection.
const HEADER_DEADLINE: Duration = Duration::from_secs(75);
/// How long calls in flight get once the gateway is told to stop.
const DRAIN: Duration = Duration::from_secs(20);

/// Listens for changes from the moment it is called, so that none is missed before it is awaited.
pub(crate) fn serve(
    gateway: Arc<Gateway>,
    listener: TcpListener,
    sealing_key: [u8; 32],
    stopping: CancellationToken,
) -> impl Future<Output = ()> {
    let on_loopback = listener.local_addr().is_ok_and(|address| address.ip().is_loopback());
    let notices = gateway.notices();
    let shared = Shared { gateway, started: Instant::now(), stopping: stopping.clone() };
    let entrances = Arc::new(Entrances::new(shared, sealing_key, on_loopback));
    async move {
        let connections = TaskTracker::new();
        tokio::select! {
            () = accept(listener, &entrances, &connections, &stopping) => {}
            () = tell_agents(notices, &entrances) => {}
            () = stopping.cancelled() => {}
        }
        let gate = &entrances.gateway.gate;
        entrances.mcp.shutdown();
        gate.approvals().release_held();
        connections.close();
        let _ = timeout(DRAIN, async { (connections.wait().await, gate.drain().await) }).await;
    }
}

async fn accept(
    listener: TcpListener,
    entrances: &Arc<Entrances>,
    connections: &TaskTracker,
    stopping: &CancellationToken,
) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let conversation = converse(stream, entrances.clone(), stopping.child_token());
                connections.spawn(async { (conversation.await, drop(place)) });
            }
            Err(error) => {
                // Most likely out of descriptors, which only time cures.
                tracing::warn!("a connection could not be accepted: {error}");
                sleep(Duration::from_millis(200)).await;
            }
        }
    }
}

async fn converse(stream: TcpStream, entrances: Arc<Entrances>, stopping: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request| entrances.enter(request));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_DEADLINE);
    let mut connection =
        pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

async fn tell_agents(mut notices: Receiver<Notice>, entrances: &Entrances) {
    let tell = |client: &str| entrances.mcp.list_changed(client, ListKind::Tools);
    loop {
        match notices.recv().await {
            Ok(Notice::ListsChanged(clients)) => clients.iter().for_each(|client| tell(client)),
            Ok(Notice::Revoked(client)) => entrances.mcp.disconnect(&client),
            Ok(Notice::Changed(_)) => {}
            Err(RecvError::Lagged(_)) => {
                entrances
                    .gateway
                    .gate
                    .snapshot()
                    .members()
                    .for_each(|member| tell(&member.client.name));
            }
            Err(RecvError::Closed) => return,
        }
    }
}
