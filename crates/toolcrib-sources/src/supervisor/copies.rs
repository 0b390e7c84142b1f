//! The instances that callers have to themselves, with `per_client` or `per_session`. Each is a copy
//! of the instance that has its caller's credentials, and has one set of roots at a time.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use toolcrib_engine::Sharing;
use toolcrib_mcp::AgentSession;

use super::callers::{Caller, OwnedCaller, owned};
use super::instance::{Health, Instance};

/// The most copies of one source. One that is not running makes room.
const MAX_COPIES: usize = 128;
/// The most of those for one client and subject.
const MAX_COPIES_PER_CALLER: usize = 64;

#[derive(Default)]
pub(super) struct Copies(Mutex<HashMap<(OwnedCaller, SessionKey), Arc<Instance>>>);

/// Tells the sessions of one caller apart.
#[derive(PartialEq, Eq, Hash)]
enum SessionKey {
    Relay(String),
    Workspace { folder: Option<Arc<str>>, roots: Option<Vec<String>> },
}

/// A copy, as operators see it.
pub struct CopyStatus {
    pub client: String,
    pub subject: Option<String>,
    pub folder: Option<Arc<str>>,
    pub health: Health,
}

impl SessionKey {
    fn of(session: &AgentSession) -> Self {
        if let Some(relay) = &session.relay {
            return Self::Relay(relay.id.clone());
        }
        let workspace = &session.workspace;
        Self::Workspace { folder: workspace.folder.clone(), roots: workspace.root_set() }
    }
}

/// As much of `session` as a copy of `original` belongs to.
fn owner_of(original: &Instance, session: &AgentSession) -> AgentSession {
    let mut owner = session.clone();
    if original.sharing() == Sharing::PerClient {
        (owner.relay, owner.workspace.folder) = (None, None);
    }
    owner
}

impl Copies {
    /// The copy of `original` that runs this session's calls.
    pub(super) fn running_for(
        &self,
        original: &Arc<Instance>,
        caller: Caller<'_>,
        session: &AgentSession,
    ) -> Result<Arc<Instance>, String> {
        let owner = owner_of(original, session);
        let key = (owned(caller), SessionKey::of(&owner));
        let mut copies = self.0.lock();
        if let Some(copy) = copies.get(&key) {
            // A process cannot change its folder, nor learn later that its client has roots.
            let fits = |started: &AgentSession| {
                let (then, now) = (&started.workspace, &owner.workspace);
                then.folder == now.folder && then.roots.is_some() == now.roots.is_some()
            };
            if copy.is_copy_of(original) && copy.owner.load().as_deref().is_some_and(fits) {
                copy.owner.store(Some(Arc::new(owner)));
                return Ok(copy.clone());
            }
            copy.stopping.cancel();
        }
        copies.retain(|_, copy| !copy.has_stopped());
        let is_full = |copies: &HashMap<(OwnedCaller, _), _>| {
            if copies.keys().filter(|(other, _)| *other == key.0).count() >= MAX_COPIES_PER_CALLER {
                return Some(format!("{MAX_COPIES_PER_CALLER} other sessions of this client"));
            }
            (copies.len() >= MAX_COPIES).then(|| format!("{MAX_COPIES} other callers"))
        };
        if is_full(&copies).is_some() {
            let unused = copies.extract_if(|_, copy| !copy.is_running());
            unused.for_each(|(_, copy)| copy.stopping.cancel());
        }
        // Those without a relay may have been left by sessions that are long gone.
        if is_full(&copies).is_some() && owner.relay.is_some() {
            let mut spare = copies.extract_if(|(caller, _), copy| {
                *caller == key.0 && copy.relay().is_none() && copy.is_unused()
            });
            spare.next().inspect(|(_, copy)| copy.stopping.cancel());
        }
        if let Some(others) = is_full(&copies) {
            return Err(format!("it is already running for {others}"));
        }
        let copy = Arc::new(original.copy(owner));
        copies.insert(key, copy.clone());
        Ok(copy)
    }

    /// The same, if it is ready. Looking starts nothing.
    pub(super) fn ready_for(
        &self,
        original: &Arc<Instance>,
        caller: Caller<'_>,
        session: &AgentSession,
    ) -> Option<Arc<Instance>> {
        let key = (owned(caller), SessionKey::of(&owner_of(original, session)));
        let copy = self.0.lock().get(&key).cloned();
        copy.filter(|copy| copy.is_copy_of(original) && copy.health() == Health::Ready)
    }

    /// Each copy that has not stopped for good, with its caller.
    pub(super) fn all(&self) -> Vec<(OwnedCaller, Arc<Instance>)> {
        let copies = self.0.lock();
        let live = copies.iter().filter(|(_, copy)| !copy.has_stopped());
        live.map(|((caller, _), copy)| (caller.clone(), copy.clone())).collect()
    }

    pub(super) fn statuses(&self) -> Vec<CopyStatus> {
        let status = |((client, subject), copy): (OwnedCaller, Arc<Instance>)| CopyStatus {
            client,
            subject,
            folder: copy.session_folder(),
            health: copy.last_failure.lock().clone().map_or_else(|| copy.health(), Health::Failed),
        };
        let mut all: Vec<_> = self.all().into_iter().map(status).collect();
        all.sort_by_cached_key(|copy| {
            (copy.client.clone(), copy.subject.clone(), copy.folder.clone())
        });
        all
    }

    /// Ends the copies of the clients that `is_owner` picks. Their calls in flight finish.
    pub(super) fn stop(&self, is_owner: impl Fn(&str) -> bool) {
        for (_, copy) in self.0.lock().extract_if(|((client, _), _), _| is_owner(client)) {
            copy.stopping.cancel();
        }
    }
}

impl Instance {
    fn is_copy_of(&self, original: &Arc<Self>) -> bool {
        self.original.as_ref().is_some_and(|copied| Arc::ptr_eq(copied, original))
            && !self.has_stopped()
    }

    fn has_stopped(&self) -> bool {
        self.stopping.is_cancelled() || self.relay().is_some_and(|relay| relay.ended.is_cancelled())
    }

    fn is_unused(&self) -> bool {
        self.connection.load().as_ref().is_some_and(|connection| connection.calls.is_empty())
    }

    /// One that was just made is about to start.
    fn is_running(&self) -> bool {
        self.started.get().is_none() || matches!(self.health(), Health::Starting | Health::Ready)
    }
}
