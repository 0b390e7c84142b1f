//! Counts calls against the rate limits, in this process's memory.
//!
//! A call counts once: when it starts, or when a person is asked about it. Waiting for an approval,
//! and running on it, are therefore free.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use toolcrib_policy::{Client, Limit, Outcome, Per};

use super::{Gate, Judged, Refusal};
use crate::{CallError, Request};

/// An active counter is never evicted. At this limit, a caller who needs a new one must wait.
const MAX_COUNTERS: usize = 100_000;
/// The least time between two sweeps for expired counters.
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

/// Outlives snapshots, so that an edit of the config gives nobody a fresh allowance.
#[derive(Default)]
pub(super) struct Counters {
    by_key: HashMap<CounterKey, Counter>,
    swept_at: Option<Instant>,
}

#[derive(PartialEq, Eq, Hash)]
struct CounterKey {
    limit: u64,
    client: Option<Arc<str>>,
    subject: Option<Arc<str>>,
}

/// A leaky bucket, whose level was `used` at the time `at`.
struct Counter {
    used: f64,
    at: Instant,
    window: Duration,
}

impl Gate {
    /// Counts the call towards every limit that it falls under, or refuses it and counts nothing.
    pub(super) fn charge(&self, request: &Request, judged: &Judged) -> Result<(), Box<Refusal>> {
        let limits = limits_of(judged);
        if limits.is_empty() {
            return Ok(());
        }
        let counted = self.rate_limits.lock().count(&limits, &judged.client, Instant::now());
        counted.map_err(|wait| {
            let mut refusal = judged.refusal(request, limit_reached(wait));
            refusal.record.outcome = Outcome::Block;
            refusal
        })
    }

    /// Whether [`charge`](Self::charge) would refuse the call.
    pub(super) fn check_limits(&self, judged: &Judged) -> Result<(), CallError> {
        let limits = limits_of(judged);
        let next = self.rate_limits.lock().after_call(&limits, &judged.client, Instant::now());
        next.map(drop).map_err(limit_reached)
    }
}

fn limits_of(Judged { snapshot, client, tool, .. }: &Judged) -> Vec<&Limit> {
    let limits = snapshot.limits.iter().filter(|limit| limit.counts(&client.name, &tool.facts));
    let mut limits: Vec<&Limit> = limits.map(AsRef::as_ref).collect();
    // Limits that differ only in `calls` share a counter, which the strictest must drain.
    limits.sort_by_key(|limit| (limit.key(), limit.spec().calls));
    limits.dedup_by_key(|limit| limit.key());
    limits
}

fn limit_reached((wait, limit): Wait<'_>) -> CallError {
    CallError::Failed(format!(
        "Rate limit reached, and this call did not run: {limit}. Try again in {} s.",
        wait.as_micros().div_ceil(1_000_000).max(1)
    ))
}

/// The longest wait, and the limit that imposes it.
type Wait<'a> = (Duration, &'a Limit);

impl Counters {
    fn count<'a>(
        &mut self,
        limits: &[&'a Limit],
        client: &Client,
        now: Instant,
    ) -> Result<(), Wait<'a>> {
        if self.swept_at.is_none_or(|then| now - then >= SWEEP_INTERVAL) {
            self.swept_at = Some(now);
            self.by_key.retain(|_, counter| now - counter.at < counter.window);
        }
        let next = self.after_call(limits, client, now)?;
        self.by_key.extend(next);
        Ok(())
    }

    fn after_call<'a>(
        &self,
        limits: &[&'a Limit],
        client: &Client,
        now: Instant,
    ) -> Result<Vec<(CounterKey, Counter)>, Wait<'a>> {
        let has_room = self.by_key.len() + limits.len() <= MAX_COUNTERS;
        let mut next = Vec::new();
        let mut waits = Vec::new();
        for &limit in limits {
            let key = CounterKey::of(limit, client);
            let before = self.by_key.get(&key);
            match Counter::after_call(before, limit, now) {
                Ok(counter) if has_room || before.is_some() => next.push((key, counter)),
                Ok(_) => waits.push((SWEEP_INTERVAL, limit)),
                Err(wait) => waits.push((wait, limit)),
            }
        }
        waits.into_iter().max_by_key(|(wait, _)| *wait).map_or(Ok(next), Err)
    }
}

impl CounterKey {
    fn of(limit: &Limit, client: &Client) -> Self {
        let per = limit.spec().per;
        Self {
            limit: limit.key(),
            client: (per != Per::Gateway).then(|| client.name.clone()),
            subject: client.subject.clone().filter(|_| per == Per::Subject),
        }
    }
}

impl Counter {
    /// `Err` is how long it takes until there is room for the call.
    fn after_call(before: Option<&Self>, limit: &Limit, now: Instant) -> Result<Self, Duration> {
        let calls = f64::from(limit.spec().calls);
        let window = Duration::from_secs(limit.spec().seconds.into());
        let remaining = |before: &Self| {
            before.used.min(calls) - (now - before.at).div_duration_f64(window) * calls
        };
        let used = before.map_or(0.0, remaining).max(0.0) + 1.0;
        let wait = window.mul_f64((used - calls).max(0.0) / calls);
        // Allows for rounding, so that a caller who waited as told is not refused.
        if used - calls < 1e-6 { Ok(Self { used, at: now, window }) } else { Err(wait) }
    }
}

#[cfg(test)]
mod tests {
    use toolcrib_policy::{ApprovalMode, Grant, LimitSpec};

    use super::*;

    #[test]
    fn the_counters_are_bounded_and_none_that_counts_makes_room() {
        let spec =
            LimitSpec { tools: None, clients: None, calls: 2, seconds: 60, per: Per::Client };
        let limit = Limit::compile(1, spec).unwrap();
        let (mut counters, start) = (Counters::default(), Instant::now());
        let mut passes = |number: usize, seconds| {
            let client = Client::new(number.to_string(), Grant::All, ApprovalMode::Prompt);
            counters.count(&[&limit], &client, start + Duration::from_secs(seconds)).is_ok()
        };
        assert!((0..100_000).all(|number| passes(number, 0)));
        assert!(!passes(100_000, 20));
        assert_eq!([passes(0, 20), passes(0, 20)], [true, false]);
        assert!(passes(100_000, 60));
        assert_eq!(counters.by_key.len(), 2);
    }
}
