//! The tables of what a call costs.

use std::path::{Path, PathBuf};

use crate::client::{Client, Era};
use crate::gateway::{Home, Size};
use crate::load::{self, Stats, Timing};
use crate::peers::Proxy;
use crate::process::free_port;
use crate::workload::{LISTED_TOOLS, Workload};
use crate::{Result, ensure, upstream};

#[derive(clap::Args)]
#[group(id = "speed")]
pub(crate) struct Args {
    #[command(flatten)]
    timing: Timing,
    /// Looked for on PATH, but for toolcrib
    #[arg(long, value_delimiter = ',', default_value = "nginx,mcp-proxy,supergateway,toolcrib")]
    proxies: Vec<Proxy>,
    #[arg(long, value_delimiter = ',', default_value = "echo,text,structured,list")]
    workloads: Vec<Workload>,
    #[arg(long, value_delimiter = ',', default_value = "legacy,modern")]
    eras: Vec<Era>,
    /// How the upstream is reached
    #[arg(long, value_delimiter = ',', default_value = "http,stdio")]
    over: Vec<Transport>,
    /// Another toolcrib binary, to measure in the same run
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
}

impl Args {
    fn proxies(&self) -> Vec<Proxy> {
        self.proxies
            .iter()
            .copied()
            .chain(self.baseline.is_some().then_some(Proxy::Baseline))
            .collect()
    }

    /// Those that toolcrib's CPU time is divided by.
    fn yardsticks(&self) -> impl Iterator<Item = Proxy> {
        [Proxy::Nginx].into_iter().chain(self.baseline.is_some().then_some(Proxy::Baseline))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Transport {
    Http,
    Stdio,
}

pub(crate) async fn compare(toolcrib: &Path, args: &Args) -> Result<()> {
    if let Some(path) = &args.baseline {
        ensure(path.is_file(), &format!("there is no binary at {}", path.display()))?;
    }
    let ratios = args.yardsticks().map(|yardstick| format!("toolcrib ÷ {yardstick}"));
    let names: Vec<_> = args.proxies().iter().map(Proxy::to_string).chain(ratios).collect();
    println!("Each cell: CPU µs per call (p50 / p99 latency, ms)\n");
    println!("| Upstream | Era | Workload | {} |", names.join(" | "));
    println!("|---|---|---|{}", "--:|".repeat(names.len()));
    for &over in &args.over {
        for &era in &args.eras {
            for &workload in &args.workloads {
                let cells = cells(args, &row(toolcrib, args, over, era, workload).await?);
                println!("| {over:?} | {} | {workload} | {cells} |", era.version());
            }
        }
    }
    Ok(())
}

/// A cell for each proxy, and one for toolcrib's cost relative to each yardstick's.
fn cells(args: &Args, row: &[Option<Stats>]) -> String {
    let proxies = args.proxies();
    let stats_of = |wanted| *row.get(proxies.iter().position(|proxy| *proxy == wanted)?)?;
    let ratio = |yardstick| {
        Some(format!("{:.2}", stats_of(Proxy::Toolcrib)?.cpu / stats_of(yardstick)?.cpu))
    };
    let cell = |Stats { cpu, p50, p99 }| format!("{cpu:.0} ({:.1} / {:.1})", p50 / 1e3, p99 / 1e3);
    let cells = row.iter().map(|stats| stats.map(cell)).chain(args.yardsticks().map(ratio));
    cells.map(Option::unwrap_or_default).collect::<Vec<_>>().join(" | ")
}

/// `None` for a proxy that cannot serve this row.
async fn row(
    toolcrib: &Path,
    args: &Args,
    over: Transport,
    era: Era,
    workload: Workload,
) -> Result<Vec<Option<Stats>>> {
    let upstream_for = |proxy: &Proxy| -> Result<_> {
        let port = (over == Transport::Http).then(free_port).transpose()?;
        Ok(proxy.upstream_for(upstream::Args { era, tools: LISTED_TOOLS, port, fault: None }))
    };
    let mut runs = Vec::new();
    for _ in 0..args.timing.runs {
        let mut started = Vec::new();
        let mut proxies = Vec::new();
        for proxy in &args.proxies() {
            let baseline = args.baseline.as_deref().filter(|_| *proxy == Proxy::Baseline);
            let binary = baseline.unwrap_or(toolcrib);
            if let Some(upstream) = upstream_for(proxy)? {
                started.push((upstream.start().await?, proxy.start(binary, upstream).await?));
            }
        }
        for (_, running) in &started {
            proxies.push((&running.process, Client::connect(running.endpoint.clone(), era).await?));
        }
        runs.push(load::run(&proxies, workload, args.timing).await?);
    }
    let mut medians = Stats::medians(&runs).into_iter();
    args.proxies()
        .iter()
        .map(|proxy| Ok(upstream_for(proxy)?.and_then(|_| medians.next())))
        .collect()
}

pub(crate) async fn scaling(toolcrib: &Path, timing: Timing) -> Result<()> {
    let cases = [
        (1000, 1000, 100),
        (10_000, 1000, 100),
        (1000, 10_000, 100),
        (1000, 1000, 1000),
        (10_000, 10_000, 1000),
    ];
    let mut runs = Vec::new();
    for _ in 0..timing.runs {
        let mut started = Vec::new();
        let mut gateways = Vec::new();
        for (tools, clients, rules) in cases {
            let upstream = upstream::Args::modern_http(tools)?;
            let server = upstream.start().await?;
            let home = Home::new(toolcrib, &[upstream], Size { clients, rules })?;
            started.push((home.serve_ready().await?, server, home));
        }
        for (gateway, _, home) in &started {
            // An edit is looked at and reported on for a while, which is no part of a call's cost.
            gateway.wait_until_idle().await;
            gateways.push((gateway, Client::connect(home.endpoint(0), Era::Modern).await?));
        }
        runs.push(load::run(&gateways, Workload::Echo, timing).await?);
    }
    println!(
        "| Tools | Clients | Rules about other tools | CPU µs per echo | Change |\n|--:|--:|--:|--:|--:|"
    );
    let costs: Vec<f64> = Stats::medians(&runs).iter().map(|stats| stats.cpu).collect();
    for ((tools, clients, rules), cost) in cases.iter().zip(&costs) {
        let change = (cost / costs.first().unwrap_or(cost) - 1.0) * 100.0;
        println!("| {tools} | {clients} | {rules} | {cost:.0} | {change:+.0}% |");
    }
    Ok(())
}
