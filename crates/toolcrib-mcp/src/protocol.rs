//! The protocol's vocabulary: the names and small shapes that server, client and relay share.

use toolcrib_json::{Json, Object};

/// The names of methods.
#[expect(missing_docs, reason = "each is its own description")]
pub mod method {
    pub const LIST_TOOLS: &str = "tools/list";
    pub const CALL_TOOL: &str = "tools/call";
    pub const LIST_PROMPTS: &str = "prompts/list";
    pub const GET_PROMPT: &str = "prompts/get";
    pub const LIST_RESOURCES: &str = "resources/list";
    pub const LIST_TEMPLATES: &str = "resources/templates/list";
    pub const READ_RESOURCE: &str = "resources/read";
    pub const SUBSCRIBE: &str = "resources/subscribe";
    pub const COMPLETE: &str = "completion/complete";

    pub(crate) const INITIALIZE: &str = "initialize";
    pub(crate) const DISCOVER: &str = "server/discover";
    pub(crate) const PING: &str = "ping";
    pub(crate) const LISTEN: &str = "subscriptions/listen";
    pub(crate) const UNSUBSCRIBE: &str = "resources/unsubscribe";
    pub(crate) const SET_LOG_LEVEL: &str = "logging/setLevel";
    pub(crate) const ELICIT: &str = "elicitation/create";
    pub(crate) const SAMPLE: &str = "sampling/createMessage";
    pub(crate) const LIST_ROOTS: &str = "roots/list";
    pub(crate) const INITIALIZED: &str = "notifications/initialized";
    pub(crate) const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
    pub(crate) const CANCELLED: &str = "notifications/cancelled";
    pub(crate) const PROGRESS: &str = "notifications/progress";
    pub(crate) const LOG: &str = "notifications/message";
    pub(crate) const UPDATED: &str = "notifications/resources/updated";
    pub(crate) const ROOTS_CHANGED: &str = "notifications/roots/list_changed";
    pub(crate) const ELICITED: &str = "notifications/elicitation/complete";

    /// Whether a server may ask its client something before it answers this method.
    pub(crate) fn may_ask(method: &str) -> bool {
        matches!(method, CALL_TOOL | GET_PROMPT | READ_RESOURCE)
    }
}

/// The type of a result that wants its request repeated.
pub(crate) const INPUT_REQUIRED: &str = "input_required";

/// Whether `result` wants its request repeated, with its state and the answers to its questions.
pub(crate) fn asks_for_input(result: &Json) -> bool {
    result.get("resultType").is_some_and(|it| it.text().as_deref() == Some(INPUT_REQUIRED))
}

/// Keys of `_meta`.
pub(crate) mod meta {
    pub(crate) const ENVELOPE_PREFIX: &str = "io.modelcontextprotocol/";
    pub(crate) const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub(crate) const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub(crate) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub(crate) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub(crate) const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub(crate) const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
    pub(crate) const PROGRESS_TOKEN: &str = "progressToken";
}

/// The `_meta` of some params or of a result; empty where there is none.
pub(crate) fn meta_of(parent: &Object) -> Object {
    parent.get("_meta").and_then(Json::object).unwrap_or_default()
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
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    /// The lists whose changes a server with these capabilities announces.
    pub(crate) fn announced_by(capabilities: &Json) -> Vec<Self> {
        let announces = |kind: Self| capabilities.get(kind.capability())?.get("listChanged");
        Self::ALL.into_iter().filter(|kind| is_true(announces(*kind))).collect()
    }

    pub(crate) fn changed_method(self) -> &'static str {
        match self {
            Self::Tools => "notifications/tools/list_changed",
            Self::Prompts => "notifications/prompts/list_changed",
            Self::Resources => "notifications/resources/list_changed",
        }
    }

    pub(crate) fn capability(self) -> &'static str {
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

/// What a modern subscription asks for, or was granted.
#[derive(Default)]
pub(crate) struct Interests {
    pub(crate) lists: Vec<ListKind>,
    pub(crate) resources: Vec<String>,
}

impl Interests {
    const RESOURCES: &str = "resourceSubscriptions";

    /// From the params of a subscription or of its acknowledgement.
    pub(crate) fn read(params: &Object) -> Self {
        let filter = params.get("notifications").and_then(Json::object).unwrap_or_default();
        let names = |kind: &ListKind| is_true(filter.get(kind.filter_key()).cloned());
        Self {
            lists: ListKind::ALL.into_iter().filter(names).collect(),
            resources: filter.get(Self::RESOURCES).and_then(|it| it.to().ok()).unwrap_or_default(),
        }
    }

    pub(crate) fn to_params(&self) -> Object {
        let add = |filter: Object, kind: &ListKind| filter.with(kind.filter_key(), Json::of(&true));
        let mut filter = self.lists.iter().fold(Object::new(), add);
        if !self.resources.is_empty() {
            filter.set(Self::RESOURCES, Json::of(&self.resources));
        }
        Object::new().with("notifications", filter)
    }
}

fn is_true(value: Option<Json>) -> bool {
    value.is_some_and(|value| value.boolean() == Some(true))
}

/// Params, or a result, that belong to the subscription opened by request `id`.
pub(crate) fn of_subscription(id: &Json) -> Object {
    Object::new().with("_meta", Object::new().with(meta::SUBSCRIPTION, id.clone()))
}
