//! Measures toolcrib from outside, as `scripts/bench` runs it. Linux only, since it reads `/proc`.
#![expect(clippy::print_stdout, reason = "the tables are its output")]
#![expect(clippy::cast_precision_loss, reason = "counts become averages")]

mod client;
mod cluster;
mod edits;
mod footprint;
mod full_disk;
mod gateway;
mod grants;
mod load;
mod neighbours;
mod nodes;
mod peers;
mod postgres;
mod process;
mod relay;
mod soak;
mod speed;
mod stalls;
mod upstream;
mod workflow;
mod workload;

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Parser)]
struct Args {
    /// The binary to measure
    #[arg(long, default_value = "target/dist/toolcrib")]
    toolcrib: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// CPU time and latency of each workload, through each proxy
    Speed(speed::Args),
    /// A call's cost as tools, clients and rules each grow tenfold
    Scaling(load::Timing),
    /// Memory and CPU when idle, memory for each session, and the time to the first list
    Footprint,
    /// A bystander's latency beside each kind of bad neighbour
    Neighbours(neighbours::Args),
    /// What an edit and a start cost, with few and with many tools and grants
    Edits(edits::Args),
    /// Writes on one node and on two, and a rate limit across two
    Nodes(load::Timing),
    /// How long a call of a workflow takes
    Workflow,
    /// Many clients, dying upstreams and config edits, with every reply and record checked
    Soak(soak::Args),
    /// Clients that stop sending or reading
    Stalls,
    /// A disk that fills up under the gateway
    FullDisk(full_disk::Args),
    /// The echo server that the others start
    #[command(hide = true)]
    Upstream(upstream::Args),
    /// Keeps one core busy
    #[command(hide = true)]
    Spin { seconds: f64 },
}

/// One thread, so that on two cores the load leaves one to the proxy.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Args { toolcrib, command } = Args::parse();
    match command {
        Command::Speed(args) => speed::compare(&toolcrib, &args).await,
        Command::Scaling(timing) => speed::scaling(&toolcrib, timing).await,
        Command::Footprint => footprint::measure(&toolcrib).await,
        Command::Neighbours(args) => neighbours::run(&toolcrib, &args).await,
        Command::Edits(args) => edits::run(&toolcrib, &args).await,
        Command::Nodes(timing) => nodes::run(&toolcrib, timing).await,
        Command::Workflow => workflow::run(&toolcrib).await,
        Command::Soak(args) => soak::run(&toolcrib, &args).await,
        Command::Stalls => stalls::run(&toolcrib).await,
        Command::FullDisk(args) => full_disk::run(&toolcrib, &args).await,
        Command::Upstream(args) => upstream::serve(args).await,
        Command::Spin { seconds } => neighbours::spin(seconds),
    }
}

fn ensure(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

async fn within<T>(
    limit: Duration,
    what: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let outcome = tokio::time::timeout(limit, work).await;
    outcome.map_err(|_| format!("{what} took more than {limit:.0?}"))?
}

fn percentile(values: impl IntoIterator<Item = f64>, rank: usize) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() * rank / 100).copied().unwrap_or(f64::NAN)
}

fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}
