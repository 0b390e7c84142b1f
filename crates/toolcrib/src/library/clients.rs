//! Identifies requests: from the cache, or by one run of the resolver that all racing requests share.

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use http::HeaderMap;
use parking_lot::Mutex;

use super::cache::Cache;
use super::client_info::{Reads, claimed_id, fingerprint};
use super::known::Known;
use super::{ClientInfo, Core, Grant, Options, ResolveError, Resolver};

/// Lookups at once for clients that are not regulars. A flood must not become the application's.
const MOST_LOOKUPS: usize = 256;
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
    state: Mutex<State>,
}

struct State {
    /// Every header that the resolver has ever looked at.
    reads: Reads,
    cache: Cache<Key, Arc<Known>>,
    /// Each with the ids that were invalidated while it ran.
    lookups: HashMap<Key, (Lookup, HashSet<String>)>,
}

impl State {
    fn key(&self, headers: &HeaderMap, is_trusted: bool) -> Key {
        (fingerprint(headers, |name| self.reads.has(name)), is_trusted)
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
            state: Mutex::new(State { reads: Reads::default(), cache, lookups: HashMap::new() }),
        }
    }

    /// The cached clients that `is_wanted`.
    pub(super) fn cached(&self, is_wanted: impl Fn(&Known) -> bool) -> Vec<Arc<Known>> {
        self.state.lock().cache.values().filter(|known| is_wanted(known)).cloned().collect()
    }

    /// Forgets the answers for `id`, also those still on their way, and gives the cached ones.
    pub(super) fn invalidate(&self, id: &str) -> Vec<Arc<Known>> {
        let mut state = self.state.lock();
        for (_, invalidated) in state.lookups.values_mut() {
            invalidated.insert(id.to_owned());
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
                let has_room =
                    state.lookups.len() < MOST_LOOKUPS || state.cache.regular(&key).is_some();
                if !has_room && !state.lookups.contains_key(&key) {
                    return Err(Denial::Unavailable);
                }
                let start = || {
                    // In a task of its own, so that it ends even if every request gives up.
                    let task = tokio::spawn(self.clone().look_up(key, headers.clone()));
                    (
                        task.map(move |ended| {
                            ended.unwrap_or((Some(key), Err(Denial::Unavailable)))
                        })
                        .boxed()
                        .shared(),
                        HashSet::new(),
                    )
                };
                state.lookups.entry(key).or_insert_with(start).0.clone()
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
        started_as: Key,
        headers: HeaderMap,
    ) -> (Option<Key>, Answer) {
        let (client, is_trusted) = (ClientInfo::new(&headers), started_as.1);
        // The application's hook for exceeded limits runs in `Known::new`, and can panic too.
        let resolving = async {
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
        state.reads.absorb(&client.reads());
        let key = state.key(&headers, is_trusted);
        let invalidated = state.lookups.remove(&started_as).map(|(_, ids)| ids).unwrap_or_default();
        if answer.as_ref().is_ok_and(|known| invalidated.iter().any(|id| known.goes_by(id))) {
            return (None, Err(Denial::Unavailable));
        }
        if let (Ok(known), Some(before)) = (&mut answer, state.cache.regular(&key)) {
            known.active = before.active.clone();
        }
        let answer = answer.map(Arc::new);
        if let Ok(known) = &answer {
            state.cache.insert(key, known.clone(), !known.menu.shelves.is_empty());
        }
        (Some(key), answer)
    }
}
