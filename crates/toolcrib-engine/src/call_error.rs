//! The ways in which a call can fail.

use serde::{Deserialize, Serialize};
use toolcrib_json::Json;
use toolcrib_mcp_types::RpcError;

use crate::{Mask, Output, SourceError};

/// Why a call has no result. Secrets are already masked in it.
///
/// It is stored for retries, so the variants' names and fields must not change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CallError {
    /// There is no such tool, or the client was not granted it.
    #[error("Unknown tool: {0}")]
    UnknownTool(String),
    /// The arguments are not a JSON object, or are ambiguous, as with a repeated key.
    #[error("Invalid arguments: {0}")]
    Malformed(String),
    /// The call was refused, or failed, for a reason that a model can act on.
    #[error("{0}")]
    Failed(String),
    /// The upstream's own JSON-RPC error.
    #[error("{}", .0.message)]
    Rpc(RpcError),
    /// Nobody has decided yet. Repeating the call joins the same approval.
    #[error("The call awaits approval {approval}")]
    Pending {
        approval: String,
        /// It was approved, and an earlier request for it is still running.
        running: bool,
    },
}

impl CallError {
    /// Whether the arguments do not fit the tool.
    pub fn is_about_arguments(&self) -> bool {
        self.to_string().starts_with("Invalid arguments: ")
    }

    pub(crate) fn from_source(error: SourceError, source: &str, mask: &Mask) -> Self {
        let failed = |message: String| Self::Failed(mask.text(&message).into_owned());
        match error {
            SourceError::Failed(message) => failed(message),
            SourceError::Rpc(RpcError { code, message, data }) => Self::Rpc(RpcError {
                code,
                message: mask.text(&message).into_owned(),
                data: data.map(|data| mask.json(data)),
            }),
            SourceError::NeverSent(cause) => failed(format!(
                "Source `{source}` is unavailable, and the call did not run: {cause}"
            )),
            SourceError::PossiblyRan(cause) => failed(format!(
                "Source `{source}` gave no answer: {cause}. The call may have taken effect, so \
                 check before repeating it."
            )),
        }
    }

    /// The error as a tool result with `isError`.
    pub fn to_result(&self) -> Json {
        Output::error(&self.to_string()).into()
    }
}
