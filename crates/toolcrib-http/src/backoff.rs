//! Exponential backoff between attempts.

use std::time::Duration;

use tokio::time::{Instant, sleep};

/// A delay that doubles with each failure, up to a maximum.
pub struct Backoff {
    first: Duration,
    max: Duration,
    next: Duration,
    has_jitter: bool,
    attempt_began: Instant,
}

impl Backoff {
    pub fn new(first: Duration, max: Duration) -> Self {
        Self { first, max, next: first, has_jitter: false, attempt_began: Instant::now() }
    }

    /// Shortens each delay by up to half, so that those who failed together do not retry together.
    #[must_use]
    pub fn with_jitter(self) -> Self {
        Self { has_jitter: true, ..self }
    }

    pub fn next_delay(&mut self) -> Duration {
        let delay = self.next;
        self.next = self.max.min(delay * 2);
        let random = if self.has_jitter { getrandom::u32().unwrap_or(0) } else { 0 };
        delay.mul_f64(1.0 - f64::from(random) / f64::from(u32::MAX) / 2.0)
    }

    pub fn reset(&mut self) {
        self.next = self.first;
    }

    /// Sleeps before reopening something long-lived. An attempt that outlasted the maximum delay
    /// counts as a success, and resets the delay.
    pub async fn wait(&mut self) {
        if self.attempt_began.elapsed() >= self.max {
            self.reset();
        }
        sleep(self.next_delay()).await;
        self.attempt_began = Instant::now();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn delays_double_up_to_the_maximum_and_jitter_takes_at_most_half() {
        let mut exact = Backoff::new(SECOND, 5 * SECOND);
        let mut jittered = Backoff::new(SECOND, 5 * SECOND).with_jitter();
        for expected in [1, 2, 4, 5, 5].map(Duration::from_secs) {
            assert_eq!(exact.next_delay(), expected);
            assert!((expected / 2..=expected).contains(&jittered.next_delay()));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_long_attempt_resets_the_delay() {
        let mut backoff = Backoff::new(SECOND, 5 * SECOND);
        for (attempt, delay) in [(0, 1), (4, 2), (5, 1)] {
            sleep(attempt * SECOND).await;
            let start = Instant::now();
            backoff.wait().await;
            assert_eq!(start.elapsed(), delay * SECOND);
        }
    }
}
