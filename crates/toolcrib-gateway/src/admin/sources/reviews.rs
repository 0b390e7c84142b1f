//! `source.*`: definitions that differ from the pinned ones.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Pins, Review, blocking, digest, visible};
use toolcrib_json::Json;
use toolcrib_sources::{Pinned, Unreviewed};

use crate::admin::{AdminError, Context, Result, sources};

/// After it, a diff is still complete but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

/// A tool, a prompt or a source's instructions that await review.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ToolChange")]
pub struct Change {
    /// A tool's id, `SOURCE.@instructions` or `SOURCE.@prompts/NAME`. For a client with credentials
    /// of its own, `:CLIENT` follows `@instructions` or `@prompts`.
    pub tool: String,
    pub kind: Pinned,
    pub review: Review,
    /// A unified diff from the pinned definition, with hidden characters spelled out.
    pub diff: String,
    /// Identifies the definition that the diff leads to.
    pub digest: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many {
    pub changes: Vec<Change>,
}

/// Lists the tools, prompts and instructions that are new or have changed since their source was pinned.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// Only this source's.
    pub name: Option<String>,
}

pub(crate) async fn list(context: &Context, params: List) -> Result<Many> {
    let gateway = &context.gateway;
    let sources = match params.name {
        Some(name) => vec![sources::existing(context, &name)?],
        None => gateway.sources.all(),
    };
    gateway.sources.wait_for_start().await;
    for source in &sources {
        source.instances.refresh_prompts().await;
    }
    let mask = context.mask();
    let changes = blocking(move || {
        let shown = |definition: Json| {
            let definition = mask.json(definition);
            match definition.to::<Option<String>>() {
                Ok(None) => String::new(),
                Ok(Some(instructions)) => format!("{}\n", visible(&instructions)),
                Err(_) => format!("{}\n", visible(definition.canonical().pretty().as_str())),
            }
        };
        let unreviewed = (sources.iter())
            .flat_map(|source| source.unreviewed().into_iter().map(move |item| (source, item)));
        let changes = unreviewed.map(|(source, Unreviewed { name, review, definition })| {
            let before = source.pinned(&name).map(shown).unwrap_or_default();
            let after = shown(definition.clone());
            let diff =
                similar::TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&before, &after);
            let diff = diff.unified_diff().to_string();
            let tool = format!("{}.{name}", source.plan().settings.name);
            Change { tool, kind: Pinned::of(&name), review, diff, digest: digest_of(&definition) }
        });
        changes.collect()
    });
    Ok(Many { changes: changes.await })
}

/// Pins reviewed definitions, all or none. One that has changed again is a `CONFLICT`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Accept {
    pub changes: Vec<Seen>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct Seen {
    pub tool: String,
    /// From `source.review`.
    pub digest: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Accepted {
    /// As `source.review` names them.
    pub accepted: Vec<String>,
}

pub(crate) async fn accept(context: &Context, params: Accept) -> Result<Accepted> {
    context.gateway.sources.wait_for_start().await;
    let snapshot = context.gateway.gate.snapshot();
    let tools = snapshot.catalog().tools().filter(|tool| !tool.id().is_stand_in());
    let mut current: BTreeMap<_, _> =
        tools.map(|tool| (tool.id().to_string(), tool.definition.clone())).collect();
    for source in context.gateway.sources.all() {
        source.instances.refresh_prompts().await;
        let id = |name| format!("{}.{name}", source.plan().settings.name);
        current.extend(source.instances.texts().map(|(name, text)| (id(name), text)));
    }
    let mut accepted: BTreeMap<&str, Pins> = BTreeMap::new();
    for Seen { tool, digest } in &params.changes {
        let unknown = || AdminError::not_found("tool", tool, current.keys().map(String::as_str));
        let (definition, (source, name)) =
            current.get(tool).zip(tool.split_once('.')).ok_or_else(unknown)?;
        if digest_of(definition) != *digest {
            let conflict = AdminError::conflict(format!("{tool} has changed again"));
            return Err(conflict.hint("review it anew"));
        }
        accepted.entry(source).or_default().0.insert(name.to_owned(), definition.clone());
    }
    for (source, pins) in accepted {
        sources::existing(context, source)?.accept(pins).await?;
    }
    Ok(Accepted { accepted: params.changes.into_iter().map(|seen| seen.tool).collect() })
}

fn digest_of(definition: &Json) -> String {
    digest(&[definition.canonical().as_str()])
}
