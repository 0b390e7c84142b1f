//! Lets a call into an instance: waits for it to run, and checks that the tool is still the one that
//! the call was cleared for.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use toolcrib_engine::{Location, hinted_effect};
use toolcrib_json::Json;

use super::connection::InFlight;
use super::instance::{Health, Instance, WaitMode};

/// How long a call waits for another attempt to reach a server that was unreachable.
const RETRY_TIMEOUT: Duration = Duration::from_secs(2);

impl Instance {
    /// For a call that finds it down: wakes it if it is asleep, and waits for a start.
    pub(super) async fn wait_until_connected(
        self: &Arc<Self>,
        tool: Option<&Json>,
    ) -> Result<InFlight, String> {
        // Another instance can be the one whose definition is in the catalog.
        let is_shared = self.original.is_none() && self.plan.load().client.is_none();
        let cleared_for = tool.filter(|tool| is_shared || self.lists(tool));
        let copied =
            self.original.as_ref().zip(tool).filter(|(original, tool)| original.lists(tool));
        let in_flight = self.connect().await?;
        let is_same = cleared_for.is_none_or(|tool| self.lists(tool))
            && copied.is_none_or(|(original, tool)| self.lists(tool) || original.lists(tool));
        is_same.then_some(in_flight).ok_or_else(|| "it restarted, and this tool changed".to_owned())
    }

    /// Its original, if it is a copy that lists a tool which that one lacks or defines differently.
    fn differing_original(&self) -> Option<&Arc<Self>> {
        let own = self.listing.load_full()?;
        let agrees =
            |original: &Self| original.listing.load_full().unwrap_or_default().has_all_of(&own);
        self.original.as_ref().filter(|original| !agrees(original))
    }

    /// A copy can differ by its folder. A new process of its original tells that from an upgrade.
    pub(super) fn relist_original(&self) {
        match self.differing_original() {
            Some(original) if original.health() == Health::Ready => original.restart(),
            Some(original) => original.wake(),
            None => {}
        }
    }

    /// Waits for the list that [`Self::relist_original`] asked for.
    pub(super) async fn await_original(&self) {
        if let Some(original) = self.differing_original() {
            original.wait_for_start(WaitMode::Full).await;
        }
    }

    async fn connect(self: &Arc<Self>) -> Result<InFlight, String> {
        let mut health = self.health.subscribe();
        self.start(false);
        let plan = self.plan();
        let is_remote =
            matches!(plan.settings.location, Location::Remote(_)) && plan.problem().is_none();
        if is_remote
            && matches!(&*health.borrow_and_update(), Health::Failed(failure) if !failure.needs_login)
        {
            self.retry.notify_waiters();
            let _ = timeout(RETRY_TIMEOUT, health.changed()).await;
        }
        loop {
            self.wake();
            match &*health.borrow_and_update() {
                Health::Failed(failure) => return Err(failure.cause.clone()),
                Health::Disabled => return Err("it was stopped".to_owned()),
                _ => {}
            }
            if let Some(in_flight) = self.enter() {
                return Ok(in_flight);
            }
            health.changed().await.map_err(|error| error.to_string())?;
        }
    }

    /// Whether it is a copy that gives the pinned `tool` another effect. Its other words never reach
    /// a client.
    pub(super) fn has_other_hints(&self, name: &str, tool: &Json) -> bool {
        let Some(original) = self.original.as_ref().filter(|original| original.plan.load().pins())
        else {
            return false;
        };
        let listing = self.listing.load();
        let own = listing.iter().flat_map(|listing| &listing.tools).find(|(own, _)| own == name);
        own.is_some_and(|(_, own)| {
            own != tool && hinted_effect(own) != hinted_effect(tool) && original.lists(tool)
        })
    }

    fn lists(&self, tool: &Json) -> bool {
        self.listing.load().as_ref().is_some_and(|listing| listing.has(tool))
    }
}
