//! The tools that stand in for a long list. Nothing here can name a tool or a toolset that the
//! client was not granted: it sees only the client's own menu and view.

use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolcrib_engine::{CallError, Mode, Output};
use toolcrib_json::Json;
use toolcrib_mcp::RpcError;

use super::dynamic::Dynamic;
use super::search;
use crate::exchange::Exchange;

pub(super) static DYNAMIC_TOOLS: LazyLock<[Json; 6]> = LazyLock::new(|| {
    let key = json!({"name": {"type": "string", "description": "The toolset's key."}});
    [
        definition(
            "list_toolsets",
            "List the toolsets that you can enable, with their tools' names.",
            &json!({}),
        ),
        definition("describe_toolset", "Describe one toolset and name its tools.", &key),
        definition("enable_toolset", "Make a toolset's tools available.", &key),
        definition(
            "disable_toolset",
            "Put a toolset's tools away when you no longer need them.",
            &key,
        ),
        definition("list_tools", "List the tools of the enabled toolsets.", &json!({})),
        call_tool("Run a tool of an enabled toolset."),
    ]
});

pub(super) static SEARCH_TOOLS: LazyLock<[Json; 2]> = LazyLock::new(|| {
    let properties = json!({
        "query": {"type": "string", "description": "What you want to do, in a few words."},
        "limit": {"type": "integer", "minimum": 1, "maximum": search::MAX_LIMIT, "default": search::DEFAULT_LIMIT},
    });
    let summary =
        "Find tools by what they do. Gives the best few with their input schemas, for call_tool.";
    [
        definition("search_tools", summary, &properties),
        call_tool("Run a tool that search_tools found."),
    ]
});

/// The first property is the required one.
fn definition(name: &str, description: &str, properties: &Value) -> Json {
    let required: Vec<_> =
        properties.as_object().into_iter().flat_map(|all| all.keys().take(1)).collect();
    let schema = json!({"type": "object", "properties": properties, "required": required});
    let hints = json!({"readOnlyHint": name != "call_tool"});
    json!({"name": name, "description": description, "inputSchema": schema, "annotations": hints})
        .into()
}

fn call_tool(description: &str) -> Json {
    let properties = json!({
        "name": {"type": "string", "description": "The tool's name."},
        "arguments": {"type": "object", "description": "As the tool's input schema asks.", "additionalProperties": true},
    });
    definition("call_tool", description, &properties)
}

pub(super) fn is_meta_tool(mode: Mode, name: &str) -> bool {
    match mode {
        Mode::Static => false,
        Mode::Search => matches!(name, "search_tools" | "call_tool"),
        Mode::Dynamic => matches!(
            name,
            "list_toolsets"
                | "describe_toolset"
                | "enable_toolset"
                | "disable_toolset"
                | "list_tools"
                | "call_tool"
        ),
    }
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

/// A misplaced argument must not be dropped in silence.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Inner {
    name: String,
    arguments: Option<Json>,
}

pub(super) async fn call(
    exchange: &Exchange<'_>,
    name: &str,
    arguments: &Json,
) -> Result<Json, RpcError> {
    let dynamic = || Dynamic::new(exchange);
    let answer = async {
        let key = || parse::<Named>(arguments).map(|named| named.name);
        Ok(Ok(match name {
            "search_tools" => search::run(exchange, parse(arguments)?).await,
            "list_toolsets" => dynamic().list_toolsets().await,
            "list_tools" => dynamic().list_tools(),
            "describe_toolset" => dynamic().describe(&key()?).await?,
            "enable_toolset" => dynamic().enable(&key()?).await?,
            "disable_toolset" => dynamic().disable(&key()?)?,
            _ => return inner(exchange, parse(arguments)?).await,
        }))
    };
    answer.await.unwrap_or_else(|message: String| {
        Ok(Output::error(&json!({"success": false, "message": message}).to_string()).into())
    })
}

async fn inner(
    exchange: &Exchange<'_>,
    Inner { name, arguments }: Inner,
) -> Result<Result<Json, RpcError>, String> {
    let tool = super::find(exchange, &name).await;
    let obstacle = tool
        .filter(|_| exchange.listing.mode == Mode::Dynamic)
        .and_then(|tool| Dynamic::new(exchange).admit(&tool).err());
    // Even a call that cannot run goes to the gate, which records it.
    match (
        super::call_tool(exchange, name, arguments.unwrap_or(Json::EMPTY_OBJECT)).await,
        obstacle,
    ) {
        (Ok(result), _) => Ok(Ok(result)),
        (Err(CallError::UnknownTool(_)), Some(obstacle)) => Err(obstacle),
        (Err(CallError::Rpc { code, message, data }), _) => {
            Ok(Err(RpcError { code, message, data }))
        }
        (Err(error), _) => Ok(Ok(error.to_result())),
    }
}

fn parse<T: DeserializeOwned>(arguments: &Json) -> Result<T, String> {
    arguments.to().map_err(|error| format!("Invalid arguments: {:.300}", error.to_string()))
}

/// JSON in one text block.
pub(super) fn text(value: &impl Serialize) -> Json {
    Output::text(Json::of(value).as_str()).into()
}
