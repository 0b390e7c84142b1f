use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;
use toolcrib_policy::Outcome;

use crate::{Mask, SourceError, digest, input_request_digest, now_ms, truncate};

/// Larger arguments are cut, and their digest is kept.
const MAX_ARGUMENT_BYTES: usize = 4096;
/// A client can send anything as a tool's name.
const MAX_NAME_BYTES: usize = 256;

/// One line of the audit log.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AuditRecord")]
pub struct Record {
    /// Counts up in the order that records were stored.
    #[serialize_always]
    #[schemars(required)]
    pub id: Option<i64>,
    /// When the call arrived.
    pub time_ms: i64,
    /// Whether an agent called a tool or an operator changed something.
    pub kind: RecordKind,
    /// The client, or the operator.
    pub client: String,
    /// The person, or the machine account, behind it, where that is known.
    pub subject: Option<String>,
    /// The folder of the session that made the call, where that is known.
    pub folder: Option<String>,
    /// The tool's id, the name that matched no tool, or the admin method.
    pub tool: String,
    /// With secrets masked. If `argumentsDigest` is set, a string that holds their beginning.
    #[schemars(with = "serde_json::Value")]
    pub arguments: Json,
    /// SHA-256 of the whole masked arguments, where they were cut.
    pub arguments_digest: Option<String>,
    /// What the decision was.
    pub outcome: Outcome,
    /// Its grounds.
    pub reasons: Vec<String>,
    /// The approval that the call waited for, or the standing one that covered it.
    pub approval_id: Option<String>,
    /// The record of the workflow that made this call.
    pub parent_id: Option<i64>,
    /// The operator who allowed it.
    pub approved_by: Option<String>,
    /// What became of it.
    pub status: Status,
    /// How long the tool ran.
    pub duration_ms: Option<f64>,
    /// The size of the result.
    pub result_bytes: Option<i64>,
}

/// What a record is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RecordKind {
    /// A call of a tool.
    Call,
    /// A change by an operator.
    Admin,
}

/// What became of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(Serialize, Deserialize, JsonSchema, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "CallStatus")]
pub enum Status {
    /// It waits for a person, or for its caller to come back.
    Pending,
    /// It has started.
    Running,
    /// It ran and succeeded.
    Ok,
    /// It asked its caller for input, which comes in a request of its own.
    Incomplete,
    /// It failed.
    Error,
    /// The gateway did not let it run.
    Refused,
    /// A person said no, or nobody answered in time.
    Denied,
    /// The caller gave up while it ran.
    Cancelled,
    /// Outcome unknown: it was cut off, and may have taken effect.
    Unknown,
}

/// How a run ended.
#[derive(Clone, Copy, Debug)]
pub struct Completion {
    pub status: Status,
    pub duration_ms: f64,
    pub result_bytes: Option<i64>,
}

impl Completion {
    /// A run without a result.
    pub fn new(status: Status, duration: Duration) -> Self {
        let duration_ms = (duration.as_secs_f64() * 1e6).round() / 1e3;
        Self { status, duration_ms, result_bytes: None }
    }

    pub(crate) fn of(result: &Result<Json, SourceError>, duration: Duration) -> Self {
        let is_error = |result: &Json| result.get("isError")?.boolean();
        let status = match result {
            Ok(result) if input_request_digest(result).is_some() => Status::Incomplete,
            Ok(result) if is_error(result) != Some(true) => Status::Ok,
            Err(SourceError::PossiblyRan(_)) => Status::Unknown,
            _ => Status::Error,
        };
        let result_bytes =
            result.as_ref().ok().and_then(|json| json.as_str().len().try_into().ok());
        Self { result_bytes, ..Self::new(status, duration) }
    }
}

impl Record {
    /// A refusal without reasons, for the caller to fill in.
    pub fn new(kind: RecordKind, client: &str, tool: &str, arguments: &Json, mask: &Mask) -> Self {
        let mask = mask.with_formats();
        let (arguments, arguments_digest) = truncated(&mask.json(arguments.clone()));
        Self {
            id: None,
            time_ms: now_ms(),
            kind,
            client: client.to_owned(),
            subject: None,
            folder: None,
            tool: truncate(&mask.text(tool), MAX_NAME_BYTES).to_owned(),
            arguments,
            arguments_digest,
            outcome: Outcome::Block,
            reasons: Vec::new(),
            approval_id: None,
            parent_id: None,
            approved_by: None,
            status: Status::Refused,
            duration_ms: None,
            result_bytes: None,
        }
    }

    pub(crate) fn complete(&mut self, completion: Completion) {
        self.status = completion.status;
        self.duration_ms = Some(completion.duration_ms);
        self.result_bytes = completion.result_bytes;
    }
}

fn truncated(arguments: &Json) -> (Json, Option<String>) {
    let text = arguments.as_str();
    if text.len() <= MAX_ARGUMENT_BYTES {
        (arguments.single_line().detached(), None)
    } else {
        (Json::string(truncate(text, MAX_ARGUMENT_BYTES)), Some(digest(&[text])))
    }
}
