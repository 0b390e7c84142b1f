//! `approval.*`

pub mod edits;
pub mod standing;

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{
    Answer, Decision, Offer, Resolution, ResolveError, SimilarScope, State, Status, blocking,
};
use toolcrib_json::Json;
use toolcrib_state::database::{ApprovalFilter, Page, Paging};

use self::edits::{Edit, edits_in};
use super::{AdminError, Call, Code, Context, Result};
use crate::auth::ADMIN;

const MAX_NOTE_BYTES: usize = 4000;
const MAX_STANDING_TTL: Duration = Duration::from_hours(366 * 24);
pub const NO_SCOPES: &str = "none is offered for code or SQL, for a workflow, where a guard asks, or \
    for a path that is protected or outside the project";
const SELF_APPROVAL: &str = "this gateway is set not to let people allow their own calls";

/// A call that needs, or needed, a person.
#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub id: String,
    pub client: String,
    /// The person, or the machine account, behind the client, where that is known.
    pub subject: Option<String>,
    /// The folder of the session that made the call. An answer holds only there.
    pub folder: Option<String>,
    pub tool: String,
    /// Exactly as sent, with secrets masked. Those of a file tool are cut to a string above 1 MiB.
    #[schemars(with = "serde_json::Value")]
    pub arguments: Json,
    /// What the call would do, with hidden characters spelled out.
    pub description: String,
    /// Whether `description` says more than which tool is called.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_preview: bool,
    /// A unified diff for a file tool, with hidden characters spelled out.
    pub diff: Option<String>,
    /// Where there is no `diff`, the changes to text that the arguments describe. Only
    /// `approval.get` gives them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// The new hosts that it reaches, which `allow-host` remembers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// The scopes that `allow-similar` can take, the most useful first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub similar: Vec<Similar>,
    /// Why it was held, and later why it ended.
    pub reasons: Vec<String>,
    /// Those of `reasons` that a guard gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guard_reasons: Vec<String>,
    pub state: State,
    /// How the call ended, once it is `finished`: `ok`, `error`, `incomplete` or `unknown`.
    pub status: Option<Status>,
    pub answer: Option<Answer>,
    pub created_at_ms: i64,
    pub expires_at_ms: i64,
}

/// A scope of calls like this one.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "SimilarCalls")]
pub struct Similar {
    pub scope: SimilarScope,
    /// What it covers, in words.
    pub description: String,
    /// How long it lasts by default. One for a session also ends with that.
    pub for_seconds: u64,
}

impl From<&Offer> for Similar {
    fn from(Offer { scope, description, .. }: &Offer) -> Self {
        Self {
            scope: *scope,
            description: description.clone(),
            for_seconds: scope.lifetime().as_secs(),
        }
    }
}

impl From<&toolcrib_engine::Approval> for Approval {
    fn from(stored: &toolcrib_engine::Approval) -> Self {
        Self {
            id: stored.id.clone(),
            client: stored.record.client.clone(),
            subject: stored.record.subject.clone(),
            folder: stored.record.folder.clone(),
            tool: stored.record.tool.clone(),
            arguments: stored.arguments.clone(),
            description: stored.description.clone(),
            has_preview: stored.has_preview,
            diff: stored.diff.clone(),
            edits: Vec::new(),
            hosts: stored.hosts.clone(),
            similar: stored.similar.iter().map(Into::into).collect(),
            reasons: stored.record.reasons.clone(),
            guard_reasons: stored.guard_reasons.clone(),
            state: stored.state,
            status: (stored.state == State::Finished).then_some(stored.record.status),
            answer: stored.answer.clone(),
            created_at_ms: stored.record.time_ms,
            expires_at_ms: stored.expires_at_ms,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct One {
    pub approval: Approval,
}

impl From<&toolcrib_engine::Approval> for One {
    fn from(stored: &toolcrib_engine::Approval) -> Self {
        Self { approval: stored.into() }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many {
    /// The oldest first.
    pub approvals: Vec<Approval>,
    /// Present if there are more: a page holds up to 1000 approvals and 16 MiB.
    pub truncated: Option<bool>,
    /// Leads to those: the `after` of the next page if this one had one, and else its `before`.
    pub next: Option<i64>,
    /// How many there are on all pages.
    pub total: i64,
}

/// Lists the pending approvals, a page at a time. The first page has the newest.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// Also those that are decided or over.
    pub all: Option<bool>,
    /// Only those.
    pub decided: Option<bool>,
    /// The `next` of the page before.
    pub before: Option<i64>,
    /// Pages from the oldest instead: 0, and then each page's `next`.
    pub after: Option<i64>,
    /// 1000 by default and at most. With 0, it only counts.
    pub limit: Option<u32>,
}

pub(super) async fn list(context: &Context, params: List) -> Result<Many> {
    context.gateway.gate.approvals().expire().await?;
    let selection = match params {
        List { decided: Some(true), .. } => ApprovalFilter::Decided,
        List { all: Some(true), .. } => ApprovalFilter::All,
        _ => ApprovalFilter::Pending,
    };
    let paging = Paging::new(params.before, params.after, params.limit);
    let Page { items, next, total } = context.gateway.database.approvals(selection, paging).await?;
    let approvals = items.iter().map(Into::into).collect();
    Ok(Many { approvals, truncated: next.map(|_| true), next, total })
}

/// Gives one approval, also by the id of a standing one that it created.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    pub id: String,
}

pub(super) async fn get(context: &Context, Get { id }: Get) -> Result<One> {
    let own = id.split_once('-').filter(|(_, number)| number.parse::<u8>().is_ok());
    let approval =
        context.gateway.gate.approvals().current(own.map_or(&id, |(own, _)| own)).await?;
    let stored = approval.ok_or_else(|| AdminError::not_found("approval", &id, []))?;
    let mut approval = Approval::from(&stored);
    if approval.diff.is_none() {
        approval.edits = blocking(move || edits_in(&stored.arguments)).await;
    }
    Ok(One { approval })
}

/// Decides an approval. The first decision wins, and a later one is a `CONFLICT`. With
/// `self_approval = false`, allowing a call of your own is `FORBIDDEN`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Resolve {
    pub id: String,
    pub decision: Decision,
    /// With `deny`, it reaches the model.
    pub note: Option<String>,
    /// For `allow-similar`, which needs it: one of the approval's `similar`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<SimilarScope>,
    /// How long `allow-tool` lasts, which needs it, or `allow-similar`. At most a year.
    pub for_seconds: Option<u64>,
}

pub(super) async fn resolve(context: &Context, params: Resolve) -> Result<One> {
    let Resolve { id, decision, note, scope, for_seconds } = params;
    if scope.is_some() != (decision == Decision::AllowSimilar) {
        return Err(Resolve::invalid(
            "scope",
            "allow-similar needs it, and no other decision takes it",
        ));
    }
    let is_valid = |duration: Duration| !duration.is_zero() && duration <= MAX_STANDING_TTL;
    let duration = match (decision, for_seconds.map(Duration::from_secs)) {
        (Decision::AllowTool | Decision::AllowSimilar, Some(duration)) if is_valid(duration) => {
            Ok(duration)
        }
        (Decision::AllowTool, _) => Err("allow-tool needs a time, from 1 second to a year"),
        (Decision::AllowSimilar, Some(_)) => Err("must be from 1 second to a year"),
        (_, Some(_)) => Err("goes only with allow-tool or allow-similar"),
        (_, None) => Ok(scope.map_or(Duration::ZERO, SimilarScope::lifetime)),
    };
    let duration = duration.map_err(|cause| Resolve::invalid("forSeconds", cause))?;
    if note.as_ref().is_some_and(|note| note.len() > MAX_NOTE_BYTES) {
        let cause = format!("must not be longer than {MAX_NOTE_BYTES} bytes");
        return Err(Resolve::invalid("note", &cause));
    }
    let gate = &context.gateway.gate;
    if decision != Decision::Deny {
        refuse_admin_token(context, &id).await?;
    }
    let note = note
        .map(|note| gate.snapshot().mask().text(note.trim()).into_owned())
        .filter(|note| !note.is_empty());
    let resolution =
        Resolution { decision, by: context.operator.name.clone(), note, scope, duration };
    match gate.approvals().resolve(&id, resolution).await {
        Ok(approval) => Ok(One::from(&approval)),
        Err(ResolveError::NotFound(_)) => Err(AdminError::not_found("approval", &id, [])),
        Err(own @ ResolveError::OwnCall) => {
            Err(AdminError::new(Code::Forbidden, own.to_string()).hint(SELF_APPROVAL))
        }
        Err(error @ ResolveError::NoHost) => {
            Err(AdminError::new(Code::InvalidRequest, error.to_string()))
        }
        Err(ref error @ ResolveError::NotOffered(ref offered)) => {
            let names: Vec<_> = offered.iter().map(ToString::to_string).collect();
            let hint = if names.is_empty() {
                NO_SCOPES.to_owned()
            } else {
                format!("it offers: {}", names.join(", "))
            };
            Err(AdminError::new(Code::InvalidRequest, error.to_string()).hint(hint))
        }
        Err(ResolveError::Store(error)) => Err(error.into()),
        Err(ResolveError::Settled(approval)) => {
            let why = match &approval.answer {
                Some(Answer { decision: Decision::Deny, by, .. }) => format!("{by} denied it"),
                Some(Answer { by, .. }) => format!("{by} allowed it"),
                None => approval.record.reasons.last().cloned().unwrap_or_default(),
            };
            Err(AdminError::conflict(format!("approval {id} is no longer pending: {why}")))
        }
    }
}

/// The admin token names no person, so its holder could be the caller who asks for approval.
async fn refuse_admin_token(context: &Context, id: &str) -> Result<()> {
    let approvals = context.gateway.gate.approvals();
    if approvals.settings().self_approval || context.operator.name != ADMIN {
        return Ok(());
    }
    match approvals.current(id).await?.and_then(|approval| approval.record.subject) {
        Some(subject) => {
            let message = format!(
                "someone other than {subject} must allow this call, and the admin token does not \
                 say who holds it"
            );
            Err(AdminError::new(Code::Forbidden, message).hint(SELF_APPROVAL))
        }
        None => Ok(()),
    }
}
