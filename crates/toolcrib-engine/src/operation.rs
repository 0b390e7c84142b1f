//! What a request asks of a source.

use toolcrib_json::{Json, Object};
use toolcrib_mcp_types::method;

/// What a request asks of a source. All but a tool call are granted and judged as a call of the
/// source's stand-in for its prompts or its resources.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Calls a tool with the request's arguments.
    CallTool,
    GetPrompt {
        name: String,
        arguments: Option<Json>,
    },
    Read {
        uri: String,
    },
    /// Completes an argument of a prompt or of a resource template.
    Complete {
        reference: Reference,
        argument: Option<Json>,
        context: Option<Json>,
    },
    /// Sends a resource's updates to [`CallContext::updates`](crate::CallContext::updates).
    Subscribe {
        uri: String,
    },
}

/// What a completion is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    /// The prompt with this name.
    Prompt(String),
    /// The resource template with this URI.
    Resource(String),
}

impl Operation {
    /// What rules, approvers and the log see in place of a tool's arguments. Stored approvals hold
    /// a digest of it, so it must not change.
    pub fn to_arguments(&self) -> Json {
        let about = |method: &str, key: &'static str, value: &str| {
            Object::new().with("method", method).with(key, value)
        };
        let arguments = match self {
            Self::CallTool => Object::new(),
            Self::GetPrompt { name, arguments } => {
                about(method::GET_PROMPT, "name", name).with_some("arguments", arguments.clone())
            }
            Self::Read { uri } => about(method::READ_RESOURCE, "uri", uri),
            Self::Complete { reference, argument, context } => match reference {
                Reference::Prompt(name) => about(method::COMPLETE, "name", name),
                Reference::Resource(uri) => about(method::COMPLETE, "uri", uri),
            }
            .with_some("argument", argument.clone())
            .with_some("context", context.clone()),
            Self::Subscribe { uri } => about(method::SUBSCRIBE, "uri", uri),
        };
        arguments.into()
    }

    pub fn no_completions() -> Json {
        serde_json::json!({"completion": {"values": []}}).into()
    }
}
