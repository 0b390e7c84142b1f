//! Keeps open the stream on which an upstream announces changes.

use std::sync::Arc;

use http::StatusCode;

use super::RequestError;
use super::connection::{Call, Connection, Link, SessionState};
use super::http::{HttpLink, StreamEnd, failure, resume_interval};
use super::request::Failure;
use crate::protocol::SubscriptionFilter;
use crate::wire::{ErrorResponse, Resumption, stream_backoff};
use crate::{Era, ListKind, RpcError, method};

/// How often in a row the GET stream is resumed from one event. A server that no longer knows the
/// event may just close the stream, or fail.
const MAX_RESUMPTIONS_IN_PLACE: u32 = 3;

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
    let mut resumption = Resumption::default();
    let mut resumptions_in_place = 0;
    let mut session = None;
    loop {
        let state = states.borrow_and_update().clone();
        if session != state.negotiated.session || resumptions_in_place >= MAX_RESUMPTIONS_IN_PLACE {
            session.clone_from(&state.negotiated.session);
            resumption.last_event = None;
        }
        let end = tokio::select! {
            end = http.follow(&state.negotiated, kinds, &mut resumption) => end,
            // A call has renewed the session, so this stream belongs to the lost one.
            _ = states.changed() => continue,
        };
        connection.inbound.stream_ended();
        match end {
            StreamEnd::Closed { had_event_id } => {
                has_opened = true;
                resumptions_in_place = if had_event_id { 0 } else { resumptions_in_place + 1 };
                if let Some(interval) = resume_interval(&resumption) {
                    tokio::time::sleep(interval).await;
                    if resumption.last_event.is_some() {
                        continue;
                    }
                }
            }
            // The specification asks for 405, but servers without a GET route use many statuses.
            StreamEnd::Refused(rejected) if !has_opened && !rejected.is_transient() => return,
            // It may be the event that the server has forgotten.
            StreamEnd::Refused(rejected)
                if resumption.last_event.is_some() && !rejected.is_transient() =>
            {
                resumption.last_event = None;
                continue;
            }
            StreamEnd::Refused(rejected) if has_opened => {
                resumptions_in_place +=
                    u32::from(rejected.status == StatusCode::INTERNAL_SERVER_ERROR);
                renew_if_lost(connection, &state, rejected).await;
            }
            StreamEnd::Refused(_) | StreamEnd::Unreachable => {}
        }
        backoff.wait().await;
    }
}

/// If renewing fails, the stream's next round tries again.
async fn renew_if_lost(connection: &Connection, state: &SessionState, rejected: ErrorResponse) {
    let failure = failure(rejected, &state.negotiated);
    if matches!(failure, Failure::SessionLost(..))
        || connection.test_session(state, &failure).await.is_some()
    {
        let _ = connection.renew(state).await;
    }
}
