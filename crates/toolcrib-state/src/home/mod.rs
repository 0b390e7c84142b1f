//! The folder that holds everything toolcrib keeps, and the locks in it.

pub mod disk;
pub mod platform;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ignore::gitignore::Gitignore;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use toolcrib_engine::Problem;

use self::disk::Access;

pub(crate) const CONFIG: &str = "toolcrib.toml";
pub const SECRETS: &str = "secrets.toml";
pub const TOOLSETS: &str = "toolsets/toolsets.json";
pub const TOOLS: &str = "tools";
pub const STATE: &str = "state.db";

/// A home is often in a work tree, with dotfiles or in a project. It names each file, since the
/// folder can hold the user's own too.
const GITIGNORE: &str = "\
# These hold keys and records, or belong to one machine.
/.toolcrib-*
/admin.token
/draft-*.toml
/edit.lock
/gateway.json
/gateway.lock
/gateway.log*
/locks/
/secrets.toml*
/settled.json
/start.lock
/state.damaged
/state.db*
/state.id
/store.joined
";

/// An edit holds its lock for milliseconds, but hundreds can queue.
const LOCK_TIMEOUT: Duration = Duration::from_mins(1);
/// Commands hold the gateway's lock for an instant, to see whether one runs.
const GATEWAY_LOCK_TIMEOUT: Duration = Duration::from_millis(500);
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Clone, Debug)]
pub struct Home {
    path: PathBuf,
    /// Where sources without a `cwd` have their folders, if not in this process's.
    source_folders: Option<PathBuf>,
}

/// Where a running gateway can be reached. It is valid only while the gateway's lock is held.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    pub url: String,
    /// Where this machine's commands call it, without TLS.
    pub command_url: String,
    pub pid: u32,
    /// Shows the gateway that a relay runs on its machine, and so may name a folder there.
    pub local_key: Option<String>,
}

/// Held until dropped, or until the process ends in any way.
pub struct Lock(File);

impl Drop for Lock {
    /// Closing is not enough: a child that is being started has a copy of every descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Home {
    /// `chosen`, or else `~/.toolcrib`.
    pub fn locate(chosen: Option<PathBuf>) -> Result<Self, Problem> {
        let path = expand_tilde(&chosen.unwrap_or_else(|| "~/.toolcrib".into()))?;
        let path = std::path::absolute(&path).map_err(|error| Problem::io("use", &path, &error))?;
        Ok(Self { path, source_folders: None })
    }

    /// Gives sources their own working folders, for an unattended gateway. The folders persist,
    /// because servers keep data there. They lie outside the home, which servers must not enter.
    pub fn with_source_folders(self) -> Result<Self, Problem> {
        let state =
            std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
        let name = format!("{:.12}", toolcrib_engine::digest(&[&self.path.to_string_lossy()]));
        let persistent =
            (state.map(|state| state.join("toolcrib-sources").join(name))).filter(|path| {
                !path.starts_with(&self.path) && platform::create_private_dir(path).is_ok()
            });
        let temporary =
            || tempfile::TempDir::with_prefix("toolcrib-sources-").map(tempfile::TempDir::keep);
        let folders = persistent.map_or_else(temporary, Ok).map_err(|error| {
            Problem::new(format!("cannot make a working folder for the sources: {error}"))
                .hint("set XDG_STATE_HOME to a folder that this user may write to")
        })?;
        Ok(Self { source_folders: Some(folders), ..self })
    }

    pub fn source_folders(&self) -> Option<&Path> {
        self.source_folders.as_deref()
    }

    /// A folder for `source` to start in when it needs a session's, and there is no session yet.
    pub fn empty_folder(&self, source: &str) -> Result<PathBuf, Problem> {
        let home = if self.source_folders.is_some() {
            self.clone()
        } else {
            self.clone().with_source_folders()?
        };
        // No source's name starts with `@`.
        let folder = home.source_folders.unwrap_or_default().join(format!("@{source}"));
        platform::create_private_dir(&folder)
            .map_err(|error| Problem::io("create", &folder, &error))?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn config(&self) -> PathBuf {
        self.path.join(CONFIG)
    }

    pub fn secrets(&self) -> PathBuf {
        self.path.join(SECRETS)
    }

    pub fn admin_token(&self) -> PathBuf {
        self.path.join("admin.token")
    }

    pub fn database(&self) -> PathBuf {
        self.path.join(STATE)
    }

    /// Exists once the home has been a node of a shared store.
    pub fn joined(&self) -> PathBuf {
        self.path.join("store.joined")
    }

    /// Holds the digests of the definition files as they were last written or used.
    pub fn settled(&self) -> PathBuf {
        self.path.join("settled.json")
    }

    fn address(&self) -> PathBuf {
        self.path.join("gateway.json")
    }

    /// A path from the config: `~` is the user's home, and a relative one starts here.
    pub fn resolve(&self, path: &str) -> Result<PathBuf, Problem> {
        Ok(self.path.join(expand_tilde(Path::new(path))?))
    }

    /// Creates the folder. An existing one is made private only if it is empty.
    pub fn create(&self) -> Result<(), Problem> {
        let create = || {
            platform::create_private_dir(&self.path)?;
            if self.path.read_dir()?.next().is_none() {
                platform::make_dir_private(&self.path)?;
            }
            Ok(())
        };
        create().map_err(|error| Problem::io("create", &self.path, &error))
    }

    /// Names its keys and records in its `.gitignore`, unless that has a line for them already.
    pub(crate) fn hide_from_git(&self) -> Result<(), Problem> {
        let path = self.path.join(".gitignore");
        let (rules, _) = Gitignore::new(&path);
        let private = [self.secrets(), self.admin_token(), self.database()];
        if private.iter().all(|file| !rules.matched(file, false).is_none()) {
            return Ok(());
        }
        // The user's own lines come last, and so have the last word.
        let text = match disk::read(&path)? {
            Some(own) => own.with(format!("{GITIGNORE}\n{}", own.clean)).encode(),
            None => GITIGNORE.to_owned(),
        };
        disk::write(&path, text.as_bytes(), Access::AsBefore)
    }

    /// Keeps other processes from changing the definition files.
    pub async fn lock_for_edit(&self) -> Result<Lock, Problem> {
        self.lock("edit.lock", LOCK_TIMEOUT).await?.ok_or_else(|| {
            Problem::new(format!("another process keeps {} locked", self.path.display()))
        })
    }

    /// Takes the lock `name`, which excludes other tasks and processes.
    pub(crate) async fn lock_named(&self, name: &str) -> Result<Lock, Problem> {
        let folder = self.path.join("locks");
        platform::create_private_dir(&folder)
            .map_err(|error| Problem::io("create", &folder, &error))?;
        let file = format!("locks/{:.32}", toolcrib_engine::digest(&[name]));
        let lock = self.lock(&file, LOCK_TIMEOUT).await?;
        lock.ok_or_else(|| Problem::new(format!("another process keeps `{name}` locked")))
    }

    /// Keeps other processes from starting a gateway.
    pub async fn lock_for_start(&self) -> Result<Lock, Problem> {
        let home = self.path.display();
        let busy = || format!("another process is still starting the gateway for {home}");
        self.lock("start.lock", LOCK_TIMEOUT).await?.ok_or_else(|| Problem::new(busy()))
    }

    /// Makes this process the home's one gateway.
    pub async fn lock_for_gateway(&self) -> Result<Lock, Problem> {
        let Some(lock) = self.lock("gateway.lock", GATEWAY_LOCK_TIMEOUT).await? else {
            let place = |Address { url, pid, .. }| format!(" at {url} (process {pid})");
            let at = self.read_address().map(place).unwrap_or_default();
            let running = format!("a gateway for {} is already running{at}", self.path.display());
            let hint = "use that one, stop it, or choose another home with --home";
            return Err(Problem::new(running).hint(hint));
        };
        let _ = std::fs::remove_file(self.address());
        Ok(lock)
    }

    pub fn publish_address(&self, address: &Address) -> Result<(), Problem> {
        let text = toolcrib_json::Json::of(address);
        disk::write(&self.address(), text.as_str().as_bytes(), Access::OwnerOnly)
    }

    /// The gateway that runs on this home, waiting for one that is starting.
    pub async fn running_gateway(&self) -> Option<Address> {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        loop {
            let probe = File::open(self.path.join("gateway.lock")).ok()?.try_lock_shared();
            if !matches!(probe, Err(TryLockError::WouldBlock)) || Instant::now() > deadline {
                return None;
            }
            if let Some(address) = self.read_address() {
                return Some(address);
            }
            sleep(LOCK_RETRY_INTERVAL).await;
        }
    }

    fn read_address(&self) -> Option<Address> {
        serde_json::from_slice(&std::fs::read(self.address()).ok()?).ok()
    }

    async fn lock(&self, name: &str, limit: Duration) -> Result<Option<Lock>, Problem> {
        let path = self.path.join(name);
        let failed = |error| Problem::io("lock", &path, &error);
        let file = platform::open_private_file(&path).map_err(failed)?;
        let deadline = Instant::now() + limit;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Lock(file))),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
                Err(TryLockError::WouldBlock) if Instant::now() > deadline => return Ok(None),
                Err(TryLockError::WouldBlock) => sleep(LOCK_RETRY_INTERVAL).await,
            }
        }
    }
}

pub fn missing_config(home: &Home) -> Problem {
    Problem::new(format!("there is no config at {}", home.config().display()))
        .hint("`toolcrib serve` creates one; --home or TOOLCRIB_HOME chooses another folder")
}

pub fn expand_tilde(path: &Path) -> Result<PathBuf, Problem> {
    let Ok(rest) = path.strip_prefix("~") else { return Ok(path.to_owned()) };
    let home = std::env::home_dir().ok_or_else(|| {
        Problem::new(format!("cannot expand {}: the user has no home folder", path.display()))
            .hint("set HOME, or give a full path")
    })?;
    Ok(home.join(rest))
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::timed;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_edit_waits_a_minute_for_another() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::locate(Some(folder.path().to_owned())).unwrap();
        let _other = home.lock_for_edit().await.unwrap();
        let (time, lock) = timed(home.lock_for_edit()).await;
        assert!(lock.err().unwrap().to_string().starts_with("another process keeps"));
        assert_eq!(time.as_secs(), 60);
    }

    #[tokio::test(start_paused = true)]
    async fn a_lock_ends_though_a_copy_of_its_descriptor_is_open() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::locate(Some(folder.path().to_owned())).unwrap();
        let lock = home.lock_for_edit().await.unwrap();
        let _inherited = lock.0.try_clone().unwrap();
        drop(lock);
        assert_eq!(timed(home.lock_for_edit()).await.0, Duration::ZERO);
    }
}
