//! The reasons for a ruling, and their wording.

use std::fmt;

use crate::guard::{Finding, Guard};
use crate::{ApprovalMode, Effect, Outcome, Restriction, ToolId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    NotGranted,
    Restricted(Restriction),
    Guard(Finding),
    /// A rule matched, or could not be evaluated.
    Rule {
        number: usize,
        then: Outcome,
        reason: Option<String>,
        /// Why its condition could not be evaluated.
        failure: Option<String>,
        /// Whether it allows this tool by its id, which also approves the tool's inner calls.
        waives: bool,
    },
    /// No rule matched.
    Default {
        effect: Effect,
        /// Whether its source wants a person to decide.
        asks: bool,
    },
    /// The arguments give the call this effect, for this cause.
    Effect(Effect, String),
    /// No rule matched, and the prompt is new.
    Unreviewed,
    /// The tool may call this one, which could ask.
    MayCall(ToolId),
    /// The outer call's approval covers this inner call.
    Waived(ToolId),
    /// The client's approval mode settled an ask.
    Mode(ApprovalMode),
}

impl Reason {
    /// What this reason calls for. A rule that fails has an outcome only if it restricts.
    pub(crate) fn outcome(&self) -> Option<Outcome> {
        match self {
            Self::NotGranted | Self::Restricted(_) => Some(Outcome::Block),
            Self::Guard(finding) => Some(finding.outcome()),
            Self::Rule { then: Outcome::Allow, failure: Some(_), .. }
            | Self::Effect(..)
            | Self::Waived(_)
            | Self::Mode(_) => None,
            Self::Rule { then, .. } => Some(*then),
            Self::Default { asks: false, .. } => Some(Outcome::Allow),
            Self::Default { .. } | Self::Unreviewed | Self::MayCall(_) => Some(Outcome::Ask),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotGranted => f.write_str("the tool is in none of the client's toolsets"),
            Self::Restricted(Restriction::ReadOnlySource) => {
                f.write_str("the tool's source is read-only")
            }
            Self::Restricted(Restriction::AwaitingReview) => {
                f.write_str("the tool's definition changed and awaits an operator's review")
            }
            Self::Guard(finding) => write!(f, "the {} guard: {finding}", finding.guard()),
            Self::Rule { number, then, reason, failure: None, .. } => {
                write!(f, "rule {number} says {then}")?;
                reason.iter().try_for_each(|reason| write!(f, ": {reason}"))
            }
            Self::Rule { number, then, reason, failure: Some(failure), .. } => {
                let consequence = match then {
                    Outcome::Allow => "does not allow the call",
                    Outcome::Ask => "asks for approval",
                    Outcome::Block => "blocks the call",
                };
                write!(f, "rule {number}")?;
                reason.iter().try_for_each(|reason| write!(f, " ({reason})"))?;
                write!(f, " failed, so it {consequence}: {failure}")
            }
            Self::Default { effect, asks } => {
                let needs = if *asks { "needs approval" } else { "needs no approval" };
                write!(f, "no rule matches, and this tool (effect: {effect}) {needs}")
            }
            Self::Effect(effect, cause) => write!(f, "this call's effect is {effect}: {cause}"),
            Self::Unreviewed => f.write_str("the prompt is new, and awaits an operator's review"),
            Self::MayCall(inner) => write!(
                f,
                "it may call {inner}, which can need approval, and no rule allows this workflow by \
                 its id"
            ),
            Self::Waived(outer) => write!(f, "it was allowed as part of {outer}"),
            Self::Mode(mode) => {
                write!(f, "the client's approval mode is to {}", mode.to_string().replace('_', " "))
            }
        }
    }
}

/// What the reasons in an audit record say. The log has only their wording, which is why this stands
/// beside it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Logged {
    /// The guards that found something.
    pub guards: Vec<Guard>,
    /// Whether the decision blocked the call, as opposed to a rate limit or a malformed request.
    pub is_blocked: bool,
}

impl Logged {
    pub fn read(reasons: &[String]) -> Self {
        let blocks = [
            Reason::NotGranted,
            Reason::Restricted(Restriction::ReadOnlySource),
            Reason::Restricted(Restriction::AwaitingReview),
            Reason::Mode(ApprovalMode::RejectAll),
        ];
        let blocks = blocks.map(|reason| reason.to_string());
        let mut logged = Self::default();
        for text in reasons {
            let guard = text.strip_prefix("the ").and_then(|rest| rest.split_once(" guard: "));
            logged.guards.extend(guard.and_then(|(name, _)| name.parse::<Guard>().ok()));
            let rule = text.strip_prefix("rule ").and_then(|rest| rest.split_once(' '));
            let rule = rule.map(|(_, rest)| rest).unwrap_or_default();
            logged.is_blocked |= blocks.contains(text)
                || rule.starts_with("says block")
                || rule.contains("failed, so it blocks the call");
        }
        logged.is_blocked |= logged.guards.contains(&Guard::Home);
        logged
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wording_of_a_reason_is_read_back() {
        let rule = |then, failure: Option<&str>| {
            let (reason, failure) = (Some("why".to_owned()), failure.map(str::to_owned));
            Reason::Rule { number: 12, then, reason, failure, waives: false }
        };
        for reason in [
            Reason::NotGranted,
            Reason::Restricted(Restriction::AwaitingReview),
            Reason::Guard(Finding::Marker),
            Reason::Guard(Finding::TooManyPaths),
            Reason::Default { effect: Effect::Write, asks: true },
            rule(Outcome::Allow, None),
            rule(Outcome::Allow, Some("it failed")),
            rule(Outcome::Block, None),
            rule(Outcome::Block, Some("it failed")),
        ] {
            let guard = if let Reason::Guard(found) = &reason { Some(found.guard()) } else { None };
            let expected = Logged {
                guards: Vec::from_iter(guard),
                is_blocked: reason.outcome() == Some(Outcome::Block),
            };
            assert_eq!(Logged::read(&[reason.to_string()]), expected, "{reason}");
        }
    }
}
