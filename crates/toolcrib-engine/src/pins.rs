//! Definitions that an operator has, in effect, seen. An upstream cannot change one unnoticed.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

/// The accepted definitions of one source, by name. Those that went away are kept,
/// so that leaving and coming back is no way around a review.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pins(pub BTreeMap<String, Json>);

/// Why a definition awaits review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Review {
    /// It appeared after the source's first list, and counts as `unknown`.
    New,
    /// Its definition differs from the pinned one, and it is hidden and blocked.
    Changed,
}

impl Pins {
    /// Compares `definition` with the pin for `name`. Key order and white space are no change.
    pub fn review(&self, name: &str, definition: &Json) -> Option<Review> {
        let Some(pinned) = self.0.get(name) else { return Some(Review::New) };
        (!pinned.means_the_same_as(definition)).then_some(Review::Changed)
    }
}
