//! `toolset.*`: what toolsets come to with the tools that exist now.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Snapshot, Tool};
use toolcrib_policy::{Selection, ToolsetEntry};

use super::toolsets::{Entry, Label, entries, existing};
use super::{Context, Result, clients};
use crate::config::ALL;
use crate::stores::Usage;

/// What some entries come to.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reach {
    /// The ids of the tools that a client would be listed.
    pub tools: Vec<String>,
    /// The `toolId` of each entry that matches nothing.
    pub unmatched: Vec<String>,
    /// Permission words that mean nothing.
    pub unknown_permissions: Vec<String>,
    /// The size of the tools' definitions. A model reads about four bytes as one token.
    pub definition_bytes: usize,
}

fn reach(snapshot: &Snapshot, entries: &[ToolsetEntry]) -> Reach {
    let (selection, all) = (Selection::new("", entries), snapshot.catalog().tools());
    let listed = all
        .clone()
        .filter(|tool| !tool.id().is_stand_in())
        .filter(|tool| tool.facts.restriction.is_none() && selection.contains(&tool.facts));
    Reach {
        tools: listed.clone().map(|tool| tool.id().to_string()).collect(),
        unmatched: selection
            .idle_entries(&all.map(|tool| &tool.facts))
            .into_iter()
            .map(str::to_owned)
            .collect(),
        unknown_permissions: entries
            .iter()
            .flat_map(ToolsetEntry::unknown_permissions)
            .map(str::to_owned)
            .collect(),
        definition_bytes: listed.map(|tool| size(tool)).sum(),
    }
}

fn size(tool: &Tool) -> usize {
    tool.definition.as_str().len()
}

/// Tells for each toolset which tools it resolves to now, which entries match nothing, who uses it
/// and how large its definitions are.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Get {
    /// Only this toolset.
    pub id: Option<Label>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Reports {
    pub reports: Vec<Report>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ToolsetReport")]
pub(crate) struct Report {
    pub id: String,
    /// The clients that are granted it, by itself or through `"ALL"`.
    pub clients: Vec<String>,
    #[serde(flatten)]
    pub reach: Reach,
}

pub(super) async fn report(context: &Context, params: Get) -> Result<Reports> {
    context.gateway.sources.settle().await;
    let (setup, snapshot) = (context.gateway.setup(), context.gateway.gate.snapshot());
    let (sets, clients) = (&setup.definitions.toolsets, &setup.definitions.config.spec.clients);
    let wanted = match params.id {
        Some(id) => vec![existing(sets, &id.0)?],
        None => sets.all().collect(),
    };
    let grants =
        clients.iter().flat_map(|(name, client)| client.granted().iter().map(move |it| (name, it)));
    let grants: Vec<_> =
        grants.map(|(name, it)| (name, sets.find(it).map_or(it, |set| &set.id))).collect();
    let reports = wanted.into_iter().map(|set| {
        let users = grants.iter().filter(|(_, id)| *id == ALL || **id == set.id);
        let mut clients: Vec<String> = users.map(|&(name, _)| name.clone()).collect();
        clients.dedup();
        Report { id: set.id.clone(), clients, reach: reach(&snapshot, &set.tools) }
    });
    Ok(Reports { reports: reports.collect() })
}

/// Tells what entries would come to, without saving them.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Preview {
    #[schemars(with = "Vec<ToolsetEntry>")]
    pub tools: Vec<Entry>,
}

pub(super) async fn preview(context: &Context, params: Preview) -> Result<Reach> {
    context.gateway.sources.settle().await;
    Ok(reach(&context.gateway.gate.snapshot(), &entries(params.tools)))
}

/// Proposes the smallest toolset that covers what a client has really run. Changes nothing.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Suggest {
    pub client: String,
    /// By default the whole log counts.
    pub since_ms: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Suggestion {
    /// The entries, for `toolset.create`.
    pub tools: Vec<ToolsetEntry>,
    pub used: Vec<Usage>,
    /// The tools that the client has now and would lose.
    pub lost: Vec<String>,
    pub definition_bytes_now: usize,
    pub definition_bytes_after: usize,
}

pub(super) async fn suggest(context: &Context, params: Suggest) -> Result<Suggestion> {
    let gateway = &context.gateway;
    gateway.sources.settle().await;
    gateway.gate.audit().flush().await;
    let snapshot = gateway.gate.snapshot();
    let member = clients::member(&snapshot, &params.client)?;
    let mut used = gateway.database.usage(&params.client, params.since_ms.unwrap_or(0)).await?;
    // What has been revoked since is not proposed again. A source that is down keeps its tools.
    used.retain(|it| {
        snapshot.catalog().get(&it.tool).is_none_or(|tool| member.client.grant.covers(&tool.facts))
    });

    let now = member.view.tools().into_iter().map(|(_, tool)| tool);
    let (kept, lost): (Vec<_>, Vec<_>) =
        now.partition(|tool| used.iter().any(|it| it.tool == tool.id().as_str()));
    let bytes =
        |tools: &[&std::sync::Arc<Tool>]| tools.iter().map(|tool| size(tool)).sum::<usize>();
    let entry =
        |it: &Usage| ToolsetEntry { tool_id: it.tool.clone(), enabled: true, permissions: None };
    Ok(Suggestion {
        tools: used.iter().map(entry).collect(),
        used,
        definition_bytes_now: bytes(&kept) + bytes(&lost),
        definition_bytes_after: bytes(&kept),
        lost: lost.iter().map(|tool| tool.id().to_string()).collect(),
    })
}
