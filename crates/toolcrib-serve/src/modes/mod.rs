//! Lists and calls tools, in static, dynamic or search mode.

mod dynamic;
mod instructions;
mod meta;
mod search;

use std::sync::Arc;

use toolcrib_engine::{CallError, ClientAccess, Mode, Output};
use toolcrib_json::{Json, Kind};
use toolcrib_mcp::RpcError;
use toolcrib_mcp::server::tool_for_legacy;

use self::dynamic::Dynamic;
pub(crate) use self::instructions::instructions;
use crate::exchange::Exchange;

pub(crate) async fn list(exchange: &Exchange<'_>) -> Result<Json, RpcError> {
    exchange.expect_first_page()?;
    match exchange.listing.mode {
        Mode::Search => return Ok(Json::array(meta::SEARCH_TOOLS.iter())),
        Mode::Dynamic => return Ok(Dynamic::new(exchange).list()),
        Mode::Static => {}
    }
    exchange.agent.prepare(&exchange.listing.toolsets).await;
    let Some(ClientAccess { view, .. }) = exchange.access() else { return Ok(Json::array([])) };
    if let Some(clash) = exchange.listing.clash(&view, &exchange.listing.toolsets) {
        return Err(RpcError::internal(clash));
    }
    Ok(if exchange.is_legacy() { view.adapted_list(tool_for_legacy) } else { view.list() }.clone())
}

pub(crate) async fn call(exchange: &Exchange<'_>) -> Result<Json, RpcError> {
    let params = &exchange.request.params;
    let name = params
        .text("name")
        .ok_or_else(|| RpcError::invalid_params("`name` must be a tool's name"))?;
    let arguments = params.get("arguments").filter(|arguments| arguments.kind() != Kind::Null);
    let arguments = arguments.cloned().unwrap_or(Json::EMPTY_OBJECT);
    if meta::is_meta_tool(exchange.listing.mode, &name) {
        return Box::pin(meta::call(exchange, &name, &arguments)).await;
    }
    if let Some(tool) = find(exchange, &name).await {
        exchange.request.param_headers.check(&tool.definition, &arguments)?;
    }
    match call_tool(exchange, name.into_owned(), arguments).await {
        Ok(result) => Ok(result),
        Err(CallError::Rpc { code, message, data }) => Err(RpcError { code, message, data }),
        Err(error @ (CallError::UnknownTool(_) | CallError::Malformed(_))) => {
            Err(RpcError::invalid_params(error.to_string()))
        }
        Err(error) => Ok(error.to_result()),
    }
}

/// A client that remembers its tools can call one before it is there.
async fn find(exchange: &Exchange<'_>, name: &str) -> Option<Arc<toolcrib_engine::Tool>> {
    let find = || exchange.access()?.view.find(name).cloned();
    if let Some(tool) = find() {
        return Some(tool);
    }
    // A session's toolsets were loaded when they were enabled, and the others must stay lazy.
    let is_enabled_first =
        exchange.listing.mode == Mode::Dynamic && exchange.request.session.is_some();
    exchange.agent.prepare(if is_enabled_first { &[] } else { &exchange.listing.toolsets }).await;
    find()
}

/// A pending approval comes back as the result that says so.
async fn call_tool(
    exchange: &Exchange<'_>,
    tool: String,
    arguments: Json,
) -> Result<Json, CallError> {
    let mut context = exchange.context();
    if exchange.listing.mode == Mode::Dynamic {
        context.caller = Some(Dynamic::new(exchange).into_caller());
    }
    let call = toolcrib_engine::Request::new(exchange.agent.name(), tool, arguments);
    match exchange.through_gate(call, context).await {
        Err(CallError::Pending { approval, running }) => {
            Ok(Output::error(&exchange.agent.pending_message(approval, running)).into())
        }
        settled => settled,
    }
}
