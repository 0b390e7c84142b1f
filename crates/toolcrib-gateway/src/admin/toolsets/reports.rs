//! `toolset.report` and `toolset.suggest`: how toolsets resolve against the current catalog.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Snapshot, Tool};
use toolcrib_policy::{Pattern, Selection, ToolsetEntry, builtin_toolsets};
use toolcrib_state::config::ALL;
use toolcrib_state::database::Usage;

use super::{Label, existing};
use crate::admin::{Context, InForce, Result, clients, tools};

/// What some entries come to.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reach {
    /// The ids of the tools that a client would be listed.
    pub tools: Vec<String>,
    /// Those that it would be listed too, but for a read-only source or a review.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<String>,
    /// The `SOURCE.@prompts` and `SOURCE.@resources` that it would have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stand_ins: Vec<String>,
    /// The `toolId` of each entry that matches nothing, unless it is a built-in's or its source is off.
    pub unmatched: Vec<String>,
    /// Permission words that mean nothing.
    pub unknown_permissions: Vec<String>,
    /// The size of the tools' definitions. A model reads about four bytes as one token.
    pub definition_bytes: usize,
}

pub(crate) fn reach(context: &Context, snapshot: &Snapshot, entries: &[ToolsetEntry]) -> Reach {
    let selection = Selection::new("", entries);
    let held = tools::offered(snapshot).filter(|tool| selection.contains(&tool.facts));
    let (stand_ins, tools): (Vec<_>, Vec<_>) = held.partition(|tool| tool.id().is_stand_in());
    let (listed, hidden): (Vec<_>, Vec<_>) =
        tools.into_iter().partition(|tool| tool.facts.restriction.is_none());
    let unknown = entries.iter().flat_map(ToolsetEntry::unknown_permissions);
    Reach {
        tools: ids(&listed),
        hidden: ids(&hidden),
        stand_ins: ids(&stand_ins),
        unmatched: unmatched(context, snapshot, entries),
        unknown_permissions: unknown.map(str::to_owned).collect(),
        definition_bytes: size(&listed),
    }
}

fn unmatched(context: &Context, snapshot: &Snapshot, entries: &[ToolsetEntry]) -> Vec<String> {
    // A copy of a built-in has its tags, whether or not a tool carries them.
    let builtins = builtin_toolsets();
    let is_builtin = |entry: &ToolsetEntry| builtins.iter().any(|set| set.tools.contains(entry));
    let own: Vec<_> = entries.iter().filter(|entry| !is_builtin(entry)).cloned().collect();
    let unlisted = context.gateway.sources.missing_from(snapshot.catalog());
    let may_match = |text| unlisted.iter().any(|source| Pattern::new(text).may_match_in(source));
    let (selection, all) = (Selection::new("", &own), snapshot.catalog().tools());
    let unmatched = selection.unmatched_entries(&all.map(|tool| &tool.facts));
    unmatched.into_iter().filter(|text| !may_match(text)).map(str::to_owned).collect()
}

fn ids(tools: &[&Arc<Tool>]) -> Vec<String> {
    tools.iter().map(|tool| tool.id().to_string()).collect()
}

/// Stand-ins are not listed to the model, so they do not count.
fn size(tools: &[&Arc<Tool>]) -> usize {
    let listed = tools.iter().filter(|tool| !tool.id().is_stand_in());
    listed.map(|tool| tool.definition.as_str().len()).sum()
}

/// Tells for each toolset which tools it resolves to now, which entries match nothing, who uses it
/// and how large its definitions are.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    /// Only this toolset.
    pub id: Option<Label>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Reports {
    pub reports: Vec<Report>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ToolsetReport")]
pub struct Report {
    pub id: String,
    /// The clients that are granted it, by itself or through `"ALL"`, and are offered it.
    pub clients: Vec<String>,
    /// The clients whose `denylist` names it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denied_to: Vec<String>,
    #[serde(flatten)]
    pub reach: Reach,
}

pub(crate) async fn report(context: &Context, params: Get) -> Result<Reports> {
    context.gateway.sources.wait_for_start().await;
    let InForce { setup, snapshot, .. } = &*context.gateway.in_force();
    let sets = &setup.definitions.toolsets;
    let clients = &setup.definitions.config.spec.clients;
    let wanted = match params.id {
        Some(id) => vec![existing(sets, &id.0)?],
        None => sets.all().collect(),
    };
    let offers: Vec<_> = clients.keys().map(|name| (name, setup.offered_ids(name))).collect();
    let reports = wanted.into_iter().map(|set| {
        let users =
            offers.iter().filter(|(_, ids)| ids.iter().any(|id| id == ALL || *id == set.id));
        let is_this = |name: &String| sets.find(name).is_some_and(|found| found.id == set.id);
        let denied = clients.iter().filter(|(_, spec)| spec.denylist.iter().flatten().any(is_this));
        Report {
            id: set.id.clone(),
            clients: users.map(|&(name, _)| name.clone()).collect(),
            denied_to: denied.map(|(name, _)| name.clone()).collect(),
            reach: reach(context, snapshot, &set.tools),
        }
    });
    Ok(Reports { reports: reports.collect() })
}

/// Proposes the smallest toolset that covers what a client has really run. Changes nothing.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Suggest {
    pub client: String,
    /// By default the whole log counts.
    pub since_ms: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Suggestion {
    /// The entries, for `toolset.create`.
    pub tools: Vec<ToolsetEntry>,
    pub used: Vec<Usage>,
    /// The tools and stand-ins that the client has now and would lose.
    pub lost: Vec<String>,
    pub definition_bytes_now: usize,
    pub definition_bytes_after: usize,
}

pub(crate) async fn suggest(context: &Context, params: Suggest) -> Result<Suggestion> {
    let gateway = &context.gateway;
    gateway.sources.wait_for_start().await;
    gateway.gate.audit().flush().await;
    let snapshot = gateway.gate.snapshot();
    let access = clients::access(&snapshot, &params.client)?;
    let mut used = gateway.database.usage(&params.client, params.since_ms.unwrap_or(0)).await?;
    // What has been revoked since is not proposed again. A source that is down keeps its tools.
    let is_granted = |tool: &Arc<Tool>| access.client.grant.covers(&tool.facts);
    used.retain(|usage| snapshot.catalog().get(&usage.tool).is_none_or(is_granted));

    let now = tools::offered(&snapshot)
        .filter(|tool| access.view.holds(tool) && tool.facts.restriction.is_none());
    let (kept, lost): (Vec<_>, Vec<_>) =
        now.partition(|tool| used.iter().any(|usage| usage.tool == tool.id().as_str()));
    let entry = |usage: &Usage| ToolsetEntry::new(Pattern::escape(&usage.tool), true);
    Ok(Suggestion {
        tools: used.iter().map(entry).collect(),
        used,
        definition_bytes_now: size(&kept) + size(&lost),
        definition_bytes_after: size(&kept),
        lost: ids(&lost),
    })
}
