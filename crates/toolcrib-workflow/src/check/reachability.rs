//! Finds the nodes that can never run, whatever the arguments. It says so only where that is certain.

use std::collections::{BTreeSet, HashMap};

use super::dnf::{Dnf, PredicateTable};
use super::predicates::Predicate;
use super::script::Scripts;
use super::wiring::{Link, Step, Wiring};
use super::{MAX_FAULTS, names};
use crate::fault::{Fault, FaultKind};
use crate::model::Field;

/// Globals whose results depend only on their arguments.
const PURE_GLOBALS: &str = "Array BigInt Boolean Infinity JSON Map NaN Number Object RegExp Set \
    String URL isFinite isNaN parseFloat parseInt undefined";

/// An edge, and when it is open.
type IncomingEdge<'a> = (&'a Link<'a>, Dnf);

#[derive(Clone, Debug)]
pub(crate) struct Reachability {
    pub found: Vec<Fault>,
    /// If no last node can run and no other can fetch: the tools that the others can call.
    remaining_calls: Option<BTreeSet<String>>,
}

impl Reachability {
    /// The findings, if the graph can neither give a result nor have a side effect.
    pub(crate) fn faults(&self, only_reads: impl Fn(&str) -> bool) -> Option<Vec<Fault>> {
        let calls = self.remaining_calls.as_ref()?;
        calls.iter().all(|tool| only_reads(tool)).then(|| self.found.clone())
    }
}

/// `tools` lists the tools that code nodes may call.
pub(crate) fn check(
    wiring: &Wiring<'_>,
    scripts: &Scripts<'_>,
    tools: &BTreeSet<String>,
) -> Reachability {
    let predicates = PredicateTable::default();
    let mut walk = Walk { scripts, predicates, runs: HashMap::new(), found: Vec::new() };
    let is_analysed = wiring.steps.iter().try_for_each(|step| walk.step(step)).is_some();
    let last: Vec<_> = wiring.steps.iter().filter(|step| is_analysed && step.is_last).collect();
    let giving = last.iter().filter(|step| walk.can_give_result(step, &last)).count();
    let remaining_calls = (is_analysed && giving == 0).then(|| walk.calls(wiring, tools)).flatten();
    walk.found.truncate(MAX_FAULTS);
    Reachability { found: walk.found, remaining_calls }
}

struct Walk<'a> {
    scripts: &'a Scripts<'a>,
    predicates: PredicateTable<'a>,
    /// When each node so far runs, by its id.
    runs: HashMap<&'a str, Dnf>,
    found: Vec<Fault>,
}

impl<'a> Walk<'a> {
    /// Follows the rule for skipping in the compiled module.
    fn step(&mut self, step: &'a Step<'a>) -> Option<()> {
        let incoming = step.links.iter().map(|link| Some((link, self.open(link)?)));
        let incoming: Vec<_> = incoming.collect::<Option<_>>()?;
        let mut runs = match incoming.as_slice() {
            [] => Dnf::always(),
            all => Dnf::any(all.iter().map(|(_, open)| open))?,
        };
        for (_, open) in incoming.iter().filter(|(link, _)| link.feeds.is_empty()) {
            runs = runs.and(open)?;
        }
        let mut conflict = None;
        for input in step.node.inputs() {
            let feeders: Vec<_> = feeders(&incoming, input).map(|(_, open)| open).collect();
            if !input.optional && !feeders.is_empty() {
                runs = runs.and(&Dnf::any(feeders.iter().copied())?)?;
            }
            let could_run = !runs.is_never();
            runs.exclude_conflicts(&feeders);
            conflict = conflict.or((could_run && runs.is_never()).then_some(input));
        }

        let mut found = overridden(step, &incoming, runs.is_never());
        let has_run = |link: &Link<'_>| !self.runs_of(&link.source.id).is_never();
        // Otherwise the cause was reported at an earlier node.
        if runs.is_never() && found.is_empty() && step.links.iter().all(has_run) {
            found.push(self.why_never(step, &incoming, conflict));
        }
        if !runs.is_never() && found.is_empty() {
            found.extend(incoming.iter().filter_map(|edge| dead_end(step, edge, &runs)));
        }
        self.found.extend(found);
        self.runs.insert(&step.node.id, runs);
        Some(())
    }

    /// The tools that the nodes which can run may call, or `None` if one of them may fetch.
    fn calls(&self, wiring: &Wiring<'_>, tools: &BTreeSet<String>) -> Option<BTreeSet<String>> {
        let mut calls = BTreeSet::new();
        let nodes = wiring.steps.iter().map(|step| step.node);
        for node in nodes.filter(|node| !self.runs_of(&node.id).is_never()) {
            match self.scripts.code.get(node.id.as_str()) {
                None => calls.extend([node.data.tool.clone()]),
                Some(code) if code.free.contains_key("fetch") => return None,
                Some(code) if code.free.contains_key("tools") => calls.extend(tools.clone()),
                Some(_) => {}
            }
        }
        Some(calls)
    }

    fn runs_of(&self, id: &str) -> Dnf {
        self.runs.get(id).cloned().unwrap_or_default()
    }

    fn open(&mut self, link: &'a Link<'a>) -> Option<Dnf> {
        let source = link.source;
        let runs = self.runs_of(&source.id);
        let Some(condition) = self.scripts.conditions.get(link.edge.id.as_str()) else {
            return Some(runs);
        };
        if names::certain_error(link, self.scripts).is_some() {
            return Some(Dnf::default());
        }
        // With the time or a random number in it, the same text need not give the same answer.
        let is_pure_global = |name: &str| {
            PURE_GLOBALS.split_whitespace().any(|global| global == name)
                || name == "Math" && !condition.text.contains("random")
        };
        let is_pure = (condition.free.keys())
            .all(|name| name == "output" || source.output(name).is_some() || is_pure_global(name));
        let opaque = [Predicate::opaque(&link.edge.id)];
        let predicates = if is_pure && !condition.predicates.is_empty() {
            condition.predicates.as_slice()
        } else {
            &opaque
        };
        predicates.iter().try_fold(runs, |open, predicate| {
            open.and(&self.predicates.dnf_of(&source.id, predicate)?)
        })
    }

    fn why_never(
        &self,
        step: &Step<'_>,
        incoming: &[IncomingEdge<'_>],
        conflict: Option<&Field>,
    ) -> Fault {
        let title = step.node.title();
        if let Some((link, _)) = incoming.iter().find(|(_, open)| open.is_never()) {
            let cause = names::certain_error(link, self.scripts);
            let cause = cause.unwrap_or_else(|| "it is never true".to_owned());
            return unreachable(format!("{cause}, so {title:?} never runs"))
                .edge(link.edge)
                .field("condition");
        }
        if let Some(input) = conflict {
            let sources = titles(feeders(incoming, input));
            let message =
                format!("it is always fed by {sources} at once: let only one edge feed it");
            return Fault::new(FaultKind::Ambiguous, message)
                .node(&step.node.id)
                .field(&input.name);
        }
        let message = format!(
            "it never runs, since it needs {}, whose edges are never open together: \
             let them feed the same input, or optional ones",
            titles(incoming.iter())
        );
        unreachable(message).node(&step.node.id)
    }

    /// Two last nodes that give the same output end the run with an error.
    fn can_give_result(&mut self, step: &Step<'_>, last: &[&Step<'_>]) -> bool {
        let mut runs = self.runs_of(&step.node.id);
        let must_give =
            |step: &Step<'_>, name| step.node.output(name).is_some_and(|output| !output.optional);
        for name in step.node.outputs().iter().map(|output| output.name.as_str()) {
            let givers = last.iter().filter(|other| must_give(other, name));
            let givers: Vec<_> =
                givers.filter_map(|other| self.runs.get(other.node.id.as_str())).collect();
            let could_run = !runs.is_never();
            runs.exclude_conflicts(&givers);
            if could_run && runs.is_never() {
                let message = "whenever this node runs, another last node gives it too";
                let fault = Fault::new(FaultKind::Ambiguous, message);
                self.found.push(fault.node(&step.node.id).field(name));
            }
        }
        !runs.is_never()
    }
}

/// Finds the edges that look like one of two alternative branches, but do not feed the shared input
/// by name, because the other branch has a mapping or a constant for it.
fn overridden(step: &Step<'_>, incoming: &[IncomingEdge<'_>], never_runs: bool) -> Vec<Fault> {
    let mut found = Vec::new();
    for (link, open) in incoming {
        let is_passed_over = |input: &&Field| {
            link.source.output(&input.name).is_some()
                && !link.feeds(input)
                && !link.edge.data.mapping.contains_key(&input.name)
        };
        for input in step.node.inputs().iter().filter(is_passed_over) {
            let is_alternative =
                |(_, other): &IncomingEdge<'_>| !open.implies(other) && !other.implies(open);
            if feeders(incoming, input).all(is_alternative) {
                let outcome =
                    if never_runs { "never runs" } else { "gets nothing from this branch" };
                let message = format!(
                    "it is set on the edge from {}, so this edge does not feed it by name, and {:?} \
                     {outcome}: map it on this edge too",
                    titles(feeders(incoming, input)),
                    step.node.title(),
                );
                found.push(unreachable(message).edge(link.edge).field(&input.name));
            }
        }
    }
    found
}

/// Reports an edge that is open only when its target does not run. `runs` says when the target
/// does.
fn dead_end(step: &Step<'_>, (link, open): &IncomingEdge<'_>, runs: &Dnf) -> Option<Fault> {
    (!open.is_never() && runs.and(open)?.is_never()).then(|| {
        let message = format!(
            "{:?} never runs when this edge is open: each branch must feed all its required inputs",
            step.node.title()
        );
        unreachable(message).edge(link.edge)
    })
}

fn feeders<'a>(
    incoming: &'a [IncomingEdge<'a>],
    input: &'a Field,
) -> impl Iterator<Item = &'a IncomingEdge<'a>> {
    incoming.iter().filter(|(link, _)| link.feeds(input))
}

fn titles<'a>(incoming: impl Iterator<Item = &'a IncomingEdge<'a>>) -> String {
    let titles = incoming.map(|(link, _)| format!("{:?}", link.source.title()));
    titles.collect::<Vec<_>>().join(" and ")
}

fn unreachable(message: String) -> Fault {
    Fault::new(FaultKind::Unreachable, message)
}
