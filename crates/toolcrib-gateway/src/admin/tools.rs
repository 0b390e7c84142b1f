//! `tool.list` and `tool.export`: the catalog, whole or as one client is listed it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Contents, Review, Snapshot};
use toolcrib_json::Json;
use toolcrib_policy::{Effect, Outcome, Restriction, ToolId};

use super::outcomes::PossibleOutcomes;
use super::{AdminError, Context, Result, clients, sources};
use crate::runtime::offline::{Catalog, Entry};
use crate::runtime::workflows;

/// One tool of the catalog.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub id: String,
    /// With `client`, the name that it is advertised under. Otherwise its source's name for it.
    pub name: String,
    /// The name that a client with the default naming calls it by. A stand-in has none.
    pub advertised_name: Option<String>,
    pub source: String,
    pub effect: Effect,
    pub tags: Vec<String>,
    pub description: Option<String>,
    /// Why it is out of everyone's reach.
    pub restriction: Option<Restriction>,
    /// Why it awaits review.
    pub review: Option<Review>,
    /// With `client`, what can happen to a call. Several when rules look at the arguments, or
    /// a standing approval answers some calls.
    pub outcomes: Option<Vec<Outcome>>,
    /// The size of its definition.
    pub definition_bytes: usize,
    /// With `definitions`, its MCP definition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub definition: Option<Json>,
    /// With `definitions`, the source's own one, if the config describes it otherwise or fixes arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub unshaped: Option<Json>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many {
    pub tools: Vec<Tool>,
}

/// Lists the catalog, or the tools that one client can call.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct List {
    pub client: Option<String>,
    /// Only this source's tools.
    pub source: Option<String>,
    /// Includes the MCP definitions.
    pub definitions: Option<bool>,
    /// Includes `SOURCE.@prompts` and `SOURCE.@resources`. By default only without `client`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stand_ins: Option<bool>,
}

/// The catalog as operators see it. The stand-in for prompts is omitted if the source has none. The
/// one for resources always stays, since unlisted resources can be read.
pub(super) fn offered(
    snapshot: &Snapshot,
) -> impl Iterator<Item = &Arc<toolcrib_engine::Tool>> + Clone {
    snapshot.catalog().tools().filter(|tool| {
        tool.id().name() != ToolId::PROMPTS || tool.contents().is_none_or(Contents::has_prompts)
    })
}

pub(super) async fn list(context: &Context, params: List) -> Result<Many> {
    let gateway = &context.gateway;
    if let Some(name) = &params.client {
        clients::access(&gateway.gate.snapshot(), name)?;
    }
    match params.source.as_deref() {
        None | Some(workflows::SOURCE) => gateway.sources.wait_for_start().await,
        Some(name) => {
            let source = sources::existing(context, name)?;
            source.start();
            source.wait_for_start(gateway.sources.wait_mode()).await;
        }
    }
    let snapshot = gateway.gate.snapshot();
    let access =
        params.client.as_deref().map(|name| clients::access(&snapshot, name)).transpose()?;
    let wants_stand_ins = params.stand_ins.unwrap_or(access.is_none());
    let mut named = access.map(|access| access.view.tools()).unwrap_or_default();
    let others = offered(&snapshot).filter(|tool| {
        if tool.id().is_stand_in() {
            wants_stand_ins && access.is_none_or(|access| access.view.holds(tool))
        } else {
            access.is_none()
        }
    });
    for tool in others {
        named.push((if access.is_some() { tool.id().as_str() } else { tool.id().name() }, tool));
    }
    let possible = match access {
        Some(access) => Some((PossibleOutcomes::of(context).await, access)),
        None => None,
    };
    let mut advertised = snapshot.advertised_names();
    let wanted = named.into_iter().filter(|(_, tool)| {
        params.source.as_deref().is_none_or(|source| source == tool.id().source())
    });
    let tools = wanted.map(|(name, tool)| {
        let definition = snapshot.mask().json(tool.definition.clone());
        let definition = definition.object().unwrap_or_default().with("name", name);
        Tool {
            id: tool.id().to_string(),
            name: name.to_owned(),
            advertised_name: advertised.remove(tool.id()),
            source: tool.id().source().to_owned(),
            effect: tool.facts.effect,
            tags: tool.facts.tags.clone(),
            description: definition.text("description").map(Into::into),
            restriction: tool.facts.restriction,
            review: tool.review,
            outcomes: possible
                .as_ref()
                .map(|(possible, access)| possible.outcomes(&snapshot, access, tool)),
            definition_bytes: tool.definition.as_str().len(),
            definition: (params.definitions == Some(true)).then(|| definition.into()),
            unshaped: (params.definitions == Some(true) && tool.unshaped != tool.definition)
                .then(|| snapshot.mask().json(tool.unshaped.clone())),
        }
    });
    Ok(Many { tools: tools.collect() })
}

/// Gives the catalog that `toolcrib rule test` reads. It fails while a source has no tools to give,
/// since the catalog would look complete.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {}

pub(super) async fn export(context: &Context, _: Export) -> Result<Catalog> {
    let listed = sources::list(context, sources::List { wait: Some(true) }).await?.sources;
    if let Some(source) = listed.iter().find(|source| source.tools == 0 && source.cause.is_some()) {
        let cause = source.cause.as_deref().unwrap_or_default();
        return Err(AdminError::conflict(format!(
            "source `{}` has listed no tools: {cause}",
            source.name
        ))
        .hint("repair it, or set `enabled = false` to export the others"));
    }
    let snapshot = context.gateway.gate.snapshot();
    // A definition that awaits review is not for anyone's repository yet.
    let reviewed = offered(&snapshot).filter(|tool| tool.review.is_none());
    let tools = reviewed.map(|tool| {
        let is_workflow = tool.id().source() == workflows::SOURCE;
        Entry {
            id: tool.id().to_string(),
            definition: snapshot.mask().json(tool.unshaped.clone()),
            effect: is_workflow.then_some(tool.facts.effect),
            asks: is_workflow.then_some(tool.facts.asks_by_default),
            calls: tool.declared().to_vec(),
        }
    });
    Ok(Catalog { version: Catalog::VERSION, tools: tools.collect() })
}
