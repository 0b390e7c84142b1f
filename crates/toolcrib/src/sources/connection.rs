//! The line to one upstream, which all clients' calls share.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use async_trait::async_trait;
use tokio::sync::{Notify, watch};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;
use toolcrib_engine::{ClearedCall, Source, SourceError};
use toolcrib_json::Json;
use toolcrib_mcp::RpcError;
use toolcrib_mcp::client::{Delivery, RequestError, ToolCall, Upstream};

use super::places::{Place, Places};
use crate::agents::AgentRequest;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Health {
    /// Not running, since nothing needs it.
    Idle,
    Starting,
    Ready,
    /// With the cause, fit to be shown.
    Failed(String),
    Disabled,
}

/// How long a call waits for a place at a busy upstream.
const QUEUE_PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Connection {
    pub upstream: Upstream,
    /// What it listed when it started.
    pub definitions: Vec<(String, Json)>,
    /// A connection that is taken out of service stays until these have finished.
    pub calls: TaskTracker,
    /// Signalled as each call ends.
    pub used: Notify,
}

/// Outlasts connections, so that a source's tools stay listed while it is asleep or brought back.
pub(super) struct Line {
    pub connection: ArcSwapOption<Connection>,
    pub health: watch::Sender<Health>,
    places: Places,
}

/// A call's hold on a connection.
struct InFlight {
    connection: Arc<Connection>,
    _token: TaskTrackerToken,
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.connection.used.notify_waiters();
    }
}

impl Line {
    pub(super) fn new(health: Health, most_calls: usize) -> Self {
        Self {
            connection: ArcSwapOption::empty(),
            health: watch::Sender::new(health),
            places: Places::new(most_calls),
        }
    }

    fn enter(&self) -> Option<InFlight> {
        let connection = self.connection.load_full()?;
        let token = connection.calls.token();
        (!connection.calls.is_closed()).then_some(InFlight { connection, _token: token })
    }

    /// For a call that finds the line down: it wakes a lazy source, and waits for a start.
    async fn reconnected(&self, definition: &Json) -> Result<InFlight, String> {
        let mut health = self.health.subscribe();
        let in_flight = loop {
            self.health.send_if_modified(|health| {
                let is_asleep = *health == Health::Idle;
                if is_asleep {
                    *health = Health::Starting;
                }
                is_asleep
            });
            match &*health.borrow_and_update() {
                Health::Failed(cause) => return Err(cause.clone()),
                Health::Disabled => return Err("it was stopped".to_owned()),
                _ => {}
            }
            if let Some(in_flight) = self.enter() {
                break in_flight;
            }
            health.changed().await.map_err(|error| error.to_string())?;
        };
        // The call was cleared for the tool as it was before.
        let is_same =
            in_flight.connection.definitions.iter().any(|(_, listed)| listed == definition);
        is_same.then_some(in_flight).ok_or_else(|| "it restarted, and this tool changed".to_owned())
    }

    async fn queue(&self, client: &str) -> Result<Place, String> {
        let place = tokio::time::timeout(QUEUE_PATIENCE, self.places.take(client)).await;
        place
            .ok()
            .flatten()
            .ok_or_else(|| "it is busy with other calls; try again later".to_owned())
    }
}

#[async_trait]
impl Source for Line {
    async fn run(&self, call: ClearedCall) -> Result<Json, SourceError> {
        let definition = &call.tool().definition;
        let _place = match self.places.try_take() {
            Some(place) => place,
            None => Box::pin(self.queue(call.client())).await.map_err(SourceError::NeverSent)?,
        };
        let in_flight = match self.enter() {
            Some(in_flight) => in_flight,
            None => Box::pin(self.reconnected(definition)).await.map_err(SourceError::NeverSent)?,
        };
        let request = call.origin::<AgentRequest>();
        let meta = request.and_then(|request| request.meta.as_ref());
        // Without `_meta` there is no progress token, and so nothing to notify of.
        let notifier = request.filter(|_| meta.is_some()).map(|request| {
            let mask = call.mask().clone();
            request.notifier.filtered(move |params| mask.json(params))
        });
        let (name, arguments) = (call.tool().id().name(), call.arguments());
        let call = ToolCall { name, arguments, definition, meta, notifier: notifier.as_ref() };
        in_flight.connection.upstream.call_tool(call).await.map_err(|error| match error {
            RequestError::Rpc(RpcError { code, message, data }) => {
                SourceError::Rpc { code, message, data }
            }
            RequestError::Transport { cause, delivery: Delivery::NeverSent } => {
                SourceError::NeverSent(cause)
            }
            RequestError::Transport { cause, .. } => SourceError::PossiblyRan(cause),
        })
    }
}
