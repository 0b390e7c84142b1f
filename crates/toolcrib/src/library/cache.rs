//! A bounded cache that a flood of strangers cannot empty.
//!
//! An entry starts among the newcomers, where the least recently used makes room. One that is
//! worth keeping and is used again becomes a regular, and no newcomer can push a regular out.

use std::hash::Hash;
use std::time::Duration;

use lru::LruCache;
use tokio::time::Instant;

/// A regular that has been away this long gives its place to one that is here.
const ABSENCE: Duration = Duration::from_mins(10);

struct Entry<V> {
    value: V,
    is_worth_keeping: bool,
    stored: Instant,
    used: Instant,
}

pub(super) struct Cache<K, V> {
    newcomers: LruCache<K, Entry<V>>,
    regulars: LruCache<K, Entry<V>>,
    capacity: usize,
    ttl: Duration,
}

impl<K: Hash + Eq + Copy, V: Clone> Cache<K, V> {
    pub(super) fn new(capacity: usize, ttl: Duration) -> Self {
        Self { newcomers: LruCache::unbounded(), regulars: LruCache::unbounded(), capacity, ttl }
    }

    /// An expired entry keeps its place, for [`insert`](Self::insert) to renew.
    pub(super) fn get(&mut self, key: &K) -> Option<V> {
        if self.newcomers.peek(key).is_some_and(|entry| entry.is_worth_keeping)
            && self.make_room_for_regular()
        {
            self.newcomers.pop(key).map(|entry| self.regulars.put(*key, entry));
        }
        let entry = self.regulars.get_mut(key).or_else(|| self.newcomers.get_mut(key))?;
        entry.used = Instant::now();
        (entry.used - entry.stored < self.ttl).then(|| entry.value.clone())
    }

    /// The entry, even if it has expired.
    pub(super) fn last(&self, key: &K) -> Option<&V> {
        self.regulars.peek(key).or_else(|| self.newcomers.peek(key)).map(|entry| &entry.value)
    }

    pub(super) fn is_regular(&self, key: &K) -> bool {
        self.regulars.contains(key)
    }

    pub(super) fn insert(&mut self, key: K, value: V, is_worth_keeping: bool) {
        let now = Instant::now();
        let entry = Entry { value, is_worth_keeping, stored: now, used: now };
        if self.regulars.pop(&key).is_some() && is_worth_keeping {
            self.regulars.put(key, entry);
            return;
        }
        self.newcomers.put(key, entry);
        if self.newcomers.len() + self.regulars.len() > self.capacity {
            self.newcomers.pop_lru();
        }
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &V> {
        self.regulars.iter().chain(&self.newcomers).map(|(_, entry)| &entry.value)
    }

    pub(super) fn remove_where(&mut self, is_gone: impl Fn(&V) -> bool) -> Vec<V> {
        let mut removed = Vec::new();
        for part in [&mut self.regulars, &mut self.newcomers] {
            let keys: Vec<K> = part
                .iter()
                .filter(|(_, entry)| is_gone(&entry.value))
                .map(|(key, _)| *key)
                .collect();
            removed.extend(keys.iter().filter_map(|key| part.pop(key)).map(|entry| entry.value));
        }
        removed
    }

    /// A tenth of the places is always left to newcomers.
    fn make_room_for_regular(&mut self) -> bool {
        self.regulars.len() < self.capacity - self.capacity.div_ceil(10)
            || (self
                .regulars
                .peek_lru()
                .is_some_and(|(_, oldest)| oldest.used.elapsed() >= ABSENCE)
                && self.regulars.pop_lru().is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn visit(cache: &mut Cache<u32, u32>, key: u32) {
        cache.insert(key, key, true);
        assert_eq!(cache.get(&key), Some(key));
    }

    #[tokio::test(start_paused = true)]
    async fn regulars_outlast_a_flood_and_yield_only_after_an_absence() {
        let mut cache = Cache::new(10, Duration::from_hours(1));
        visit(&mut cache, 0);
        (1..1000).for_each(|stranger| visit(&mut cache, stranger));
        assert_eq!(cache.values().count(), 10);
        assert_eq!(cache.get(&0), Some(0));

        tokio::time::advance(Duration::from_millis(599_999)).await;
        visit(&mut cache, 999);
        assert!(!cache.is_regular(&999));
        tokio::time::advance(Duration::from_millis(1)).await;
        assert_eq!(cache.get(&0), Some(0));
        (1000..2000).for_each(|stranger| visit(&mut cache, stranger));
        assert_eq!((cache.get(&0), cache.get(&1), cache.get(&1000)), (Some(0), None, Some(1000)));
    }

    #[tokio::test(start_paused = true)]
    async fn use_does_not_prolong_an_answer() {
        let mut cache = Cache::new(10, Duration::from_mins(2));
        visit(&mut cache, 0);
        for expected in [Some(0), None] {
            tokio::time::advance(Duration::from_mins(1)).await;
            assert_eq!(cache.get(&0), expected);
        }
        assert_eq!(cache.last(&0), Some(&0));
    }

    #[tokio::test(start_paused = true)]
    async fn by_default_1000_clients_are_cached_for_an_hour() {
        let options = crate::Options::new();
        let mut cache = Cache::new(options.cache_capacity, options.cache_ttl);
        (0..=1000).for_each(|client| cache.insert(client, client, true));
        assert_eq!((cache.get(&0), cache.get(&1)), (None, Some(1)));
        for (millis, expected) in [(3_599_999, Some(1)), (1, None)] {
            tokio::time::advance(Duration::from_millis(millis)).await;
            assert_eq!(cache.get(&1), expected);
        }
    }
}
