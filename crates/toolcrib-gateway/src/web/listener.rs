//! Serves the entrances until told to stop, and passes the gateway's changes on to agents.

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
use super::{Entrances, Ports, Shared};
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
    let shared = Shared { gateway, metrics, started: Instant::now(), stopping: stopping.clone() };
    let entrances = Arc::new(Entrances::new(shared, sealing_key, tracer, on_loopback));
    async move {
        let gate = &entrances.gateway.gate;
        let serving = accept(ports, entrances.clone(), stopping.clone());
        let winding_down = async {
            stopping.run_until_cancelled(tell_agents(notices, &entrances)).await;
            entrances.mcp.shutdown();
            gate.approvals().release_held();
            tokio::time::Instant::now() + listener::DRAIN_TIMEOUT
        };
        let ((), deadline) = tokio::join!(serving, winding_down);
        let _ = timeout_at(deadline, gate.drain()).await;
    }
}

async fn accept(ports: Ports, entrances: Arc<Entrances>, stopping: CancellationToken) {
    let answer = move |request| entrances.clone().enter(request);
    let Some((tls, commands)) = ports.secured else {
        return listener::serve(ports.listener, stopping, answer).await;
    };
    let secure = |stream| {
        let tls = tls.clone();
        async move { tls.accept(stream).await }
    };
    tokio::join!(
        listener::serve_through(secure, ports.listener, stopping.clone(), answer.clone()),
        listener::serve(commands, stopping.clone(), answer),
        stopping.run_until_cancelled(tls.follow_renewals()),
    );
}

async fn tell_agents(mut notices: Receiver<Notice>, entrances: &Entrances) {
    let mcp = &entrances.mcp;
    // A client has a principal for each of its subjects.
    let principals = |is_meant: &dyn Fn(&str) -> bool| {
        let mut all = mcp.principals();
        all.retain(|principal| is_meant(client_of(principal)));
        all
    };
    let tell = |principals: Vec<String>, kind| {
        for principal in principals {
            mcp.list_changed(&principal, kind);
        }
    };
    loop {
        match notices.recv().await {
            Ok(Notice::ListsChanged(kind, clients)) => {
                let clients: HashSet<&str> = clients.iter().map(AsRef::as_ref).collect();
                tell(principals(&|it| clients.contains(it)), kind);
            }
            Ok(Notice::Revoked(client)) => {
                for principal in principals(&|it| *it == *client) {
                    mcp.disconnect(&principal);
                }
            }
            Ok(Notice::Changed(_)) => {}
            Err(RecvError::Lagged(_)) => {
                for kind in ListKind::ALL {
                    tell(mcp.principals(), kind);
                }
            }
            Err(RecvError::Closed) => return,
        }
    }
}
