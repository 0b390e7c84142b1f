//! What the supervisor needs of each kind of source.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::broadcast;
use toolcrib_engine::{ClearedCall, Location, ToolSpec};
use toolcrib_json::Json;
use toolcrib_mcp::client::{List, Listed, Observer, RequestError, Requester};
use toolcrib_mcp::{Bearer, Capabilities, Era, ListKind, Version};

use crate::process::{Child, ProcessOutput};

/// Starts one kind of source. The supervisor does the rest alike for all: retries, sleep, pins and
/// limits.
#[async_trait]
pub trait SourceDriver: Send + Sync {
    /// Where its tools run, for the guards.
    fn location(&self) -> Location;

    /// What it points at. Stored approvals are bound to this, so it is a format.
    fn target(&self) -> serde_json::Value;

    /// Differs between two drivers unless a source can go on running from one to the other.
    fn fingerprint(&self) -> u64;

    /// Starts one instance.
    async fn start(&self, context: StartContext<'_>) -> Result<Started, StartError>;
}

/// Each has a cause that is fit to be shown.
pub enum StartError {
    /// The peer closed the connection, so its exit may say more.
    Closed(String),
    /// The cause says it all. An exit that follows is our own doing.
    Failed(String),
}

impl From<String> for StartError {
    fn from(cause: String) -> Self {
        Self::Failed(cause)
    }
}

pub(crate) fn fingerprint(settings: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    settings.hash(&mut hasher);
    hasher.finish()
}

/// What an instance lends to its driver for one start.
pub struct StartContext<'a> {
    /// Gives the tokens of the login with this identity.
    pub(crate) bearer: &'a (dyn Fn(&str) -> Option<Arc<dyn Bearer>> + Sync),
    /// Takes the process, if there is one, which is then watched even if the start fails.
    pub(crate) child: &'a mut Option<Child>,
    /// Collects what that process prints in place of the protocol.
    pub(crate) printed: &'a Mutex<Option<ProcessOutput>>,
    /// Lasts from one start to the next.
    pub(crate) known_era: &'a mut Option<Era>,
    /// What the upstream is told that it may ask.
    pub(crate) capabilities: Capabilities,
    pub(crate) observer: Arc<dyn Observer>,
    pub(crate) is_shared: bool,
    /// The session's folder, or what stands in for one.
    pub(crate) folder: Option<&'a str>,
    /// Adds a line to the source's log, and gives it as it was kept.
    pub(crate) log: Arc<dyn Fn(&str) -> String + Send + Sync>,
}

pub enum Started {
    /// Tools in this program's own code. They run themselves, and need no pins.
    Tools(Vec<ToolSpec>),
    /// A peer that is asked for its lists, and is sent the calls.
    Peer(Box<dyn Peer>),
}

/// A running source outside this program.
#[async_trait]
pub trait Peer: Send + Sync {
    /// The entries of `list`, as the peer wrote them.
    async fn list(&self, list: List) -> Result<Listed, RequestError>;

    /// Runs the call's operation. Dropping the future cancels it.
    async fn run(
        &self,
        call: &ClearedCall,
        requester: Requester<'_>,
    ) -> Result<Reply, RequestError>;

    /// Its guidance for a model.
    fn instructions(&self) -> Option<&str>;

    /// Whether it has lists of this kind.
    fn has(&self, kind: ListKind) -> bool;

    /// Whether it tells when those change.
    fn announces(&self, kind: ListKind) -> bool;

    fn version(&self) -> Version;

    /// Resolves, with the cause, once the connection is lost.
    async fn closed(&self) -> String;

    async fn close(&self);
}

pub enum Reply {
    Result(Json),
    /// A subscription to the resource at this URI, with the URI of each update.
    Updates(String, broadcast::Receiver<String>),
}
