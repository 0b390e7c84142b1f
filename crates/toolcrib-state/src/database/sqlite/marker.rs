//! Two small files beside `state.db`, from which a lost or replaced database is detected.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use toolcrib_engine::Problem;

use super::damage::Damage;
use crate::home::disk::Access;
use crate::home::{disk, platform};

/// `state.id`: the id of this home's database, and its commit count.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Marker {
    pub id: String,
    /// Never more than the database has on disk.
    pub commits: i64,
}

impl Marker {
    pub(super) fn path(database: &Path) -> PathBuf {
        database.with_extension("id")
    }

    /// `None` if it is missing or garbled.
    pub(super) fn read(database: &Path) -> io::Result<Option<Self>> {
        let mut file = match File::open(Self::path(database)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let mut bytes = Vec::new();
        file.lock_shared()?;
        file.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let Some((id, commits)) = text.trim().split_once(' ') else { return Ok(None) };
        Ok(commits.parse().ok().map(|commits| Self { id: id.into(), commits }))
    }

    pub(super) fn create(&self, database: &Path) -> Result<(), Problem> {
        disk::write(&Self::path(database), self.line().as_bytes(), Access::OwnerOnly)
    }

    /// Writes in place with no fsync. A count that lags only makes detection less sensitive.
    pub(super) fn update(&self, database: &Path) -> io::Result<()> {
        let mut file = File::options().write(true).open(Self::path(database))?;
        file.lock()?;
        file.write_all(self.line().as_bytes())
    }

    /// Always of the same length.
    fn line(&self) -> String {
        format!("{} {:020}\n", self.id, self.commits)
    }
}

/// `state.damaged`: tells other processes, and the next start, that damage was found. The process
/// that found it keeps this locked while it still has the database open.
pub(super) struct DamageReport(#[expect(dead_code, reason = "closing it unlocks")] File);

impl DamageReport {
    pub(super) fn path(database: &Path) -> PathBuf {
        database.with_extension("damaged")
    }

    pub(super) fn write(database: &Path, damage: &Damage) -> io::Result<Self> {
        let mut file = platform::open_private_file(&Self::path(database))?;
        file.lock_shared()?;
        file.set_len(0)?;
        file.write_all(&serde_json::to_vec(damage)?)?;
        Ok(Self(file))
    }

    pub(super) fn read(database: &Path) -> Option<Damage> {
        serde_json::from_slice(&fs::read(Self::path(database)).ok()?).ok()
    }

    /// Whether the process that found the damage still runs.
    pub(super) fn is_held(database: &Path) -> bool {
        File::open(Self::path(database))
            .is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }
}
