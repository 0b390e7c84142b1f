//! Keeps proxies busy with one workload, checks every reply, and says what that cost them.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use toolcrib_json::{Json, Object};

use crate::client::{Client, unique};
use crate::process::Process;
use crate::workload::{self, Workload};
use crate::{Result, percentile};

const CONNECTIONS: usize = 16;
/// Short also so that no connection idles for long enough to be closed.
const MAX_TURN: Duration = Duration::from_millis(250);
/// Time for what a proxy does after its replies, such as writing a log.
const SETTLE_TIME: Duration = Duration::from_millis(50);

#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Timing {
    /// How long one run lasts, after a quarter of that to warm up
    #[arg(long, default_value_t = 2.0)]
    pub seconds: f64,
    /// How many runs a figure is the median of
    #[arg(long, default_value_t = 3)]
    pub runs: usize,
}

/// In microseconds.
#[derive(Clone, Copy)]
pub(crate) struct Stats {
    pub cpu: f64,
    pub p50: f64,
    pub p99: f64,
}

impl Stats {
    /// For each proxy, the medians of what [`run`] gave it.
    pub(crate) fn medians(runs: &[Vec<Self>]) -> Vec<Self> {
        let of_proxy = |index: usize| {
            let own = || runs.iter().filter_map(|run| run.get(index));
            let of = |figure: fn(&Self) -> f64| percentile(own().map(figure), 50);
            Self { cpu: of(|run| run.cpu), p50: of(|run| run.p50), p99: of(|run| run.p99) }
        };
        (0..runs.first().map_or(0, Vec::len)).map(of_proxy).collect()
    }
}

/// One run of each proxy, through its client. They take short turns, so that a slow moment on the
/// machine affects them all.
pub(crate) async fn run(
    proxies: &[(&Process, Client)],
    workload: Workload,
    timing: Timing,
) -> Result<Vec<Stats>> {
    let duration = Duration::from_secs_f64(timing.seconds);
    let mut loads = Vec::new();
    for (proxy, client) in proxies {
        let mut callers = Vec::new();
        for _ in 0..CONNECTIONS {
            callers.push(Caller { client: client.another().await?, workload, known_good: None });
        }
        let mut load = Load { proxy, callers, latencies: Vec::new() };
        load.call_for(duration / 4).await?;
        load.latencies.clear();
        loads.push(load);
    }
    let before: Vec<_> = loads.iter().map(|load| load.proxy.cpu_time()).collect();
    let turns = u32::try_from(duration.as_millis().div_ceil(MAX_TURN.as_millis()))?;
    for _ in 0..turns {
        for load in &mut loads {
            load.call_for(duration / turns).await?;
        }
    }
    Ok(loads.into_iter().zip(before).map(|(load, before)| load.stats(before)).collect())
}

struct Load<'a> {
    proxy: &'a Process,
    callers: Vec<Caller>,
    latencies: Vec<Duration>,
}

impl Load<'_> {
    async fn call_for(&mut self, duration: Duration) -> Result<()> {
        let calls = try_join_all(self.callers.iter_mut().map(|caller| caller.call_for(duration)));
        let latencies = calls.await.map_err(|error| format!("{}: {error}", self.proxy.name))?;
        self.latencies.extend(latencies.concat());
        tokio::time::sleep(SETTLE_TIME).await;
        Ok(())
    }

    /// What its proxy did during the others' turns counts too.
    fn stats(self, cpu_before: Duration) -> Stats {
        let spent = self.proxy.cpu_time().saturating_sub(cpu_before);
        let micros = |duration: Duration| duration.as_secs_f64() * 1e6;
        let at = |rank| percentile(self.latencies.iter().copied().map(micros), rank);
        Stats { cpu: micros(spent) / self.latencies.len() as f64, p50: at(50), p99: at(99) }
    }
}

struct Caller {
    client: Client,
    workload: Workload,
    /// A large result that was checked in full. One of the same bytes needs no second look.
    known_good: Option<Json>,
}

impl Caller {
    async fn call_for(&mut self, duration: Duration) -> Result<Vec<Duration>> {
        let end = Instant::now() + duration;
        let mut latencies = Vec::new();
        while Instant::now() < end {
            let text = workload::echo_text(unique());
            let started_at = Instant::now();
            let result = match self.workload.tool() {
                Some(tool) => self.client.call(tool, &text).await?,
                None => self.client.request("tools/list", Object::new()).await?,
            };
            latencies.push(started_at.elapsed());
            if self.known_good.as_ref() != Some(&result) {
                self.workload.check(&result, &text)?;
                self.known_good = Some(result).filter(|_| self.workload != Workload::Echo);
            }
        }
        Ok(latencies)
    }
}
