//! A request, as the code that works for it sees it: whose it is, and where it runs.
//!
//! A job is task-local, so that every layer can charge the right caller without being told. Work that
//! is spawned for a request must [`inherit`] it.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::pacing::Turnstile;
use crate::{Caller, Pool, blocking};

/// Up to this size, each pass over a text takes well under a millisecond.
pub const LARGE_BYTES: usize = 128 << 10;

tokio::task_local! {
    static CURRENT: Arc<Job>;
}

/// The threads that a group of callers shares. Cheap to clone.
#[derive(Clone)]
pub struct Scheduler(Arc<Threads>);

struct Threads {
    /// For the jobs that have stepped aside.
    lanes: Pool,
    /// For [`offload`]. Separate, so that a slow condition does not hold up its caller's other requests.
    workers: Pool,
    turnstile: Turnstile,
}

impl Default for Scheduler {
    fn default() -> Self {
        let (lanes, workers) = (Pool::of_cores(), Pool::of_cores());
        Self(Arc::new(Threads { lanes, workers, turnstile: Turnstile::new() }))
    }
}

impl Scheduler {
    pub fn job(&self, caller: Caller) -> Job {
        Job { scheduler: self.clone(), caller, is_heavy: AtomicBool::new(false) }
    }
}

pub struct Job {
    scheduler: Scheduler,
    pub(crate) caller: Caller,
    is_heavy: AtomicBool,
}

impl Job {
    /// A job that steps aside before it begins.
    #[must_use]
    pub fn heavy(self) -> Self {
        Self { is_heavy: AtomicBool::new(true), ..self }
    }

    /// Runs `work` in the current task until it steps aside, and from then on in its caller's share
    /// of other threads.
    pub fn run<T: Send + 'static>(
        self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> impl Future<Output = T> + Send + 'static {
        let job = Arc::new(self);
        let mut work = CURRENT.scope(job.clone(), work).boxed();
        async move {
            let while_light = poll_fn(|context| {
                if job.is_heavy() { Poll::Ready(None) } else { work.poll_unpin(context).map(Some) }
            });
            match while_light.await {
                Some(done) => done,
                None => job.scheduler.0.lanes.clone().drive(job.caller.clone(), work).boxed().await,
            }
        }
    }

    pub(crate) fn current() -> Option<Arc<Self>> {
        CURRENT.try_with(Arc::clone).ok()
    }

    pub(crate) fn turnstile(&self) -> &Turnstile {
        &self.scheduler.0.turnstile
    }

    fn is_heavy(&self) -> bool {
        self.is_heavy.load(Ordering::Relaxed)
    }
}

/// The current job's caller. All work outside a job counts as that of one more.
pub fn caller() -> Caller {
    CURRENT.try_with(|job| job.caller.clone()).unwrap_or_default()
}

/// Makes `work` a job like the current one, for running it in another task.
pub fn inherit<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> BoxFuture<'static, T> {
    let Some(parent) = Job::current() else { return work.boxed() };
    let job = parent.scheduler.job(parent.caller.clone());
    if parent.is_heavy() { job.heavy() } else { job }.run(work).boxed()
}

/// Moves the rest of the current job off the threads that carry calls.
pub async fn step_aside() {
    if Job::current().is_some_and(|job| !job.is_heavy.swap(true, Ordering::Relaxed)) {
        tokio::task::yield_now().await;
    }
}

/// Steps aside if the job is about to work on many `bytes`.
pub async fn weigh(bytes: usize) {
    if bytes > LARGE_BYTES {
        step_aside().await;
    }
}

/// Runs `work`, which may compute for long or wait for the disk, in the current caller's share of
/// other threads.
pub async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match Job::current() {
        Some(job) => job.scheduler.0.workers.run(&job.caller, work).await,
        None => blocking(work).await,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;

    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_job_leaves_the_serving_thread_for_more_than_128_kib() {
        let serving = thread::current().id();
        let place = move || (thread::current().id() == serving, caller());
        let places = Scheduler::default().job("a".into()).run(async move {
            weigh(128 << 10).await;
            let small = place();
            weigh((128 << 10) + 1).await;
            let large = place();
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            let spawned = tokio::spawn(inherit(async move { place() })).await.unwrap();
            [small, large, place(), spawned]
        });
        assert_eq!(places.await, [true, false, false, false].map(|inline| (inline, "a".into())));
    }

    #[tokio::test]
    async fn work_that_never_ends_holds_up_only_its_own_caller() {
        let scheduler = Scheduler::default();
        let mut releases = Vec::new();
        for number in 0..200 {
            let (release, held) = mpsc::channel::<()>();
            releases.push(release);
            let job = scheduler.job("greedy".into());
            if number % 2 == 0 {
                tokio::spawn(job.run(offload(move || held.recv())));
            } else {
                tokio::spawn(job.heavy().run(async move { held.recv() }));
            }
        }
        tokio::task::yield_now().await;
        assert_eq!(scheduler.job("modest".into()).heavy().run(offload(|| 7)).await, 7);
    }

    #[tokio::test]
    async fn dropping_a_heavy_job_drops_its_work() {
        let ((begin, running), (alive, ended)) = (oneshot::channel(), oneshot::channel::<()>());
        let job = Scheduler::default().job("a".into()).heavy().run(async move {
            let _alive = alive;
            begin.send(()).unwrap();
            std::future::pending::<()>().await;
        });
        tokio::select! {
            () = job => panic!("it cannot end"),
            _ = running => {}
        }
        assert!(ended.await.is_err());
    }
}
