//! A segmented LRU cache, which a flood of unknown clients cannot empty.
//!
//! An entry starts on probation, where the least recently used is evicted. An eligible one that is
//! used again becomes protected, and new entries cannot evict it.

use std::hash::Hash;
use std::time::Duration;

use lru::LruCache;
use tokio::time::Instant;

/// A protected entry that is unused for this long can be replaced.
const IDLE_TIMEOUT: Duration = Duration::from_mins(10);

struct Entry<V> {
    value: V,
    can_be_protected: bool,
    stored: Instant,
    used: Instant,
}

pub(super) struct Cache<K, V> {
    probation: LruCache<K, Entry<V>>,
    protected: LruCache<K, Entry<V>>,
    capacity: usize,
    ttl: Duration,
}

impl<K: Hash + Eq + Copy, V: Clone> Cache<K, V> {
    pub(super) fn new(capacity: usize, ttl: Duration) -> Self {
        Self { probation: LruCache::unbounded(), protected: LruCache::unbounded(), capacity, ttl }
    }

    /// An expired entry stays, for [`insert`](Self::insert) to renew.
    pub(super) fn get(&mut self, key: &K) -> Option<V> {
        if self.probation.peek(key).is_some_and(|entry| entry.can_be_protected)
            && self.make_room_in_protected()
        {
            self.probation.pop(key).map(|entry| self.protected.put(*key, entry));
        }
        let entry = self.protected.get_mut(key).or_else(|| self.probation.get_mut(key))?;
        entry.used = Instant::now();
        (entry.used - entry.stored < self.ttl).then(|| entry.value.clone())
    }

    /// The entry, even if it has expired.
    pub(super) fn last(&self, key: &K) -> Option<&V> {
        self.protected.peek(key).or_else(|| self.probation.peek(key)).map(|entry| &entry.value)
    }

    pub(super) fn is_protected(&self, key: &K) -> bool {
        self.protected.contains(key)
    }

    pub(super) fn insert(&mut self, key: K, value: V, can_be_protected: bool) {
        let now = Instant::now();
        let entry = Entry { value, can_be_protected, stored: now, used: now };
        if self.protected.pop(&key).is_some() && can_be_protected {
            self.protected.put(key, entry);
            return;
        }
        self.probation.put(key, entry);
        if self.probation.len() + self.protected.len() > self.capacity {
            self.probation.pop_lru();
        }
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &V> {
        self.protected.iter().chain(&self.probation).map(|(_, entry)| &entry.value)
    }

    pub(super) fn remove_where(&mut self, is_removed: impl Fn(&V) -> bool) -> Vec<V> {
        let mut removed = Vec::new();
        for part in [&mut self.protected, &mut self.probation] {
            let matching = part.iter().filter(|(_, entry)| is_removed(&entry.value));
            let keys: Vec<K> = matching.map(|(key, _)| *key).collect();
            removed.extend(keys.iter().filter_map(|key| part.pop(key)).map(|entry| entry.value));
        }
        removed
    }

    /// A tenth of the capacity is always left for probation.
    fn make_room_in_protected(&mut self) -> bool {
        let oldest = self.protected.peek_lru();
        self.protected.len() < self.capacity - self.capacity.div_ceil(10)
            || oldest.is_some_and(|(_, entry)| entry.used.elapsed() >= IDLE_TIMEOUT)
                && self.protected.pop_lru().is_some()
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
        assert!(!cache.is_protected(&999));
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
