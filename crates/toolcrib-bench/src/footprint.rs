//! What the gateway costs while nobody calls it.

use std::path::Path;
use std::time::{Duration, Instant};

use tokio::time::sleep;
use toolcrib_json::{Json, Object};

use crate::client::{Client, Era};
use crate::gateway::{Home, Size};
use crate::workload::{LISTED_TOOLS, Workload};
use crate::{Result, ensure, percentile, upstream, workflow};

const STARTS: usize = 9;
const SESSIONS_PER_CLIENT: usize = 1000;
const WORKFLOWS: usize = 500;
const IDLE_TIME: Duration = Duration::from_secs(10);
/// Time for what follows a start. To wait until it is idle would assume the answer.
const SETTLE_TIME: Duration = Duration::from_secs(3);

pub(crate) async fn measure(toolcrib: &Path) -> Result<()> {
    let upstream = upstream::Args::modern_http(LISTED_TOOLS)?;
    let _upstream = upstream.start().await?;
    let home = Home::new(toolcrib, &[upstream], Size::DEFAULT)?;
    // The first run stores the catalog.
    drop(home.serve_ready().await?);

    let mut first_lists = Vec::new();
    let mut idle = Vec::new();
    for _ in 0..STARTS {
        let started_at = Instant::now();
        let gateway = home.serve().await?;
        let mut client = Client::connect(home.endpoint(0), Era::Modern).await?;
        let list = client.request("tools/list", Object::new()).await?;
        first_lists.push(started_at.elapsed().as_secs_f64() * 1e3);
        Workload::List.check(&list, "")?;
        gateway.wait_until_idle().await;
        idle.push(gateway.memory_mib()?);
    }

    let gateway = home.serve().await?;
    Client::connect(home.endpoint(0), Era::Legacy).await?;
    gateway.wait_until_idle().await;
    let before = gateway.memory_kib()?;
    for number in 0..Size::DEFAULT.clients {
        let mut client = Client::new(home.endpoint(number), Era::Legacy).await?;
        for _ in 0..SESSIONS_PER_CLIENT {
            client.open_session().await?;
        }
    }
    let sessions = Size::DEFAULT.clients * SESSIONS_PER_CLIENT;
    let each = gateway.memory_kib()?.saturating_sub(before) as f64 / sessions as f64;

    println!("| What | Figure |\n|---|--:|");
    println!("| Own memory, idle with 1,000 tools | {:.1} MiB |", percentile(idle, 50));
    println!(
        "| From starting the process to the first list, on a stored catalog | {:.0} ms |",
        percentile(first_lists, 50)
    );
    println!("| Memory for each of {sessions} idle legacy sessions | {each:.2} KiB |");
    drop(gateway);
    let share = idle_share(toolcrib).await? * 100.0;
    println!("| CPU, idle with {WORKFLOWS} saved workflows | {share:.1}% of a core |");
    Ok(())
}

async fn idle_share(toolcrib: &Path) -> Result<f64> {
    let home = Home::new(toolcrib, &[], Size::DEFAULT)?;
    let definition = Json::parse(workflow::DEFINITION)?.object().unwrap_or_default();
    for id in (0..WORKFLOWS).map(|number| format!("saved-{number}")) {
        let definition = definition.clone().with("id", id.as_str()).with("name", id.as_str());
        home.save_workflow(&id, Json::from(definition).as_str())?;
    }
    let gateway = home.serve_ready().await?;
    let list = home.admin("tool.list", Object::new().with("source", "workflow")).await?;
    let offered = list.get("tools").and_then(|tools| tools.items()).unwrap_or_default().len();
    ensure(offered == WORKFLOWS, &format!("{offered} of the workflows are tools"))?;
    sleep(SETTLE_TIME).await;
    let before = gateway.cpu_time();
    sleep(IDLE_TIME).await;
    Ok(gateway.cpu_time().saturating_sub(before).div_duration_f64(IDLE_TIME))
}
