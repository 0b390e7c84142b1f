//! How a client's tools are listed to it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How tools are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// All granted tools are listed.
    #[default]
    Static,
    /// Meta-tools are listed, with which the model enables the toolsets that it needs.
    Dynamic,
    /// Only `search_tools` and `call_tool` are listed.
    Search,
}
