//! The threads that a command runs on.

use std::time::Duration;
use std::{io, thread};

use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

/// Runs `command`, and all the tasks that it spawns, on this thread.
pub(crate) fn run<T>(command: impl Future<Output = T>) -> io::Result<T> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(command);
    shut_down(runtime);
    Ok(outcome)
}

/// Runs `command` on this thread, and its tasks on `threads` others. So the gateway's upkeep, such as
/// a reload, holds up no call.
pub(crate) fn run_with_workers<T>(threads: u16, command: impl Future<Output = T>) -> io::Result<T> {
    // For one thread, the work-stealing scheduler takes a tenth more CPU for a small call.
    let mut builder =
        if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let runtime = builder.worker_threads(threads.into()).enable_all().build()?;
    let outcome = thread::scope(|scope| {
        let (_running, ended) = oneshot::channel::<()>();
        thread::Builder::new().spawn_scoped(scope, || runtime.block_on(ended))?;
        Ok(runtime.handle().block_on(command))
    });
    shut_down(runtime);
    outcome
}

/// A read of standard input cannot be interrupted, and must not keep the process alive.
fn shut_down(runtime: Runtime) {
    runtime.shutdown_timeout(Duration::from_millis(200));
}
