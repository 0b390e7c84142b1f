//! The toolsets that a model has enabled in dynamic mode.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::listing::{ClientListing, Toolset};

/// The toolsets that were enabled (`true`) or disabled, in the order that it happened.
#[derive(Default)]
pub struct EnabledToolsets(Mutex<Vec<(String, bool)>>);

impl EnabledToolsets {
    /// The enabled toolsets, except those that are no longer offered or exceed a lowered limit.
    pub(crate) fn list(&self, listing: &ClientListing) -> Vec<Arc<Toolset>> {
        enabled(&self.0.lock(), listing)
    }

    pub(crate) fn contains(&self, toolset: &Toolset, listing: &ClientListing) -> bool {
        self.list(listing).iter().any(|other| other.key() == toolset.key())
    }

    pub(crate) fn was_disabled(&self, toolset: &Toolset) -> bool {
        self.0.lock().iter().any(|(key, is_enabled)| key == toolset.key() && !is_enabled)
    }

    /// Returns whether that changed anything.
    pub(crate) fn set_enabled(
        &self,
        toolset: &Toolset,
        is_enabled: bool,
        listing: &ClientListing,
    ) -> Result<bool, String> {
        let mut states = self.0.lock();
        let active = enabled(&states, listing);
        let was_enabled = active.iter().any(|other| other.key() == toolset.key());
        if is_enabled && !was_enabled && !listing.exposure.has_room(toolset.key(), &active) {
            let keys: Vec<_> = active.iter().map(|toolset| toolset.key()).collect();
            let keys = keys.join(", ");
            return Err(format!(
                "No more toolsets may be enabled at once. Disable one first: [{keys}]"
            ));
        }
        states.retain(|(key, is_enabled)| {
            let counting = if *is_enabled { &active } else { &listing.toolsets };
            key != toolset.key() && counting.iter().any(|other| other.key() == key)
        });
        states.push((toolset.key().to_owned(), is_enabled));
        Ok(is_enabled != was_enabled)
    }
}

fn enabled(states: &[(String, bool)], listing: &ClientListing) -> Vec<Arc<Toolset>> {
    let keys = states.iter().filter(|(_, is_enabled)| *is_enabled).map(|(key, _)| key);
    let offered =
        keys.filter_map(|key| listing.toolsets.iter().find(|toolset| toolset.key() == key));
    offered.take(listing.exposure.active_limit()).cloned().collect()
}
