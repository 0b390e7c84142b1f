//! One node's metrics, as Prometheus reads them. Calls are counted as they end, and all else is
//! looked up for each scrape.

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;
use tokio::time::timeout;
use toolcrib_engine::StoreError;
use toolcrib_sources::Health;

use super::calls::CallMetrics;
use crate::runtime::Gateway;

/// Short, since metrics must still be served while the store is down.
const STORE_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Metrics {
    gateway: Arc<Gateway>,
    calls: Arc<CallMetrics>,
}

impl Metrics {
    pub(crate) const MEDIA_TYPE: &str =
        "application/openmetrics-text; version=1.0.0; charset=utf-8";

    /// Counts the calls that end from now on.
    pub(crate) fn start(gateway: Arc<Gateway>) -> Self {
        let calls = Arc::new(CallMetrics::new());
        let gate = Arc::downgrade(&gateway.gate);
        let counting = calls.clone();
        gateway.gate.on_call_ended(move |record| {
            let Some(snapshot) = gate.upgrade().map(|gate| gate.snapshot()) else { return };
            counting.count(record, snapshot.catalog().get(&record.tool).map(|tool| tool.id()));
        });
        Self { gateway, calls }
    }

    pub(crate) async fn scrape(&self) -> String {
        let mut registry = Registry::with_prefix("toolcrib");
        registry.register("build", "This program", Info::new([("version", crate::VERSION)]));
        self.calls.register(&mut registry);
        self.sources(&mut registry);
        self.store(&mut registry).await;
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode(&mut text, &registry);
        text
    }

    fn sources(&self, registry: &mut Registry) {
        let states = Family::<_, Gauge>::default();
        let tools = Family::<_, Gauge>::default();
        let unreviewed = Family::<_, Gauge>::default();
        for source in self.gateway.sources.all() {
            let name = ("source", source.plan().settings.name.clone());
            let health = source.health();
            for (state, is_current) in [
                ("idle", health == Health::Idle),
                ("starting", health == Health::Starting),
                ("ready", health == Health::Ready),
                ("failed", matches!(health, Health::Failed(_))),
                ("disabled", health == Health::Disabled),
            ] {
                let labels = [name.clone(), ("state", state.to_owned())];
                states.get_or_create(&labels).set(is_current.into());
            }
            let labels = [name];
            tools.get_or_create(&labels).set(number(source.tools().len()));
            unreviewed.get_or_create(&labels).set(number(source.unreviewed().len()));
        }
        registry.register("source_state", "1 for the state that a source is in", states);
        registry.register("source_tools", "The tools that a source has", tools);
        let help = "Its tools, prompts and instructions that await review";
        registry.register("source_unreviewed_tools", help, unreviewed);
    }

    /// A count that is not known is left out, since 0 would say that nobody waits.
    async fn store(&self, registry: &mut Registry) {
        let pending = with_timeout(self.gateway.database.count_pending()).await;
        let is_up = pending.is_some() && self.gateway.store_health().is_ok();
        registry.register("store_up", "1 while the store works", ConstGauge::new(i64::from(is_up)));
        if let Some(pending) = pending {
            let help = "Calls that wait for a person, on all nodes";
            registry.register("pending_approvals", help, ConstGauge::new(pending));
        }
    }
}

async fn with_timeout(count: impl Future<Output = Result<i64, StoreError>>) -> Option<i64> {
    timeout(STORE_TIMEOUT, count).await.ok()?.ok()
}

fn number(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::timed;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_scrape_waits_2_seconds_for_the_count_of_approvals() {
        assert_eq!(
            timed(with_timeout(std::future::pending())).await,
            (Duration::from_secs(2), None)
        );
    }
}
