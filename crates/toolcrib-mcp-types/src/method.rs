//! The names of methods.

pub const LIST_TOOLS: &str = "tools/list";
pub const CALL_TOOL: &str = "tools/call";
pub const LIST_PROMPTS: &str = "prompts/list";
pub const GET_PROMPT: &str = "prompts/get";
pub const LIST_RESOURCES: &str = "resources/list";
pub const LIST_TEMPLATES: &str = "resources/templates/list";
pub const READ_RESOURCE: &str = "resources/read";
pub const SUBSCRIBE: &str = "resources/subscribe";
pub const COMPLETE: &str = "completion/complete";
pub const GET_TASK: &str = "tasks/get";
pub const CANCEL_TASK: &str = "tasks/cancel";
/// Only in the legacy era.
pub const TASK_RESULT: &str = "tasks/result";
/// Only in the modern era.
pub const UPDATE_TASK: &str = "tasks/update";

pub const INITIALIZE: &str = "initialize";
pub const DISCOVER: &str = "server/discover";
pub const PING: &str = "ping";
pub const LISTEN: &str = "subscriptions/listen";
pub const UNSUBSCRIBE: &str = "resources/unsubscribe";
pub const SET_LOG_LEVEL: &str = "logging/setLevel";
pub const ELICIT: &str = "elicitation/create";
pub const SAMPLE: &str = "sampling/createMessage";
pub const LIST_ROOTS: &str = "roots/list";
pub const INITIALIZED: &str = "notifications/initialized";
pub const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
pub const CANCELLED: &str = "notifications/cancelled";
pub const PROGRESS: &str = "notifications/progress";
pub const LOG: &str = "notifications/message";
pub const UPDATED: &str = "notifications/resources/updated";
pub const ROOTS_CHANGED: &str = "notifications/roots/list_changed";
pub const ELICITED: &str = "notifications/elicitation/complete";

/// Whether a server may ask its client something before it answers this method.
pub fn may_ask(method: &str) -> bool {
    matches!(method, CALL_TOOL | GET_PROMPT | READ_RESOURCE)
}
