//! What one client or upstream, within every limit, does to another client's latency.

mod bystander;
mod hung;
mod neighbour;
mod rows;

use std::path::Path;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use tokio::time::sleep;

use self::bystander::{Bystander, with_missed_turns};
use self::neighbour::Neighbour;
use self::rows::Row;
use crate::process::Process;
use crate::{Result, ensure, percentile, within};

/// The clients' numbers.
const BYSTANDER: usize = 0;
const NEIGHBOUR: usize = 1;
const START_TIMEOUT: Duration = Duration::from_mins(2);
/// How long a neighbour may take to finish what it had begun when its time was up.
const FINISH_TIMEOUT: Duration = Duration::from_secs(30);
const WARM_UP: Duration = Duration::from_millis(300);
/// Time for what the gateway does after its replies, which must not slow the next baseline.
const SETTLE_TIME: Duration = Duration::from_millis(500);
const MEMORY_TIMEOUT: Duration = Duration::from_secs(12);
/// Memory counts as given back within this many MiB of what it was.
const MEMORY_SLACK: f64 = 3.0;
const MEMORY_INTERVAL: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
#[group(id = "neighbours")]
pub(crate) struct Args {
    /// The rows to measure, in place of all
    #[arg(long, value_delimiter = ',')]
    only: Vec<Row>,
    /// How long each half of a round lasts
    #[arg(long, default_value_t = 2.0)]
    seconds: f64,
    /// How many rounds are pooled
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

pub(crate) async fn run(toolcrib: &Path, args: &Args) -> Result<()> {
    println!("A bystander's latency in ms: p50 / p99 / slowest. The second ratio also counts the");
    println!("calls that it would have made during a stall, which is otherwise a single sample.\n");
    println!(
        "| Neighbour | Its requests | Beside a busy core | Beside the neighbour | Ratio of p99 \
         | With missed calls | Own MiB: before / peak / after |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    let rows = if args.only.is_empty() { Row::value_variants() } else { &args.only };
    let mut failures = 0;
    for &row in rows {
        let cells = measure(toolcrib, row, args).await.unwrap_or_else(|error| {
            failures += 1;
            format!("| | **Failed:** {} | | |", error.to_string().replace(['\n', '\r', '|'], " "))
        });
        println!("| {row} | {cells} |");
    }
    ensure(failures == 0, &format!("{failures} of the rows failed"))
}

/// The row's cells.
async fn measure(toolcrib: &Path, row: Row, args: &Args) -> Result<String> {
    let duration = Duration::try_from_secs_f64(args.seconds)?;
    let (home, _files) = row.home(toolcrib)?;
    let gateway = within(START_TIMEOUT, "the start", home.serve_ready()).await?;
    let mut neighbour = within(START_TIMEOUT, "connecting", row.neighbour(&home)).await?;
    let bystander = Bystander::start(home.endpoint(BYSTANDER), row.errands());
    bystander.call_for(WARM_UP).await?;
    gateway.wait_until_idle().await;

    let before = gateway.memory_mib()?;
    let mut peak = before;
    let mut rounds = Rounds::default();
    let playing = async {
        for round in 0..args.rounds {
            if round > 0 {
                sleep(SETTLE_TIME).await;
            }
            rounds.play(&bystander, &mut neighbour, duration).await?;
        }
        Ok(())
    };
    tokio::select! {
        played = playing => played,
        failed = watch_peak(&gateway, &mut peak) => failed,
    }?;
    // Its connections are part of what it costs.
    drop(neighbour);
    let deadline = Instant::now() + MEMORY_TIMEOUT;
    while gateway.memory_mib()? > before + MEMORY_SLACK && Instant::now() < deadline {
        sleep(MEMORY_INTERVAL).await;
    }
    let after = gateway.memory_mib()?;
    Ok(format!("{} | {before:.0} / {:.0} / {after:.0}", rounds.cells(), peak.max(after)))
}

/// Ends only if the gateway does.
async fn watch_peak(gateway: &Process, peak: &mut f64) -> Result<()> {
    loop {
        *peak = peak.max(gateway.memory_mib()?);
        sleep(MEMORY_INTERVAL).await;
    }
}

/// The bystander's latencies in ms, and how many requests the neighbour made.
#[derive(Default)]
struct Rounds {
    beside_core: Vec<f64>,
    beside_neighbour: Vec<f64>,
    requests: usize,
}

impl Rounds {
    async fn play(
        &mut self,
        bystander: &Bystander,
        neighbour: &mut Neighbour<'_>,
        duration: Duration,
    ) -> Result<()> {
        let (latencies, ()) = tokio::try_join!(bystander.call_for(duration), busy_core(duration))?;
        self.beside_core.extend(latencies);
        let working = within(duration + FINISH_TIMEOUT, "its work", neighbour.work_for(duration));
        let working =
            async { Ok(working.await.map_err(|error| format!("the neighbour: {error}"))?) };
        let (latencies, requests) = tokio::try_join!(bystander.call_for(duration), working)?;
        self.beside_neighbour.extend(latencies);
        self.requests += requests;
        Ok(())
    }

    fn cells(&self) -> String {
        let at = |latencies: &[f64], rank| percentile(latencies.iter().copied(), rank);
        let spread = |latencies: &[f64]| {
            let slowest = latencies.iter().copied().fold(0.0, f64::max);
            format!("{:.2} / {:.2} / {slowest:.1}", at(latencies, 50), at(latencies, 99))
        };
        let (fair, bad) = (&self.beside_core, &self.beside_neighbour);
        let ratio = at(bad, 99) / at(fair, 99);
        let with_missed = at(&with_missed_turns(bad), 99) / at(&with_missed_turns(fair), 99);
        let requests = self.requests;
        format!("{requests} | {} | {} | {ratio:.1} | {with_missed:.1}", spread(fair), spread(bad))
    }
}

async fn busy_core(duration: Duration) -> Result<()> {
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    command.arg("spin").arg(duration.as_secs_f64().to_string()).kill_on_drop(true);
    ensure(command.status().await?.success(), "the busy process failed")
}

pub(crate) fn spin(seconds: f64) -> Result<()> {
    let end = Instant::now() + Duration::try_from_secs_f64(seconds)?;
    while Instant::now() < end {}
    Ok(())
}
