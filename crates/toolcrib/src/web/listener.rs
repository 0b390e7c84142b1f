//! Serves the entrances until told to stop, and passes the gateway's changes on to agents.

use std::sync::Arc;
use std::time::Instant;

use tokio::net::TcpListener;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::timeout_at;
use tokio_util::sync::CancellationToken;
use toolcrib_mcp::ListKind;

use super::{Entrances, Shared};
use crate::gateway::{Gateway, Notice};
use crate::serving;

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
        let (gate, entering) = (&entrances.gateway.gate, entrances.clone());
        let serving = serving::serve(listener, stopping.clone(), move |request| {
            entering.clone().enter(request)
        });
        let winding_down = async {
            stopping.run_until_cancelled(tell_agents(notices, &entrances)).await;
            entrances.mcp.shutdown();
            gate.approvals().release_held();
            tokio::time::Instant::now() + serving::DRAIN
        };
        let ((), deadline) = tokio::join!(serving, winding_down);
        let _ = timeout_at(deadline, gate.drain()).await;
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
