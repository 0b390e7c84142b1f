//! The error object of JSON-RPC.

use toolcrib_json::{Json, Object};

/// An error as it travels in a response.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message} (code {code})")]
pub struct RpcError {
    /// What sort of error this is.
    pub code: i64,
    /// What happened, for people.
    pub message: String,
    /// Details, as their sender wrote them.
    pub data: Option<Json>,
}

impl RpcError {
    /// The message is not JSON.
    pub const PARSE_ERROR: i64 = -32700;
    /// The message is not a valid request.
    pub const INVALID_REQUEST: i64 = -32600;
    /// The method is not offered.
    pub const METHOD_NOT_FOUND: i64 = -32601;
    /// The params are wrong, or name a tool that does not exist.
    pub const INVALID_PARAMS: i64 = -32602;
    /// The receiver failed.
    pub const INTERNAL: i64 = -32603;
    /// There is no such resource. A modern client is told `INVALID_PARAMS` instead.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    /// The user must open a link before the request can succeed.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
    /// A header disagrees with the request's body.
    pub const HEADER_MISMATCH: i64 = -32020;
    /// The client has not declared a capability that the request needs.
    pub const MISSING_CAPABILITY: i64 = -32021;
    /// The receiver does not speak this revision of the protocol.
    pub const UNSUPPORTED_VERSION: i64 = -32022;

    /// An error without data.
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    /// An [`INVALID_REQUEST`](Self::INVALID_REQUEST) error.
    pub fn invalid_request(message: impl Into<String>) -> Self {
        Self::new(Self::INVALID_REQUEST, message)
    }

    /// A [`METHOD_NOT_FOUND`](Self::METHOD_NOT_FOUND) error about `method`.
    pub fn method_not_found(method: &str) -> Self {
        Self::new(Self::METHOD_NOT_FOUND, format!("method not found: {method:.200}"))
    }

    /// An [`INVALID_PARAMS`](Self::INVALID_PARAMS) error.
    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(Self::INVALID_PARAMS, message)
    }

    /// An [`INTERNAL`](Self::INTERNAL) error.
    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(Self::INTERNAL, message)
    }

    /// A [`PARSE_ERROR`](Self::PARSE_ERROR).
    pub fn not_json(cause: impl std::fmt::Display) -> Self {
        Self::new(Self::PARSE_ERROR, format!("the message is not JSON: {cause}"))
    }

    /// Whether a modern server turned the request away unread. No legacy server uses these codes.
    pub fn is_modern_refusal(&self) -> bool {
        [Self::HEADER_MISMATCH, Self::MISSING_CAPABILITY, Self::UNSUPPORTED_VERSION]
            .contains(&self.code)
    }

    /// Reads a peer's error. A malformed one still ends its request, so it is kept as data.
    pub fn read(error: &Json) -> Self {
        let well_formed = |error: Object| {
            let code = error.get("code")?.to().ok()?;
            let message = error.text("message")?.into_owned();
            Some(Self { code, message, data: error.get("data").cloned() })
        };
        error.object().and_then(well_formed).unwrap_or_else(|| Self {
            data: Some(error.clone()),
            ..Self::internal("the peer answered with a malformed error")
        })
    }

    /// The `error` member of a response.
    pub fn to_json(&self) -> Json {
        let mut error =
            Object::new().with("code", Json::of(&self.code)).with("message", self.message.as_str());
        if let Some(data) = &self.data {
            error.set("data", data.clone());
        }
        error.into()
    }
}
