//! `source.*`: definitions that differ from the pinned ones.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Pins, Review, Tool, digest, visible};
use toolcrib_json::Json;

use super::{AdminError, Code, Context, Result, sources};
use crate::blocking;

/// After this a diff is still right, only longer than it need be.
const DIFF_EFFORT: Duration = Duration::from_millis(200);

/// A tool that awaits review.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ToolChange")]
pub(crate) struct Change {
    /// Its id.
    pub tool: String,
    pub review: Review,
    /// A unified diff from the pinned definition, with hidden characters spelled out.
    pub diff: String,
    /// Identifies the definition that the diff leads to.
    pub digest: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Many {
    pub changes: Vec<Change>,
}

/// Lists the tools that are new or have changed since their source was pinned.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct List {
    /// Only this source's.
    pub name: Option<String>,
}

pub(super) async fn list(context: &Context, params: List) -> Result<Many> {
    let gateway = &context.gateway;
    let sources = match params.name {
        Some(name) => vec![sources::existing(context, &name)?],
        None => gateway.sources.all(),
    };
    gateway.sources.settle().await;
    let mask = gateway.gate.snapshot().mask().clone();
    let changes = blocking(move || {
        let shown = |definition: Json| {
            format!("{}\n", visible(mask.json(definition).canonical().pretty().as_str()))
        };
        let tools = sources
            .iter()
            .flat_map(|source| source.tools().into_iter().map(move |tool| (source, tool)));
        let changes = tools.filter_map(|(source, tool)| {
            let review = tool.review?;
            let before = source.pinned(tool.id().name()).map(shown).unwrap_or_default();
            let after = shown(tool.definition.clone());
            let diff =
                similar::TextDiff::configure().timeout(DIFF_EFFORT).diff_lines(&before, &after);
            let diff = diff.unified_diff().to_string();
            Some(Change { tool: tool.id().to_string(), review, diff, digest: digest_of(&tool) })
        });
        changes.collect()
    });
    Ok(Many { changes: changes.await })
}

/// Pins reviewed definitions, all or none. One that has changed again is a `CONFLICT`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Accept {
    pub changes: Vec<Seen>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Seen {
    pub tool: String,
    /// From `source.review`.
    pub digest: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Accepted {
    /// Tool ids.
    pub accepted: Vec<String>,
}

pub(super) async fn accept(context: &Context, params: Accept) -> Result<Accepted> {
    context.gateway.sources.settle().await;
    let snapshot = context.gateway.gate.snapshot();
    let mut tools: Vec<&Arc<Tool>> = Vec::new();
    for seen in &params.changes {
        let ids = snapshot.catalog().tools().map(|tool| tool.id().as_str());
        let tool = snapshot
            .catalog()
            .get(&seen.tool)
            .ok_or_else(|| AdminError::not_found("tool", &seen.tool, ids))?;
        if digest_of(tool) != seen.digest {
            let conflict =
                AdminError::new(Code::Conflict, format!("{} has changed again", seen.tool));
            return Err(conflict.hint("review it anew"));
        }
        tools.push(tool);
    }
    tools.sort_by_key(|tool| tool.id());
    for group in tools.chunk_by(|a, b| a.id().source() == b.id().source()) {
        let pins = group.iter().map(|tool| (tool.id().name().to_owned(), tool.definition.clone()));
        let source = group.first().map_or("", |tool| tool.id().source());
        sources::existing(context, source)?.accept(Pins(pins.collect())).await?;
    }
    Ok(Accepted { accepted: params.changes.into_iter().map(|seen| seen.tool).collect() })
}

fn digest_of(tool: &Tool) -> String {
    digest(&[tool.definition.canonical().as_str()])
}
