//! What sources need of the server that runs them.

use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use toolcrib_engine::{Gate, Pins, StoreError};

/// Keeps the definitions that were accepted.
#[async_trait]
pub(crate) trait PinStore: Send + Sync {
    /// The source's pins. If it has none, this is its first list, and `first` become them.
    async fn pins_or(&self, source: &str, first: Pins) -> Result<Pins, StoreError>;

    /// Adds `accepted` to the source's pins, and gives them all.
    async fn pin(&self, source: &str, accepted: Pins) -> Result<Pins, StoreError>;
}

pub(crate) struct Host {
    pub(super) gate: Arc<Gate>,
    /// Without one, every definition is accepted as it comes.
    pub(super) pins: Option<Arc<dyn PinStore>>,
    /// Puts the present tools in force before it returns.
    pub tools_changed: Box<dyn Fn() + Send + Sync>,
    pub(super) health_changed: Box<dyn Fn() + Send + Sync>,
    pub tasks: TaskTracker,
    pub closing: CancellationToken,
}

impl Host {
    pub(crate) fn new(
        gate: Arc<Gate>,
        pins: Option<Arc<dyn PinStore>>,
        tools_changed: impl Fn() + Send + Sync + 'static,
        health_changed: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        Self {
            gate,
            pins,
            tools_changed: Box::new(tools_changed),
            health_changed: Box::new(health_changed),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        }
    }
}
