use serde::{Deserialize, Serialize};
use toolcrib_engine::{Problem, StoreError};
use toolcrib_json::Object;

use super::serde_errors::in_plain_words;

/// What kind of failure it is. `/ws` gives the word and `/rpc` the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    InternalError = -32603,
    NotFound = -32001,
    Unavailable = -32002,
    Forbidden = -32003,
    Conflict = -32004,
}

impl Code {
    pub fn number(self) -> i64 {
        self as i64
    }
}

#[derive(Clone, Debug)]
pub struct AdminError {
    pub code: Code,
    pub message: String,
    pub hint: Option<String>,
    /// The path to the param or setting that is at fault.
    pub field: Option<Box<str>>,
    /// What is wrong with a param, without the method and the field.
    pub cause: Option<Box<str>>,
}

impl AdminError {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, field: None, cause: None }
    }

    pub(super) fn of(code: Code, problem: Problem) -> Self {
        let place = problem.place().map(|place| format!("{place}: ")).unwrap_or_default();
        // A problem with a place in a file is not about a field of the request.
        let field = problem.field.filter(|_| place.is_empty());
        Self { hint: problem.hint, field, ..Self::new(code, place + &problem.message) }
    }

    /// For a request that would make a definition invalid.
    pub(super) fn invalid(problem: Problem) -> Self {
        Self::of(Code::InvalidRequest, problem)
    }

    pub(super) fn not_found<'a>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let problem = Problem::new(format!("{what} not found: {name:.200}"));
        Self::of(Code::NotFound, problem.suggest(name, known))
    }

    pub(super) fn conflict(message: impl Into<String>) -> Self {
        Self::new(Code::Conflict, message)
    }

    pub(super) fn exists(what: &str) -> Self {
        Self::conflict(format!("{what} with this name already exists"))
    }

    pub(super) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// What both transports send beside the code and the message.
    pub(crate) fn details(&self) -> Object {
        let cause = self.cause.as_deref().map(in_plain_words);
        Object::new()
            .with_some("hint", self.hint.as_deref().map(Into::into))
            .with_some("field", self.field.as_deref().map(Into::into))
            .with_some("cause", cause.as_deref().map(Into::into))
    }
}

/// A file or the database cannot be read or written.
impl From<Problem> for AdminError {
    fn from(problem: Problem) -> Self {
        Self::of(Code::Unavailable, problem)
    }
}

impl From<StoreError> for AdminError {
    fn from(error: StoreError) -> Self {
        Problem::from(error).into()
    }
}

impl From<AdminError> for Problem {
    fn from(error: AdminError) -> Self {
        Self { hint: error.hint, ..Self::new(error.message) }
    }
}
