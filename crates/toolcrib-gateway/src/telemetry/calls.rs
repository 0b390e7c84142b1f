//! Counts and times the calls that end. A caller can send any name, so labels come from the
//! catalog, and the number of series has a bound.

use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Registry, Unit};
use toolcrib_engine::{Record, Status};
use toolcrib_policy::ToolId;

/// Calls that would need a further series are counted under [`OTHER`].
const MAX_CALL_SERIES: usize = 10_000;
/// Likewise for the sources that are timed.
const MAX_TIMED_SOURCES: usize = 500;
/// In seconds, up to the default timeout.
const BUCKETS: [f64; 13] =
    [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 300.0];

// No client or source can have these names.
const UNKNOWN: &str = "(unknown)";
const OTHER: &str = "(other)";

#[derive(Clone, Debug, Hash, PartialEq, Eq, prometheus_client::encoding::EncodeLabelSet)]
struct CallLabels {
    client: String,
    source: String,
    tool: String,
    outcome: &'static str,
    status: &'static str,
}

pub(super) struct CallMetrics {
    calls: Bounded<CallLabels, Counter>,
    durations: Bounded<[(&'static str, String); 1], Histogram>,
}

impl CallMetrics {
    pub(super) fn new() -> Self {
        Self {
            calls: Bounded::new(MAX_CALL_SERIES, Counter::default),
            durations: Bounded::new(MAX_TIMED_SOURCES, || Histogram::new(BUCKETS)),
        }
    }

    pub(super) fn register(&self, registry: &mut Registry) {
        registry.register("calls", "Tool calls that have ended", self.calls.family.clone());
        let durations = self.durations.family.clone();
        let help = "How long tools ran";
        registry.register_with_unit("call_duration", help, Unit::Seconds, durations);
    }

    /// `tool` is what was called, if the catalog has it.
    pub(super) fn count(&self, record: &Record, tool: Option<&ToolId>) {
        let (source, tool) = tool.map_or((UNKNOWN, UNKNOWN), |id| (id.source(), id.name()));
        let call = |client: &str, source: &str, tool: &str| CallLabels {
            client: client.to_owned(),
            source: source.to_owned(),
            tool: tool.to_owned(),
            outcome: record.outcome.into(),
            status: match record.status {
                Status::Pending | Status::Running => "unknown",
                ended => ended.into(),
            },
        };
        self.calls.get(&call(&record.client, source, tool), || call(OTHER, OTHER, OTHER)).inc();
        if let Some(millis) = record.duration_ms {
            let of = |source: &str| [("source", source.to_owned())];
            self.durations.get(&of(source), || of(OTHER)).observe(millis / 1e3);
        }
    }
}

struct Bounded<Labels, Metric> {
    family: Family<Labels, Metric>,
    remaining: AtomicUsize,
}

impl<Labels: Clone + Hash + Eq, Metric: Clone> Bounded<Labels, Metric> {
    fn new(max: usize, new: fn() -> Metric) -> Self {
        Self { family: Family::new_with_constructor(new), remaining: max.into() }
    }

    fn get(&self, labels: &Labels, overflow: impl FnOnce() -> Labels) -> Metric {
        if let Some(known) = self.family.get(labels) {
            return known.clone();
        }
        let take = |remaining: usize| remaining.checked_sub(1);
        match self.remaining.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take) {
            Ok(_) => self.family.get_or_create_owned(labels),
            Err(_) => self.family.get_or_create_owned(&overflow()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_beyond_the_bound_share_one_series() {
        let counters = Bounded::<u32, Counter>::new(2, Counter::default);
        for label in [1, 2, 3, 4, 1] {
            counters.get(&label, || 0).inc();
        }
        let counts =
            [0, 1, 2, 3].map(|label| counters.family.get(&label).map(|counter| counter.get()));
        assert_eq!(counts, [Some(2), Some(2), Some(1), None]);
    }

    #[test]
    fn calls_have_10000_series_and_500_sources_are_timed() {
        let CallMetrics { calls, durations } = CallMetrics::new();
        let call = |client: &str| CallLabels {
            client: client.to_owned(),
            source: String::new(),
            tool: String::new(),
            outcome: "allow",
            status: "ok",
        };
        let of = |source: &str| [("source", source.to_owned())];
        for name in (1..=10_001).map(|number: u32| number.to_string()) {
            calls.get(&call(&name), || call(OTHER)).inc();
            durations.get(&of(&name), || of(OTHER)).observe(0.0);
        }
        let counted = ["10000", "10001", OTHER].map(|name| calls.family.get(&call(name)).is_some());
        let timed = ["500", "501", OTHER].map(|name| durations.family.get(&of(name)).is_some());
        assert_eq!([counted, timed], [[true, false, true]; 2]);
    }
}
