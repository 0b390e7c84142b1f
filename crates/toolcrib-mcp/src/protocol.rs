//! The protocol's vocabulary: the names and small shapes that server, client and relay share.

use toolcrib_json::{Json, Object};

pub(crate) mod method {
    pub(crate) const INITIALIZE: &str = "initialize";
    pub(crate) const DISCOVER: &str = "server/discover";
    pub(crate) const PING: &str = "ping";
    pub(crate) const LISTEN: &str = "subscriptions/listen";
    pub(crate) const LIST_TOOLS: &str = "tools/list";
    pub(crate) const CALL_TOOL: &str = "tools/call";
    pub(crate) const INITIALIZED: &str = "notifications/initialized";
    pub(crate) const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
    pub(crate) const CANCELLED: &str = "notifications/cancelled";
    pub(crate) const PROGRESS: &str = "notifications/progress";
    pub(crate) const LOG: &str = "notifications/message";
}

/// Keys of `_meta`.
pub(crate) mod meta {
    pub(crate) const ENVELOPE_PREFIX: &str = "io.modelcontextprotocol/";
    pub(crate) const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub(crate) const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub(crate) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub(crate) const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub(crate) const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
    pub(crate) const PROGRESS_TOKEN: &str = "progressToken";
}

/// The `_meta` of some params or of a result; empty where there is none.
pub(crate) fn meta_of(parent: &Object) -> Object {
    parent.get("_meta").and_then(Json::object).unwrap_or_default()
}

/// Whether a key or string in `json` could be `word`. Far cheaper than walking a large value.
pub(crate) fn may_mention(json: &Json, word: &str) -> bool {
    let holds = |part: &str| memchr::memmem::find(json.as_str().as_bytes(), part.as_bytes());
    holds(word).or_else(|| holds(r"\u00")).is_some()
}

/// How a program introduces itself to its peer.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Implementation {
    /// The program's name.
    pub name: String,
    /// The program's version.
    pub version: String,
}

/// A list whose changes a server announces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ListKind {
    /// `tools/list`
    Tools,
    /// `prompts/list`
    Prompts,
    /// `resources/list` and its templates.
    Resources,
}

impl ListKind {
    pub(crate) const ALL: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    /// The lists whose changes a server with these capabilities announces.
    pub(crate) fn announced_by(capabilities: &Json) -> Vec<Self> {
        let announces = |kind: Self| capabilities.get(kind.capability())?.get("listChanged");
        Self::ALL.into_iter().filter(|kind| is_true(announces(*kind))).collect()
    }

    /// The lists named by the params of a subscription or of its acknowledgement.
    pub(crate) fn subscribed_by(params: &Object) -> Vec<Self> {
        let names = |kind: Self| params.get("notifications")?.get(kind.filter_key());
        Self::ALL.into_iter().filter(|kind| is_true(names(*kind))).collect()
    }

    /// The params that [`subscribed_by`](Self::subscribed_by) reads as `kinds`.
    pub(crate) fn subscription(kinds: &[Self]) -> Object {
        let add = |filter: Object, kind: &Self| filter.with(kind.filter_key(), Json::of(&true));
        Object::new().with("notifications", kinds.iter().fold(Object::new(), add))
    }

    pub(crate) fn changed_method(self) -> &'static str {
        match self {
            Self::Tools => "notifications/tools/list_changed",
            Self::Prompts => "notifications/prompts/list_changed",
            Self::Resources => "notifications/resources/list_changed",
        }
    }

    fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
        }
    }

    fn filter_key(self) -> &'static str {
        match self {
            Self::Tools => "toolsListChanged",
            Self::Prompts => "promptsListChanged",
            Self::Resources => "resourcesListChanged",
        }
    }
}

fn is_true(value: Option<Json>) -> bool {
    value.is_some_and(|value| value.boolean() == Some(true))
}

/// Params, or a result, that belong to the subscription opened by request `id`.
pub(crate) fn of_subscription(id: &Json) -> Object {
    Object::new().with("_meta", Object::new().with(meta::SUBSCRIPTION, id.clone()))
}
