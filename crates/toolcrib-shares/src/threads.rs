//! Runs closures and futures away from the threads that carry calls.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use futures_util::future::BoxFuture;
use tokio::sync::Notify;
use tokio::task::{JoinError, spawn_blocking};
use tokio_util::task::AbortOnDropHandle;

use crate::{Caller, Pool};

/// Runs file, database or heavy work on another thread, in nobody's share.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    joined(spawn_blocking(work).await).await
}

/// Dropping the future cancels `work`.
async fn in_task<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    joined(AbortOnDropHandle::new(tokio::spawn(work)).await).await
}

async fn joined<T>(outcome: Result<T, JoinError>) -> T {
    match outcome.map_err(JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime is shutting down, and will drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}

impl Pool {
    /// Runs `work` on another thread. That takes one of this pool until `work` ends, even if the
    /// future is dropped before.
    pub async fn run<T: Send + 'static>(
        &self,
        caller: &Caller,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        if let Some(permit) = self.try_take(caller, 1) {
            return blocking(move || (work(), permit).0).await;
        }
        // In a task, so that its turn is not wasted while a heavy job waits to be polled.
        let (pool, caller) = (self.clone(), caller.clone());
        in_task(async move {
            let permit = pool.take(&caller, 1).await;
            blocking(move || (work(), permit).0).await
        })
        .await
    }

    /// Runs each poll of `work` as in [`run`](Self::run), so it takes no thread while it waits.
    pub(crate) async fn drive<T: Send + 'static>(
        self,
        caller: Caller,
        mut work: BoxFuture<'static, T>,
    ) -> T {
        let driving = async move {
            let woken = Arc::new(Woken::default());
            loop {
                let waker = Waker::from(woken.clone());
                let poll = move || match work.as_mut().poll(&mut Context::from_waker(&waker)) {
                    Poll::Ready(done) => Ok(done),
                    Poll::Pending => Err(work),
                };
                match self.run(&caller, poll).await {
                    Ok(done) => return done,
                    Err(unfinished) => work = unfinished,
                }
                woken.0.notified().await;
            }
        };
        // Or each step of a job within a job would need a turn of the outer one too.
        in_task(driving).await
    }
}

#[derive(Default)]
struct Woken(Notify);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}
