//! What sources need of the server that runs them.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use toolcrib_engine::{Gate, Pins, StoreError};
use toolcrib_json::Json;
use toolcrib_mcp::{Bearer, ListKind};
use toolcrib_policy::ToolId;

/// A listener that falls further behind than this is told that it has.
const CHANGE_BACKLOG: usize = 256;

/// Keeps the definitions that were accepted, and those that were last listed.
#[async_trait]
pub(crate) trait ToolMemory: Send + Sync {
    /// The source's pins. If it has none, this is its first list, and `first` become them.
    async fn pins_or(&self, source: &str, first: Pins) -> Result<Pins, StoreError>;

    /// Adds `accepted` to the source's pins, and gives them all.
    async fn pin(&self, source: &str, accepted: Pins) -> Result<Pins, StoreError>;

    /// What the source last listed, if it pointed at `target` then. With a client's own credentials
    /// it goes by `source/client`.
    async fn last_list(&self, source: &str, target: &str) -> Result<Option<Json>, StoreError>;

    async fn keep_list(&self, source: &str, target: &str, list: Json) -> Result<(), StoreError>;
}

type FindBearer = dyn Fn(&str) -> Option<Arc<dyn Bearer>> + Send + Sync;

pub(crate) struct Host {
    pub(super) gate: Arc<Gate>,
    /// Without one, every definition is accepted as it comes, and forgotten at the end.
    pub(super) memory: Option<Arc<dyn ToolMemory>>,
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
        memory: Option<Arc<dyn ToolMemory>>,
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
