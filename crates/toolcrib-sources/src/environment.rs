//! What all sources share, and how they tell the program that runs them of a change.

use std::sync::{Arc, Weak};

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use toolcrib_engine::{Gate, PinStore};
use toolcrib_mcp::{Bearer, ListKind};
use toolcrib_policy::ToolId;
use toolcrib_shares::Scheduler;

pub enum Change {
    /// Its tools. They are in force when the report returns.
    Tools,
    /// Its health, or what awaits review.
    Health,
    /// The list of prompts or of resources that has this stand-in.
    Contents(ListKind, ToolId),
}

pub(crate) trait Listener: Send + Sync {
    fn on_change(&self, change: Change);

    fn find_bearer(self: Arc<Self>, login: &str) -> Option<Arc<dyn Bearer>>;
}

pub struct Environment {
    pub(crate) gate: Arc<Gate>,
    /// Without one, every definition is accepted as it comes, and forgotten at the end.
    pub(crate) pin_store: Option<Arc<dyn PinStore>>,
    pub(crate) listener: Weak<dyn Listener>,
    /// Each source starts, lists and publishes in its own share of these threads.
    pub(crate) scheduler: Scheduler,
    /// Closing waits for these.
    pub tasks: TaskTracker,
    /// Cancelled when closing begins.
    pub closing: CancellationToken,
}

impl Environment {
    pub fn report(&self, change: Change) {
        if let Some(listener) = self.listener.upgrade() {
            listener.on_change(change);
        }
    }

    pub(crate) fn bearer(&self, login: &str) -> Option<Arc<dyn Bearer>> {
        self.listener.upgrade()?.find_bearer(login)
    }
}
