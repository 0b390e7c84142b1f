//! The one decision that every call passes.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

use crate::{Effect, Grant, Restriction, Rule, ToolFacts, ToolId};

/// What happens to a call, from the most lenient to the strictest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It runs.
    Allow,
    /// It waits for a person.
    Ask,
    /// It is refused.
    Block,
}

/// How a client's asks are settled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalMode {
    /// A person decides.
    #[default]
    Prompt,
    /// They run.
    ApproveAll,
    /// They are refused.
    RejectAll,
}

/// Everything about a client that a decision depends on.
#[derive(Clone, Debug)]
pub struct Client {
    /// What rules and the log call it.
    pub name: Arc<str>,
    /// The person, or the machine account, that uses it for this call, where that is known.
    pub subject: Option<Arc<str>>,
    /// The toolsets that it holds.
    pub grant: Grant,
    /// How its asks are settled.
    pub approval: ApprovalMode,
}

impl Client {
    /// A client that nobody in particular uses.
    pub fn new(name: impl Into<Arc<str>>, grant: Grant, approval: ApprovalMode) -> Self {
        Self { name: name.into(), subject: None, grant, approval }
    }
}

/// What is to be decided.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// Who calls.
    pub client: &'a Client,
    /// What they call.
    pub tool: &'a ToolFacts,
    /// With paths as they really resolve, where the source can tell.
    pub arguments: &'a Json,
}

/// One ground of a [`Ruling`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The tool is in none of the client's toolsets.
    NotGranted,
    /// The tool is out of everyone's reach.
    Restricted(Restriction),
    /// A rule matched, or could not be evaluated.
    Rule {
        /// Which rule.
        number: usize,
        /// What it demands.
        then: Outcome,
        /// Its author's words.
        reason: Option<String>,
        /// Why its condition could not be evaluated.
        failure: Option<String>,
    },
    /// No rule matched.
    Default {
        /// The tool's effect.
        effect: Effect,
        /// Whether its source wants a person to decide.
        asks: bool,
    },
    /// The tool may call this one, which could ask.
    MayCall(ToolId),
    /// The client's approval mode settled an ask.
    Mode(ApprovalMode),
}

/// An outcome and its grounds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    /// What happens to the call.
    pub outcome: Outcome,
    /// Never empty. Rules come strictest first.
    pub reasons: Vec<Reason>,
}

/// Decides `call`. Rules that are not about its tool may be left out or in.
pub fn decide<'r>(call: &Call<'_>, rules: impl IntoIterator<Item = &'r Rule>) -> Ruling {
    let Call { client, tool, .. } = call;
    let blocked = |reason| Ruling { outcome: Outcome::Block, reasons: vec![reason] };
    if !client.grant.covers(tool) {
        return blocked(Reason::NotGranted);
    }
    if let Some(restriction) = tool.restriction {
        return blocked(Reason::Restricted(restriction));
    }

    let variables = OnceCell::new();
    let mut reasons: Vec<Reason> =
        rules.into_iter().filter_map(|rule| rule.judge(call, &variables)).collect();
    reasons.sort_by_key(|reason| std::cmp::Reverse(reason.demand()));
    let demanded = reasons.first().and_then(Reason::demand).unwrap_or_else(|| {
        reasons.insert(0, Reason::Default { effect: tool.effect, asks: tool.asks_by_default });
        default_for(tool)
    });

    let outcome = client.approval.settle(demanded);
    reasons.extend((outcome != demanded).then_some(Reason::Mode(client.approval)));
    Ruling { outcome, reasons }
}

/// The outcomes that [`decide`] can give for this client and tool, mildest first. It supposes that
/// each condition can be true or false, whatever the others are.
pub fn outlook<'r>(
    client: &Client,
    tool: &ToolFacts,
    rules: impl IntoIterator<Item = &'r Rule>,
) -> Vec<Outcome> {
    if !client.grant.lists(tool) {
        return vec![Outcome::Block];
    }
    let binding = rules.into_iter().filter(|rule| rule.is_about(tool) && rule.binds(&client.name));
    let (possible, certain): (Vec<&Rule>, Vec<&Rule>) =
        binding.partition(|rule| rule.reads_arguments());
    let floor = certain.iter().map(|rule| rule.spec().then).max();
    let raised = possible.iter().map(|rule| rule.spec().then).filter(|&then| Some(then) > floor);
    let demands = raised.chain([floor.unwrap_or(default_for(tool))]);
    demands.map(|it| client.approval.settle(it)).collect::<BTreeSet<_>>().into_iter().collect()
}

fn default_for(tool: &ToolFacts) -> Outcome {
    if tool.asks_by_default { Outcome::Ask } else { Outcome::Allow }
}

impl ApprovalMode {
    fn settle(self, demanded: Outcome) -> Outcome {
        match (demanded, self) {
            (Outcome::Ask, Self::ApproveAll) => Outcome::Allow,
            (Outcome::Ask, Self::RejectAll) => Outcome::Block,
            _ => demanded,
        }
    }
}

impl Reason {
    /// A rule that fails counts only if it restricts.
    fn demand(&self) -> Option<Outcome> {
        match self {
            Self::Rule { then: Outcome::Allow, failure: Some(_), .. } => None,
            Self::Rule { then, .. } => Some(*then),
            _ => None,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Block => "block",
        })
    }
}

impl fmt::Display for ApprovalMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Prompt => "prompt",
            Self::ApproveAll => "approve_all",
            Self::RejectAll => "reject_all",
        })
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
            Self::Rule { number, then, reason, failure } => {
                write!(f, "rule {number} says {then}")?;
                if let Some(failure) = failure {
                    let counts = if self.demand().is_some() { "counts" } else { "does not count" };
                    write!(f, ", and {counts} because it could not be evaluated ({failure})")?;
                }
                reason.iter().try_for_each(|reason| write!(f, ": {reason}"))
            }
            Self::Default { effect, asks } => {
                let needs = if *asks { "needs approval" } else { "needs no approval" };
                write!(f, "no rule matches, and this tool (effect: {effect}) {needs}")
            }
            Self::MayCall(inner) => write!(f, "it may call {inner}, which can need approval"),
            Self::Mode(mode) => write!(f, "the client's approval mode is {mode}"),
        }
    }
}
