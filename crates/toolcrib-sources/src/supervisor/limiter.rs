//! Bounds the calls that one upstream has at once, so that no client can starve the others.
//!
//! Most places are common. When those are full, clients take turns at them, and each can hold one
//! of the reserved places, so it gets through even while another's calls never end.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(super) struct ConcurrencyLimiter {
    common: Arc<Semaphore>,
    reserved: Arc<Semaphore>,
    /// The clients that wait, or hold a reserved place.
    lanes: parking_lot::Mutex<HashMap<String, Weak<Lane>>>,
}

struct Lane {
    /// Only one of a client's calls queues at a time.
    turn: tokio::sync::Mutex<()>,
    claim: Arc<Semaphore>,
}

/// Given back when dropped.
pub(super) struct Permit {
    _permit: OwnedSemaphorePermit,
    _claim: Option<(OwnedSemaphorePermit, Arc<Lane>)>,
}

impl ConcurrencyLimiter {
    pub(super) fn new(most: usize) -> Self {
        let reserved = most.div_ceil(4).min(most - 1);
        let limiter = |count| Arc::new(Semaphore::new(count));
        Self {
            common: limiter(most - reserved),
            reserved: limiter(reserved),
            lanes: parking_lot::Mutex::default(),
        }
    }

    pub(super) fn try_take(&self) -> Option<Permit> {
        Some(Permit { _permit: self.common.clone().try_acquire_owned().ok()?, _claim: None })
    }

    pub(super) async fn take(&self, client: &str) -> Option<Permit> {
        let lane = self.lane(client);
        let common = async {
            let _turn = lane.turn.lock().await;
            Some(Permit { _permit: self.common.clone().acquire_owned().await.ok()?, _claim: None })
        };
        let reserved = async {
            let claim = lane.claim.clone().acquire_owned().await.ok()?;
            Some(Permit {
                _permit: self.reserved.clone().acquire_owned().await.ok()?,
                _claim: Some((claim, lane.clone())),
            })
        };
        tokio::select! {
            biased;
            place = common => place,
            place = reserved => place,
        }
    }

    fn lane(&self, client: &str) -> Arc<Lane> {
        let mut lanes = self.lanes.lock();
        lanes.get(client).and_then(Weak::upgrade).unwrap_or_else(|| {
            lanes.retain(|_, lane| lane.strong_count() > 0);
            let lane = Arc::new(Lane {
                turn: tokio::sync::Mutex::default(),
                claim: Arc::new(Semaphore::new(1)),
            });
            lanes.insert(client.to_owned(), Arc::downgrade(&lane));
            lane
        })
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, poll};

    use super::*;

    #[tokio::test]
    async fn a_client_gets_through_while_another_holds_all_it_can() {
        let limiter = ConcurrencyLimiter::new(8);
        let held: Vec<_> = std::iter::from_fn(|| limiter.take("greedy").now_or_never()).collect();
        assert_eq!(held.len(), 7);
        let modest = limiter.take("modest").now_or_never();
        assert!(modest.is_some());
        assert!(limiter.take("third").now_or_never().is_none());
    }

    #[tokio::test]
    async fn clients_take_turns_however_many_calls_one_has_queued() {
        let limiter = ConcurrencyLimiter::new(1);
        let running = limiter.try_take();
        let mut queue =
            ["greedy", "greedy", "greedy", "modest"].map(|client| Box::pin(limiter.take(client)));
        for call in &mut queue {
            assert!(poll!(call).is_pending());
        }
        drop(running);
        let [first, second, _, modest] = &mut queue;
        drop(first.await);
        assert!(poll!(second).is_pending());
        assert!(poll!(modest).is_ready());
    }
}
