//! Rules, and the application's answer to those that ask.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use toolcrib_engine::Approval;
use toolcrib_policy::{Outcome, RuleSpec};

use super::Caller;

/// Allows, asks about or blocks calls. Of the rules that match a call, the strictest wins.
#[derive(Clone, Debug)]
pub struct Rule(pub(super) RuleSpec);

impl Rule {
    /// Lets calls of these tools run. A tool is given by its id, `key.tool`, or by a glob over ids.
    pub fn allow(tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(Outcome::Allow, tools)
    }

    /// Has the [approver](super::Options::approver) decide them. Without one they are denied.
    pub fn ask(tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(Outcome::Ask, tools)
    }

    /// Refuses them.
    pub fn block(tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(Outcome::Block, tools)
    }

    /// Applies only to the callers with these [ids](Caller::id), or globs over them.
    #[must_use]
    pub fn clients(self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(RuleSpec { clients: Some(ids.into_iter().map(Into::into).collect()), ..self.0 })
    }

    /// Applies only when this CEL condition over `args`, `tool` and `client` holds. If it cannot be
    /// evaluated, an `ask` or `block` rule applies and an `allow` rule does not.
    #[must_use]
    pub fn when(self, condition: impl Into<String>) -> Self {
        Self(RuleSpec { when: Some(condition.into()), ..self.0 })
    }

    /// Told to the approver, and to a model that is refused.
    #[must_use]
    pub fn reason(self, reason: impl Into<String>) -> Self {
        Self(RuleSpec { reason: Some(reason.into()), ..self.0 })
    }

    fn new(then: Outcome, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let tools = tools.into_iter().map(Into::into).collect();
        Self(RuleSpec::new(then, tools))
    }
}

pub(super) type ApproverFn =
    Arc<dyn Fn(ApprovalRequest) -> BoxFuture<'static, Verdict> + Send + Sync>;

/// A call that waits for the approver. Its arguments have been checked against the tool's schema.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// Who calls.
    pub caller: Caller,
    /// The tool's id.
    pub tool: String,
    /// The arguments as JSON text, with every digit as it was sent and credentials masked.
    pub arguments: String,
    /// What the call would do, in one line.
    pub description: String,
    /// For a file tool, the change as a unified diff.
    pub diff: Option<String>,
    /// Why the call is asked about.
    pub reasons: Vec<String>,
}

impl ApprovalRequest {
    pub(super) fn new(caller: Caller, approval: &Approval) -> Self {
        Self {
            caller,
            tool: approval.record.tool.clone(),
            arguments: approval.arguments.to_string(),
            description: approval.description.clone(),
            diff: approval.diff.clone(),
            reasons: approval.record.reasons.clone(),
        }
    }
}

/// An approver's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The call runs, once, if its caller's grant and the rules still let it.
    Allow,
    /// It does not, and the model is told this note.
    Deny(String),
}
