//! How many calls a rate limit lets through when they are spread over nodes.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;

use super::{CALLERS_PER_NODE, connect};
use crate::client::{Client, unique};
use crate::cluster::Cluster;
use crate::workload::{Workload, echo_text, refusal};
use crate::{Result, ensure};

/// For each client. An hour is long enough that next to nothing refills during a run.
const CALLS_AN_HOUR: usize = 100;

pub(super) fn table() -> String {
    format!("[[limits]]\ntools = [\"up.echo\"]\ncalls = {CALLS_AN_HOUR}\nseconds = 3600")
}

pub(super) async fn measure(cluster: &Cluster, duration: Duration) -> Result<()> {
    println!("| Under a limit of {CALLS_AN_HOUR} reads an hour, on two nodes | Calls | Passed |");
    println!("|---|--:|--:|");
    let mut connections = connect(cluster, 0, 1).await?;
    let mut outcomes = Vec::new();
    // Each node alone is asked for more than the limit.
    for _ in 0..CALLS_AN_HOUR * 2 {
        for connection in &mut connections {
            outcomes.push(passes(connection).await?);
        }
    }
    row("One caller, alternating between the nodes", &outcomes);

    let mut callers = connect(cluster, 1, CALLERS_PER_NODE).await?;
    let end = Instant::now() + duration;
    let race = async |caller: &mut Client| {
        let mut outcomes = Vec::new();
        while Instant::now() < end {
            outcomes.push(passes(caller).await?);
        }
        Result::Ok(outcomes)
    };
    let outcomes = try_join_all(callers.iter_mut().map(race)).await?.concat();
    row(&format!("{CALLERS_PER_NODE} callers on each node, as fast as they can"), &outcomes);
    Ok(())
}

async fn passes(client: &mut Client) -> Result<bool> {
    let text = echo_text(unique());
    let result = client.call("echo", &text).await?;
    match refusal(&result) {
        None => Workload::Echo.check(&result, &text).map(|()| true),
        Some(refusal) => ensure(refusal.contains("Rate limit"), &refusal).map(|()| false),
    }
}

fn row(name: &str, outcomes: &[bool]) {
    let passed = outcomes.iter().filter(|passed| **passed).count();
    println!("| {name} | {} | {passed} |", outcomes.len());
}
