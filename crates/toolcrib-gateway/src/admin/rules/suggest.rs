//! `rule.suggest`: the rules that would have saved the most questions.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Record, Replayed, Replayer, Snapshot, Status};
use toolcrib_policy::{Outcome, Pattern, Rule, RuleSpec};
use toolcrib_state::database::AuditFilter;

use super::history;
use crate::admin::{Context, Result};

const MAX_SUGGESTIONS: usize = 10;
/// One answer shows no habit.
const MIN_SAVED: usize = 2;
/// Only the latest answers of each kind are held. With more denials, their tools get no suggestion.
const MAX_ANSWERS: usize = 10_000;
const MAX_CANDIDATES: usize = 200;

/// Suggests `allow` rules from the calls that people allowed. None matches a call that a person has
/// denied, however long ago, and none is for code or SQL.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Suggest {
    /// Counts only the questions since then.
    pub since_ms: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Suggestions {
    /// How many questions were answered with a yes, up to the latest 10,000.
    pub questions: usize,
    /// Up to 10, the most useful first.
    pub suggestions: Vec<Suggestion>,
}

/// A rule, as `rule.add` takes it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RuleSuggestion")]
pub struct Suggestion {
    pub rule: RuleSpec,
    /// How many of the questions it would have saved. None counts for two suggestions.
    pub saved: usize,
}

/// A client and a tool's id.
type Pair = (String, String);

struct Answers {
    replayer: Replayer,
    snapshot: Arc<Snapshot>,
    /// A call that ran under a standing approval has that one's id, and was no question.
    approvals: HashSet<String>,
    allowed: VecDeque<Record>,
    denied: HashMap<Pair, Vec<Replayed>>,
    denials: usize,
    /// Those with a denial that no rule can be checked against.
    excluded: HashSet<Pair>,
}

pub(crate) async fn suggest(
    context: &Context,
    Suggest { since_ms }: Suggest,
) -> Result<Suggestions> {
    let answers = Answers {
        replayer: history::replayer(context).await?,
        snapshot: context.gateway.gate.snapshot(),
        approvals: HashSet::new(),
        allowed: VecDeque::new(),
        denied: HashMap::new(),
        denials: 0,
        excluded: HashSet::new(),
    };
    let asked = AuditFilter { outcome: Some(Outcome::Ask), since_ms, ..AuditFilter::default() };
    let answers = history::fold(context, asked, answers, Answers::add_allowed).await?;
    let denied = AuditFilter { status: Some(Status::Denied), ..AuditFilter::default() };
    let answers = history::fold(context, denied, answers, Answers::add_denied).await?;
    Ok(history::work(move || answers.suggestions()).await)
}

impl Answers {
    fn add_allowed(&mut self, record: Record) {
        let id = record.approval_id.as_deref().filter(|_| record.approved_by.is_some());
        // The standing approvals for several recipients have numbers after the id.
        let id = id.and_then(|id| id.split('-').next());
        if id.is_some_and(|id| self.approvals.insert(id.to_owned())) {
            self.allowed.push_back(record);
            if self.allowed.len() > MAX_ANSWERS {
                self.allowed.pop_front();
            }
        }
    }

    fn add_denied(&mut self, record: Record) {
        if !record.was_denied_by_a_person() {
            return;
        }
        // Allowing what a workflow calls can be all that makes it ask.
        let tool = self.snapshot.catalog().get(&record.tool);
        let inner = tool.into_iter().flat_map(|tool| self.snapshot.inner_tools(tool));
        self.excluded.extend(inner.map(|inner| (record.client.clone(), inner.id().to_string())));
        let call = (self.denials < MAX_ANSWERS)
            .then(|| self.replayer.prepare(&self.snapshot, &record, true));
        self.denials += 1;
        let pair = (record.client, record.tool);
        match call {
            Some(Ok(call)) => self.denied.entry(pair).or_default().push(call),
            _ => drop(self.excluded.insert(pair)),
        }
    }

    fn suggestions(&self) -> Suggestions {
        let mut questions = Vec::new();
        // With the rank of the condition among a call's, the narrowest first, and the questions that gave it.
        let mut candidates = BTreeMap::<(Pair, String), (usize, Vec<usize>)>::new();
        for record in &self.allowed {
            let pair = (record.client.clone(), record.tool.clone());
            let Ok(call) = self.replayer.prepare(&self.snapshot, record, true) else { continue };
            if !self.excluded.contains(&pair) && call.outcome(&self.snapshot) == Outcome::Ask {
                let bounds = call.bounds();
                // Where a denial rules out every bound, one other argument may tell the calls apart.
                let split = bounds.last().into_iter().flat_map(|widest| {
                    call.equalities().into_iter().map(move |one| all_of([widest, &one]))
                });
                for (rank, when) in bounds.iter().cloned().chain(split).enumerate() {
                    let entry =
                        candidates.entry((pair.clone(), when)).or_insert((rank, Vec::new()));
                    entry.1.push(questions.len());
                }
                questions.push(Some(call));
            }
        }
        let mut candidates = Vec::from_iter(candidates);
        candidates.sort_by_key(|(_, (rank, questions))| (Reverse(questions.len()), *rank));

        let (mut suggestions, mut tried) = (Vec::new(), 0);
        for ((pair, when), (_, own)) in candidates {
            let open = own.iter().filter_map(|&at| Some((at, questions.get(at)?.as_ref()?)));
            if tried == MAX_CANDIDATES || open.clone().count() < MIN_SAVED {
                continue;
            }
            tried += 1;
            // What all of these calls had in common may be why they were allowed.
            let mut equalities = open.clone().map(|(_, call)| call.equalities());
            let mut shared = equalities.next().unwrap_or_default();
            equalities.for_each(|own| shared.retain(|one| own.contains(one)));
            shared.retain(|one| !when.ends_with(one));
            let Some(rule) = self.rule(&pair, all_of([&when].into_iter().chain(&shared))) else {
                continue;
            };
            let is_allowed = |(_, call): &(usize, &Replayed)| {
                call.outcome_with(&self.snapshot, &rule) == Outcome::Allow
            };
            let saved: Vec<_> = open.filter(is_allowed).map(|(at, _)| at).collect();
            if saved.len() >= MIN_SAVED {
                suggestions.push(Suggestion { rule: rule.spec().clone(), saved: saved.len() });
                for at in saved {
                    questions.get_mut(at).map(Option::take);
                }
            }
        }
        suggestions.sort_by_key(|suggestion| Reverse(suggestion.saved));
        suggestions.truncate(MAX_SUGGESTIONS);
        Suggestions { questions: self.allowed.len(), suggestions }
    }

    /// `None` if it would match a denied call.
    fn rule(&self, pair @ (client, tool): &Pair, when: String) -> Option<Rule> {
        let spec = RuleSpec {
            clients: Some(vec![Pattern::escape(client)]),
            when: Some(when).filter(|when| !when.is_empty()),
            ..RuleSpec::new(Outcome::Allow, vec![Pattern::escape(tool)])
        };
        let rule = Rule::compile(0, spec).ok()?;
        let mut denied = self.denied.get(pair).into_iter().flatten();
        (!denied.any(|call| call.is_matched_by(&rule))).then_some(rule)
    }
}

fn all_of<'a>(conditions: impl IntoIterator<Item = &'a String>) -> String {
    let parts = conditions.into_iter().map(String::as_str).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(" && ")
}
