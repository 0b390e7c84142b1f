//! `tool.list`: the catalog, whole or as one client is listed it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::Review;
use toolcrib_json::Json;
use toolcrib_policy::{Effect, Outcome, Restriction};

use super::{Context, Result, clients, sources};
use crate::gateway::workflows;

/// One tool of the catalog.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tool {
    pub id: String,
    /// With `client`, the name that it is advertised under. Otherwise its source's name for it.
    pub name: String,
    pub source: String,
    pub effect: Effect,
    pub tags: Vec<String>,
    pub description: Option<String>,
    /// Why it is out of everyone's reach.
    pub restriction: Option<Restriction>,
    /// Why it awaits review.
    pub review: Option<Review>,
    /// With `client`, what can happen to a call. Several when rules look at the arguments.
    pub outcomes: Option<Vec<Outcome>>,
    /// The size of its definition.
    pub definition_bytes: usize,
    /// With `definitions`, its MCP definition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub definition: Option<Json>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Many {
    pub tools: Vec<Tool>,
}

/// Lists the catalog, or the tools that one client can call.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct List {
    pub client: Option<String>,
    /// Only this source's tools.
    pub source: Option<String>,
    /// Includes the MCP definitions.
    pub definitions: Option<bool>,
}

pub(super) async fn list(context: &Context, params: List) -> Result<Many> {
    let gateway = &context.gateway;
    params
        .client
        .as_deref()
        .map(|name| clients::member(&gateway.gate.snapshot(), name).map(drop))
        .transpose()?;
    match &params.source {
        Some(name) if name == workflows::SOURCE => gateway.sources.settle().await,
        Some(name) => {
            let source = sources::existing(context, name)?;
            source.start();
            source.settle(gateway.sources.patience()).await;
        }
        None => gateway.sources.settle().await,
    }
    let snapshot = gateway.gate.snapshot();
    let member =
        params.client.as_deref().map(|name| clients::member(&snapshot, name)).transpose()?;
    let named = match member {
        Some(member) => member.view.tools(),
        None => snapshot.catalog().tools().map(|tool| (tool.id().name(), tool)).collect(),
    };
    let wanted = named
        .into_iter()
        .filter(|(_, tool)| params.source.as_deref().is_none_or(|it| it == tool.id().source()));
    let tools = wanted.map(|(name, tool)| {
        let definition = snapshot
            .mask()
            .json(tool.definition.clone())
            .object()
            .unwrap_or_default()
            .with("name", name);
        Tool {
            id: tool.id().to_string(),
            name: name.to_owned(),
            source: tool.id().source().to_owned(),
            effect: tool.facts.effect,
            tags: tool.facts.tags.clone(),
            description: definition.text("description").map(Into::into),
            restriction: tool.facts.restriction,
            review: tool.review,
            outcomes: member.map(|member| snapshot.outlook(&member.client, tool)),
            definition_bytes: tool.definition.as_str().len(),
            definition: (params.definitions == Some(true)).then(|| definition.into()),
        }
    });
    Ok(Many { tools: tools.collect() })
}
