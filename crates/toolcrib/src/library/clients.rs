//! Identifies requests: from the cache, or by one run of the resolver that all racing requests share.

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use http::HeaderMap;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use toolcrib_mcp::ListKind;

use super::cache::Cache;
use super::client_info::{HeadersRead, claimed_id, fingerprint};
use super::resolved::{Rejection, ResolvedClient};
use super::{ClientInfo, Core, Grant, Options, ResolveError, Resolver};

/// Concurrent lookups for clients that the cache does not protect, so that a flood does not reach
/// the application.
const MAX_LOOKUPS: usize = 256;
/// Further ones queue up to this many, as when all clients come back after a restart.
const MAX_WAITING: usize = 8192;
/// A request looks again if the lookup that it waited for turns out to be for another client.
const MAX_ATTEMPTS: usize = 8;
const MAX_ID_BYTES: usize = 256;

/// What the resolver may have looked at, and whether the bare id is trusted.
type Key = ([u8; 32], bool);
type Answer = Result<Arc<ResolvedClient>, Rejection>;
/// The answer, and the key that it holds for. It holds for none if it was invalidated meanwhile.
type Lookup = Shared<BoxFuture<'static, (Option<Key>, Answer)>>;

pub(super) struct Clients {
    resolve:
        Box<dyn Fn(ClientInfo) -> BoxFuture<'static, Result<Grant, ResolveError>> + Send + Sync>,
    lookup_permits: Semaphore,
    state: Mutex<State>,
}

struct Running {
    lookup: Lookup,
    headers: Arc<HeaderMap>,
    /// The ids that were invalidated meanwhile.
    invalidated: HashSet<String>,
}

struct State {
    /// Every header that the resolver has ever looked at.
    reads: HeadersRead,
    cache: Cache<Key, Arc<ResolvedClient>>,
    lookups: HashMap<Key, Running>,
}

impl State {
    fn key(&self, headers: &HeaderMap, is_trusted: bool) -> Key {
        (fingerprint(headers, |name| self.reads.has(name)), is_trusted)
    }

    /// A header that is read for the first time changes keys, under which running lookups must
    /// still be found.
    fn learn(&mut self, reads: &HeadersRead) {
        let before = self.reads.clone();
        self.reads.merge(reads);
        if self.reads != before {
            let lookups = std::mem::take(&mut self.lookups).into_iter();
            self.lookups = lookups
                .map(|(key, running)| (self.key(&running.headers, key.1), running))
                .collect();
        }
    }
}

impl Clients {
    pub(super) fn new(resolver: impl Resolver, options: &Options) -> Self {
        let resolver = Arc::new(resolver);
        let resolve = move |client| {
            let resolver = resolver.clone();
            async move { resolver.resolve(client).await }.boxed()
        };
        let cache = Cache::new(options.cache_capacity, options.cache_ttl);
        let state =
            Mutex::new(State { reads: HeadersRead::default(), cache, lookups: HashMap::new() });
        Self { resolve: Box::new(resolve), lookup_permits: Semaphore::new(MAX_LOOKUPS), state }
    }

    /// The principals of the cached clients, each with whether `is_affected` holds for one of them.
    pub(super) fn principals(
        &self,
        is_affected: impl Fn(&ResolvedClient) -> bool,
    ) -> HashMap<Arc<str>, bool> {
        let mut principals = HashMap::<_, bool>::new();
        for resolved in self.state.lock().cache.values() {
            *principals.entry(resolved.principal.clone()).or_default() |= is_affected(resolved);
        }
        principals
    }

    /// Forgets the answers for `id`, also those still on their way, and gives the cached ones.
    pub(super) fn invalidate(&self, id: &str) -> Vec<Arc<ResolvedClient>> {
        let mut state = self.state.lock();
        for running in state.lookups.values_mut() {
            running.invalidated.insert(id.to_owned());
        }
        state.cache.remove_where(|resolved| resolved.has_id(id))
    }
}

impl Core {
    pub(super) async fn identify(
        self: &Arc<Self>,
        headers: &HeaderMap,
        is_trusted: bool,
    ) -> Answer {
        if claimed_id(headers).is_some_and(|id| id.len() > MAX_ID_BYTES) {
            return Err(Rejection::LongId);
        }
        for _ in 0..MAX_ATTEMPTS {
            let lookup = {
                let mut state = self.clients.state.lock();
                let key = state.key(headers, is_trusted);
                if let Some(resolved) = state.cache.get(&key) {
                    return Ok(resolved);
                }
                let is_protected = state.cache.is_protected(&key);
                let has_room = is_protected || state.lookups.len() < MAX_WAITING;
                if !has_room && !state.lookups.contains_key(&key) {
                    return Err(Rejection::Unavailable);
                }
                let start = || {
                    let headers = Arc::new(headers.clone());
                    // In a task of its own, so that it ends even if every request gives up.
                    let task = self.clone().look_up(headers.clone(), is_trusted, is_protected);
                    let failed = (None, Err(Rejection::Unavailable));
                    let lookup = tokio::spawn(task).map(|ended| ended.unwrap_or(failed)).boxed();
                    Running { lookup: lookup.shared(), headers, invalidated: HashSet::new() }
                };
                state.lookups.entry(key).or_insert_with(start).lookup.clone()
            };
            let (holds_for, answer) = lookup.await;
            if holds_for == Some(self.clients.state.lock().key(headers, is_trusted)) {
                return answer;
            }
        }
        Err(Rejection::Unavailable)
    }

    async fn look_up(
        self: Arc<Self>,
        headers: Arc<HeaderMap>,
        is_trusted: bool,
        is_protected: bool,
    ) -> (Option<Key>, Answer) {
        let client = ClientInfo::new(&headers);
        // The application's hook for limits runs in `ResolvedClient::new`, and can panic too.
        let resolving = async {
            let _permit =
                if is_protected { None } else { Some(self.clients.lookup_permits.acquire().await) };
            let grant = (self.clients.resolve)(client.clone()).await?;
            Ok(ResolvedClient::new(&self, grant, &headers, &client.reads(), is_trusted))
        };
        let resolving = AssertUnwindSafe(resolving).catch_unwind();
        let outcome = tokio::time::timeout(self.options.resolver_timeout, resolving).await;
        let failed = |cause: &dyn std::fmt::Display| {
            let client = claimed_id(&headers);
            tracing::error!(client, "the resolver failed, and the client is denied: {cause}");
            Err(Rejection::Unavailable)
        };
        let mut answer = match outcome {
            Ok(Ok(Ok(resolved))) => resolved,
            Ok(Ok(Err(ResolveError(None)))) => Err(Rejection::Unauthorized),
            Ok(Ok(Err(error))) => failed(&error),
            Ok(Err(_)) => failed(&"it panicked"),
            Err(_) => failed(&"it took too long"),
        };

        let mut state = self.clients.state.lock();
        state.learn(&client.reads());
        let key = state.key(&headers, is_trusted);
        let invalidated =
            state.lookups.remove(&key).map(|running| running.invalidated).unwrap_or_default();
        if answer.as_ref().is_ok_and(|resolved| invalidated.iter().any(|id| resolved.has_id(id))) {
            return (None, Err(Rejection::Unavailable));
        }
        let mut regranted = None;
        if let (Ok(resolved), Some(before)) = (&mut answer, state.cache.last(&key)) {
            resolved.active = before.active.clone();
            regranted =
                (!Arc::ptr_eq(&resolved.list, &before.list)).then(|| resolved.principal.clone());
        }
        let answer = answer.map(Arc::new);
        if let Ok(resolved) = &answer {
            state.cache.insert(key, resolved.clone(), !resolved.listing.toolsets.is_empty());
        }
        drop(state);
        if let Some(principal) = regranted {
            self.endpoint.list_changed(&principal, ListKind::Tools);
        }
        (Some(key), answer)
    }
}
