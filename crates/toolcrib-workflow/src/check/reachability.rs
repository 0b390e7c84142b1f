//! Finds the nodes that can never run, whatever the arguments. It says so only where that is certain.

use std::collections::{BTreeSet, HashMap};

use super::MAX_FAULTS;
use super::claims::Claim;
use super::names;
use super::script::Scripts;
use super::ways::{Claims, Ways};
use super::wiring::{Link, Step, Wiring};
use crate::fault::{Fault, FaultKind};
use crate::model::Field;

/// Those that give the same for the same outputs.
const STEADY_GLOBALS: &str = "Array BigInt Boolean Infinity JSON Map NaN Number Object RegExp Set \
    String URL isFinite isNaN parseFloat parseInt undefined";

/// An edge, and when it is open.
type Entrance<'a> = (&'a Link<'a>, Ways);

#[derive(Clone, Debug)]
pub(crate) struct Reach {
    pub found: Vec<Fault>,
    /// If no last node can run and no other can fetch: the tools that the others can call.
    sole_calls: Option<BTreeSet<String>>,
}

impl Reach {
    /// What was found, if the graph can neither give a result nor change anything on the way.
    pub(crate) fn faults(&self, only_reads: impl Fn(&str) -> bool) -> Option<Vec<Fault>> {
        self.sole_calls.as_ref()?.iter().all(|tool| only_reads(tool)).then(|| self.found.clone())
    }
}

/// `tools` are those that code may call.
pub(crate) fn check(wiring: &Wiring<'_>, scripts: &Scripts<'_>, tools: &BTreeSet<String>) -> Reach {
    let mut walk =
        Walk { scripts, claims: Claims::default(), runs: HashMap::new(), found: Vec::new() };
    let is_judged = wiring.steps.iter().try_for_each(|step| walk.step(step)).is_some();
    let last: Vec<_> = wiring.steps.iter().filter(|step| is_judged && step.is_last).collect();
    let giving = last.iter().filter(|step| walk.can_give_result(step, &last)).count();
    let sole_calls = (is_judged && giving == 0).then(|| walk.calls(wiring, tools)).flatten();
    walk.found.truncate(MAX_FAULTS);
    Reach { found: walk.found, sole_calls }
}

struct Walk<'a> {
    scripts: &'a Scripts<'a>,
    claims: Claims<'a>,
    /// When each node so far runs, by its id.
    runs: HashMap<&'a str, Ways>,
    found: Vec<Fault>,
}

impl<'a> Walk<'a> {
    /// Follows the rule for skipping in the compiled module.
    fn step(&mut self, step: &'a Step<'a>) -> Option<()> {
        let entrances = step.links.iter().map(|link| Some((link, self.open(link)?)));
        let entrances: Vec<_> = entrances.collect::<Option<_>>()?;
        let mut runs = match entrances.as_slice() {
            [] => Ways::always(),
            all => Ways::any(all.iter().map(|(_, open)| open))?,
        };
        for (_, open) in entrances.iter().filter(|(link, _)| link.feeds.is_empty()) {
            runs = runs.and(open)?;
        }
        let mut clash = None;
        for input in step.node.inputs() {
            let feeders: Vec<_> = feeders(&entrances, input).map(|(_, open)| open).collect();
            if !input.optional && !feeders.is_empty() {
                runs = runs.and(&Ways::any(feeders.iter().copied())?)?;
            }
            let could_run = !runs.is_never();
            runs.exclude_clashes(&feeders);
            clash = clash.or((could_run && runs.is_never()).then_some(input));
        }

        let mut found = overridden(step, &entrances, runs.is_never());
        let has_run = |link: &Link<'_>| !self.runs_of(&link.source.id).is_never();
        // Otherwise the cause has been told at an earlier node.
        if runs.is_never() && found.is_empty() && step.links.iter().all(has_run) {
            found.push(self.why_never(step, &entrances, clash));
        }
        if !runs.is_never() && found.is_empty() {
            found.extend(entrances.iter().filter_map(|entrance| dead_end(step, entrance, &runs)));
        }
        self.found.extend(found);
        self.runs.insert(&step.node.id, runs);
        Some(())
    }

    /// The tools that the nodes which can run may call, or `None` if one of them may fetch.
    fn calls(&self, wiring: &Wiring<'_>, tools: &BTreeSet<String>) -> Option<BTreeSet<String>> {
        let mut calls = BTreeSet::new();
        for Step { node, .. } in
            wiring.steps.iter().filter(|it| !self.runs_of(&it.node.id).is_never())
        {
            match self.scripts.code.get(node.id.as_str()) {
                None => calls.extend([node.data.tool.clone()]),
                Some(code) if code.free.contains_key("fetch") => return None,
                Some(code) if code.free.contains_key("tools") => calls.extend(tools.clone()),
                Some(_) => {}
            }
        }
        Some(calls)
    }

    fn runs_of(&self, id: &str) -> Ways {
        self.runs.get(id).cloned().unwrap_or_default()
    }

    fn open(&mut self, link: &'a Link<'a>) -> Option<Ways> {
        let (source, runs) = (link.source, self.runs_of(&link.source.id));
        let Some(condition) = self.scripts.conditions.get(link.edge.id.as_str()) else {
            return Some(runs);
        };
        if names::certain_error(link, self.scripts).is_some() {
            return Some(Ways::default());
        }
        // With the time or a random number in it, the same text need not give the same answer.
        let is_steady = |name: &str| {
            STEADY_GLOBALS.split_whitespace().any(|global| global == name)
                || name == "Math" && !condition.text.contains("random")
        };
        let is_pure = (condition.free.keys())
            .all(|name| name == "output" || source.output(name).is_some() || is_steady(name));
        let opaque = [Claim::opaque(&link.edge.id)];
        let claims = if is_pure && !condition.claims.is_empty() {
            condition.claims.as_slice()
        } else {
            &opaque
        };
        claims
            .iter()
            .try_fold(runs, |open, claim| open.and(&self.claims.ways_of(&source.id, claim)?))
    }

    fn why_never(
        &self,
        step: &Step<'_>,
        entrances: &[Entrance<'_>],
        clash: Option<&Field>,
    ) -> Fault {
        let title = step.node.title();
        if let Some((link, _)) = entrances.iter().find(|(_, open)| open.is_never()) {
            let cause = names::certain_error(link, self.scripts);
            let cause = cause.unwrap_or_else(|| "it is never true".to_owned());
            return unreachable(format!("{cause}, so {title:?} never runs"))
                .edge(link.edge)
                .field("condition");
        }
        if let Some(input) = clash {
            let sources = titles(feeders(entrances, input));
            let message =
                format!("it is always fed by {sources} at once: let only one edge feed it");
            return Fault::new(FaultKind::Ambiguous, message)
                .node(&step.node.id)
                .field(&input.name);
        }
        let message = format!(
            "it never runs, since it needs {}, whose edges are never open together: \
             let them feed the same input, or optional ones",
            titles(entrances.iter())
        );
        unreachable(message).node(&step.node.id)
    }

    /// Two last nodes that give the same output end the run with an error.
    fn can_give_result(&mut self, step: &Step<'_>, last: &[&Step<'_>]) -> bool {
        let mut runs = self.runs_of(&step.node.id);
        let must_give =
            |step: &Step<'_>, name| step.node.output(name).is_some_and(|it| !it.optional);
        for name in step.node.outputs().iter().map(|output| output.name.as_str()) {
            let givers = last.iter().filter(|other| must_give(other, name));
            let givers: Vec<_> =
                givers.filter_map(|other| self.runs.get(other.node.id.as_str())).collect();
            let could_run = !runs.is_never();
            runs.exclude_clashes(&givers);
            if could_run && runs.is_never() {
                let message = "whenever this node runs, another last node gives it too";
                self.found.push(
                    Fault::new(FaultKind::Ambiguous, message).node(&step.node.id).field(name),
                );
            }
        }
        !runs.is_never()
    }
}

/// The edges that look like one branch of an either-or, and do not feed the input that it meets in,
/// since the other branch has a mapping or a constant for that.
fn overridden(step: &Step<'_>, entrances: &[Entrance<'_>], never_runs: bool) -> Vec<Fault> {
    let mut found = Vec::new();
    for (link, open) in entrances {
        let is_passed_over = |input: &&Field| {
            link.source.output(&input.name).is_some()
                && !link.feeds(input)
                && !link.edge.data.mapping.contains_key(&input.name)
        };
        for input in step.node.inputs().iter().filter(is_passed_over) {
            let is_alternative =
                |(_, other): &Entrance<'_>| !open.implies(other) && !other.implies(open);
            if feeders(entrances, input).all(is_alternative) {
                let outcome =
                    if never_runs { "never runs" } else { "gets nothing from this branch" };
                let message = format!(
                    "it is set on the edge from {}, so this edge does not feed it by name, and {:?} \
                     {outcome}: map it on this edge too",
                    titles(feeders(entrances, input)),
                    step.node.title(),
                );
                found.push(unreachable(message).edge(link.edge).field(&input.name));
            }
        }
    }
    found
}

/// An edge that can be open, but only when its target, which otherwise `runs`, does not.
fn dead_end(step: &Step<'_>, (link, open): &Entrance<'_>, runs: &Ways) -> Option<Fault> {
    (!open.is_never() && runs.and(open)?.is_never()).then(|| {
        let message = format!(
            "{:?} never runs when this edge is open: each branch must feed all its required inputs",
            step.node.title()
        );
        unreachable(message).edge(link.edge)
    })
}

fn feeders<'a>(
    entrances: &'a [Entrance<'a>],
    input: &'a Field,
) -> impl Iterator<Item = &'a Entrance<'a>> {
    entrances.iter().filter(|(link, _)| link.feeds(input))
}

fn titles<'a>(entrances: impl Iterator<Item = &'a Entrance<'a>>) -> String {
    let titles = entrances.map(|(link, _)| format!("{:?}", link.source.title()));
    titles.collect::<Vec<_>>().join(" and ")
}

fn unreachable(message: String) -> Fault {
    Fault::new(FaultKind::Unreachable, message)
}
