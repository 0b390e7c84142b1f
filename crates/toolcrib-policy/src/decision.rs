//! The one decision that every call passes.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

use crate::guard::Finding;
use crate::{Grant, Reason, Rule, ToolFacts, ToolId};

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
    /// What the guards have found in them.
    pub findings: &'a [Finding],
    /// The calls around it and within it.
    pub nesting: Nesting<'a>,
    /// Whether it fetches a prompt that no operator has reviewed yet.
    pub is_new: bool,
}

impl<'a> Call<'a> {
    /// A client's own call of a tool that calls no others, in which no guard has found anything.
    pub fn new(client: &'a Client, tool: &'a ToolFacts, arguments: &'a Json) -> Self {
        Self { client, tool, arguments, findings: &[], nesting: Nesting::default(), is_new: false }
    }
}

/// A call's place among tools that call each other. Nobody is asked halfway through one, so whatever
/// may be asked within it is settled before it starts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Nesting<'a> {
    /// A tool that this one may call, and that could ask.
    pub asking_inner: Option<&'a ToolId>,
    /// The tool that it runs within, if the ruling on that [waives](Ruling::waives) its asks.
    pub waived_by: Option<&'a ToolId>,
}

/// An outcome and its grounds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    /// What happens to the call.
    pub outcome: Outcome,
    /// Never empty. The strictest comes first.
    pub reasons: Vec<Reason>,
}

impl Ruling {
    /// Whether a call that runs on this ruling has answered the asks of the calls within it. A person
    /// has, if it asked, and so has a rule that allows this very tool by its id.
    pub fn waives(&self) -> bool {
        let is_waiver = |reason: &Reason| matches!(reason, Reason::Rule { waives: true, .. });
        self.outcome == Outcome::Ask || self.reasons.iter().any(is_waiver)
    }

    /// What the guards hold against the call. Only an answer about this very call covers that.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.reasons.iter().filter_map(|reason| match reason {
            Reason::Guard(finding) => Some(finding),
            _ => None,
        })
    }
}

/// Decides `call`. Rules that are not about its tool may be left out or in.
pub fn decide<'r>(call: &Call<'_>, rules: impl IntoIterator<Item = &'r Rule>) -> Ruling {
    let Call { client, tool, nesting, .. } = *call;
    let blocked = |reason| Ruling { outcome: Outcome::Block, reasons: vec![reason] };
    if !client.grant.covers(tool) {
        return blocked(Reason::NotGranted);
    }
    if let Some(restriction) = tool.restriction {
        return blocked(Reason::Restricted(restriction));
    }

    let variables = OnceCell::new();
    let rules = rules.into_iter().filter(|rule| counts(rule, tool, nesting.asking_inner));
    let mut reasons: Vec<Reason> = rules.filter_map(|rule| rule.judge(call, &variables)).collect();
    let has_allow_rule = reasons.iter().any(|reason| reason.demand() == Some(Outcome::Allow));
    let findings = call.findings.iter().filter(|it| !(has_allow_rule && it.yields_to_rules()));
    let guarded = findings.clone().next().is_some();
    if reasons.iter().all(|reason| reason.demand().is_none()) {
        reasons.extend(match nesting.asking_inner {
            Some(inner) => Some(Reason::MayCall(inner.clone())),
            None if call.is_new => Some(Reason::Unreviewed),
            // "It needs no approval" would contradict the guard.
            None if guarded && !tool.asks_by_default => None,
            None => Some(Reason::Default { effect: tool.effect, asks: tool.asks_by_default }),
        });
    }
    // First among equals, since they say what is at stake.
    reasons.splice(0..0, findings.cloned().map(Reason::Guard));
    reasons.sort_by_key(|reason| std::cmp::Reverse(reason.demand()));

    let demanded = reasons.first().and_then(Reason::demand).unwrap_or(Outcome::Block);
    let (outcome, settled) = match (client.approval.settle(demanded), nesting.waived_by) {
        (Outcome::Ask, Some(outer)) if !guarded => (Outcome::Allow, Reason::Waived(outer.clone())),
        (outcome, _) => (outcome, Reason::Mode(client.approval)),
    };
    reasons.extend((outcome != demanded).then_some(settled));
    Ruling { outcome, reasons }
}

/// The outcomes that [`decide`] can give for a client's own call in which the guards find nothing,
/// mildest first. It supposes that each condition can be true or false, whatever the others are.
pub fn outlook<'r>(
    client: &Client,
    tool: &ToolFacts,
    asking_inner: Option<&ToolId>,
    rules: impl IntoIterator<Item = &'r Rule>,
) -> Vec<Outcome> {
    if !client.grant.lists(tool) {
        return vec![Outcome::Block];
    }
    let binding = rules.into_iter().filter(|rule| {
        rule.is_about(tool) && rule.binds(&client.name) && counts(rule, tool, asking_inner)
    });
    let (possible, certain): (Vec<&Rule>, Vec<&Rule>) =
        binding.partition(|rule| rule.reads_arguments());
    let floor = certain.iter().map(|rule| rule.spec().then).max();
    let raised = possible.iter().map(|rule| rule.spec().then).filter(|&then| Some(then) > floor);
    let asks = tool.asks_by_default || asking_inner.is_some();
    let demands = raised.chain([floor.unwrap_or(if asks { Outcome::Ask } else { Outcome::Allow })]);
    demands.map(|it| client.approval.settle(it)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Whoever allows `*` has not thereby answered what is asked within each tool.
fn counts(rule: &Rule, tool: &ToolFacts, asking_inner: Option<&ToolId>) -> bool {
    asking_inner.is_none() || !rule.allows_broadly(tool)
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
