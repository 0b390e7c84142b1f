//! Many clients call for minutes, while upstreams are killed and the config is edited.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use tokio::time::{sleep, timeout};
use toolcrib_json::{Json, Object};

use crate::client::{Client, Endpoint, Era, unique};
use crate::cluster::{Cluster, Node};
use crate::gateway::{Home, Size, source_name};
use crate::process::{Process, free_port, kill};
use crate::workload::{Workload, echo_text, recorded_number};
use crate::{Result, ensure, upstream, within};

/// A reply that takes longer counts as lost.
const REPLY_TIMEOUT: Duration = Duration::from_mins(1);
const SAMPLES: u32 = 10;
/// How much memory and descriptors may grow from the run's first half to its last sample.
const MAX_GROWTH: f64 = 1.15;

#[derive(clap::Args)]
#[group(id = "soak")]
pub(crate) struct Args {
    #[arg(long, default_value_t = 600)]
    seconds: u64,
    #[arg(long, default_value_t = 500)]
    clients: usize,
    /// More than one share a PostgreSQL that it starts
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=4))]
    nodes: u8,
}

struct Soak {
    cluster: Cluster,
    upstreams: Vec<upstream::Args>,
    size: Size,
    end: Instant,
    /// Whether each call that was answered has failed, by the number in its arguments.
    answered: RefCell<HashMap<u64, bool>>,
}

fn random(below: usize) -> usize {
    getrandom::u32().unwrap_or_default() as usize % below.max(1)
}

async fn pause(max_ms: usize) {
    sleep(Duration::from_millis(random(max_ms) as u64)).await;
}

pub(crate) async fn run(toolcrib: &Path, args: &Args) -> Result<()> {
    let mut upstreams = Vec::new();
    for era in [Era::Legacy, Era::Modern] {
        for port in [None, Some(free_port()?)] {
            upstreams.push(upstream::Args { era, tools: 100, port, fault: None });
        }
    }
    let mut servers = try_join_all(upstreams.iter().map(|upstream| upstream.start())).await?;
    let size = Size { clients: args.clients, rules: 10 };
    let home = Home::new(toolcrib, &upstreams, size)?;
    let cluster = match args.nodes {
        1 => Cluster::alone(home).await?,
        nodes => Cluster::on_postgres(toolcrib, home, nodes.into(), Duration::ZERO).await?,
    };

    let duration = Duration::from_secs(args.seconds);
    let end = Instant::now() + duration;
    let soak = Soak { cluster, upstreams, size, end, answered: RefCell::default() };
    let clients = try_join_all((0..args.clients).map(|number| soak.call(number)));
    let (_, kills, edits, samples) =
        tokio::try_join!(clients, soak.kill(&mut servers), soak.edit(), soak.sample(duration))?;
    let calls = soak.answered.borrow().len();
    let failed = soak.answered.borrow().values().filter(|&&failed| failed).count();
    let clients = args.clients;
    println!("\n{calls} calls by {clients} clients, through {kills} kills and {edits} edits.");
    println!("{failed} failed; the rest got their own echo.");

    soak.check_log().await?;
    println!("Each has exactly one record, and no call was refused.");
    for (index, samples) in samples.iter().enumerate() {
        check_growth(samples).map_err(|error| format!("node {}: {error}", index + 1))?;
    }
    Ok(())
}

impl Soak {
    fn any_node(&self) -> Result<&Node> {
        self.cluster.node(random(self.cluster.nodes.len()))
    }

    async fn call(&self, number: usize) -> Result<()> {
        let era = if number.is_multiple_of(2) { Era::Legacy } else { Era::Modern };
        // In pairs, so that each node gets both eras.
        let home = &self.cluster.node(number / 2)?.home;
        let endpoint = Endpoint { prefix: "", ..home.endpoint(number) };
        let mut client = Client::connect(endpoint.clone(), era).await?;
        while Instant::now() < self.end {
            pause(500).await;
            // Clients come and go, and leave their sessions open.
            if random(500) == 0 {
                client = Client::connect(endpoint.clone(), era).await?;
            }
            let id = unique();
            let tool = format!("{}__echo", source_name(random(self.upstreams.len())));
            let text = echo_text(id);
            let result = timeout(REPLY_TIMEOUT, client.call(&tool, &text)).await;
            let result = result.map_err(|_| format!("the reply to call {id} was lost"))??;
            let failed = result.get("isError").is_some();
            if !failed {
                Workload::Echo.check(&result, &text)?;
            }
            self.answered.borrow_mut().insert(id, failed);
        }
        Ok(())
    }

    async fn kill(&self, servers: &mut [Option<Process>]) -> Result<usize> {
        let mut kills = 0;
        while Instant::now() < self.end {
            pause(10_000).await;
            let chosen = servers.iter_mut().zip(&self.upstreams).nth(random(self.upstreams.len()));
            if let Some((server @ Some(_), upstream)) = chosen {
                *server = None;
                pause(500).await;
                *server = upstream.start().await?;
                kills += 1;
            } else if let children @ [_, ..] = &*self.any_node()?.gateway.upstreams() {
                kill(&Vec::from_iter(children.get(random(children.len())).copied()));
                kills += 1;
            }
        }
        Ok(kills)
    }

    async fn edit(&self) -> Result<usize> {
        let mut edits = 0;
        while Instant::now() < self.end {
            pause(4000).await;
            if let [Node { home, .. }] = &*self.cluster.nodes {
                let size = Size { clients: self.size.clients + random(10), rules: random(20) };
                home.configure(&self.upstreams, size)?;
                edits += 1;
            } else {
                edits += within(REPLY_TIMEOUT, "an edit", self.edit_shared()).await?;
            }
        }
        Ok(edits)
    }

    /// A hand edit has no effect on a shared store. Any node must be able to undo another's edit.
    async fn edit_shared(&self) -> Result<usize> {
        let rule = self.any_node()?.home.add_rule().await?;
        let client = self.any_node()?.home.add_client().await?;
        pause(4000).await;
        self.any_node()?.home.remove_rule(rule).await?;
        let name = Object::new().with("name", client.as_str());
        let answer = self.any_node()?.home.admin("client.remove", name).await?;
        ensure(answer.get("removed") == Some(Json::of(&true)), "an added client was not there")?;
        Ok(4)
    }

    /// The samples of each node.
    async fn sample(&self, duration: Duration) -> Result<Vec<Vec<[f64; 2]>>> {
        println!("| Second | Calls | Node | Own MiB | Descriptors |\n|--:|--:|--:|--:|--:|");
        let mut samples = vec![Vec::new(); self.cluster.nodes.len()];
        for left in (0..SAMPLES).rev() {
            // A second early, so that the clients are still connected for the last sample.
            let ahead = duration / SAMPLES * left + Duration::from_secs(1);
            sleep(self.end.saturating_duration_since(Instant::now() + ahead)).await;
            let second = duration.saturating_sub(ahead).as_secs();
            let calls = self.answered.borrow().len();
            for ((node, samples), number) in self.cluster.nodes.iter().zip(&mut samples).zip(1..) {
                let (memory, open) = (node.gateway.memory_mib()?, node.gateway.descriptors()?);
                println!("| {second} | {calls} | {number} | {memory:.1} | {open} |");
                samples.push([memory, open as f64]);
            }
        }
        Ok(samples)
    }

    async fn check_log(&self) -> Result<()> {
        // A read's record is on disk within 100 ms.
        sleep(Duration::from_secs(1)).await;
        let mut unrecorded = self.answered.take();
        let check_record = |record: &Json| {
            let id = recorded_number(record);
            let status = record.get("status").and_then(|status| status.to::<String>().ok());
            // The gateway's own refusals have other statuses, and the echo itself never fails.
            let is_expected = matches!(
                (id.and_then(|id| unrecorded.remove(&id)), status.as_deref()),
                (Some(false), Some("ok")) | (Some(true), Some("error" | "unknown"))
            );
            ensure(
                is_expected,
                &format!("a record that is extra, or has the wrong status: {record}"),
            )
        };
        self.any_node()?.home.each_record(Object::new().with("kind", "call"), check_record).await?;
        ensure(unrecorded.is_empty(), &format!("{} calls have no record", unrecorded.len()))
    }
}

fn check_growth(samples: &[[f64; 2]]) -> Result<()> {
    for (index, name) in ["memory", "descriptors"].into_iter().enumerate() {
        let mut values = samples.iter().filter_map(|sample| sample.get(index).copied());
        let early = values.by_ref().take(samples.len() / 2).fold(0.0, f64::max);
        let last = values.next_back().unwrap_or(early);
        ensure(last <= early * MAX_GROWTH, &format!("{name} grew from {early:.1} to {last:.1}"))?;
    }
    Ok(())
}
