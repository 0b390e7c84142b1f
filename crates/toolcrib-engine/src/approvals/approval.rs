//! Approvals as they are stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

use crate::{CallError, Offer, Record, SimilarScope, Status};

pub(crate) const SEAT_SEPARATOR: char = '/';

/// Where an approval stands.
///
/// ```text
/// pending ─► allowed ─► running ─► finished
///    │          │          └─────► unknown
///    ├──────────┴─► expired, withdrawn
///    └─► denied
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ApprovalState")]
pub enum State {
    /// Nobody has decided.
    Pending,
    /// The call runs as soon as its caller is there.
    Allowed,
    /// The call has started. Only one request ever moves an approval here.
    Running,
    /// The call has ended.
    Finished,
    /// The call was cut off by a crash, and may have taken effect.
    Unknown,
    /// A person said no.
    Denied,
    /// Nobody answered, or the caller never came back.
    Expired,
    /// What it was about no longer holds: the grant, the tool or the file changed.
    Withdrawn,
}

/// What a person can answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    /// This call, at most once.
    AllowOnce,
    /// This client, tool and arguments, until revoked.
    AllowAlways,
    /// This client and tool with any arguments, for a stated time.
    AllowTool,
    /// This call, and its new hosts for this client with any tool, until revoked.
    AllowHost,
    /// This call, and the similar ones in a scope that it offers, for a time.
    AllowSimilar,
    /// No.
    Deny,
}

/// A decision, and who made it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    /// What was decided.
    pub decision: Decision,
    /// With `allow-similar`, the scope that was taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<SimilarScope>,
    /// The operator.
    pub by: String,
    /// When.
    pub at_ms: i64,
    /// The operator's words. Those of a denial reach the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// Why a call needs approval, which decides the standing approvals that can cover it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AskCause {
    /// Only because it names new hosts.
    Hosts,
    /// A rule or the tool's effect. An approval for the whole tool or for similar calls covers that.
    Policy,
    /// A guard other than `destinations`. Only an approval of this exact call covers that.
    #[default]
    Guard,
}

/// One exact call that needs a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    /// The id shown to people. It is not a secret.
    pub id: String,
    /// Counts its changes, so that of two concurrent ones only the first is stored.
    pub revision: u32,
    /// What a repeat finds it by: its [`call_scope`](Self::call_scope), and perhaps its session.
    pub fingerprint: String,
    /// Digest of the client, its subject, the tool's identity and where the session works.
    pub tool_scope: String,
    /// Whether a repeat of the call joins it. It closes once its caller has received the reply.
    pub open: bool,
    pub state: State,
    /// The arguments, with secrets masked.
    pub arguments: Json,
    /// What the call would do, in one line.
    pub description: String,
    /// Whether its source wrote the description, which otherwise only names the tool.
    #[serde(default)]
    pub has_preview: bool,
    /// The change that it would make to a file.
    pub diff: Option<String>,
    /// The hosts that the `destinations` guard asks about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// Those of its record's reasons that a guard gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guard_reasons: Vec<String>,
    /// Why the call needed approval when it was requested.
    #[serde(default, rename = "grounds")]
    pub cause: AskCause,
    /// The scopes on offer, the most useful first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub similar: Vec<Offer>,
    /// See [`Preview::basis`](crate::Preview::basis).
    pub basis: Option<String>,
    pub expires_at_ms: i64,
    pub answer: Option<Answer>,
    /// Whether that answer was given for another call. It then counts only while a standing
    /// approval still covers this one.
    #[serde(default)]
    pub is_covered: bool,
    /// How many rounds of caller input its call has had.
    #[serde(default)]
    pub rounds: u32,
    /// The id of the latest attempt to run it, by which an attempt recognises its own start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawal_reason: Option<String>,
    /// The call's one audit record, which has the client, the subject, the tool, the time and the reasons.
    pub record: Record,
    /// How the call ended, kept for a retry. Stored apart from the rest, since it can be large.
    #[serde(skip)]
    pub reply: Option<Result<Json, CallError>>,
}

impl Approval {
    /// Digest of `tool_scope` and the exact arguments.
    pub(crate) fn call_scope(&self) -> &str {
        self.fingerprint.split(SEAT_SEPARATOR).next().unwrap_or_default()
    }

    pub(crate) fn offer(&self, scope: Option<SimilarScope>) -> Option<&Offer> {
        self.similar.iter().find(|offer| Some(offer.scope) == scope)
    }

    /// The approval's next revision, with its record's status following the new state.
    #[must_use]
    pub fn moved_to(&self, state: State) -> Self {
        let mut next = Self { revision: self.revision + 1, state, ..self.clone() };
        next.record.status = match state {
            State::Pending | State::Allowed => Status::Pending,
            State::Running => Status::Running,
            State::Finished => self.record.status,
            State::Unknown => Status::Unknown,
            State::Denied | State::Expired => Status::Denied,
            State::Withdrawn => Status::Refused,
        };
        next
    }

    /// The next revision, which no repeat will join.
    pub(crate) fn closed(&self) -> Self {
        Self { open: false, ..self.moved_to(self.state) }
    }

    /// The withdrawn revision. `None` for an approval that has been used or has ended.
    pub(crate) fn withdrawn(&self, reason: String) -> Option<Self> {
        let next = self.moved_to(State::Withdrawn).because(&reason);
        let next = Self { open: false, withdrawal_reason: Some(reason), ..next };
        matches!(self.state, State::Pending | State::Allowed).then_some(next)
    }

    /// Adds to the record why the approval ended as it did.
    pub(crate) fn because(mut self, reason: impl Into<String>) -> Self {
        self.record.reasons.push(reason.into());
        self
    }
}
