//! `toolset.preview`: which tools unsaved entries select, and the state of each switch in the
//! editor.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::Snapshot;
use toolcrib_policy::{Coverage, Pattern, Selection, ToolsetEntry};

use super::reports::{Reach, reach};
use super::{Entry, entries};
use crate::admin::{Context, Result, tools};

/// Tells what entries would come to, without saving them.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Get {
    #[schemars(with = "Vec<ToolsetEntry>")]
    pub tools: Vec<Entry>,
}

/// What some entries come to, also tool by tool.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ToolsetPreview")]
pub(crate) struct Preview {
    #[serde(flatten)]
    pub reach: Reach,
    /// One for each tool and stand-in, hidden or not.
    pub switches: Vec<ToolSwitch>,
    /// One for each source, with tools or not.
    pub sources: Vec<SourceSwitch>,
}

/// How some entries treat one tool.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ToolSwitch {
    pub id: String,
    pub source: String,
    /// The `toolId` that stands for it alone: its id, unless that would be read as a glob.
    pub tool_id: String,
    pub is_on: bool,
    /// Whether an enabled entry other than its own covers it.
    pub is_matched: bool,
    /// Whether a disabled entry other than its own and `SOURCE.*` covers it.
    pub is_locked: bool,
}

/// How some entries treat what a source may offer later.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SourceSwitch {
    pub name: String,
    /// How much they grant of the tools that it does not offer now.
    pub later: Coverage,
}

pub(crate) async fn get(context: &Context, params: Get) -> Result<Preview> {
    context.gateway.sources.wait_for_start().await;
    let snapshot = context.gateway.gate.snapshot();
    let entries = entries(params.tools);
    let own_ids: HashSet<_> =
        tools::offered(&snapshot).map(|tool| Pattern::escape(tool.id().as_str())).collect();
    let mut patterns = entries.clone();
    patterns.retain(|entry| entry.permissions.is_some() || !own_ids.contains(&entry.tool_id));
    let sources = sources(context, &snapshot, &patterns);

    let is_source_switch = |entry: &ToolsetEntry| {
        let source = entry.tool_id.strip_suffix(".*").filter(|_| entry.permissions.is_none());
        sources.iter().any(|switch| Some(switch.name.as_str()) == source)
    };
    let (granting, mut locking): (Vec<_>, Vec<_>) =
        patterns.into_iter().partition(|entry| entry.enabled);
    locking.retain(|entry| !is_source_switch(entry));
    locking.push(ToolsetEntry::new("*", true));
    let [on, matched, free] = [&entries, &granting, &locking].map(|list| Selection::new("", list));
    let switches = tools::offered(&snapshot).map(|tool| ToolSwitch {
        id: tool.id().to_string(),
        source: tool.id().source().to_owned(),
        tool_id: Pattern::escape(tool.id().as_str()),
        is_on: on.contains(&tool.facts),
        is_matched: matched.contains(&tool.facts),
        is_locked: !free.contains(&tool.facts),
    });
    let reach = reach(context, &snapshot, &entries);
    Ok(Preview { reach, switches: switches.collect(), sources })
}

fn sources(context: &Context, snapshot: &Snapshot, patterns: &[ToolsetEntry]) -> Vec<SourceSwitch> {
    let mut tags = BTreeMap::<String, HashSet<String>>::new();
    for plan in context.gateway.sources.all().iter().map(|source| source.plan()) {
        let configured = plan.settings.tags.iter().map(|(tag, _)| tag.clone());
        tags.insert(plan.settings.name.clone(), configured.collect());
    }
    for tool in snapshot.catalog().tools() {
        tags.entry(tool.id().source().to_owned()).or_default().extend(tool.facts.tags.clone());
    }
    let selection = Selection::new("", patterns);
    let known: HashSet<_> = tools::offered(snapshot).map(|tool| tool.id().as_str()).collect();
    let is_known = |id: &str| known.contains(id);
    let switch = |(name, tags): (String, HashSet<String>)| {
        // The file tools bring tags of their own, which are unknown while their source is off.
        let has_none = snapshot.catalog().tools().all(|tool| tool.id().source() != name);
        let may_have_tag = |text: &str| tags.contains(text) || has_none && !text.contains('.');
        SourceSwitch { later: selection.coverage(&name, is_known, may_have_tag), name }
    };
    tags.into_iter().map(switch).collect()
}
