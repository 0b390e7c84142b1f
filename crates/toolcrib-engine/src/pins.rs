//! Pinned tool definitions, so that an upstream cannot change one unnoticed.

use std::collections::BTreeMap;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

use crate::StoreError;

/// The accepted definitions of one source, by name. Removed tools stay pinned, so that removing and
/// re-adding one cannot avoid a review.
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
        (!pinned.is_equivalent(definition)).then_some(Review::Changed)
    }
}

/// Keeps the definitions that were accepted, and those that were last listed.
#[async_trait]
pub trait PinStore: Send + Sync {
    /// The source's pins. If it has none, this is its first list, and `first` become them.
    async fn pins_or(&self, source: &str, first: Pins) -> Result<Pins, StoreError>;

    /// Adds `accepted` to the source's pins, and gives them all.
    async fn pin(&self, source: &str, accepted: Pins) -> Result<Pins, StoreError>;

    /// What the source last listed, if it pointed at `target` then. For a client with its own
    /// credentials, `source` is `source/client`.
    async fn last_list(&self, source: &str, target: &str) -> Result<Option<Json>, StoreError>;

    async fn keep_list(&self, source: &str, target: &str, list: Json) -> Result<(), StoreError>;
}
