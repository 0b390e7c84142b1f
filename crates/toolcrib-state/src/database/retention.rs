//! What either database keeps, and for how long.

use std::time::Duration;

use toolcrib_engine::now_ms;

use crate::config::AuditSpec;

pub(super) const RECORDS_PER_STEP: i64 = 2000;
/// Time for every request that waited on one approval to fetch its result.
pub(super) const REPLY_LINGER_MS: i64 = 60_000;
/// Older closed approvals are deleted, but their audit records stay.
pub(super) const MAX_CLOSED_APPROVALS: i64 = 1000;

/// The time of the oldest record that may stay, and the most bytes that the log may take.
pub(super) fn bounds(limits: AuditSpec) -> (i64, i64) {
    let age = limits.retention_days.of(Duration::from_hours(24)).as_millis();
    let oldest = now_ms().saturating_sub(age.try_into().unwrap_or(i64::MAX));
    (oldest, i64::from(limits.max_megabytes) << 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_keeps_90_days_and_1024_mib_by_default() {
        let before = now_ms();
        let (oldest, bytes) = bounds(AuditSpec::default());
        assert!((before..=now_ms()).contains(&(oldest + 90 * 86_400_000)));
        assert_eq!(bytes, 1024 << 20);
    }
}
