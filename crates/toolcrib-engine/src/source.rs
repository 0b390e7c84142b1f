//! What the engine needs from wherever tools come from.

use std::sync::Arc;

use async_trait::async_trait;
use toolcrib_json::Json;
use toolcrib_mcp_types::{AgentSession, List, RpcError};
use toolcrib_policy::guard::Destination;
use toolcrib_policy::{Client, Effect};

use crate::{ClearedCall, Mask};

/// Runs tools. It makes no access checks: a [`ClearedCall`] is the permission.
#[async_trait]
pub trait Source: Send + Sync {
    /// Runs the call and gives its MCP result. Dropping the future cancels it.
    async fn run(&self, call: ClearedCall) -> Result<Json, SourceError>;

    /// The ids of the tools that `tool` may call through [`Gate::call_inner`](crate::Gate::call_inner).
    /// Granting it grants those calls, and it asks up front if any of them could.
    fn declared(&self, _tool: &str) -> &[String] {
        &[]
    }

    /// Whether it declares this host, so that no guard asks when its inner calls name it.
    fn declares_host(&self, _host: &Destination) -> bool {
        false
    }

    /// Matches the secrets that it declares, which its inner calls may use without a guard asking.
    fn declared_secrets(&self) -> Option<&Mask> {
        None
    }

    /// Its instructions, prompts and resources, if it is an upstream server.
    fn contents(&self) -> Option<&dyn Contents> {
        None
    }

    /// What stands in for it in a session's folder, if it resolves paths there itself.
    async fn in_folder(&self, _folder: &str) -> Result<Option<Arc<dyn Source>>, SourceError> {
        Ok(None)
    }

    /// The real folder that its resolved paths are relative to, for a session in `folder`.
    fn root(&self, _folder: &str) -> Option<String> {
        None
    }

    /// The arguments as they would really take effect, such as a path with its links followed.
    /// Rules judge these. Must change nothing.
    async fn resolve(&self, _tool: &str, arguments: &Json) -> Result<Json, SourceError> {
        Ok(arguments.clone())
    }

    /// What the call would do, for the person who is asked about it. Must change nothing. `mask` is
    /// the call's [`ClearedCall::read_mask`].
    async fn preview(
        &self,
        _tool: &str,
        _arguments: &Json,
        _mask: &Mask,
    ) -> Result<Option<Preview>, SourceError> {
        Ok(None)
    }
}

/// A source's instructions, prompts and resources. Listing them is not a call, so it is not recorded.
#[async_trait]
pub trait Contents: Send + Sync {
    /// Its guidance for `client`'s model, unless that awaits review.
    fn instructions(&self, client: &Client) -> Option<String>;

    /// The entries of `list` for `client`, after asking a running upstream whose list may be stale.
    async fn list(&self, list: List, client: &Client, session: &AgentSession) -> Arc<[Json]>;

    /// The same, without asking.
    fn cached_list(&self, list: List, client: &Client, session: &AgentSession) -> Arc<[Json]>;

    /// Whether it lists any prompts. Many servers declare the capability and list none.
    fn has_prompts(&self) -> bool;

    /// Whether no operator has reviewed its prompt `name`, which was not in its first list.
    fn is_new_prompt(&self, client: &Client, name: &str) -> bool;

    /// Whether one of its tools has lately given `client` a link to `uri`.
    fn has_linked(&self, client: &Client, uri: &str) -> bool;

    /// Whether it has linked to `uri`, lists it or has a template that fixes its host. The host is
    /// then not the agent's choice.
    fn has_offered(&self, client: &Client, session: &AgentSession, uri: &str) -> bool;
}

/// One tool, as its source presents it.
#[derive(Clone)]
pub struct ToolSpec {
    /// The source's own name for it.
    pub name: String,
    pub definition: Json,
    /// Set for tools written in Rust. `None` leaves it to the definition's hints.
    pub effect: Option<Effect>,
    /// Its built-in tags.
    pub tags: Vec<String>,
    pub source: Arc<dyn Source>,
}

/// What a person is shown of a call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preview {
    /// One line, such as `Write 120 chars to notes.md`.
    pub description: String,
    /// A unified diff.
    pub diff: Option<String>,
    /// Identifies the state that the diff starts from. An approval holds only while it is the same.
    pub basis: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SourceError {
    /// The tool failed, with a message that a model can act on.
    #[error("{0}")]
    Failed(String),
    /// An upstream answered with a JSON-RPC error.
    #[error("{}", .0.message)]
    Rpc(RpcError),
    /// The call never reached the tool.
    #[error("{0}")]
    NeverSent(String),
    /// The answer was lost, so the call may have taken effect.
    #[error("{0}")]
    PossiblyRan(String),
}
