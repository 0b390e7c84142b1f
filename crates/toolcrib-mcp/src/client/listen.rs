//! Keeps open the stream on which an upstream announces changes.

use std::sync::Arc;

use http::StatusCode;

use super::RequestError;
use super::connection::{Call, Connection, Link};
use super::http::{HttpLink, StreamEnd};
use crate::protocol::SubscriptionFilter;
use crate::wire::stream_backoff;
use crate::{Era, ListKind, RpcError, method};

/// Returns only if the upstream has no such stream. `kinds` are the lists that it announces.
pub(super) async fn listen(connection: &Connection, kinds: &[ListKind]) {
    match (connection.state().negotiated.version.era(), &connection.link) {
        (Era::Modern, _) if !kinds.is_empty() => subscribe(connection, kinds).await,
        (Era::Legacy, Link::Http(http)) => follow(connection, http, kinds).await,
        _ => {}
    }
    connection.inbound.stream_ended();
}

async fn subscribe(connection: &Connection, kinds: &[ListKind]) {
    let filter = SubscriptionFilter { lists: kinds.to_vec(), resources: Vec::new() };
    let call = Call::new(method::LISTEN, filter.to_params());
    let mut backoff = stream_backoff();
    loop {
        if let Err(RequestError::Rpc(error)) = connection.request(&call).await
            && error.code == RpcError::METHOD_NOT_FOUND
        {
            return connection.inbound.log("the server does not announce changes to its lists");
        }
        connection.inbound.stream_ended();
        backoff.wait().await;
    }
}

async fn follow(connection: &Connection, http: &Arc<HttpLink>, kinds: &[ListKind]) {
    let mut states = connection.state.subscribe();
    let mut backoff = stream_backoff();
    let mut has_opened = false;
    loop {
        let state = states.borrow_and_update().clone();
        let end = tokio::select! {
            end = http.follow(&state.negotiated, kinds) => end,
            // A call has renewed the session, so this stream belongs to the lost one.
            _ = states.changed() => StreamEnd::Unreachable,
        };
        connection.inbound.stream_ended();
        match end {
            StreamEnd::Closed => has_opened = true,
            StreamEnd::Refused(rejected) if has_opened && rejected.is_about_session() => {
                // If this fails, the next round tries again.
                if state.negotiated.session.is_some() {
                    let _ = connection.renew(&state).await;
                }
            }
            StreamEnd::Refused(rejected) if !has_opened && offers_no_stream(rejected.status) => {
                return;
            }
            StreamEnd::Refused(_) | StreamEnd::Unreachable => {}
        }
        backoff.wait().await;
    }
}

/// The specification asks for 405, but servers without a GET route answer with many other statuses.
fn offers_no_stream(status: StatusCode) -> bool {
    let is_transient = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
    status == StatusCode::NOT_IMPLEMENTED || !is_transient
}
