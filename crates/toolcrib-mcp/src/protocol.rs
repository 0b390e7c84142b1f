//! The protocol's vocabulary: the names and small shapes that server, client and relay share.

use toolcrib_json::{Json, Object};
use toolcrib_mcp_types::{ListKind, RpcError};

/// The type of a result that wants its request repeated.
pub(crate) const INPUT_REQUIRED: &str = "input_required";

/// Whether `result` wants its request repeated, with its state and the answers to its input
/// requests.
pub(crate) fn asks_for_input(result: &Json) -> bool {
    result.get("resultType").is_some_and(|name| name.text().as_deref() == Some(INPUT_REQUIRED))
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
    pub(crate) const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
    pub(crate) const PROGRESS_TOKEN: &str = "progressToken";
}

/// The `_meta` of some params or of a result; empty where there is none.
pub(crate) fn meta_of(parent: &Object) -> Object {
    parent.get("_meta").and_then(Json::object).unwrap_or_default()
}

/// Legacy params, or a result, that belong to the task `id`, or else to none.
pub fn with_related_task(mut message: Object, id: Option<&str>) -> Object {
    let mut meta = meta_of(&message);
    match id {
        Some(id) => meta.set(meta::RELATED_TASK, Object::new().with("taskId", id)),
        None if meta.remove(meta::RELATED_TASK).is_none() => return message,
        None => {}
    }
    if meta.is_empty() {
        message.remove("_meta");
        return message;
    }
    message.with("_meta", meta)
}

/// How a program introduces itself to its peer.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Implementation {
    pub name: String,
    pub version: String,
}

impl Implementation {
    /// How toolcrib introduces itself, to clients and to upstreams.
    pub fn own() -> Self {
        Self { name: "toolcrib".to_owned(), version: env!("CARGO_PKG_VERSION").to_owned() }
    }
}

/// What a modern subscription asks for, or was granted.
pub(crate) struct SubscriptionFilter {
    pub(crate) lists: Vec<ListKind>,
    pub(crate) resources: Vec<String>,
}

impl SubscriptionFilter {
    const RESOURCES: &str = "resourceSubscriptions";

    /// From the params of a subscription or of its acknowledgement.
    pub(crate) fn read(params: &Object) -> Self {
        let filter = params.get("notifications").and_then(Json::object).unwrap_or_default();
        let names =
            |kind: &ListKind| filter.get(kind.filter_key()).and_then(Json::boolean) == Some(true);
        let lists = ListKind::ALL.into_iter().filter(names).collect();
        let resources = filter.get(Self::RESOURCES).and_then(|uris| uris.to().ok());
        Self { lists, resources: resources.unwrap_or_default() }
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

/// Params, or a result, that belong to the subscription opened by request `id`.
pub(crate) fn subscription_meta(id: &Json) -> Object {
    Object::new().with("_meta", Object::new().with(meta::SUBSCRIPTION, id.clone()))
}

pub(crate) fn random_key() -> Result<String, RpcError> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| RpcError::internal(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}
