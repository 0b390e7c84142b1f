//! What an import says of each server.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What becomes of one server of a config.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ImportedServer")]
pub struct ServerReport {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub file: Option<PathBuf>,
    /// As the config has it.
    pub name: String,
    pub fate: Disposition,
    /// The name of its source, unless it is skipped.
    pub source: Option<String>,
    /// Why it is skipped, or else what is off, left out, kept as a secret or still needed.
    pub notes: Vec<String>,
    /// The ids of the inputs that it is skipped for, until they have values.
    pub inputs: Vec<String>,
    /// The secrets that are to be set before it can start.
    pub missing_secrets: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ImportFate")]
pub enum Disposition {
    /// It becomes a new source.
    Added,
    /// It is the same as one that this import adds.
    Merged,
    /// It is a source already.
    Present,
    /// It cannot be carried over.
    Skipped,
}

/// What an imported source needs before it can start.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Requirement {
    Variable(String),
    Secret(String),
    /// A plain value for the input with this id.
    Input(String),
}
