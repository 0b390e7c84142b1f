//! `search_tools`

use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

use super::meta::{self, DEFAULT_LIMIT, MAX_LIMIT};
use crate::exchange::Exchange;

#[derive(Deserialize)]
pub(super) struct Query {
    query: String,
    limit: Option<usize>,
}

#[derive(Serialize)]
struct SearchResult {
    tools: Vec<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
}

pub(super) async fn run(exchange: &Exchange<'_>, Query { query, limit }: Query) -> Json {
    exchange.agent.prepare(&exchange.listing.toolsets).await;
    let mut tools = Vec::new();
    if let Some(access) = exchange.access() {
        let limit = limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
        let found = access.view.search(&query, limit).await;
        tools.extend(found.into_iter().map(|(name, tool)| access.view.definition(name, tool)));
    }
    let message = tools
        .is_empty()
        .then_some("No tool matches. Try other words for the action or its object.");
    meta::text(&SearchResult { tools, message })
}
