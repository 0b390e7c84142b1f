//! The scopes that an approver is offered with a call, so that similar calls need no question.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Approvals, Standing, StoreError};

/// Which later calls count as similar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SimilarScope {
    /// This source's writes inside a folder.
    Folder,
    /// This tool's calls to the same recipients.
    Recipient,
    /// This source's tools short of running code, for this session.
    Source,
    /// This tool, for this session.
    Tool,
}

impl SimilarScope {
    /// How long it lasts unless the approver names a time.
    pub fn lifetime(self) -> Duration {
        Duration::from_hours(if self.is_for_session() { 8 } else { 30 * 24 })
    }

    pub(crate) fn is_for_session(self) -> bool {
        matches!(self, Self::Source | Self::Tool)
    }
}

/// A scope that a call falls in. Taking it covers exactly the calls that would be offered it too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub scope: SimilarScope,
    pub description: String,
    /// The standing approvals that taking it creates. The call is covered while all are in force.
    pub parts: Vec<OfferPart>,
    /// The keys of other standing approvals that each cover the call: those of enclosing folders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wider: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OfferPart {
    /// See [`Standing::scope`].
    pub key: String,
    pub description: String,
}

impl Offer {
    pub(crate) fn new(scope: SimilarScope, description: String, key: String) -> Self {
        let parts = vec![OfferPart { key, description: description.clone() }];
        Self { scope, description, parts, wider: Vec::new() }
    }
}

impl Approvals {
    /// A standing approval from one of `offers` having been taken before.
    pub(crate) async fn taken(&self, offers: &[Offer]) -> Result<Option<Standing>, StoreError> {
        for offer in offers {
            let mut found = None;
            for part in &offer.parts {
                found = self.standing_for(&part.key).await?;
                if found.is_none() {
                    break;
                }
            }
            for key in &offer.wider {
                if found.is_none() {
                    found = self.standing_for(key).await?;
                }
            }
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}
