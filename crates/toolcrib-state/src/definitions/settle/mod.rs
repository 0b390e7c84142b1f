//! Tells a definition file that is finished from one that another program may still be writing.
//!
//! Half a config can be valid and lack its rules. A file has *settled* once nobody is known to have it
//! open for writing, and it has stood unchanged for a while or is what toolcrib last wrote or used.

mod files;
mod record;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use toolcrib_engine::{Problem, blocking};

use self::files::Version;
pub use self::files::{Files, State};
use self::record::Record;
use crate::config::{Config, ServerSpec};
use crate::home::disk::Text;
use crate::home::{Home, Lock, disk, platform};

/// Leaves a gateway the time to notice the change and apply it, within 3 s in all.
const SETTLE_TIME: Duration = Duration::from_millis(2500);
const WAIT_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(50);

/// Reads a home's config, secrets and toolsets, and judges whether each has settled.
#[derive(Clone)]
pub struct Watch {
    home: Home,
    sightings: Arc<Mutex<HashMap<PathBuf, Sighting>>>,
}

/// Since when a file has been as it is. One that is missing, or dated ahead, cannot say itself.
struct Sighting {
    digest: String,
    modified: Option<SystemTime>,
    since: Instant,
}

impl Watch {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), sightings: Arc::default() }
    }

    /// When a wait that starts now gives up.
    pub fn deadline() -> Instant {
        Instant::now() + WAIT_TIMEOUT
    }

    /// Takes the edit lock at a moment when all files have settled, or fails.
    pub(crate) async fn lock_settled(&self) -> Result<(Lock, Arc<Files>), Problem> {
        let (lock, files) = self.lock(None, Self::deadline()).await?;
        files.require_settled().map(|()| (lock, files))
    }

    /// The same, but at `deadline` it gives the files as they are. Only those that have settled can
    /// then be used, so one that is stuck does not keep anyone from revoking a token.
    pub async fn lock(
        &self,
        in_force: Option<Arc<Config>>,
        deadline: Instant,
    ) -> Result<(Lock, Arc<Files>), Problem> {
        loop {
            let lock = self.home.lock_for_edit().await?;
            let files = self.read(in_force.clone()).await;
            if files.unsettled().is_empty() || Instant::now() >= deadline {
                return Ok((lock, files));
            }
            drop(lock);
            sleep(RETRY).await;
        }
    }

    /// The files as they are now. `in_force` is `None` in a process that is starting.
    pub async fn read(&self, in_force: Option<Arc<Config>>) -> Arc<Files> {
        let watch = self.clone();
        blocking(move || Arc::new(watch.read_now(in_force.as_deref()))).await
    }

    fn read_now(&self, in_force: Option<&Config>) -> Files {
        let (home, record) = (&self.home, Record::read(&self.home));
        let read = |path: &Path| self.read_one(path, record.get(home, path), in_force.is_none());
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
        Files::new(home, versions)
    }

    fn read_one(&self, path: &Path, recorded: Option<&str>, is_starting: bool) -> Version {
        let stamp = || {
            let file = path.metadata().ok()?;
            Some((file.modified().ok()?, file.len(), platform::file_id(&file)))
        };
        let (before, content) = (stamp(), disk::read_bytes(path));
        let has_writer = if content == Ok(None) { Some(false) } else { platform::has_writer(path) };
        let digest = record::digest(&content);
        let age = self.age(path, &digest, before.map(|(modified, ..)| modified));
        // A file that was never in force has nothing to lift, and a first run need not wait for it.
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
        let new = || Sighting { digest: digest.to_owned(), modified, since: Instant::now() };
        let mut sightings = self.sightings.lock();
        let sighting = sightings.entry(path.to_owned()).or_insert_with(new);
        if sighting.digest != digest || sighting.modified != modified {
            *sighting = new();
        }
        let by_date = modified.and_then(|modified| modified.elapsed().ok());
        sighting.since.elapsed().max(by_date.unwrap_or_default())
    }
}

/// Where `config` says that the toolsets are, unless it is the one in force or cannot be read.
fn toolsets_path(config: &Version, in_force: Option<&Config>) -> Option<String> {
    let text = Text::decode(config.content.clone().ok()??, Path::new("")).ok()?.clean;
    if in_force.is_some_and(|config| config.text() == text) {
        return None;
    }
    let document = toml_edit::Document::parse(text).ok()?;
    let named = document.get("server").and_then(|server| server.get("toolsets_path")?.as_str());
    Some(named.map_or_else(|| ServerSpec::default().toolsets_path, str::to_owned))
}

#[cfg(test)]
mod tests;
