//! The processes that a measurement starts, and what `/proc` says of them.

use std::fs::{read_dir, read_link, read_to_string};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tokio::net::TcpStream;

use crate::Result;

const START_TIMEOUT: Duration = Duration::from_mins(1);
/// The unit of times in `/proc`, on every Linux.
const TICK: Duration = Duration::from_millis(10);

/// Killed, with its descendants, when it is dropped.
pub(crate) struct Process {
    pub name: String,
    child: Child,
}

pub(crate) fn free_port() -> Result<u16> {
    Ok(std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

impl Process {
    /// Returns as soon as it accepts a connection.
    pub(crate) async fn listening(command: &mut Command, port: u16) -> Result<Self> {
        let name = command.get_program().display().to_string();
        let child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn();
        let child = child.map_err(|error| format!("{name}: {error}"))?;
        let mut process = Self { name, child };
        let started_at = Instant::now();
        while TcpStream::connect(("127.0.0.1", port)).await.is_err() {
            if process.child.try_wait()?.is_some() || started_at.elapsed() > START_TIMEOUT {
                return Err(format!("{} did not start listening", process.name).into());
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        Ok(process)
    }

    /// User and system time of all its threads and descendants, but for an upstream among those.
    pub(crate) fn cpu_time(&self) -> Duration {
        let ticks = |pid: u32| Some(stat(pid, 14)? + stat(pid, 15)?);
        let own = process_tree(self.child.id()).into_iter().filter(|pid| !is_upstream(*pid));
        TICK * own.filter_map(ticks).sum()
    }

    /// Returns once it has used no more than a tick of CPU in a second.
    pub(crate) async fn wait_until_idle(&self) {
        for _ in 0..START_TIMEOUT.as_secs() {
            let before = self.cpu_time();
            tokio::time::sleep(Duration::from_secs(1)).await;
            if self.cpu_time() <= before + TICK {
                return;
            }
        }
    }

    /// Its own memory. Mapped files do not count, since the system shares and drops those.
    pub(crate) fn memory_kib(&self) -> Result<u64> {
        let status = read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
        Ok(line.ok_or("it has ended")?.trim_end_matches("kB").trim().parse()?)
    }

    pub(crate) fn memory_mib(&self) -> Result<f64> {
        Ok(self.memory_kib()? as f64 / 1024.0)
    }

    pub(crate) fn descriptors(&self) -> Result<usize> {
        Ok(read_dir(format!("/proc/{}/fd", self.child.id()))?.count())
    }

    /// The echo servers that it has started.
    pub(crate) fn upstreams(&self) -> Vec<u32> {
        process_tree(self.child.id()).into_iter().filter(|pid| is_upstream(*pid)).collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        kill(&process_tree(self.child.id()));
        let _ = self.child.wait();
    }
}

pub(crate) fn kill(pids: &[u32]) {
    let mut command = Command::new("sh");
    command.args(["-c", r#"kill -9 "$@""#, "sh"]).args(pids.iter().map(u32::to_string));
    let _ = command.stderr(Stdio::null()).status();
}

fn is_upstream(pid: u32) -> bool {
    read_link(format!("/proc/{pid}/exe")).ok() == std::env::current_exe().ok()
}

/// A field of `/proc/PID/stat`, by its number in proc(5). The second, a name, can hold spaces.
fn stat(pid: u32, field: usize) -> Option<u32> {
    let stat = read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.split(' ').nth(field - 3)?.parse().ok()
}

/// A process and its descendants.
fn process_tree(pid: u32) -> Vec<u32> {
    let all = read_dir("/proc").into_iter().flatten().flatten();
    let all = all.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let parents: Vec<(u32, u32)> = all.filter_map(|child| Some((child, stat(child, 4)?))).collect();
    let mut found = vec![pid];
    let mut searched = 0;
    while let Some(&next) = found.get(searched) {
        found.extend(parents.iter().filter(|(_, parent)| *parent == next).map(|(child, _)| child));
        searched += 1;
    }
    found
}
