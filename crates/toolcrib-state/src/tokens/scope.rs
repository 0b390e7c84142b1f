use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What an operator may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Scope {
    /// See definitions, health and the log.
    #[serde(rename = "operator.read")]
    Read,
    /// That, and restart sources.
    #[serde(rename = "operator.write")]
    Write,
    /// See and decide approvals, and nothing else.
    #[serde(rename = "operator.approvals")]
    Approvals,
    /// Everything.
    #[serde(rename = "operator.admin")]
    Admin,
}

impl Scope {
    pub fn covers(self, needed: Self) -> bool {
        self == needed || matches!((self, needed), (Self::Admin, _) | (Self::Write, Self::Read))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
