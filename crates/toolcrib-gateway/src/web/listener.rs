//! Accepts connections until shutdown, and notifies agents of the gateway's changes.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use opentelemetry_sdk::trace::SdkTracer;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::timeout_at;
use tokio_util::sync::CancellationToken;
use toolcrib_mcp::ListKind;
use toolcrib_serve::listener;

use super::agents::client_of;
use super::{AppState, Ports, Server};
use crate::runtime::{Gateway, Notice};
use crate::telemetry::Metrics;

/// Listens for changes from the moment it is called, so that none is missed before it is awaited.
pub fn serve(
    gateway: Arc<Gateway>,
    ports: Ports,
    sealing_key: [u8; 32],
    tracer: Option<SdkTracer>,
    stopping: CancellationToken,
) -> impl Future<Output = ()> {
    let on_loopback = ports.listener.local_addr().is_ok_and(|address| address.ip().is_loopback());
    let notices = gateway.notices();
    let metrics = Arc::new(Metrics::start(gateway.clone()));
    let state = AppState { gateway, metrics, started: Instant::now(), stopping: stopping.clone() };
    let server = Arc::new(Server::new(state, sealing_key, tracer, on_loopback));
    let (weak, connected) = (Arc::downgrade(&server), &server.gateway.connected_clients);
    connected.get_or_init(|| {
        Box::new(move || {
            let principals = weak.upgrade().map(|server| server.mcp.principals());
            principals.iter().flatten().map(|principal| client_of(principal).into()).collect()
        })
    });
    async move {
        let gate = &server.gateway.gate;
        let serving = accept(ports, server.clone(), stopping.clone());
        let shutdown = async {
            stopping.run_until_cancelled(notify_agents(notices, &server)).await;
            server.mcp.shutdown();
            gate.approvals().release_held();
            tokio::time::Instant::now() + listener::DRAIN_TIMEOUT
        };
        let ((), deadline) = tokio::join!(serving, shutdown);
        let _ = timeout_at(deadline, gate.drain()).await;
    }
}

async fn accept(ports: Ports, server: Arc<Server>, stopping: CancellationToken) {
    let handle = move |request| server.clone().handle(request);
    let Some((tls, commands)) = ports.secured else {
        return listener::serve(ports.listener, stopping, handle).await;
    };
    let secure = |stream| {
        let tls = tls.clone();
        async move { tls.accept(stream).await }
    };
    tokio::join!(
        listener::serve_through(secure, ports.listener, stopping.clone(), handle.clone()),
        listener::serve(commands, stopping.clone(), handle),
        stopping.run_until_cancelled(tls.follow_renewals()),
    );
}

async fn notify_agents(mut notices: Receiver<Notice>, server: &Server) {
    let mcp = &server.mcp;
    // A client has a principal for each of its subjects.
    let principals = |matches: &dyn Fn(&str) -> bool| {
        let mut all = mcp.principals();
        all.retain(|principal| matches(client_of(principal)));
        all
    };
    let notify = |principals: Vec<String>, kind| {
        for principal in principals {
            mcp.list_changed(&principal, kind);
        }
    };
    loop {
        match notices.recv().await {
            Ok(Notice::ListsChanged(kind, clients)) => {
                let clients: HashSet<&str> = clients.iter().map(AsRef::as_ref).collect();
                notify(principals(&|name| clients.contains(name)), kind);
            }
            Ok(Notice::Revoked(client)) => {
                for principal in principals(&|name| *name == *client) {
                    mcp.disconnect(&principal);
                }
            }
            Ok(Notice::Changed(_)) => {}
            Err(RecvError::Lagged(_)) => {
                for kind in ListKind::ALL {
                    notify(mcp.principals(), kind);
                }
            }
            Err(RecvError::Closed) => return,
        }
    }
}
