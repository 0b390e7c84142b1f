//! A legacy session. Its id carries all that `initialize` settled, so any process can serve it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use futures_util::future::{AbortHandle, Abortable};
use http::{Extensions, HeaderValue};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;
use toolcrib_json::Json;

use super::changes::{Changes, Subscription};
use super::input_requests::InputRequests;
use crate::message::same_id;
use crate::{Backchannel, Capabilities, Era, ListKind, LogLevel, RpcError, Version};

/// The most requests of one session that run at once.
const MAX_RUNNING: usize = 1024;

/// Written as `nonce.version.capabilities.digest`.
///
/// The digest ties the other parts to a principal. It needs no key: an id is not a credential, and
/// a principal that computes one has only opened a session of its own.
#[derive(Clone, Copy, Debug, derive_more::Display)]
#[display("{nonce:032x}.{version}.{}.{digest:032x}", capabilities.bits())]
pub(super) struct SessionId {
    nonce: u128,
    version: Version,
    capabilities: Capabilities,
    pub(super) digest: u128,
}

impl SessionId {
    pub(super) fn new(
        principal: &str,
        version: Version,
        capabilities: Capabilities,
    ) -> Result<Self, getrandom::Error> {
        let mut nonce = [0; 16];
        getrandom::fill(&mut nonce)?;
        Ok(Self::with_digest(principal, u128::from_be_bytes(nonce), version, capabilities))
    }

    /// `None` unless `header` is an id that was made for `principal`.
    pub(super) fn read(principal: &str, header: &HeaderValue) -> Option<Self> {
        let hex = |digits| u128::from_str_radix(digits, 16).ok();
        let mut parts = header.to_str().ok()?.splitn(4, '.');
        let nonce = hex(parts.next()?)?;
        let version =
            parts.next()?.parse::<Version>().ok().filter(|version| version.era() == Era::Legacy)?;
        let capabilities = Capabilities::from_bits_retain(parts.next()?.parse().ok()?);
        let id = Self::with_digest(principal, nonce, version, capabilities);
        (id.digest == hex(parts.next()?)?).then_some(id)
    }

    fn with_digest(
        principal: &str,
        nonce: u128,
        version: Version,
        capabilities: Capabilities,
    ) -> Self {
        let hash = Sha256::new()
            .chain_update(nonce.to_be_bytes())
            .chain_update(version.as_str())
            .chain_update([capabilities.bits()])
            .chain_update(principal)
            .finalize();
        let digest = hash.iter().take(16).fold(0, |digest, byte| digest << 8 | u128::from(*byte));
        Self { nonce, version, capabilities, digest }
    }
}

/// What this process holds for one legacy session.
#[derive(Debug)]
pub struct Session {
    pub(super) id: SessionId,
    pub(super) changes: Arc<Changes>,
    pub(super) input_requests: InputRequests,
    pub(super) roots_changes: AtomicU32,
    pub(super) log_level: Mutex<Option<LogLevel>>,
    pub(super) subscriptions: Mutex<Vec<(String, Subscription)>>,
    /// The cancellation token of its GET stream, while one is open.
    pub(super) stream: Mutex<Weak<CancellationToken>>,
    running: Mutex<Vec<Arc<Running>>>,
    state: Mutex<Extensions>,
}

#[derive(Debug)]
struct Running {
    request_id: Json,
    abort: AbortHandle,
}

impl Session {
    pub(super) fn new(id: SessionId) -> Self {
        Self {
            id,
            changes: Arc::default(),
            input_requests: InputRequests::default(),
            roots_changes: AtomicU32::new(0),
            log_level: Mutex::default(),
            subscriptions: Mutex::default(),
            stream: Mutex::default(),
            running: Mutex::default(),
            state: Mutex::default(),
        }
    }

    pub fn version(&self) -> Version {
        self.id.version
    }

    pub fn capabilities(&self) -> Capabilities {
        self.id.capabilities
    }

    /// How often the client has said that its roots changed.
    pub fn roots_version(&self) -> u32 {
        self.roots_changes.load(Ordering::Relaxed)
    }

    /// The service's own state for this session. It starts from its default again after a restart
    /// or a long idle time, while the session goes on.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        Arc::clone(self.state.lock().get_or_insert_default())
    }

    /// Tells only this session that a list has changed: on its stream, or without one through the
    /// request that caused the change.
    pub fn list_changed(&self, kind: ListKind, cause: &Backchannel) {
        if self.stream.lock().strong_count() > 0 {
            self.changes.mark(kind);
        } else {
            cause.notify(kind.changed_method(), Json::EMPTY_OBJECT);
        }
    }

    /// Runs `work`, unless the client cancels `request_id` first.
    pub(super) async fn run<T>(
        &self,
        request_id: &Json,
        work: impl Future<Output = T>,
    ) -> Result<Option<T>, RpcError> {
        let (abort, registration) = AbortHandle::new_pair();
        let entry = Arc::new(Running { request_id: request_id.clone(), abort });
        {
            let mut running = self.running.lock();
            if running.len() >= MAX_RUNNING {
                let why = format!("this session already has {MAX_RUNNING} requests running");
                return Err(RpcError::invalid_request(why));
            }
            running.push(Arc::clone(&entry));
        }
        let _guard = scopeguard::guard(entry, |entry| {
            let mut running = self.running.lock();
            running.retain(|other| !Arc::ptr_eq(other, &entry));
            if running.is_empty() {
                // An idle session stays small, whatever its busiest moment was.
                running.shrink_to(16);
            }
        });
        let outcome = Abortable::new(work, registration).await.ok();
        if outcome.is_none() {
            // Only now that the work is dropped, so that its upstream hears of the cancellation
            // first.
            self.input_requests.abandon(request_id);
        }
        Ok(outcome)
    }

    pub(super) fn cancel(&self, request_id: &Json) {
        let running = self.running.lock();
        for entry in running.iter().filter(|entry| same_id(&entry.request_id, request_id)) {
            entry.abort.abort();
        }
    }
}
