//! Calls that each wait for their record, while a follower pages through the log.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use tokio::time::sleep;
use toolcrib_json::{Json, Object};

use super::{CALLERS_PER_NODE, WRITER, connect};
use crate::client::{Client, unique};
use crate::cluster::Cluster;
use crate::gateway::WRITE_TOOL;
use crate::workload::{Workload, echo_text, recorded_number};
use crate::{Result, ensure};

/// Short, since a follower can only miss a record while it is at the very end of the log.
const FOLLOW_PAUSE: Duration = Duration::from_millis(10);
/// How long after the last reply the follower may take to see every record.
const CATCH_UP: Duration = Duration::from_secs(10);

pub(super) struct Run {
    pub per_second: f64,
    /// The share of all cores' time in which they were not idle.
    pub busy: f64,
    pub records: usize,
}

/// One node has a follower too, so that its cost does not count against the second node.
pub(super) async fn measure(cluster: &Cluster, duration: Duration) -> Result<Run> {
    let mut writers = connect(cluster, WRITER, CALLERS_PER_NODE).await?;
    let written = OnceCell::<HashSet<u64>>::new();
    let writing = async {
        let warm_up = write_for(&mut writers, duration / 4).await?;
        let (started_at, before) = (Instant::now(), core_ticks()?);
        let calls = write_for(&mut writers, duration).await?;
        let (elapsed, after) = (started_at.elapsed(), core_ticks()?);
        Ok(Run {
            per_second: calls.len() as f64 / elapsed.as_secs_f64(),
            busy: 1.0 - (after.idle - before.idle) / (after.all - before.all),
            records: written.get_or_init(|| warm_up.into_iter().chain(calls).collect()).len(),
        })
    };
    Ok(tokio::try_join!(writing, follow(cluster, &written))?.0)
}

/// Gives the number in each call's arguments.
async fn write_for(writers: &mut [Client], duration: Duration) -> Result<Vec<u64>> {
    let end = Instant::now() + duration;
    let write = async |writer: &mut Client| {
        let mut numbers = Vec::new();
        while Instant::now() < end {
            let number = unique();
            let text = echo_text(number);
            Workload::Echo.check(&writer.call(WRITE_TOOL, &text).await?, &text)?;
            numbers.push(number);
        }
        Result::Ok(numbers)
    };
    Ok(try_join_all(writers.iter_mut().map(write)).await?.concat())
}

/// Asks the nodes in turn, as a load balancer would. `written` is set when the writers are done.
async fn follow(cluster: &Cluster, written: &OnceCell<HashSet<u64>>) -> Result<()> {
    let mut after = Json::of(&0);
    let mut seen = HashSet::new();
    let mut deadline = None;
    for turn in 0.. {
        let records = cluster
            .node(turn)?
            .home
            .next_records(&Object::new().with("kind", "call"), &mut after)
            .await?;
        for record in &records {
            if !recorded_number(record).is_some_and(|number| seen.insert(number)) {
                return Err(
                    format!("the follower saw a strange or repeated record: {record}").into()
                );
            }
        }
        if let Some(written) = written.get().filter(|_| records.is_empty()) {
            ensure(seen.is_subset(written), "the follower saw a call that nobody made")?;
            let missing = written.len() - seen.len();
            if missing == 0 {
                break;
            }
            if Instant::now() > *deadline.get_or_insert(Instant::now() + CATCH_UP) {
                let stored =
                    cluster.node(turn)?.home.each_record(Object::new(), |_| Ok(())).await?;
                let (made, nodes) = (written.len(), cluster.nodes.len());
                let counts = format!("{made} calls on {nodes} nodes have {stored} records");
                return Err(format!("{counts}, and the follower missed {missing}").into());
            }
        }
        sleep(FOLLOW_PAUSE).await;
    }
    Ok(())
}

struct Ticks {
    all: f64,
    idle: f64,
}

/// Of all cores together. Waiting for the disk counts as idle.
fn core_ticks() -> Result<Ticks> {
    let stat = std::fs::read_to_string("/proc/stat")?;
    // User, nice, system, idle, iowait, irq, softirq and steal.
    let fields = stat.split_whitespace().skip(1).take(8);
    let ticks: Vec<f64> = fields.map(|field| Ok(field.parse()?)).collect::<Result<_>>()?;
    Ok(Ticks { all: ticks.iter().sum(), idle: ticks.iter().skip(3).take(2).sum() })
}
