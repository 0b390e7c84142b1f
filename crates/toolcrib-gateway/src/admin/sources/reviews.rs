//! `source.*`: definitions that differ from the pinned ones.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Pins, Review, blocking, digest, normalized, visible, visible_line};
use toolcrib_json::{Json, Object};
use toolcrib_sources::{Pinned, Supervisor, Unreviewed};

use crate::admin::{AdminError, Context, Result, sources};

/// After it, a diff is still complete but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);
/// The most parts that are named for one change. Its diff has all.
const MAX_PARTS: usize = 20;

/// A tool, a prompt or a source's instructions that await review.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ToolChange")]
pub struct Change {
    /// A tool's id, `SOURCE.@instructions` or `SOURCE.@prompts/NAME`. For a client with credentials
    /// of its own, `:CLIENT` follows `@instructions` or `@prompts`.
    pub tool: String,
    pub kind: Pinned,
    pub review: Review,
    /// What differs from the pinned definition, such as `description` or `annotations.readOnlyHint`.
    #[serde(default)]
    pub parts: Vec<String>,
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
        let shown = |definition: &Json| match definition.to::<Option<String>>() {
            Ok(None) => String::new(),
            Ok(Some(instructions)) => format!("{}\n", visible(&instructions)),
            Err(_) => format!("{}\n", visible(definition.pretty().as_str())),
        };
        let unreviewed = (sources.iter())
            .flat_map(|source| source.unreviewed().into_iter().map(move |item| (source, item)));
        let changes = unreviewed.map(|(source, Unreviewed { name, review, definition })| {
            let pinned = normalized(&mask.json(source.pinned(&name).unwrap_or(Json::NULL)));
            let listed = normalized(&mask.json(definition.clone()));
            let parts = changed_parts(&pinned, &listed).unwrap_or_default();
            let before = shown(&pinned);
            let after = shown(&listed);
            let diff =
                similar::TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&before, &after);
            let diff = diff.unified_diff().to_string();
            let tool = format!("{}.{name}", source.plan().settings.name);
            Change {
                tool,
                kind: Pinned::of(&name),
                review,
                parts,
                diff,
                digest: digest_of(&definition),
            }
        });
        changes.collect()
    });
    Ok(Many { changes: changes.await })
}

/// The members that differ, and within those that are objects, theirs. `None` unless both are objects.
fn changed_parts(before: &Json, after: &Json) -> Option<Vec<String>> {
    let before = before.object()?;
    let after = after.object()?;
    let mut parts = Vec::new();
    for key in changed_keys(&before, &after) {
        let inner = |members: &Object| members.get(&key).and_then(Json::object).unwrap_or_default();
        match changed_keys(&inner(&before), &inner(&after)) {
            inner if inner.is_empty() => parts.push(key),
            inner => parts.extend(inner.iter().map(|inner| format!("{key}.{inner}"))),
        }
    }
    Some(parts.iter().take(MAX_PARTS).map(|part| visible_line(&format!("{part:.100}"))).collect())
}

fn changed_keys(before: &Object, after: &Object) -> Vec<String> {
    let members = |object: &Object| -> BTreeSet<_> {
        object.iter().map(|(key, value)| (key.into_owned(), value.to_string())).collect()
    };
    let (before, after) = (members(before), members(after));
    let mut keys: Vec<_> =
        before.symmetric_difference(&after).map(|(key, _)| key.clone()).collect();
    keys.dedup();
    keys.truncate(MAX_PARTS);
    keys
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
        tools.map(|tool| (tool.id().to_string(), tool.original.clone())).collect();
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
    let supervised = |(source, pins)| Ok((sources::existing(context, source)?, pins));
    Supervisor::accept(accepted.into_iter().map(supervised).collect::<Result<_>>()?).await?;
    Ok(Accepted { accepted: params.changes.into_iter().map(|seen| seen.tool).collect() })
}

fn digest_of(definition: &Json) -> String {
    digest(&[normalized(definition).as_str()])
}
