//! Paces the attempts to keep a long-lived stream open.

use std::time::Duration;

use tokio::time::{Instant, sleep};

/// The pause after the first failure. It doubles with each further one.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// The longest pause. An attempt that lasted as long was a success.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

pub(crate) struct Backoff {
    pause: Duration,
    attempt_began: Instant,
}

impl Backoff {
    pub(crate) fn new() -> Self {
        Self { pause: FIRST_PAUSE, attempt_began: Instant::now() }
    }

    /// Waits until the next attempt is due.
    pub(crate) async fn wait(&mut self) {
        if self.attempt_began.elapsed() >= LONGEST_PAUSE {
            self.pause = FIRST_PAUSE;
        }
        // Clients that lost the same server should not all return at once.
        let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
        sleep(self.pause.mul_f64(1.0 - jitter / 2.0)).await;
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        self.attempt_began = Instant::now();
    }
}
