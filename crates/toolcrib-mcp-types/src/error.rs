//! The error object of JSON-RPC.

use serde::{Deserialize, Serialize};
use toolcrib_json::{Json, Object};

/// An error as it travels in a response. It is also stored, so its fields' names must not change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{message} (code {code})")]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    /// Details, as their sender wrote them.
    pub data: Option<Json>,
}

impl RpcError {
    pub const PARSE_ERROR: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    /// The params are wrong, or name a tool that does not exist.
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL: i64 = -32603;
    /// There is no such resource. A modern client is told `INVALID_PARAMS` instead.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    /// The user must open a link before the request can succeed.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;

    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    #[must_use]
    pub fn with_data(self, data: impl Into<Json>) -> Self {
        Self { data: Some(data.into()), ..self }
    }

    pub fn invalid_request(message: impl Into<String>) -> Self {
        Self::new(Self::INVALID_REQUEST, message)
    }

    pub fn method_not_found(method: &str) -> Self {
        Self::new(Self::METHOD_NOT_FOUND, format!("method not found: {method:.200}"))
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(Self::INVALID_PARAMS, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(Self::INTERNAL, message)
    }

    pub fn not_json(cause: impl std::fmt::Display) -> Self {
        Self::new(Self::PARSE_ERROR, format!("the message is not JSON: {cause}"))
    }

    /// Whether a modern server turned the request away unread. No legacy server uses these codes.
    pub fn is_modern_refusal(&self) -> bool {
        [Self::HEADER_MISMATCH, Self::MISSING_CAPABILITY, Self::UNSUPPORTED_VERSION]
            .contains(&self.code)
    }

    /// Reads a peer's error. A malformed one still ends its request, so its words are kept, or else
    /// all of it as data.
    pub fn read(error: &Json) -> Self {
        let Ok(message) = error.get("message").as_ref().unwrap_or(error).to() else {
            return Self::internal("the peer answered with a malformed error")
                .with_data(error.clone());
        };
        let code = error
            .get("code")
            .and_then(|code| code.as_str().trim_matches('"').trim_end_matches(".0").parse().ok());
        Self { code: code.unwrap_or(Self::INTERNAL), message, data: error.get("data") }
    }

    /// With the start of its data, where some servers put the cause.
    pub fn detailed(&self) -> String {
        let data = self.data.as_ref().map(|data| data.text().unwrap_or(data.as_str().into()));
        match data.as_deref() {
            None | Some("" | "null" | "{}") => self.to_string(),
            Some(data) => format!("{self}: {data:.1000}"),
        }
    }

    /// The `error` member of a response.
    pub fn to_json(&self) -> Json {
        let error = Object::new().with("code", Json::of(&self.code));
        error.with("message", self.message.as_str()).with_some("data", self.data.clone()).into()
    }
}
