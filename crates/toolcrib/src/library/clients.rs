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
use super::client_info::{Reads, claimed_id, fingerprint};
use super::known::Known;
use super::{ClientInfo, Core, Grant, Options, ResolveError, Resolver};

/// Lookups at once for clients that are not regulars. A flood must not become the application's.
const MOST_LOOKUPS: usize = 256;
/// Further ones wait their turn up to this many, as when all clients come back after a restart.
const MOST_WAITING: usize = 8192;
/// A request looks again when the lookup that it waited for turns out to be somebody else's.
const MOST_ATTEMPTS: usize = 8;
const LONGEST_ID: usize = 256;

/// What the resolver may have looked at, and whether the bare id is trusted.
type Key = ([u8; 32], bool);
type Answer = Result<Arc<Known>, Denial>;
/// The answer, and the key that it holds for. It holds for none if it was invalidated meanwhile.
type Lookup = Shared<BoxFuture<'static, (Option<Key>, Answer)>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Denial {
    Unauthorized,
    /// The grant rests on an id that anyone could have sent.
    BareId,
    LongId,
    Unavailable,
}

pub(super) struct Clients {
    resolve:
        Box<dyn Fn(ClientInfo) -> BoxFuture<'static, Result<Grant, ResolveError>> + Send + Sync>,
    turns: Semaphore,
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
    reads: Reads,
    cache: Cache<Key, Arc<Known>>,
    lookups: HashMap<Key, Running>,
}

impl State {
    fn key(&self, headers: &HeaderMap, is_trusted: bool) -> Key {
        (fingerprint(headers, |name| self.reads.has(name)), is_trusted)
    }

    /// A header that is read for the first time changes keys, under which running lookups must
    /// still be found.
    fn learn(&mut self, reads: &Reads) {
        let before = self.reads.clone();
        self.reads.absorb(reads);
        if self.reads != before {
            let lookups = std::mem::take(&mut self.lookups).into_iter();
            self.lookups = lookups.map(|(key, it)| (self.key(&it.headers, key.1), it)).collect();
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
        Self {
            resolve: Box::new(resolve),
            turns: Semaphore::new(MOST_LOOKUPS),
            state: Mutex::new(State { reads: Reads::default(), cache, lookups: HashMap::new() }),
        }
    }

    /// The principals of the cached clients, each with whether `is_affected` holds for one of them.
    pub(super) fn principals(
        &self,
        is_affected: impl Fn(&Known) -> bool,
    ) -> HashMap<Arc<str>, bool> {
        let mut principals = HashMap::<_, bool>::new();
        for known in self.state.lock().cache.values() {
            *principals.entry(known.principal.clone()).or_default() |= is_affected(known);
        }
        principals
    }

    /// Forgets the answers for `id`, also those still on their way, and gives the cached ones.
    pub(super) fn invalidate(&self, id: &str) -> Vec<Arc<Known>> {
        let mut state = self.state.lock();
        for running in state.lookups.values_mut() {
            running.invalidated.insert(id.to_owned());
        }
        state.cache.remove_where(|known| known.goes_by(id))
    }
}

impl Core {
    pub(super) async fn identify(
        self: &Arc<Self>,
        headers: &HeaderMap,
        is_trusted: bool,
    ) -> Answer {
        if claimed_id(headers).is_some_and(|id| id.len() > LONGEST_ID) {
            return Err(Denial::LongId);
        }
        for _ in 0..MOST_ATTEMPTS {
            let lookup = {
                let mut state = self.clients.state.lock();
                let key = state.key(headers, is_trusted);
                if let Some(known) = state.cache.get(&key) {
                    return Ok(known);
                }
                let is_regular = state.cache.is_regular(&key);
                let has_room = is_regular || state.lookups.len() < MOST_WAITING;
                if !has_room && !state.lookups.contains_key(&key) {
                    return Err(Denial::Unavailable);
                }
                let start = || {
                    let headers = Arc::new(headers.clone());
                    // In a task of its own, so that it ends even if every request gives up.
                    let task =
                        tokio::spawn(self.clone().look_up(headers.clone(), is_trusted, is_regular));
                    let lookup =
                        task.map(|ended| ended.unwrap_or((None, Err(Denial::Unavailable))));
                    Running {
                        lookup: lookup.boxed().shared(),
                        headers,
                        invalidated: HashSet::new(),
                    }
                };
                state.lookups.entry(key).or_insert_with(start).lookup.clone()
            };
            let (holds_for, answer) = lookup.await;
            if holds_for == Some(self.clients.state.lock().key(headers, is_trusted)) {
                return answer;
            }
        }
        Err(Denial::Unavailable)
    }

    async fn look_up(
        self: Arc<Self>,
        headers: Arc<HeaderMap>,
        is_trusted: bool,
        is_regular: bool,
    ) -> (Option<Key>, Answer) {
        let client = ClientInfo::new(&headers);
        // The application's hook for exceeded limits runs in `Known::new`, and can panic too.
        let resolving = async {
            let _turn = if is_regular { None } else { Some(self.clients.turns.acquire().await) };
            let grant = (self.clients.resolve)(client.clone()).await?;
            Ok(Known::new(&self, grant, &headers, &client.reads(), is_trusted))
        };
        let resolved = tokio::time::timeout(
            self.options.resolver_timeout,
            AssertUnwindSafe(resolving).catch_unwind(),
        )
        .await;
        let failed = |cause: &dyn std::fmt::Display| {
            tracing::error!(
                client = claimed_id(&headers),
                "the resolver failed, and the client is denied: {cause}"
            );
            Err(Denial::Unavailable)
        };
        let mut answer = match resolved {
            Ok(Ok(Ok(known))) => known,
            Ok(Ok(Err(ResolveError(None)))) => Err(Denial::Unauthorized),
            Ok(Ok(Err(error))) => failed(&error),
            Ok(Err(_)) => failed(&"it panicked"),
            Err(_) => failed(&"it took too long"),
        };

        let mut state = self.clients.state.lock();
        state.learn(&client.reads());
        let key = state.key(&headers, is_trusted);
        let invalidated = state.lookups.remove(&key).map(|it| it.invalidated).unwrap_or_default();
        if answer.as_ref().is_ok_and(|known| invalidated.iter().any(|id| known.goes_by(id))) {
            return (None, Err(Denial::Unavailable));
        }
        let mut regranted = None;
        if let (Ok(known), Some(before)) = (&mut answer, state.cache.last(&key)) {
            known.active = before.active.clone();
            regranted = (!Arc::ptr_eq(&known.list, &before.list)).then(|| known.principal.clone());
        }
        let answer = answer.map(Arc::new);
        if let Ok(known) = &answer {
            state.cache.insert(key, known.clone(), !known.menu.shelves.is_empty());
        }
        drop(state);
        if let Some(principal) = regranted {
            self.endpoint.list_changed(&principal, ListKind::Tools);
        }
        (Some(key), answer)
    }
}
