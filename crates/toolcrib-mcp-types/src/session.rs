//! One running agent, and where it works.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use toolcrib_json::Json;

use crate::Capabilities;

/// The agent behind a call. It is not MCP's session, which some apps change between requests and
/// the modern era lacks.
#[derive(Clone, Debug, Default)]
pub struct AgentSession {
    /// Absent for a caller over HTTP, which only its workspace tells from its client's others.
    pub relay: Option<Arc<Relay>>,
    pub workspace: Workspace,
    pub capabilities: Capabilities,
}

/// It is stored with a task, so its fields' names must not change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workspace {
    /// An existing folder on this machine, with its links resolved.
    pub folder: Option<Arc<str>>,
    /// The array of the client's roots, if it has told them.
    pub roots: Option<Json>,
}

impl Workspace {
    /// Its roots, in a form that is equal for the same ones in any order.
    pub fn root_set(&self) -> Option<Vec<String>> {
        let roots = self.roots.as_ref()?.items()?;
        let mut roots: Vec<_> = roots.iter().map(|root| root.canonical().to_string()).collect();
        roots.sort_unstable();
        Some(roots)
    }
}

/// One `toolcrib stdio` process.
#[derive(Debug, Default)]
pub struct Relay {
    pub id: String,
    /// Its working folder, by its own account.
    pub start_folder: Option<String>,
    /// What its latest request found, for those that cannot ask.
    pub workspace: Mutex<Option<Workspace>>,
    /// How many streams it holds open here.
    pub streams: AtomicUsize,
    pub ended: CancellationToken,
}

impl Relay {
    /// Whether this process will learn of its end. Its stream may go to another node.
    pub fn is_attached(&self) -> bool {
        self.streams.load(Ordering::Relaxed) > 0
    }
}
