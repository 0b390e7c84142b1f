//! What can happen to a call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What happens to a call, from the most lenient to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It runs.
    Allow,
    /// It waits for a person.
    Ask,
    /// It is refused.
    Block,
}

/// How a client's asks are settled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum ApprovalMode {
    /// A person decides.
    #[default]
    Prompt,
    /// They run.
    ApproveAll,
    /// They are refused.
    RejectAll,
}

impl ApprovalMode {
    pub(crate) fn settle(self, strictest: Outcome) -> Outcome {
        match (strictest, self) {
            (Outcome::Ask, Self::ApproveAll) => Outcome::Allow,
            (Outcome::Ask, Self::RejectAll) => Outcome::Block,
            _ => strictest,
        }
    }
}
