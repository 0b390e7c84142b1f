//! What sources need of the server that runs them.

use std::sync::Arc;

use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use toolcrib_engine::{Gate, PinStore};
use toolcrib_mcp::{Bearer, ListKind};
use toolcrib_policy::ToolId;

/// A listener that falls further behind than this is told that it has.
const CHANGE_BACKLOG: usize = 256;

type FindBearer = dyn Fn(&str) -> Option<Arc<dyn Bearer>> + Send + Sync;

pub(crate) struct Host {
    pub(super) gate: Arc<Gate>,
    /// Without one, every definition is accepted as it comes, and forgotten at the end.
    pub(super) memory: Option<Arc<dyn PinStore>>,
    /// Puts the present tools in force before it returns.
    pub tools_changed: Box<dyn Fn() + Send + Sync>,
    pub(super) health_changed: Box<dyn Fn() + Send + Sync>,
    /// Names the stand-in of the prompts or resources whose list has changed.
    pub content_changes: broadcast::Sender<(ListKind, ToolId)>,
    /// Gives a new connection the tokens of the login with this identity.
    pub bearer: Box<FindBearer>,
    pub tasks: TaskTracker,
    pub closing: CancellationToken,
}

impl Host {
    pub(crate) fn new(
        gate: Arc<Gate>,
        memory: Option<Arc<dyn PinStore>>,
        tools_changed: impl Fn() + Send + Sync + 'static,
        health_changed: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        Self {
            gate,
            memory,
            tools_changed: Box::new(tools_changed),
            health_changed: Box::new(health_changed),
            content_changes: broadcast::Sender::new(CHANGE_BACKLOG),
            bearer: Box::new(|_| None),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        }
    }
}
