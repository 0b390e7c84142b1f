//! The line to one upstream, which all clients' calls share.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use async_trait::async_trait;
use tokio::sync::watch;
use tokio_util::task::TaskTracker;
use toolcrib_engine::{ClearedCall, Source, SourceError};
use toolcrib_json::Json;
use toolcrib_mcp::RpcError;
use toolcrib_mcp::client::{Delivery, RequestError, ToolCall, Upstream};

use crate::agents::AgentRequest;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Health {
    /// Not started, since nothing has needed it.
    Idle,
    Starting,
    Ready,
    /// With the cause, fit to be shown.
    Failed(String),
    Disabled,
}

pub(super) struct Connection {
    pub upstream: Upstream,
    /// What it listed when it started.
    pub definitions: Vec<(String, Json)>,
    /// A connection that is replaced stays until these have finished.
    pub calls: TaskTracker,
}

/// Outlasts connections, so that a source's tools stay listed while it is brought back.
pub(super) struct Line {
    pub connection: ArcSwapOption<Connection>,
    pub health: watch::Sender<Health>,
}

impl Line {
    /// For a call that finds the line down: it waits for a start that is under way.
    async fn reconnected(&self, definition: &Json) -> Result<Arc<Connection>, String> {
        let mut health = self.health.subscribe();
        if let Ok(Health::Failed(cause)) =
            health.wait_for(|it| *it != Health::Starting).await.as_deref()
        {
            return Err(cause.clone());
        }
        let connection = self.connection.load_full().ok_or("it was stopped")?;
        // The call was cleared for the tool as it was before.
        let is_same = connection.definitions.iter().any(|(_, listed)| listed == definition);
        is_same
            .then_some(connection)
            .ok_or_else(|| "it restarted, and this tool changed".to_owned())
    }
}

#[async_trait]
impl Source for Line {
    async fn run(&self, call: ClearedCall) -> Result<Json, SourceError> {
        let definition = &call.tool().definition;
        let connection = match self.connection.load_full() {
            Some(connection) => connection,
            None => Box::pin(self.reconnected(definition)).await.map_err(SourceError::NeverSent)?,
        };
        let _in_flight = connection.calls.token();
        let request = call.origin::<AgentRequest>();
        let meta = request.and_then(|request| request.meta.as_ref());
        // Without `_meta` there is no progress token, and so nothing to notify of.
        let notifier = request.filter(|_| meta.is_some()).map(|request| {
            let mask = call.mask().clone();
            request.notifier.filtered(move |params| mask.json(params))
        });
        let (name, arguments) = (call.tool().id().name(), call.arguments());
        let call = ToolCall { name, arguments, definition, meta, notifier: notifier.as_ref() };
        connection.upstream.call_tool(call).await.map_err(|error| match error {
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
