//! Finds the session behind a request: its relay, its client's roots, and its folder.
//!
//! Roots cost a request to the client, so they are asked for only where they matter. A legacy client
//! is asked once, and again when it says that they have changed. A modern one cannot say so, and is
//! asked in the first round of each such call.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::timeout;
use toolcrib_engine::blocking;
use toolcrib_json::{Json, Kind};
use toolcrib_mcp::server::{Request, Session};
use toolcrib_mcp::{AgentSession, Backchannel, Capabilities, Relay, RpcError, Workspace, method};

use crate::agent::Agent;

/// A client that takes longer counts as one without roots.
const ROOTS_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ROOTS_BYTES: usize = 16 << 10;

/// A legacy session's workspace, with the version of its roots. Locked while its client is asked.
#[derive(Default)]
struct Answered(Mutex<Option<(u32, Workspace)>>);

#[derive(Clone)]
pub(crate) struct SessionFinder {
    pub agent: Arc<dyn Agent>,
    relay: Option<Arc<Relay>>,
    /// Weak, since a session owns its subscriptions, and each of those has a finder.
    legacy: Weak<Session>,
    capabilities: Capabilities,
}

impl SessionFinder {
    pub(crate) fn new(agent: &Arc<dyn Agent>, request: &Request) -> Self {
        Self {
            agent: agent.clone(),
            relay: request.relay.clone(),
            legacy: request.session.as_ref().map(Arc::downgrade).unwrap_or_default(),
            capabilities: request.backchannel.capabilities(),
        }
    }

    pub(crate) fn with(&self, workspace: Workspace) -> AgentSession {
        AgentSession { relay: self.relay.clone(), workspace, capabilities: self.capabilities }
    }

    /// The workspace, unless the client would have to be asked.
    pub(crate) async fn known(&self) -> Option<Workspace> {
        if !self.capabilities.contains(Capabilities::ROOTS) {
            return Some(self.last_known().await);
        }
        let session = self.legacy.upgrade()?;
        let (version, workspace) = session.state::<Answered>().0.try_lock().ok()?.clone()?;
        (version == session.roots_version()).then_some(workspace)
    }

    /// The session as far as it is known, for a request that cannot ask.
    pub(crate) async fn presumed(&self) -> AgentSession {
        match self.known().await {
            Some(workspace) => self.with(workspace),
            None => self.with(self.last_known().await),
        }
    }

    async fn last_known(&self) -> Workspace {
        let Some(relay) = &self.relay else { return Workspace::default() };
        let known = relay.workspace.lock().clone();
        if let Some(workspace) = known {
            return workspace;
        }
        let found = Box::pin(self.locate(None)).await;
        relay.workspace.lock().get_or_insert(found).clone()
    }

    /// The session, after asking a legacy client for its roots if need be.
    pub(crate) async fn ask(&self, client: &Backchannel) -> Result<AgentSession, RpcError> {
        let session =
            self.legacy.upgrade().filter(|_| self.capabilities.contains(Capabilities::ROOTS));
        let Some(session) = session else { return Ok(self.presumed().await) };
        let answered = session.state::<Answered>();
        let mut answered = answered.0.lock().await;
        let version = session.roots_version();
        if let Some((_, workspace)) = answered.as_ref().filter(|(known, _)| *known == version) {
            return Ok(self.with(workspace.clone()));
        }
        let answer =
            timeout(ROOTS_TIMEOUT, client.ask(method::LIST_ROOTS, Json::EMPTY_OBJECT)).await;
        let answer = answer.ok().and_then(Result::ok);
        if answer.is_none() && !client.is_connected() {
            return Err(RpcError::internal("the client left before it had told its roots"));
        }
        let workspace = self.workspace_of(roots_in(answer.as_ref())?).await;
        *answered = Some((version, workspace.clone()));
        Ok(self.with(workspace))
    }

    /// The workspace that the client's present `roots` make.
    pub(crate) async fn workspace_of(&self, roots: Option<Json>) -> Workspace {
        let workspace = self.locate(roots).await;
        if let Some(relay) = &self.relay {
            *relay.workspace.lock() = Some(workspace.clone());
        }
        workspace
    }

    async fn locate(&self, roots: Option<Json>) -> Workspace {
        if !self.agent.is_local() {
            return Workspace { folder: None, roots };
        }
        let home = self.agent.gate().snapshot().home.clone();
        let start = self.relay.as_ref().and_then(|relay| relay.start_folder.clone());
        blocking(move || Workspace {
            folder: home.session_folder(roots.as_ref(), start.as_deref()),
            roots,
        })
        .await
    }
}

/// The array in a client's answer to `roots/list`.
pub(crate) fn roots_in(answer: Option<&Json>) -> Result<Option<Json>, RpcError> {
    let roots = answer.and_then(|answer| answer.get("roots"));
    match roots.filter(|roots| roots.kind() == Kind::Array) {
        Some(roots) if roots.as_str().len() > MAX_ROOTS_BYTES => Err(RpcError::invalid_params(
            format!("the client's roots are larger than {} KiB", MAX_ROOTS_BYTES >> 10),
        )),
        roots => Ok(roots.as_ref().map(Json::detached)),
    }
}
