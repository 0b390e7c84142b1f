//! Keeps a proxy busy with one workload, checks every reply, and says what that cost it.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use serde_json::Value;
use toolcrib_json::{Json, Object};

use crate::Result;
use crate::client::{Client, unique};
use crate::process::Process;
use crate::workload::{self, Workload};

const CONNECTIONS: usize = 16;
/// How many tools a list must have. A proxy may add some of its own.
pub(crate) const LISTED_TOOLS: usize = 1000;

#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Timing {
    /// How long one run lasts, after a quarter of that to warm up
    #[arg(long, default_value_t = 2.0)]
    seconds: f64,
    /// How many runs a figure is the median of
    #[arg(long, default_value_t = 3)]
    pub runs: usize,
}

/// In microseconds.
#[derive(Clone, Copy)]
pub(crate) struct Figures {
    pub cpu: f64,
    pub p50: f64,
    pub p99: f64,
}

impl Figures {
    pub(crate) fn median(runs: &[Self]) -> Self {
        let of = |figure: fn(&Self) -> f64| crate::median(runs.iter().map(figure).collect());
        Self { cpu: of(|it| it.cpu), p50: of(|it| it.p50), p99: of(|it| it.p99) }
    }
}

pub(crate) async fn run(
    proxy: &Process,
    client: &Client,
    workload: Workload,
    timing: Timing,
) -> Result<Figures> {
    let mut callers = Vec::new();
    for _ in 0..CONNECTIONS {
        callers.push(Caller { client: client.another().await?, workload, known_good: None });
    }
    let duration = Duration::from_secs_f64(timing.seconds);
    try_join_all(callers.iter_mut().map(|caller| caller.call_for(duration / 4))).await?;
    let before = proxy.cpu_time();
    let mut latencies =
        try_join_all(callers.iter_mut().map(|caller| caller.call_for(duration))).await?.concat();
    let spent = proxy.cpu_time().saturating_sub(before);

    latencies.sort_unstable();
    let micros = |duration: Duration| duration.as_secs_f64() * 1e6;
    let at =
        |percent| latencies.get(latencies.len() * percent / 100).copied().map_or(f64::NAN, micros);
    Ok(Figures { cpu: micros(spent) / latencies.len() as f64, p50: at(50), p99: at(99) })
}

struct Caller {
    client: Client,
    workload: Workload,
    /// A large result that was checked in full. One of the same bytes needs no second look.
    known_good: Option<Json>,
}

impl Caller {
    async fn call_for(&mut self, duration: Duration) -> Result<Vec<Duration>> {
        let (end, mut latencies) = (Instant::now() + duration, Vec::new());
        while Instant::now() < end {
            let (text, began) = (workload::echo_text(unique()), Instant::now());
            let result = match self.workload.tool() {
                Some(tool) => call(&mut self.client, tool, &text).await?,
                None => self.client.request("tools/list", Object::new()).await?,
            };
            latencies.push(began.elapsed());
            if self.known_good.as_ref() != Some(&result) {
                check(self.workload, &result, &text)?;
                self.known_good = Some(result).filter(|_| self.workload != Workload::Echo);
            }
        }
        Ok(latencies)
    }
}

pub(crate) async fn call(client: &mut Client, tool: &str, text: &str) -> Result<Json> {
    let name = [client.endpoint.prefix, tool].concat();
    let params = Object::new()
        .with("name", name.as_str())
        .with("arguments", Object::new().with("text", text));
    client.request("tools/call", params).await
}

pub(crate) fn check(workload: Workload, result: &Json, sent: &str) -> Result<()> {
    let found: Value = result.to()?;
    let has = |expected: Value| {
        expected.as_object().into_iter().flatten().all(|(key, it)| found.get(key) == Some(it))
    };
    let is_right = match workload {
        Workload::Echo => has(workload::text_result(sent)),
        Workload::Text => has(workload::large_text()),
        Workload::Structured => has(workload::large_structure()),
        Workload::List => {
            found.get("tools").and_then(Value::as_array).is_some_and(|it| it.len() >= LISTED_TOOLS)
        }
    };
    if is_right { Ok(()) } else { Err(format!("a wrong result: {:.300}", result.as_str()).into()) }
}
