//! The toolsets that a model has enabled in dynamic mode.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::listing::{ClientListing, Shelf};

/// The toolsets that were enabled (`true`) or disabled, in the order that it happened.
#[derive(Default)]
pub struct Active(Mutex<Vec<(String, bool)>>);

impl Active {
    /// One that is no longer on the menu, or is beyond a limit that was lowered, does not count.
    pub(crate) fn among(&self, menu: &ClientListing) -> Vec<Arc<Shelf>> {
        enabled(&self.0.lock(), menu)
    }

    pub(crate) fn has(&self, set: &Shelf, menu: &ClientListing) -> bool {
        self.among(menu).iter().any(|it| it.key() == set.key())
    }

    pub(crate) fn was_disabled(&self, set: &Shelf) -> bool {
        self.0.lock().iter().any(|(key, is_enabled)| key == set.key() && !is_enabled)
    }

    /// Whether that changed what is enabled.
    pub(crate) fn switch(
        &self,
        set: &Shelf,
        is_enabled: bool,
        menu: &ClientListing,
    ) -> Result<bool, String> {
        let mut states = self.0.lock();
        let active = enabled(&states, menu);
        let was_enabled = active.iter().any(|it| it.key() == set.key());
        if is_enabled && !was_enabled && !menu.policy.has_room(set.key(), &active) {
            let keys: Vec<_> = active.iter().map(|set| set.key()).collect();
            return Err(format!(
                "No more toolsets may be enabled at once. Disable one first: [{}]",
                keys.join(", ")
            ));
        }
        states.retain(|(key, is_enabled)| {
            let counting = if *is_enabled { &active } else { &menu.shelves };
            key != set.key() && counting.iter().any(|it| it.key() == key)
        });
        states.push((set.key().to_owned(), is_enabled));
        Ok(is_enabled != was_enabled)
    }
}

fn enabled(states: &[(String, bool)], menu: &ClientListing) -> Vec<Arc<Shelf>> {
    let keys = states.iter().filter(|(_, is_enabled)| *is_enabled).map(|(key, _)| key);
    let offered = keys.filter_map(|key| menu.shelves.iter().find(|set| set.key() == key));
    offered.take(menu.policy.most_active()).cloned().collect()
}
