//! `rule.replay`: what other settings would have decided for the calls in the log.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Problem, Record, Replayer};
use toolcrib_policy::{Outcome, RuleSpec};
use toolcrib_state::config::Config;
use toolcrib_state::database::AuditFilter;
use toolcrib_state::tokens::Scope;

use super::{drafts, history};
use crate::admin::calls::source_name;
use crate::admin::{AdminError, Call, Code, Context, Result};
use crate::runtime::{Candidate, Gateway, problems};

/// A client can make up any number of tools' names.
const MAX_ROWS: usize = 1000;

/// Decides the calls in the log again, and tells what would change. It runs nothing, and leaves
/// standing approvals and rate limits aside. Without `rules` or `config`, it uses what is in force.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Replay {
    /// In place of all the rules.
    pub rules: Option<Vec<RuleSpec>>,
    /// The text of a `toolcrib.toml`, in place of the config. Needs `operator.admin`.
    pub config: Option<String>,
    /// Only the calls since then.
    pub since_ms: Option<i64>,
    /// Compares with what the settings in force decide, and not with what was decided at the time.
    pub against_current: Option<bool>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Replayed {
    /// How many calls were read.
    pub calls: u64,
    pub unchanged: u64,
    /// Over all clients and tools.
    pub total: Changes,
    /// The first 1000 pairs of a tool and a client for which something changes or is unknown.
    pub changes: Vec<Row>,
    /// What is wrong in `config`, and is not in the one in force.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Problem>,
}

/// The calls of one tool by one client.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ReplayRow")]
pub struct Row {
    pub tool: String,
    pub client: String,
    #[serde(flatten)]
    pub changes: Changes,
}

/// How many calls would have another outcome.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ReplayChanges")]
pub struct Changes {
    /// Would newly run.
    pub allow: u64,
    /// Would newly ask.
    pub ask: u64,
    /// Would newly be blocked.
    pub block: u64,
    /// Cannot be decided: the arguments were cut, a rule reads masked ones, or the tool is not listed.
    pub unknown: u64,
    /// The id of the latest record that would change.
    pub example: Option<i64>,
}

struct Tally {
    replayer: Replayer,
    candidate: Candidate,
    against_current: bool,
    result: Replayed,
    rows: BTreeMap<(String, String), Changes>,
}

pub(crate) async fn replay(context: &Context, params: Replay) -> Result<Replayed> {
    let Replay { rules, config, since_ms, against_current } = params;
    // A config can read the gateway's variables and secrets.
    if config.is_some() && !context.operator.may(Scope::Admin) {
        return Err(AdminError::new(Code::Forbidden, format!("missing scope: {}", Scope::Admin)));
    }
    let replayer = history::replayer(context).await?;
    let gateway = context.gateway.clone();
    let candidate = history::work(move || {
        let current = gateway.gate.snapshot();
        match (rules, config) {
            (Some(_), Some(_)) => Err(Replay::invalid("rules", "goes only without `config`")),
            (Some(rules), _) => {
                let snapshot = current.with_rules(drafts::compile::<Replay>(rules)?);
                Ok(Candidate::of_snapshot(&gateway, Arc::new(snapshot)))
            }
            (_, Some(text)) => of_config(&gateway, &text).map_err(AdminError::invalid),
            _ => Ok(Candidate::of_snapshot(&gateway, current)),
        }
    });
    let mut candidate = candidate.await?;
    let tally = Tally {
        replayer,
        against_current: against_current == Some(true),
        result: Replayed {
            warnings: std::mem::take(&mut candidate.problems),
            ..Replayed::default()
        },
        candidate,
        rows: BTreeMap::new(),
    };
    let filter = AuditFilter { since_ms, ..AuditFilter::default() };
    let Tally { result, rows, .. } = history::fold(context, filter, tally, Tally::add).await?;
    let changes = rows.into_iter().map(|((tool, client), changes)| Row { tool, client, changes });
    Ok(Replayed { changes: changes.collect(), ..result })
}

/// A rule with a typo changes nothing, which would look like good news.
fn of_config(gateway: &Gateway, text: &str) -> Result<Candidate, Problem> {
    let config = Config::parse(text, Path::new("config"))?;
    let known = gateway.setup().definitions.config.clone();
    let added = config.rules.iter().filter(|rule| !known.spec.rules.contains(rule.spec()));
    let found =
        added.flat_map(|rule| problems::in_rule(gateway, rule, &format!("rule {}", rule.number())));
    // The config can have clients that the gateway does not.
    let typos: Vec<_> =
        found.filter(|(_, [key, _])| key != "clients").map(|(problem, _)| problem).collect();
    let mut candidate = Candidate::of_config(gateway, config)?;
    candidate.problems.extend(typos);
    Ok(candidate)
}

impl Tally {
    fn add(&mut self, record: Record) {
        self.result.calls += 1;
        let is_known = source_name(&record.tool)
            .is_none_or(|name| !self.candidate.unknown_sources.contains(name));
        let after =
            is_known.then(|| self.replayer.outcome(&self.candidate.snapshot, &record)).flatten();
        let both = after.and_then(|after| {
            Some((self.replayer.baseline(&record, self.against_current)?, after))
        });
        if both.is_some_and(|(before, after)| before == after) {
            self.result.unchanged += 1;
            return;
        }
        let after = both.map(|(_, after)| after);
        self.result.total.add(after, record.id);
        let key = (record.tool, record.client);
        if self.rows.len() < MAX_ROWS || self.rows.contains_key(&key) {
            self.rows.entry(key).or_default().add(after, record.id);
        }
    }
}

impl Changes {
    fn add(&mut self, outcome: Option<Outcome>, record: Option<i64>) {
        *match outcome {
            Some(Outcome::Allow) => &mut self.allow,
            Some(Outcome::Ask) => &mut self.ask,
            Some(Outcome::Block) => &mut self.block,
            None => &mut self.unknown,
        } += 1;
        self.example = outcome.and(record).or(self.example);
    }
}
