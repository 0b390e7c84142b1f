//! What an edit through the admin API costs on a small gateway and on a large one.

use std::path::Path;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::gateway::{Home, Size};
use crate::process::Process;
use crate::{Result, grants, millis, percentile, upstream, within};

/// Time for what a gateway does after it has answered.
const AFTERMATH: Duration = Duration::from_millis(500);
const TIMEOUT: Duration = Duration::from_mins(2);

#[derive(clap::Args)]
#[group(id = "edits")]
pub(crate) struct Args {
    /// How many edits of each kind each gateway gets
    #[arg(long, default_value_t = 11, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

#[derive(Clone, Copy, strum::Display)]
enum Edit {
    #[strum(to_string = "Adding a rule")]
    Rule,
    #[strum(to_string = "Adding a client")]
    Client,
    #[strum(to_string = "Updating a toolset")]
    Toolset,
}

struct Subject {
    gateway: Process,
    home: Home,
    /// The CPU time of its first start, and of one on the catalog which that stored.
    starts: (Duration, Duration),
}

impl Subject {
    async fn start(toolcrib: &Path, tools: usize, grants: usize) -> Result<Self> {
        let upstreams = [10, tools - 10].map(upstream::Args::modern_stdio);
        let home = Home::new(toolcrib, &upstreams, Size { clients: 0, ..Size::DEFAULT })?;
        grants::one_each(&home, 0..grants)?;
        let start = async || {
            let gateway = within(TIMEOUT, "a start", home.serve_ready()).await?;
            gateway.wait_until_idle().await;
            Result::Ok(gateway)
        };
        let first = start().await?.cpu_time();
        let gateway = start().await?;
        Ok(Self { starts: (first, gateway.cpu_time()), gateway, home })
    }

    /// Gives its latency in ms.
    async fn edit(&self, edit: Edit) -> Result<f64> {
        let editing = async {
            match edit {
                Edit::Rule => self.home.add_rule().await.map(drop),
                Edit::Client => self.home.add_client().await.map(drop),
                Edit::Toolset => grants::update_toolset(&self.home).await,
            }
        };
        let started_at = Instant::now();
        within(TIMEOUT, "an edit", editing).await?;
        let latency = millis(started_at.elapsed());
        sleep(AFTERMATH).await;
        Ok(latency)
    }
}

pub(crate) async fn run(toolcrib: &Path, &Args { runs }: &Args) -> Result<()> {
    let small = Subject::start(toolcrib, 1000, 10).await?;
    let large = Subject::start(toolcrib, 10_000, 1000).await?;
    println!("| In ms | 1,000 tools, 10 grants | 10,000 tools, 1,000 grants | Ratio |");
    println!("|---|--:|--:|--:|");
    for edit in [Edit::Rule, Edit::Client, Edit::Toolset] {
        // `/proc` counts in ticks longer than a small edit, so it is read around all the turns.
        let before = (small.gateway.cpu_time(), large.gateway.cpu_time());
        let (mut on_small, mut on_large) = (Vec::new(), Vec::new());
        for _ in 0..runs {
            on_small.push(small.edit(edit).await?);
            on_large.push(large.edit(edit).await?);
        }
        let cpu = |subject: &Subject, before| {
            millis(subject.gateway.cpu_time().saturating_sub(before) / runs)
        };
        row(&format!("{edit}: median latency"), percentile(on_small, 50), percentile(on_large, 50));
        row(
            &format!("{edit}: CPU, with what follows"),
            cpu(&small, before.0),
            cpu(&large, before.1),
        );
    }
    row("The first start: CPU", millis(small.starts.0), millis(large.starts.0));
    row("A start on a stored catalog: CPU", millis(small.starts.1), millis(large.starts.1));
    Ok(())
}

fn row(name: &str, small: f64, large: f64) {
    println!("| {name} | {small:.1} | {large:.1} | {:.1} |", large / small);
}
