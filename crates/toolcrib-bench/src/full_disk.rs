//! Fills the disk under a running gateway, tries each kind of request, and makes room again.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::json;
use tempfile::TempDir;
use tokio::time::sleep;
use toolcrib_json::Object;

use crate::client::{Client, Endpoint, Era, unique};
use crate::gateway::{Home, Size};
use crate::workload::{Workload, echo_text, refusal};
use crate::{Result, ensure, upstream};

/// Keeps a mistaken argument from filling a real disk.
const MAX_DISK_BYTES: u64 = 64 << 20;
const TIMEOUT: Duration = Duration::from_secs(90);
const WRITER_TOKEN: &str = "the-token-of-the-client-that-writes";

#[derive(clap::Args)]
#[group(id = "full-disk")]
pub(crate) struct Args {
    /// A folder on a file system of its own, of at most 64 MiB
    disk: PathBuf,
}

pub(crate) async fn run(toolcrib: &Path, Args { disk }: &Args) -> Result<()> {
    let upstream = upstream::Args::modern_http(100)?;
    let _upstream = upstream.start().await?;
    let files = TempDir::new()?;
    let home = Home::within(disk, toolcrib, &[upstream], Size::DEFAULT)?;
    let config = fs::read_to_string(home.config())?
        + &format!("[sources.files]\nroot = {}\nwrite_approval = false\n", json!(files.path()))
        + &format!("[clients.writer]\ntoolsets = \"ALL\"\ntoken = {WRITER_TOKEN:?}\n");
    fs::write(home.config(), &config)?;
    let gateway = home.serve_ready().await?;
    let endpoint = Endpoint { token: Some(WRITER_TOKEN.to_owned()), ..home.endpoint(0) };
    let mut client = Client::connect(endpoint, Era::Modern).await?;
    let memory = gateway.memory_kib()?;

    let filler = disk.join("filler");
    fill(&filler)?;
    println!("| On a full disk | What happens |\n|---|---|");
    let refusal = write(&mut client).await?.ok_or("a write ran without its record")?;
    ensure(fs::read_dir(files.path())?.count() == 0, "a refused write left a file")?;
    println!("| A write | {refusal} |");
    let edit = || home.admin("client.add", Object::new().with("name", "new"));
    let refusal = edit().await.err().ok_or("a change was made without its record")?;
    ensure(fs::read_to_string(home.config())? == config, "a refused change altered the config")?;
    println!("| An operator's change | {refusal} |");
    let started_at = Instant::now();
    let mut reads = 0;
    let refusal = loop {
        match read(&mut client).await? {
            Some(refusal) => break refusal,
            None => reads += 1,
        }
        ensure(started_at.elapsed() < TIMEOUT, "reads went on without their records")?;
        sleep(Duration::from_millis(5)).await;
    };
    println!("| Reads | {reads} ran in {} s. Then: {refusal} |", started_at.elapsed().as_secs());
    println!("| Memory | {} MiB more |", gateway.memory_kib()?.saturating_sub(memory) >> 10);

    fs::remove_file(&filler)?;
    sleep(Duration::from_secs(2)).await;
    let echoes = Object::new().with("tool", "up.echo").with("status", "ok");
    let recorded = home.each_record(echoes.clone(), |_| Ok(())).await?;
    ensure(recorded == reads, "a read has no record")?;
    edit().await?;
    let refusal = read(&mut client).await?.or(write(&mut client).await?);
    ensure(refusal.is_none(), "calls are still refused")?;
    println!(
        "| With room again | All {recorded} are on record, and everything works without a restart |"
    );

    let recorded = home.each_record(echoes.clone(), |_| Ok(())).await?;
    ensure(recorded == reads + 1, "the read with room again has no record")?;
    drop(gateway);
    fill(&filler)?;
    // Either can happen: it depends on whether the start has anything to write.
    let outcome = home.serve().await.map_or_else(|error| error.to_string(), |_| "It starts".into());
    println!("| A start | {} |", outcome.split_whitespace().collect::<Vec<_>>().join(" "));
    fs::remove_file(&filler)?;
    let _gateway = home.serve().await?;
    let kept = home.each_record(echoes, |_| Ok(())).await?;
    ensure(kept == recorded, "a start on the full disk cost records")
}

fn fill(filler: &Path) -> Result<()> {
    let written = io::copy(&mut io::repeat(1).take(MAX_DISK_BYTES), &mut File::create(filler)?);
    if written.is_err_and(|error| error.kind() == io::ErrorKind::StorageFull) {
        return Ok(());
    }
    fs::remove_file(filler)?;
    Err("the disk did not fill up".into())
}

// `read` and `write` return the refusal's message, if the call was refused.

async fn read(client: &mut Client) -> Result<Option<String>> {
    let text = echo_text(unique());
    let result = client.call("echo", &text).await?;
    match refusal(&result) {
        None => Workload::Echo.check(&result, &text).map(|()| None),
        refused => Ok(refused),
    }
}

async fn write(client: &mut Client) -> Result<Option<String>> {
    let arguments = Object::new().with("path", "new.txt").with("content", "new");
    let params = Object::new().with("name", "files__write_file").with("arguments", arguments);
    Ok(refusal(&client.request("tools/call", params).await?))
}
