//! Whether nodes add up, on a PostgreSQL that is some way off.

mod limit;
mod writes;

use std::path::Path;
use std::time::Duration;

use futures_util::future::try_join_all;

use crate::client::{Client, Era};
use crate::cluster::Cluster;
use crate::gateway::{Home, Size, client_table};
use crate::load::Timing;
use crate::relay::Relay;
use crate::{Result, percentile, upstream, within};

const ROUND_TRIP: Duration = Duration::from_millis(5);
const CALLERS_PER_NODE: usize = 16;
/// How much longer than planned a measurement may take.
const PATIENCE: Duration = Duration::from_mins(1);
/// The client that may write. Those before it only read.
const WRITER: usize = Size::DEFAULT.clients;

pub(crate) async fn run(toolcrib: &Path, timing: Timing) -> Result<()> {
    let duration = Duration::try_from_secs_f64(timing.seconds)?;
    let limit = duration * 2 + PATIENCE;
    let (mut on_one, mut on_two) = (Vec::new(), Vec::new());
    for _ in 0..timing.runs {
        for (count, runs) in [(1, &mut on_one), (2, &mut on_two)] {
            let cluster = start(toolcrib, count).await?;
            runs.push(within(limit, "writing", writes::measure(&cluster, duration)).await?);
        }
    }
    let round_trip = Relay::measure(ROUND_TRIP)?;
    println!(
        "The database is {round_trip:.2} ms away, and each node has {CALLERS_PER_NODE} callers.\n"
    );
    println!("| Nodes | Writes a second | ÷ one node | Cores busy |\n|--:|--:|--:|--:|");
    let rate = |runs: &[writes::Run]| percentile(runs.iter().map(|run| run.per_second), 50);
    for (count, runs) in [(1, &on_one), (2, &on_two)] {
        let busy = percentile(runs.iter().map(|run| run.busy * 100.0), 50);
        println!(
            "| {count} | {:.0} | {:.2} | {busy:.0}% |",
            rate(runs),
            rate(runs) / rate(&on_one)
        );
    }
    let records: usize = on_one.iter().chain(&on_two).map(|run| run.records).sum();
    println!("\nA follower of the log saw each of the {records} records exactly once.\n");

    let cluster = start(toolcrib, 2).await?;
    within(limit, "calling under a limit", limit::measure(&cluster, duration)).await
}

async fn start(toolcrib: &Path, nodes: usize) -> Result<Cluster> {
    let home = Home::new(toolcrib, &[upstream::Args::modern_stdio(100)], Size::DEFAULT)?;
    home.allow_a_write()?;
    home.append(&client_table(WRITER, "toolsets = [\"builtin-full\"]"))?;
    home.append(&limit::table())?;
    Cluster::on_postgres(toolcrib, home, nodes, ROUND_TRIP).await
}

/// Connections of one client, with `each` to every node.
async fn connect(cluster: &Cluster, client: usize, each: usize) -> Result<Vec<Client>> {
    let endpoints = cluster.nodes.iter().flat_map(|node| vec![node.home.endpoint(client); each]);
    try_join_all(endpoints.map(|endpoint| Client::connect(endpoint, Era::Modern))).await
}
