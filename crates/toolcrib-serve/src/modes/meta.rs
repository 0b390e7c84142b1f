//! The definitions of the meta-tools, which stand in for a long list.

use std::sync::LazyLock;

use serde::Serialize;
use serde_json::{Value, json};
use toolcrib_engine::{Mode, Output};
use toolcrib_json::Json;

pub(super) const DEFAULT_LIMIT: usize = 5;
pub(super) const MAX_LIMIT: usize = 25;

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
        "limit": {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT, "default": DEFAULT_LIMIT},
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
    const DYNAMIC: [&str; 5] =
        ["list_toolsets", "describe_toolset", "enable_toolset", "disable_toolset", "list_tools"];
    match mode {
        Mode::Static => false,
        Mode::Search => name == "call_tool" || name == "search_tools",
        Mode::Dynamic => name == "call_tool" || DYNAMIC.contains(&name),
    }
}

/// JSON in one text block.
pub(super) fn text(value: &impl Serialize) -> Json {
    Output::text(Json::of(value).as_str()).into()
}
