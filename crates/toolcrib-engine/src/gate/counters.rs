//! The rate limits' counters. They are in this process's memory, so a call never waits for another
//! node. Nodes tell each other afterwards what they have counted. Until that news has arrived, each
//! spends only its part of what is left, so together they overshoot by one call each at most.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::time::Instant;
use toolcrib_policy::{Client, Limit, Per};

use crate::digest::numeric_digest;

/// An active counter is never evicted. At this limit, a caller who needs a new one must wait.
const MAX_COUNTERS: usize = 100_000;
/// The least time between two sweeps for expired counters.
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);
/// How long the other nodes are given to hear of a call.
const NEWS_TIME: Duration = Duration::from_millis(50);

/// Outlives snapshots, so that an edit of the config gives nobody a fresh allowance.
#[derive(Default)]
pub struct RateLimits {
    counters: Mutex<Counters>,
    counted: Notify,
}

#[derive(Default)]
struct Counters {
    by_key: HashMap<i64, Counter>,
    swept_at: Option<Instant>,
    /// `None` for a gateway that runs alone.
    node: Option<Node>,
}

struct Node {
    count: u32,
    unreported: HashMap<i64, Count>,
    /// This node's calls since `period_start`, and in the [`NEWS_TIME`] before that.
    recent: [HashMap<i64, f64>; 2],
    period_start: Instant,
}

pub(super) enum Denial<'a> {
    Limit(Wait<'a>),
    /// There is room, unless other nodes have just used it. Ask again at this time.
    Unsure(Instant, &'a Limit),
}

/// Some calls under one counter, of a limit that allows `calls` in `seconds`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub key: i64,
    pub used: f64,
    pub calls: u32,
    pub seconds: u32,
}

/// A leaky bucket, which held `level` at the time `at`. What nodes let through together before they
/// heard of each other fills it beyond `calls`, and has to drain too.
struct Counter {
    level: Count,
    at: Instant,
}

/// The longest wait, and the limit that imposes it.
pub(super) type Wait<'a> = (Duration, &'a Limit);

impl RateLimits {
    /// Counts a call towards all `limits`, or towards none.
    pub(super) fn count<'a>(
        &self,
        limits: &[&'a Limit],
        client: &Client,
        now: Instant,
    ) -> Result<(), Denial<'a>> {
        let calls = under_each(limits, client);
        let mut counters = self.counters.lock();
        counters.sweep(now);
        counters.check(&calls, now).map_err(Denial::Limit)?;
        for &(call, limit) in &calls {
            let left = f64::from(call.calls) - counters.used(call, now);
            if let Some(later) = counters.node.as_mut().and_then(|node| node.delay(call, left, now))
            {
                return Err(Denial::Unsure(later, limit));
            }
        }
        for (call, _) in calls {
            counters.add(call, now);
            if let Some(node) = &mut counters.node {
                node.note(call);
                self.counted.notify_one();
            }
        }
        Ok(())
    }

    pub(super) fn check<'a>(
        &self,
        limits: &[&'a Limit],
        client: &Client,
        now: Instant,
    ) -> Result<(), Wait<'a>> {
        let calls = under_each(limits, client);
        self.counters.lock().check(&calls, now)
    }

    /// Makes this one of `count` nodes, which keeps what it counts for [`unreported`](Self::unreported).
    pub fn share_among(&self, count: u32) {
        let (unreported, recent) = Default::default();
        let new = Node { count, unreported, recent, period_start: Instant::now() };
        self.counters.lock().node.get_or_insert(new).count = count;
    }

    /// Waits for calls that were counted here since it last returned.
    pub async fn unreported(&self) -> Vec<Count> {
        loop {
            let counts =
                self.counters.lock().node.as_mut().map(|node| std::mem::take(&mut node.unreported));
            match counts.filter(|counts| !counts.is_empty()) {
                Some(counts) => return counts.into_values().collect(),
                None => self.counted.notified().await,
            }
        }
    }

    /// Adds calls that another node has let through.
    pub fn add(&self, calls: Count) {
        let (mut counters, now) = (self.counters.lock(), Instant::now());
        counters.sweep(now);
        counters.add(calls, now);
    }

    /// Catches up with what all nodes have counted together.
    pub fn raise_to(&self, totals: &[Count]) {
        let (mut counters, now) = (self.counters.lock(), Instant::now());
        for &total in totals {
            let used = counters.used(total, now).max(total.used);
            counters.set(Count { used, ..total }, now);
        }
    }
}

/// One call of `client`, as each of `limits` counts it.
fn under_each<'a>(limits: &[&'a Limit], client: &Client) -> Vec<(Count, &'a Limit)> {
    limits.iter().map(|&limit| (Count::of_call(limit, client), limit)).collect()
}

impl Counters {
    fn sweep(&mut self, now: Instant) {
        if self.swept_at.is_none_or(|then| now - then >= SWEEP_INTERVAL) {
            self.swept_at = Some(now);
            self.by_key.retain(|_, counter| counter.used(counter.level.calls, now) > 0.0);
        }
    }

    fn check<'a>(&self, calls: &[(Count, &'a Limit)], now: Instant) -> Result<(), Wait<'a>> {
        let has_room = self.by_key.len() + calls.len() <= MAX_COUNTERS;
        let wait = |&(call, limit): &(Count, &'a Limit)| {
            let excess = self.used(call, now) + call.used - f64::from(call.calls);
            // Allows for rounding, so that a caller who waited as told is not refused.
            if excess >= 1e-6 {
                let window = Duration::from_secs(call.seconds.into());
                return Some((window.mul_f64(excess / f64::from(call.calls)), limit));
            }
            (!has_room && !self.by_key.contains_key(&call.key)).then_some((SWEEP_INTERVAL, limit))
        };
        calls.iter().filter_map(wait).max_by_key(|(wait, _)| *wait).map_or(Ok(()), Err)
    }

    /// What the counter of `count` holds now.
    fn used(&self, count: Count, now: Instant) -> f64 {
        self.by_key.get(&count.key).map_or(0.0, |counter| counter.used(count.calls, now))
    }

    fn add(&mut self, calls: Count, now: Instant) {
        self.set(Count { used: self.used(calls, now) + calls.used, ..calls }, now);
    }

    fn set(&mut self, level: Count, at: Instant) {
        self.by_key.insert(level.key, Counter { level, at });
    }
}

impl Node {
    /// When to ask again, if this node has lately used its part of what is `left`.
    fn delay(&mut self, call: Count, left: f64, now: Instant) -> Option<Instant> {
        let ([current, before], age) = (&mut self.recent, now - self.period_start);
        if age >= NEWS_TIME {
            *before = std::mem::take(current);
            before.retain(|_, _| age < 2 * NEWS_TIME);
            self.period_start = now;
        }
        let own: f64 = self.recent.iter().filter_map(|period| period.get(&call.key)).sum();
        let part = (left + own) / f64::from(self.count);
        (self.count > 1 && own + 1.0 > part.max(1.0)).then(|| self.period_start + NEWS_TIME)
    }

    fn note(&mut self, call: Count) {
        let [current, _] = &mut self.recent;
        *current.entry(call.key).or_default() += call.used;
        let before = self.unreported.get(&call.key).map_or(0.0, |before| before.used);
        self.unreported.insert(call.key, Count { used: before + call.used, ..call });
    }
}

impl Counter {
    /// What it holds now, under a limit that now allows `calls`.
    fn used(&self, calls: u32, now: Instant) -> f64 {
        let Count { used, seconds, .. } = self.level;
        // A limit that was lowered is used up, but no more than that.
        let used = if calls < self.level.calls { used.min(calls.into()) } else { used };
        (used - (now - self.at).as_secs_f64() / f64::from(seconds) * f64::from(calls)).max(0.0)
    }
}

impl Count {
    fn of_call(limit: &Limit, client: &Client) -> Self {
        let spec = limit.spec();
        let key = match (spec.per, &client.subject) {
            (Per::Gateway, _) => numeric_digest(&[limit.key()]),
            (Per::Subject, Some(subject)) => numeric_digest(&[limit.key(), &client.name, subject]),
            (Per::Subject | Per::Client, _) => numeric_digest(&[limit.key(), &client.name]),
        };
        Self { key, used: 1.0, calls: spec.calls, seconds: spec.seconds }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use toolcrib_policy::{ApprovalMode, Grant, LimitSpec};

    use super::*;

    /// The start of the SHA-256 of `[["git.*"],null,60,"client"]`, a NUL and `a`.
    #[test]
    fn every_build_gives_a_counter_the_same_key() {
        let tools = Some(vec!["git.*".to_owned()]);
        let spec = LimitSpec { tools, clients: None, calls: 2, seconds: 60, per: Per::Client };
        let client = Client::new("a", Grant::All, ApprovalMode::Prompt);
        let count = Count::of_call(&Limit::compile(1, spec).unwrap(), &client);
        assert_eq!(count.key, 0x0151_2c40_07b8_8d69);
    }

    #[test]
    fn the_counters_are_bounded_and_none_that_counts_makes_room() {
        let spec =
            LimitSpec { tools: None, clients: None, calls: 2, seconds: 60, per: Per::Client };
        let limit = Limit::compile(1, spec).unwrap();
        let (counters, start) = (RateLimits::default(), Instant::now());
        let passes = |number: usize, seconds| {
            let client = Client::new(number.to_string(), Grant::All, ApprovalMode::Prompt);
            counters.count(&[&limit], &client, start + Duration::from_secs(seconds)).is_ok()
        };
        assert!((0..100_000).all(|number| passes(number, 0)));
        assert!(!passes(100_000, 20));
        assert_eq!([passes(0, 20), passes(0, 20)], [true, false]);
        assert!(passes(100_000, 60));
        assert_eq!(counters.counters.lock().by_key.len(), 2);
    }

    #[tokio::test(start_paused = true)]
    async fn what_nodes_let_through_beyond_a_limit_is_paid_back() {
        let spec =
            LimitSpec { tools: None, clients: None, calls: 2, seconds: 60, per: Per::Client };
        let limit = Limit::compile(1, spec).unwrap();
        let client = Client::new("a", Grant::All, ApprovalMode::Prompt);
        let [here, there] = [(); 2].map(|()| RateLimits::default());
        there.share_among(1);
        for node in [&here, &here, &there, &there] {
            assert!(node.count(&[&limit], &client, Instant::now()).is_ok());
        }
        there.unreported().await.into_iter().for_each(|calls| here.add(calls));
        let (wait, _) = here.check(&[&limit], &client, Instant::now()).unwrap_err();
        assert_eq!(wait, Duration::from_secs(90));
    }

    #[tokio::test(start_paused = true)]
    async fn nodes_that_hear_of_each_other_in_50_ms_overshoot_by_a_call_each_at_most() {
        for (calls, count, busy) in [(100, 2, 2), (100, 5, 5), (100, 5, 1), (7, 3, 3), (1, 4, 4)] {
            let spec =
                LimitSpec { tools: None, clients: None, calls, seconds: 86_400, per: Per::Client };
            let limit = Limit::compile(1, spec).unwrap();
            let client = Client::new("a", Grant::All, ApprovalMode::Prompt);
            let nodes: Vec<_> = (0..busy).map(|_| RateLimits::default()).collect();
            let mut passed = 0;
            for _ in 0..100 {
                for node in &nodes {
                    node.share_among(count);
                    while node.count(&[&limit], &client, Instant::now()).is_ok() {
                        passed += 1;
                    }
                }
                tokio::time::sleep(NEWS_TIME).await;
                for from in &nodes {
                    for calls in from.unreported().now_or_never().unwrap_or_default() {
                        let others = nodes.iter().filter(|to| !std::ptr::eq(*to, from));
                        others.for_each(|to| to.add(calls));
                    }
                }
            }
            assert!((calls..calls + busy).contains(&passed), "{passed} of {calls} on {busy}");
        }
    }
}
