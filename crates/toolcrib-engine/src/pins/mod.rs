//! Pinned tool definitions, so that an upstream cannot change one unnoticed.

mod meaning;

use std::collections::BTreeMap;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

pub use self::meaning::{means_the_same, normalized};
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
    /// Compares `definition` with the pin for `name`. Another spelling is no change.
    pub fn review(&self, name: &str, definition: &Json) -> Option<Review> {
        let Some(pinned) = self.0.get(name) else { return Some(Review::New) };
        (!means_the_same(pinned, definition)).then_some(Review::Changed)
    }
}

/// Keeps the definitions that were accepted, and those that were last listed.
#[async_trait]
pub trait PinStore: Send + Sync {
    /// The source's pins. If it has none, this is its first list, and `first` become them.
    async fn pins_or(&self, source: &str, first: Pins) -> Result<Pins, StoreError>;

    /// Adds to the pins of each source that `accepted` names, in one transaction, and gives all of
    /// theirs.
    async fn pin_all(
        &self,
        accepted: BTreeMap<String, Pins>,
    ) -> Result<BTreeMap<String, Pins>, StoreError>;

    /// The same for one source.
    async fn pin(&self, source: &str, accepted: Pins) -> Result<Pins, StoreError> {
        let mut pins = self.pin_all([(source.to_owned(), accepted)].into()).await?;
        Ok(pins.remove(source).unwrap_or_default())
    }

    /// What the source last listed, if it pointed at `target` then. For a client with its own
    /// credentials, `source` is `source/client`.
    async fn last_list(&self, source: &str, target: &str) -> Result<Option<Json>, StoreError>;

    async fn keep_list(&self, source: &str, target: &str, list: Json) -> Result<(), StoreError>;
}
