//! Keeps a stream of small things from filling the threads that carry calls.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::{Job, Pool};

/// How many of a caller's requests go ahead at once, and how many more can be starting.
const MAX_AT_ONCE: usize = 16;
/// A request that takes longer is waiting for something, and makes room for the next.
const START_TIME: Duration = Duration::from_millis(2);

pub(crate) struct Turnstile {
    /// Spares most requests a timer.
    unpaced: Pool,
    starting: Pool,
}

impl Turnstile {
    pub(crate) fn new() -> Self {
        let pool = || Pool::new(usize::MAX, MAX_AT_ONCE);
        Self { unpaced: pool(), starting: pool() }
    }
}

/// Runs `work` in its turn among the current caller's. The runtime is fair among tasks, so without
/// this a caller with a thousand would get a thousand turns for another's one.
pub async fn paced<F: Future>(mut work: Pin<&mut F>) -> F::Output {
    let Some(job) = Job::current() else { return work.await };
    let Turnstile { unpaced, starting } = job.turnstile();
    let permit = unpaced.try_take(&job.caller, 1);
    if permit.is_none() {
        let _turn = starting.take(&job.caller, 1).await;
        if let Ok(done) = timeout(START_TIME, &mut work).await {
            return done;
        }
    }
    work.await
}

/// Lets one piece of bulk work begin in each round of the runtime, so that other tasks never wait for
/// more than one. Cheap to clone.
#[derive(Clone, Default)]
pub struct Rotation(Arc<Mutex<()>>);

impl Rotation {
    /// In a task, so that a turn ends even if nobody polls for it.
    pub fn turn(&self) -> AbortOnDropHandle<()> {
        let turns = self.0.clone();
        AbortOnDropHandle::new(tokio::spawn(async move {
            let _turn = turns.lock().await;
            tokio::task::yield_now().await;
        }))
    }
}

/// For a loop whose input is always ready, such as the output of a process that never pauses.
#[derive(Default)]
pub struct Pacer {
    bytes: usize,
}

impl Pacer {
    /// What handling a line or a message costs whatever its length, counted in bytes.
    const BYTES_PER_ITEM: usize = 8 << 10;
    const BYTES_PER_TURN: usize = 256 << 10;

    /// Counts an item of this many `bytes`, and now and then lets all other tasks run.
    pub async fn count(&mut self, bytes: usize) {
        self.bytes += Self::BYTES_PER_ITEM + bytes;
        if self.bytes > Self::BYTES_PER_TURN {
            self.bytes = 0;
            tokio::task::yield_now().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;
    use futures_util::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;
    use crate::Scheduler;

    #[tokio::test(start_paused = true)]
    async fn beyond_32_requests_a_caller_starts_16_in_2_ms() {
        let (scheduler, start) = (Scheduler::default(), Instant::now());
        let request = |caller: &str| {
            scheduler.job(caller.into()).run(async move {
                let work = pin!(async {
                    let waited = start.elapsed().as_millis();
                    sleep(Duration::from_secs(1)).await;
                    waited
                });
                paced(work).await
            })
        };
        let waits = join_all(["greedy"; 64].into_iter().chain(["modest"]).map(request)).await;
        assert_eq!(waits, [&[0; 32][..], &[2; 16], &[4; 16], &[0]].concat());
    }

    #[tokio::test]
    async fn a_reader_yields_after_32_lines_or_256_kib() {
        let items_in_a_turn = |bytes| {
            let mut pacer = Pacer::default();
            std::iter::from_fn(|| pacer.count(bytes).now_or_never()).count()
        };
        assert_eq!([0, 120 << 10, 256 << 10].map(items_in_a_turn), [32, 2, 0]);
    }
}
