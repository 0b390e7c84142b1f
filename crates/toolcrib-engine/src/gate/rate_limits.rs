//! Counts calls against the rate limits.
//!
//! A call counts once: when it starts, or when a person is asked about it. Waiting for an approval,
//! and running on it, are therefore free.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use toolcrib_policy::{Limit, Outcome};

use super::counters::{Denial, Wait};
use super::{Gate, Judged, Refusal};
use crate::{CallError, Request};

/// How long a call is put off while other nodes may be using the same allowance.
const MAX_DELAY: Duration = Duration::from_secs(5);

impl Gate {
    /// Counts the call towards every limit that it falls under, or refuses it and counts nothing.
    pub(super) async fn charge(
        &self,
        request: &Request,
        judged: &Judged,
    ) -> Result<(), Box<Refusal>> {
        let limits = limits_of(judged);
        if limits.is_empty() {
            return Ok(());
        }
        let deadline = Instant::now() + MAX_DELAY;
        let counted = loop {
            match self.rate_limits.count(&limits, &judged.client, Instant::now()) {
                Ok(()) => break Ok(()),
                Err(Denial::Unsure(later, _)) if later < deadline => {
                    Box::pin(sleep_until(later)).await;
                }
                Err(Denial::Unsure(_, limit)) => break Err((Duration::ZERO, limit)),
                Err(Denial::Limit(wait)) => break Err(wait),
            }
        };
        counted.map_err(|wait| {
            let mut refusal = judged.refusal(request, limit_reached(wait));
            refusal.record.outcome = Outcome::Block;
            refusal
        })
    }

    /// Whether [`charge`](Self::charge) would refuse the call.
    pub(super) fn check_limits(&self, judged: &Judged) -> Result<(), CallError> {
        let limits = limits_of(judged);
        self.rate_limits.check(&limits, &judged.client, Instant::now()).map_err(limit_reached)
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
