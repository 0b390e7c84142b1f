//! Bounds the calls that one upstream has at once, so that no caller can starve the others.
//!
//! Most permits are shared. When those run out, callers queue for them in turn. Each caller can
//! also hold one reserved permit, so it gets through even if another's calls never end.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolcrib_engine::SourceError;

/// How long a call waits for a permit at a busy upstream.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct ConcurrencyLimiter {
    common: Arc<Semaphore>,
    reserved: Arc<Semaphore>,
    /// The callers that wait, or hold a reserved permit.
    caller_queues: parking_lot::Mutex<HashMap<String, Weak<CallerQueue>>>,
}

struct CallerQueue {
    /// Only one of a caller's calls queues at a time.
    queue: tokio::sync::Mutex<()>,
    reservation: Arc<Semaphore>,
}

/// Given back when dropped.
pub(super) struct Permit {
    _permit: OwnedSemaphorePermit,
    _reservation: Option<(OwnedSemaphorePermit, Arc<CallerQueue>)>,
}

impl ConcurrencyLimiter {
    pub(super) fn new(max: usize) -> Self {
        let reserved = max.div_ceil(4).min(max - 1);
        Self {
            common: Arc::new(Semaphore::new(max - reserved)),
            reserved: Arc::new(Semaphore::new(reserved)),
            caller_queues: parking_lot::Mutex::default(),
        }
    }

    pub(super) fn try_acquire(&self) -> Option<Permit> {
        Some(Permit { _permit: self.common.clone().try_acquire_owned().ok()?, _reservation: None })
    }

    pub(super) async fn queue(&self, caller: &str) -> Result<Permit, SourceError> {
        let busy = || SourceError::NeverSent("it is busy with other calls; try again later".into());
        let permit = tokio::time::timeout(QUEUE_TIMEOUT, self.acquire(caller)).await;
        permit.ok().flatten().ok_or_else(busy)
    }

    async fn acquire(&self, caller: &str) -> Option<Permit> {
        let caller_queue = self.caller_queue(caller);
        let common = async {
            let _lock = caller_queue.queue.lock().await;
            let permit = self.common.clone().acquire_owned().await.ok()?;
            Some(Permit { _permit: permit, _reservation: None })
        };
        let reserved = async {
            let reservation = caller_queue.reservation.clone().acquire_owned().await.ok()?;
            Some(Permit {
                _permit: self.reserved.clone().acquire_owned().await.ok()?,
                _reservation: Some((reservation, caller_queue.clone())),
            })
        };
        tokio::select! {
            biased;
            permit = common => permit,
            permit = reserved => permit,
        }
    }

    fn caller_queue(&self, caller: &str) -> Arc<CallerQueue> {
        let mut caller_queues = self.caller_queues.lock();
        caller_queues.get(caller).and_then(Weak::upgrade).unwrap_or_else(|| {
            caller_queues.retain(|_, caller_queue| caller_queue.strong_count() > 0);
            let caller_queue = Arc::new(CallerQueue {
                queue: tokio::sync::Mutex::default(),
                reservation: Arc::new(Semaphore::new(1)),
            });
            caller_queues.insert(caller.to_owned(), Arc::downgrade(&caller_queue));
            caller_queue
        })
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, poll};

    use super::*;

    #[tokio::test]
    async fn a_caller_gets_through_while_another_holds_all_it_can() {
        let limiter = ConcurrencyLimiter::new(8);
        let held: Vec<_> =
            std::iter::from_fn(|| limiter.acquire("greedy").now_or_never()).collect();
        assert_eq!(held.len(), 7);
        let modest = limiter.acquire("modest").now_or_never();
        assert!(modest.is_some());
        assert!(limiter.acquire("third").now_or_never().is_none());
    }

    #[tokio::test]
    async fn callers_take_turns_however_many_calls_one_has_queued() {
        let limiter = ConcurrencyLimiter::new(1);
        let running = limiter.try_acquire();
        let mut queue = ["greedy", "greedy", "greedy", "modest"]
            .map(|caller| Box::pin(limiter.acquire(caller)));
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
