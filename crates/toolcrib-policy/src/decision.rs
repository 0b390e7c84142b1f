//! The one decision that every call passes.

use std::collections::BTreeSet;

use crate::guard::Finding;
use crate::{Call, Client, Effect, Outcome, Reason, Rule, ToolFacts, ToolId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    pub outcome: Outcome,
    /// Never empty. The strictest comes first.
    pub reasons: Vec<Reason>,
}

impl Ruling {
    /// Whether running on this ruling also approves the calls within the call. It does if a person
    /// was asked, or a rule allows this tool by its exact id.
    pub fn waives(&self) -> bool {
        let is_waiver = |reason: &Reason| matches!(reason, Reason::Rule { waives: true, .. });
        self.outcome == Outcome::Ask || self.reasons.iter().any(is_waiver)
    }

    /// The call's own effect, if its arguments give it another than its tool has.
    pub fn effect(&self) -> Option<Effect> {
        self.reasons.iter().find_map(|reason| match reason {
            Reason::Effect(effect, _) => Some(*effect),
            _ => None,
        })
    }

    /// What the guards found. Only an approval of this exact call covers those findings.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.reasons.iter().filter_map(|reason| match reason {
            Reason::Guard(finding) => Some(finding),
            _ => None,
        })
    }
}

/// Decides `call`. Rules for other tools may be passed, and are ignored.
pub fn decide<'r>(call: &Call<'_>, rules: impl IntoIterator<Item = &'r Rule>) -> Ruling {
    let Call { client, tool, nesting, .. } = *call;
    let refusal = |facts: &ToolFacts| {
        let restricted = facts.restriction.map(Reason::Restricted);
        if client.grant.covers(facts) { restricted } else { Some(Reason::NotGranted) }
    };
    if let Some(reason) = refusal(tool) {
        return Ruling { outcome: Outcome::Block, reasons: vec![reason] };
    }
    let facts = call.own.map_or(tool, |own| &own.facts);
    let effect = call.own.map(|own| Reason::Effect(own.facts.effect, own.cause.clone()));
    // A call that does more than its tool needs a grant for that, too.
    if let Some(reason) = (facts.effect > tool.effect).then(|| refusal(facts)).flatten() {
        let reasons = [reason].into_iter().chain(effect).collect();
        return Ruling { outcome: Outcome::Block, reasons };
    }

    let rules = rules.into_iter().filter(|rule| applies(rule, tool, nesting.asking_inner));
    let mut reasons: Vec<Reason> = rules.filter_map(|rule| rule.evaluate(call)).collect();
    let has_allow_rule = reasons.iter().any(|reason| reason.outcome() == Some(Outcome::Allow));
    let findings =
        call.findings.iter().filter(|finding| !(has_allow_rule && finding.yields_to_rules()));
    let guarded = findings.clone().next().is_some();
    if reasons.iter().all(|reason| reason.outcome().is_none()) {
        reasons.extend(match nesting.asking_inner {
            Some(inner) => Some(Reason::MayCall(inner.clone())),
            None if call.is_new => Some(Reason::Unreviewed),
            // "It needs no approval" would contradict the guard.
            None if guarded && !facts.asks_by_default => None,
            None => Some(Reason::Default { effect: facts.effect, asks: facts.asks_by_default }),
        });
    }
    reasons.extend(effect);
    // Guards come first among reasons of equal outcome, since they say what is at stake.
    reasons.splice(0..0, findings.cloned().map(Reason::Guard));
    reasons.sort_by_key(|reason| std::cmp::Reverse(reason.outcome()));

    let strictest = reasons.first().and_then(Reason::outcome).unwrap_or(Outcome::Block);
    let (outcome, settled) = match (client.approval.settle(strictest), nesting.waived_by) {
        (Outcome::Ask, Some(outer)) if !guarded => (Outcome::Allow, Reason::Waived(outer.clone())),
        (outcome, _) => (outcome, Reason::Mode(client.approval)),
    };
    reasons.extend((outcome != strictest).then_some(settled));
    Ruling { outcome, reasons }
}

/// The outcomes that [`decide`] can give for a client's own call in which the guards find nothing,
/// most lenient first. It assumes that each condition can be true or false, whatever the others are.
pub fn possible_outcomes<'r>(
    client: &Client,
    tool: &ToolFacts,
    asking_inner: Option<&ToolId>,
    rules: impl IntoIterator<Item = &'r Rule>,
) -> Vec<Outcome> {
    if !client.grant.lists(tool) {
        return vec![Outcome::Block];
    }
    let matching = rules.into_iter().filter(|rule| {
        rule.matches_tool(tool)
            && rule.matches_client(&client.name)
            && applies(rule, tool, asking_inner)
            && rule.settles(client, tool) != Some(false)
    });
    let (possible, certain): (Vec<&Rule>, Vec<&Rule>) =
        matching.partition(|rule| rule.settles(client, tool).is_none());
    let floor = certain.iter().map(|rule| rule.spec().then).max();
    let raised = possible.iter().map(|rule| rule.spec().then).filter(|&then| Some(then) > floor);
    let asks = tool.asks_by_default || asking_inner.is_some();
    let lowest = floor.unwrap_or(if asks { Outcome::Ask } else { Outcome::Allow });
    let outcomes = raised.chain([lowest]).map(|outcome| client.approval.settle(outcome));
    Vec::from_iter(outcomes.collect::<BTreeSet<_>>())
}

/// A broad `allow`, such as `*`, does not apply to a tool whose inner calls can ask.
fn applies(rule: &Rule, tool: &ToolFacts, asking_inner: Option<&ToolId>) -> bool {
    asking_inner.is_none() || !rule.allows_broadly(tool)
}
