//! Lists and calls tools, in static, dynamic or search mode.

mod dynamic;
mod instructions;
mod meta;
mod search;

use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use toolcrib_engine::{CallError, ClientAccess, Mode, Output};
use toolcrib_json::{Json, Kind, List};
use toolcrib_mcp::RpcError;
use toolcrib_mcp::server::tool_for_legacy;

use self::dynamic::Dynamic;
pub(crate) use self::instructions::instructions;
use crate::agent::tool_outcome;
use crate::exchange::Exchange;

pub(crate) async fn list(exchange: &Exchange<'_>) -> Result<List, RpcError> {
    exchange.expect_first_page()?;
    if exchange.agent.is_folder_wanted()
        && let Some(folder) =
            exchange.session().ask(&exchange.request.backchannel).await?.workspace.folder
    {
        exchange.agent.lend_folder(folder).await;
    }
    let mut list = match exchange.listing.mode {
        Mode::Search => meta::SEARCH_TOOLS.iter().cloned().collect(),
        Mode::Dynamic => Dynamic::for_listing(exchange).await.list(),
        Mode::Static => list_all(exchange).await?,
    };
    list.extend(instructions::tool(exchange));
    Ok(list)
}

/// The list for the model, and what is added to it for views.
async fn list_all(exchange: &Exchange<'_>) -> Result<List, RpcError> {
    exchange.agent.prepare(&exchange.listing.toolsets).await;
    let Some(ClientAccess { view, .. }) = exchange.access() else {
        return Ok(List::default());
    };
    if let Some(conflict) = exchange.listing.name_conflict(&view, &exchange.listing.toolsets) {
        return Err(RpcError::internal(conflict));
    }
    let mut list = view.list(exchange.is_legacy().then_some(tool_for_legacy)).await.clone();
    list.extend(exchange.app_definitions(&view, |_| true));
    Ok(list)
}

pub(crate) async fn call(exchange: &Exchange<'_>) -> Result<Json, RpcError> {
    let params = &exchange.request.params;
    let name = params
        .text("name")
        .ok_or_else(|| RpcError::invalid_params("`name` must be a tool's name"))?;
    let arguments = params.get("arguments").filter(|arguments| arguments.kind() != Kind::Null);
    let arguments = arguments.cloned().unwrap_or(Json::EMPTY_OBJECT);
    if meta::is_meta_tool(exchange.listing.mode, &name) {
        return Box::pin(call_meta_tool(exchange, &name, &arguments)).await;
    }
    let tool = find(exchange, &name).await;
    match &tool {
        Some(tool) => exchange.request.param_headers.check(&tool.definition, &arguments)?,
        None if name == instructions::TOOL => return Ok(instructions::read(exchange, &arguments)),
        None => Box::pin(refuse_ambiguous(exchange, &name, &arguments)).await?,
    }
    // A view outlives what its model has enabled.
    let is_from_view = tool.is_some_and(|tool| {
        exchange.listing.mode == Mode::Dynamic
            && tool.id().name() == name
            && is_app_tool(exchange, &name)
    });
    tool_outcome(call_tool(exchange, name.into_owned(), arguments, is_from_view).await)
}

fn is_app_tool(exchange: &Exchange<'_>, name: &str) -> bool {
    exchange.access().is_some_and(|access| !access.view.app_tools_named(name).is_empty())
}

/// A view's call does not say which view made it, and a guess could run another server's tool.
async fn refuse_ambiguous(
    exchange: &Exchange<'_>,
    name: &str,
    arguments: &Json,
) -> Result<(), RpcError> {
    let Some(ClientAccess { view, .. }) = exchange.access() else { return Ok(()) };
    let ids: Vec<_> = view.app_tools_named(name).iter().map(|tool| tool.id().as_str()).collect();
    if ids.is_empty() {
        return Ok(());
    }
    let why =
        format!("`{name}` could be any of {}; grant this client only one of them", ids.join(", "));
    exchange.record_refusal(name, arguments.clone(), &why).await;
    Err(RpcError::invalid_params(why))
}

/// Waits for the sources if the tool is missing, since a client may have cached an earlier list.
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

/// Turns a pending approval into a result that tells the model to wait.
async fn call_tool(
    exchange: &Exchange<'_>,
    tool: String,
    arguments: Json,
    is_from_view: bool,
) -> Result<Json, CallError> {
    let mut context = exchange.context();
    if exchange.listing.mode == Mode::Dynamic && !is_from_view {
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

#[derive(Deserialize)]
struct Named {
    name: String,
}

/// A misplaced argument must not be ignored silently.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InnerCall {
    name: String,
    arguments: Option<Json>,
}

/// Sees only the client's own listing and view, so it can name nothing that was not granted.
async fn call_meta_tool(
    exchange: &Exchange<'_>,
    name: &str,
    arguments: &Json,
) -> Result<Json, RpcError> {
    let dynamic = || Dynamic::for_listing(exchange);
    let answer = async {
        let key = || parse::<Named>(arguments).map(|named| named.name);
        Ok(Ok(match name {
            "search_tools" => search::run(exchange, parse(arguments)?).await,
            "list_toolsets" => dynamic().await.list_toolsets().await,
            "list_tools" => dynamic().await.list_tools(),
            "describe_toolset" => dynamic().await.describe(&key()?).await?,
            "enable_toolset" => dynamic().await.enable(&key()?).await?,
            "disable_toolset" => dynamic().await.disable(&key()?)?,
            _ => return call_inner(exchange, parse(arguments)?).await,
        }))
    };
    answer.await.unwrap_or_else(|message: String| {
        Ok(Output::error(&json!({"success": false, "message": message}).to_string()).into())
    })
}

/// The outer error is a message for the model, and the inner one is a JSON-RPC error.
async fn call_inner(
    exchange: &Exchange<'_>,
    InnerCall { name, arguments }: InnerCall,
) -> Result<Result<Json, RpcError>, String> {
    let arguments = arguments.unwrap_or(Json::EMPTY_OBJECT);
    let tool = find(exchange, &name).await;
    match &tool {
        Some(tool) if !tool.app.is_for_model => {
            let why = "it is for its server's views, and not for a model";
            exchange.record_refusal(tool.id().as_str(), arguments, why).await;
            return Ok(Ok(CallError::UnknownTool(name).to_result()));
        }
        None if name == instructions::TOOL => {
            return Ok(Ok(instructions::read(exchange, &arguments)));
        }
        _ => {}
    }
    let refusal = tool
        .filter(|_| exchange.listing.mode == Mode::Dynamic)
        .and_then(|tool| Dynamic::new(exchange).admit(&tool).err());
    // Even a call that cannot run goes to the gate, which records it.
    let outcome = call_tool(exchange, name, arguments, false).await;
    match (outcome, refusal) {
        (Ok(result), _) => Ok(Ok(result)),
        (Err(CallError::UnknownTool(_)), Some(refusal)) => Err(refusal),
        (Err(CallError::Rpc(error)), _) => Ok(Err(error)),
        (Err(error), _) => Ok(Ok(error.to_result())),
    }
}

fn parse<T: DeserializeOwned>(arguments: &Json) -> Result<T, String> {
    arguments.to().map_err(|error| format!("Invalid arguments: {:.300}", error.to_string()))
}
