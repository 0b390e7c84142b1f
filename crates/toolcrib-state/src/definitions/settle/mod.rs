//! Tells a definition file that is finished from one that another program may still be writing.
//!
//! Half a config can be valid and lack its rules. A file has *settled* once nobody is known to have it
//! open for writing, and it has stood unchanged for a while or is what toolcrib last wrote or used.

mod digests;
mod snapshot;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use toolcrib_engine::{Problem, blocking};

use self::snapshot::Version;
pub use self::snapshot::{FileSnapshot, State};
use crate::config::{Config, ServerSpec};
use crate::home::disk::Text;
use crate::home::{Home, Lock, disk, platform};

/// Leaves a gateway the time to notice the change and apply it, within 3 s in all.
const SETTLE_TIME: Duration = Duration::from_millis(2500);
const WAIT_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// Reads a home's config, secrets and toolsets, and judges whether each has settled.
#[derive(Clone)]
pub struct Debouncer {
    home: Home,
    first_seen: Arc<Mutex<HashMap<PathBuf, FirstSeen>>>,
}

/// When a file was first seen in its present state. Its modification time is no help if it is
/// missing or dated in the future.
struct FirstSeen {
    digest: String,
    modified: Option<SystemTime>,
    since: Instant,
}

impl Debouncer {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), first_seen: Arc::default() }
    }

    /// When a wait that starts now gives up.
    pub fn deadline() -> Instant {
        Instant::now() + WAIT_TIMEOUT
    }

    /// Takes the edit lock at a moment when all files have settled, or fails.
    pub(crate) async fn lock_settled(&self) -> Result<(Lock, Arc<FileSnapshot>), Problem> {
        let (lock, files) = self.lock(None, Self::deadline()).await?;
        files.require_settled().map(|()| (lock, files))
    }

    /// Takes the edit lock once all files have settled, or at `deadline`. Then only the settled
    /// files are usable, but a stuck file cannot keep anyone from revoking a token.
    pub async fn lock(
        &self,
        in_force: Option<Arc<Config>>,
        deadline: Instant,
    ) -> Result<(Lock, Arc<FileSnapshot>), Problem> {
        loop {
            let lock = self.home.lock_for_edit().await?;
            let files = self.read(in_force.clone()).await;
            if files.unsettled().is_empty() || Instant::now() >= deadline {
                return Ok((lock, files));
            }
            drop(lock);
            sleep(RETRY_INTERVAL).await;
        }
    }

    /// The files as they are now. `in_force` is `None` in a process that is starting.
    pub async fn read(&self, in_force: Option<Arc<Config>>) -> Arc<FileSnapshot> {
        let debouncer = self.clone();
        blocking(move || Arc::new(debouncer.read_now(in_force.as_deref()))).await
    }

    fn read_now(&self, in_force: Option<&Config>) -> FileSnapshot {
        let (home, settled) = (&self.home, digests::read(&self.home));
        let recorded = |path: &Path| settled.get(&digests::key(home, path)).map(String::as_str);
        let read = |path: &Path| self.read_one(path, recorded(path), in_force.is_none());
        let config = read(&home.config());
        let toolsets = [
            toolsets_path(&config, in_force),
            in_force.map(|config| config.spec.server.toolsets_path.clone()),
        ];
        let toolsets = toolsets.iter().flatten().filter_map(|path| home.resolve(path).ok());
        let mut versions = BTreeMap::from([(home.config(), config)]);
        for path in toolsets.chain([home.secrets()]) {
            versions.entry(path).or_insert_with_key(|path| read(path));
        }
        FileSnapshot { home: home.clone(), versions: versions.into() }
    }

    fn read_one(&self, path: &Path, recorded: Option<&str>, is_starting: bool) -> Version {
        let stamp = || {
            let file = path.metadata().ok()?;
            Some((file.modified().ok()?, file.len(), platform::file_id(&file)))
        };
        let (before, content) = (stamp(), disk::read_bytes(path));
        let has_writer = if content == Ok(None) { Some(false) } else { platform::has_writer(path) };
        let digest = digests::digest(&content);
        let age = self.age(path, &digest, before.map(|(modified, ..)| modified));
        // A file that was never in force cannot lift a restriction, so a first run need not wait.
        let is_first = is_starting && recorded.is_none() && has_writer == Some(false);
        let state = if stamp() != before {
            State::Writing
        } else if has_writer == Some(true) {
            if age < SETTLE_TIME { State::Writing } else { State::Stuck }
        } else if age >= SETTLE_TIME || recorded == Some(&digest) || is_first {
            State::Settled
        } else {
            State::Recent
        };
        Version { content, state }
    }

    fn age(&self, path: &Path, digest: &str, modified: Option<SystemTime>) -> Duration {
        let new = || FirstSeen { digest: digest.to_owned(), modified, since: Instant::now() };
        let mut first_seen = self.first_seen.lock();
        let seen = first_seen.entry(path.to_owned()).or_insert_with(new);
        if seen.digest != digest || seen.modified != modified {
            *seen = new();
        }
        let by_date = modified.and_then(|modified| modified.elapsed().ok());
        seen.since.elapsed().max(by_date.unwrap_or_default())
    }
}

/// The `toolsets_path` in `config`. `None` if that config is in force already, or is invalid.
fn toolsets_path(config: &Version, in_force: Option<&Config>) -> Option<String> {
    let text = Text::decode(config.content.as_ref().ok()?.as_ref()?, Path::new("")).ok()?.clean;
    if in_force.is_some_and(|config| config.text() == text) {
        return None;
    }
    let document = toml_edit::Document::parse(text).ok()?;
    let named = document.get("server").and_then(|server| server.get("toolsets_path")?.as_str());
    Some(named.map_or_else(|| ServerSpec::default().toolsets_path, str::to_owned))
}

#[cfg(test)]
mod tests;
