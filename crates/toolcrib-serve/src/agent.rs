//! An authenticated client of the MCP server. The binary and the library each implement it.

use std::sync::Arc;

use async_trait::async_trait;
use toolcrib_engine::{CallContext, CallError, Caller, ClientAccess, Gate, Mode, Snapshot};
use toolcrib_json::Json;
use toolcrib_mcp::RpcError;

use crate::enabled::EnabledToolsets;
use crate::listing::{ClientListing, Toolset};

#[async_trait]
pub trait Agent: Caller {
    /// What rules and the log call it.
    fn name(&self) -> Arc<str>;

    fn subject(&self) -> Option<Arc<str>> {
        None
    }

    /// Whether it surely runs on this machine. Only then can its session have a folder.
    fn is_local(&self) -> bool {
        false
    }

    /// Whether a source that it is granted may not start until it is lent a session's folder.
    fn is_folder_wanted(&self) -> bool {
        false
    }

    /// Lends those sources its session's folder, and gives them a bounded time to start there.
    async fn lend_folder(&self, _folder: Arc<str>) {}

    fn gate(&self) -> &Gate;

    fn listing(&self) -> Arc<ClientListing>;

    /// Its access under `snapshot`, with its subject filled in for rules that name one.
    fn access_with_subject(&self, snapshot: &Snapshot) -> Option<ClientAccess> {
        let mut access = self.access(snapshot)?;
        access.client.subject = self.subject();
        Some(access)
    }

    /// The toolsets that it has enabled outside any session.
    fn enabled_toolsets(&self) -> Arc<EnabledToolsets>;

    /// Gives the tools of `toolsets` a bounded time to arrive. `false` if some could not be loaded.
    async fn prepare(&self, toolsets: &[Arc<Toolset>]) -> bool;

    /// Like [`prepare`](Self::prepare), for all that is not loaded on demand.
    async fn prepare_listed(&self) {
        let listing = self.listing();
        self.prepare(if listing.mode == Mode::Dynamic { &[] } else { &listing.toolsets }).await;
    }

    /// The message that tells it to wait for a stored approval.
    fn pending_message(&self, approval: String, running: bool) -> String {
        CallError::Pending { approval, running }.to_string()
    }

    /// Where a person can decide a stored approval.
    fn approval_link(&self, _approval: &str) -> Option<String> {
        None
    }
}

/// The context of a call by `agent`, without a backchannel.
pub(crate) fn context_of(agent: &Arc<dyn Agent>) -> CallContext {
    CallContext { subject: agent.subject(), caller: Some(agent.clone()), ..CallContext::default() }
}

/// A call's outcome as a client gets it. What a model can act on is a result.
pub(crate) fn tool_outcome(outcome: Result<Json, CallError>) -> Result<Json, RpcError> {
    outcome.or_else(|error| match error {
        CallError::Rpc(error) => Err(error),
        CallError::UnknownTool(_) | CallError::Malformed(_) => {
            Err(RpcError::invalid_params(error.to_string()))
        }
        error => Ok(error.to_result()),
    })
}
