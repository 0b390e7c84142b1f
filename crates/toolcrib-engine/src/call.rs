//! A call as it arrives at the gate, and the ways it can fail.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

use crate::{Approval, Mask, Member, Output, Record, RecordKind, Snapshot, SourceError};

/// A client's wish to run a tool.
#[derive(Clone)]
pub struct Request {
    /// The client, whose identity the entrance has proven.
    pub client: Arc<str>,
    /// An advertised name or an id.
    pub tool: String,
    /// As they were sent.
    pub arguments: Json,
    /// The way back to the caller, if the entrance has one.
    pub origin: Option<Arc<dyn Origin>>,
}

/// The request that a call arrived on. A source that knows the entrance can downcast it.
pub trait Origin: Any + Send + Sync {
    /// Whether an answer given now would reach anyone.
    fn is_listening(&self) -> bool;

    /// The person, or the machine account, behind the client, where the entrance has proven one.
    /// Nothing that is kept for one subject serves another.
    fn subject(&self) -> Option<&str> {
        None
    }

    /// The operator who makes the call in the client's name, if one does.
    fn operator(&self) -> Option<&str> {
        None
    }

    /// What `client` holds under `snapshot`. An entrance whose clients are not in the snapshot, or
    /// hold less than their grant for now, says so here. Asked again after every wait.
    fn member(&self, snapshot: &Snapshot, client: &str) -> Option<Member> {
        snapshot.member(client).cloned()
    }

    /// Whether it is about a prompt or a resource, and names their stand-in in place of a tool.
    fn names_stand_in(&self) -> bool {
        false
    }

    /// The [`question_digest`](crate::question_digest) of the result that it brings input for, as
    /// the entrance has proven. An approval of the call that gave that result covers it too.
    fn answers(&self) -> Option<&str> {
        None
    }

    /// Who settles this call's ask, in place of a stored approval.
    fn approver(&self) -> Option<&dyn Approver> {
        None
    }
}

/// Decides a call while its request waits. Nothing of it is stored.
#[async_trait]
pub trait Approver: Send + Sync {
    /// `Err` denies the call, with words for the model.
    async fn decide(&self, question: &Approval) -> Result<(), String>;
}

impl Request {
    /// See [`Origin::subject`].
    pub fn subject(&self) -> Option<&str> {
        self.origin.as_ref()?.subject()
    }

    /// The call's record, as a refusal for these `reasons`.
    pub(crate) fn record(&self, tool: &str, mut reasons: Vec<String>, mask: &Mask) -> Record {
        let operator = self.origin.as_ref().and_then(|origin| origin.operator());
        reasons
            .extend(operator.map(|name| format!("operator {name} made this call as the client")));
        Record {
            reasons,
            subject: self.subject().map(str::to_owned),
            ..Record::new(RecordKind::Call, &self.client, tool, &self.arguments, mask)
        }
    }

    pub(crate) fn member(&self, snapshot: &Snapshot) -> Option<Member> {
        let Some(origin) = &self.origin else { return snapshot.member(&self.client).cloned() };
        let mut member = origin.member(snapshot, &self.client)?;
        member.client.subject = origin.subject().map(Arc::from);
        Some(member)
    }

    pub(crate) fn is_listening(&self) -> bool {
        self.origin.as_ref().is_none_or(|origin| origin.is_listening())
    }
}

/// Why a call has no result. Secrets are already masked in it.
///
/// It is stored while it awaits a retry, so the variants' names and fields are a format.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CallError {
    /// There is no such tool, or the client was not granted it.
    #[error("Unknown tool: {0}")]
    UnknownTool(String),
    /// The arguments are not a JSON object that everyone reads alike.
    #[error("Invalid arguments: {0}")]
    Malformed(String),
    /// The call was refused, or failed, for a reason that a model can act on.
    #[error("{0}")]
    Failed(String),
    /// The upstream's own JSON-RPC error.
    #[error("{message}")]
    Rpc {
        /// The upstream's code.
        code: i64,
        /// The upstream's message.
        message: String,
        /// The upstream's details.
        data: Option<Json>,
    },
    /// Nobody has decided yet. Repeating the call joins the same approval.
    #[error("The call awaits approval {approval}")]
    Pending {
        /// The approval's id.
        approval: String,
        /// It was approved, and an earlier request for it is still running.
        running: bool,
    },
}

impl CallError {
    pub(crate) fn from_source(error: SourceError, source: &str, mask: &Mask) -> Self {
        let failed = |message: String| Self::Failed(mask.text(&message).into_owned());
        match error {
            SourceError::Failed(message) => failed(message),
            SourceError::Rpc { code, message, data } => Self::Rpc {
                code,
                message: mask.text(&message).into_owned(),
                data: data.map(|data| mask.json(data)),
            },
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

/// Whether an MCP tool result has `isError` set.
pub(crate) fn is_error(result: &Json) -> bool {
    result.get("isError").and_then(|flag| flag.boolean()) == Some(true)
}
