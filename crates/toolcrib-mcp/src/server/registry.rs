//! The sessions and streams in memory, by principal.
//!
//! Forgetting a session's state does not end the session: its next request builds the state anew.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Weak};
use std::time::Duration;

use http::StatusCode;
use lru::LruCache;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::listener::{ChangeFeed, Listener};
use super::response::Rejection;
use super::session::{Session, SessionId};
use crate::ListKind;

/// How long the state of an unused session is kept.
const SESSION_IDLE_TIMEOUT: Duration = Duration::from_hours(1);
/// How often, at most, a request clears away idle state.
const SWEEP_INTERVAL: Duration = Duration::from_mins(1);
/// The most sessions of one principal in memory. The least recently used is evicted.
const MAX_SESSIONS_PER_PRINCIPAL: usize = 1024;
/// The most sessions in memory. One is evicted from the principal with the most.
const MAX_SESSIONS: usize = 16_384;
/// The most open streams of one principal.
const MAX_STREAMS_PER_PRINCIPAL: usize = 256;
/// How many deleted sessions are remembered as such.
const MAX_DELETED: NonZeroUsize = NonZeroUsize::new(16_384).unwrap();

pub(super) struct Registry {
    tenants: HashMap<String, Tenant>,
    session_count: usize,
    deleted: LruCache<u128, ()>,
    last_sweep: Instant,
    shutdown: CancellationToken,
}

#[derive(Default)]
struct Tenant {
    sessions: HashMap<u128, Entry>,
    listeners: Vec<Weak<Listener>>,
}

struct Entry {
    session: Arc<Session>,
    last_used: Instant,
}

impl Entry {
    /// Whether a request or a stream has the session.
    fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.session) > 1
    }
}

impl Tenant {
    fn listeners(&self) -> impl Iterator<Item = Arc<Listener>> {
        self.listeners.iter().filter_map(Weak::upgrade)
    }

    fn end_stream_of(&mut self, session: &Session) {
        for listener in self.listeners().filter(|listener| listener.serves(session)) {
            listener.end.cancel();
        }
    }

    fn evict_oldest(&mut self) -> Option<Entry> {
        let unused = self.sessions.iter().filter(|(_, entry)| !entry.is_in_use());
        let digest = *unused.min_by_key(|(_, entry)| entry.last_used)?.0;
        self.sessions.remove(&digest)
    }
}

impl Registry {
    pub(super) fn new() -> Self {
        Self {
            tenants: HashMap::new(),
            session_count: 0,
            deleted: LruCache::sparse(MAX_DELETED),
            last_sweep: Instant::now(),
            shutdown: CancellationToken::new(),
        }
    }

    /// The state of a session that `principal` opened earlier, here or elsewhere.
    pub(super) fn resume(
        &mut self,
        principal: &str,
        id: SessionId,
    ) -> Result<Arc<Session>, Rejection> {
        let now = self.sweep();
        let tenant = self.tenants.get_mut(principal);
        if let Some(entry) = tenant.and_then(|tenant| tenant.sessions.get_mut(&id.digest)) {
            entry.last_used = now;
            return Ok(Arc::clone(&entry.session));
        }
        if self.deleted.contains(&id.digest) {
            return Err(unknown_session());
        }
        let session = self.open(principal, id)?;
        // The state is new, so the client may have missed any change.
        for kind in ListKind::ALL {
            session.changes.mark(kind);
        }
        Ok(session)
    }

    pub(super) fn open(
        &mut self,
        principal: &str,
        id: SessionId,
    ) -> Result<Arc<Session>, Rejection> {
        let last_used = self.sweep();
        self.make_room(principal)?;
        let session = Arc::new(Session::new(id));
        let tenant = self.tenants.entry(principal.to_owned()).or_default();
        tenant.sessions.insert(id.digest, Entry { session: Arc::clone(&session), last_used });
        self.session_count += 1;
        Ok(session)
    }

    fn make_room(&mut self, principal: &str) -> Result<(), Rejection> {
        let crowded = match self.tenants.get_mut(principal) {
            Some(own) if own.sessions.len() >= MAX_SESSIONS_PER_PRINCIPAL => Some(own),
            _ if self.session_count < MAX_SESSIONS => return Ok(()),
            _ => self.tenants.values_mut().max_by_key(|tenant| tenant.sessions.len()),
        };
        crowded.and_then(Tenant::evict_oldest).ok_or_else(|| {
            Rejection::new(StatusCode::TOO_MANY_REQUESTS, "too many sessions are in use")
        })?;
        self.session_count -= 1;
        Ok(())
    }

    /// Clears away idle state if that is due, and returns the time.
    fn sweep(&mut self) -> Instant {
        let now = Instant::now();
        if now - self.last_sweep >= SWEEP_INTERVAL {
            self.last_sweep = now;
            self.tenants.retain(|_, tenant| {
                tenant.sessions.retain(|_, entry| {
                    if entry.is_in_use() {
                        entry.last_used = now;
                    }
                    now - entry.last_used < SESSION_IDLE_TIMEOUT
                });
                !tenant.sessions.is_empty() || tenant.listeners().next().is_some()
            });
            self.session_count = self.tenants.values().map(|tenant| tenant.sessions.len()).sum();
        }
        now
    }

    pub(super) fn delete(&mut self, principal: &str, session: &Session) {
        let digest = session.id.digest;
        if let Some(tenant) = self.tenants.get_mut(principal) {
            tenant.end_stream_of(session);
            self.session_count -= usize::from(tenant.sessions.remove(&digest).is_some());
        }
        self.deleted.put(digest, ());
    }

    pub(super) fn listen(
        &mut self,
        principal: &str,
        feed: ChangeFeed,
    ) -> Result<Arc<Listener>, Rejection> {
        self.sweep();
        let tenant = self.tenants.entry(principal.to_owned()).or_default();
        if let ChangeFeed::Session(session) = &feed {
            // A client reconnects because it lost its stream, which this side may not have noticed.
            tenant.end_stream_of(session);
        }
        tenant.listeners.retain(|listener| listener.strong_count() > 0);
        if tenant.listeners.len() >= MAX_STREAMS_PER_PRINCIPAL {
            let why = format!("this client already has {MAX_STREAMS_PER_PRINCIPAL} streams open");
            return Err(Rejection::new(StatusCode::TOO_MANY_REQUESTS, why));
        }
        let listener = Arc::new(Listener { feed, end: self.shutdown.child_token().into() });
        tenant.listeners.push(Arc::downgrade(&listener));
        if let ChangeFeed::Session(session) = &listener.feed {
            *session.stream.lock() = Arc::downgrade(&listener.end);
        }
        Ok(listener)
    }

    pub(super) fn list_changed(&self, principal: &str, kind: ListKind) {
        let Some(tenant) = self.tenants.get(principal) else { return };
        for entry in tenant.sessions.values() {
            entry.session.changes.mark(kind);
        }
        for listener in tenant.listeners() {
            if let ChangeFeed::Subscription(changes) = &listener.feed {
                changes.mark(kind);
            }
        }
    }

    pub(super) fn principals(&self) -> Vec<String> {
        self.tenants.keys().cloned().collect()
    }

    pub(super) fn disconnect(&mut self, principal: &str) {
        let Some(tenant) = self.tenants.remove(principal) else { return };
        self.session_count -= tenant.sessions.len();
        for listener in tenant.listeners() {
            listener.end.cancel();
        }
    }

    pub(super) fn shutdown(&self) {
        self.shutdown.cancel();
    }
}

/// The same for an id that is deleted, made up or somebody else's.
pub(super) fn unknown_session() -> Rejection {
    Rejection::new(StatusCode::NOT_FOUND, "session not found: send `initialize` to open a new one")
}
