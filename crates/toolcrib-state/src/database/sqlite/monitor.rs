//! Notices what happens to the files of an open database. SQLite does not: it goes on writing to a
//! file that was deleted, and reading from its cache what was overwritten.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension};
use tokio::sync::Notify;

use super::connection::{connect_checked, with_suffix};
use super::damage::{Damage, Failure};
use super::integrity::{self, Depth};
use super::marker::{DamageReport, Marker};
use super::recovery;
use crate::home::platform;

/// SQLite's default: a commit that leaves this many pages in the WAL triggers a checkpoint.
const CHECKPOINT_PAGES: i64 = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    id: (u64, u64),
    size: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    /// By name only: closing a descriptor of one of these files would drop SQLite's locks on it.
    fn of(path: &Path) -> io::Result<Option<Self>> {
        match path.metadata() {
            Ok(file) => Ok(Some(Self {
                id: platform::file_id(&file),
                size: file.len(),
                modified: file.modified().ok(),
            })),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn is_same_file(a: Option<Stamp>, b: Option<Stamp>) -> bool {
    a.map(|stamp| stamp.id) == b.map(|stamp| stamp.id)
}

/// The files as this process last left them, or last found them sound.
struct Known {
    main: Option<Stamp>,
    wal: Option<Stamp>,
    shm: Option<Stamp>,
    marker: Marker,
}

/// Its methods block. Those that take a connection need the writer's.
pub(super) struct Monitor {
    pub path: PathBuf,
    wal: PathBuf,
    shm: PathBuf,
    known: Mutex<Known>,
    /// Never cleared: only a new process uses the database again.
    damage: OnceLock<(Damage, Option<DamageReport>)>,
    /// Notified when a check has skipped the audit log, which then needs a scan.
    pub unchecked: Notify,
}

impl Monitor {
    pub(super) fn new(path: &Path, marker: Marker, checked: Depth) -> io::Result<Self> {
        // SQLite keeps its other files beside the target of a link.
        let target = path.canonicalize()?;
        let (wal, shm) = (with_suffix(&target, "-wal"), with_suffix(&target, "-shm"));
        let known =
            Known { main: Stamp::of(path)?, wal: Stamp::of(&wal)?, shm: Stamp::of(&shm)?, marker };
        let unchecked = Notify::new();
        if checked == Depth::Critical {
            unchecked.notify_one();
        }
        let known = Mutex::new(known);
        Ok(Self { path: path.into(), wal, shm, known, damage: OnceLock::new(), unchecked })
    }

    pub(super) fn damage(&self) -> Option<&Damage> {
        self.damage.get().map(|(damage, _)| damage)
    }

    /// Runs `work` unless the database is damaged, and records any damage that it runs into.
    pub(super) fn guard<T>(&self, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        if let Some(damage) = self.damage() {
            return Err(damage.clone().into());
        }
        work().inspect_err(|failure| {
            if let Failure::Damage(damage) = failure {
                self.record_damage(damage);
            }
        })
    }

    fn record_damage(&self, damage: &Damage) {
        self.damage.get_or_init(|| (damage.clone(), DamageReport::write(&self.path, damage).ok()));
    }

    /// Checks that the files are the same and sound. Only metadata is read, unless it changed.
    pub(super) fn inspect(&self, writer: &Connection) -> Result<(), Failure> {
        let mut known = self.known.lock();
        let (main, wal) = (Stamp::of(&self.path)?, Stamp::of(&self.wal)?);
        let Some(Stamp { size, .. }) = main else {
            // Record it before the rescue, which can take long.
            self.record_damage(&Damage::Deleted);
            if let Err(failure) = recovery::rescue(writer, &self.path) {
                tracing::error!("the deleted {} cannot be rescued: {failure}", self.path.display());
            }
            return Err(Damage::Deleted.into());
        };
        if !is_same_file(main, known.main) {
            return Err(Damage::Replaced.into());
        }
        if !is_same_file(wal, known.wal) {
            // Only this connection can still read the lost WAL, so try a checkpoint. The next start
            // checks whether it worked.
            if main == known.main && wal.is_none_or(|wal| wal.size == 0) {
                let _ = writer.execute_batch("PRAGMA wal_checkpoint(FULL)");
            }
            return Err(Damage::Detached("-wal".to_owned()).into());
        }
        if !is_same_file(Stamp::of(&self.shm)?, known.shm) {
            return Err(Damage::Detached("-shm".to_owned()).into());
        }
        if let Some(damage) = DamageReport::read(&self.path) {
            return Err(damage.into());
        }
        if (main, wal) == (known.main, known.wal) {
            return Ok(());
        }

        let (db, checked) = connect_checked(&self.path, Depth::Critical)?;
        integrity::check_against(&db, &known.marker)?;
        if integrity::commits(&db)?.is_none() {
            return Err(Damage::Replaced.into());
        }
        // A `VACUUM` shrinks it too, but leaves every page there.
        let has_shrunk = known.main.is_some_and(|known| size < known.size);
        if has_shrunk && size < integrity::size(&db)?.cast_unsigned() {
            return Err(Damage::Corrupt("it has been cut short".to_owned()).into());
        }
        if checked == Depth::Critical {
            self.unchecked.notify_one();
        }
        (known.main, known.wal) = (main, wal);
        Ok(())
    }

    /// Increments the commit counter within the current transaction, and returns it.
    pub(super) fn count_commit(writer: &Connection) -> rusqlite::Result<Option<i64>> {
        let update =
            "UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'commits' RETURNING seq";
        writer.prepare_cached(update)?.query_one([], |row| row.get(0)).optional()
    }

    /// Takes note of what this process's own commit has done to the files.
    pub(super) fn committed(&self, writer: &Connection, commits: i64) {
        let mut known = self.known.lock();
        known.marker.commits = commits;
        let _ = known.marker.update(&self.path);
        let (Ok(main), Ok(wal)) = (Stamp::of(&self.path), Stamp::of(&self.wal)) else { return };
        let has_grown = |now: Option<Stamp>, then: Option<Stamp>| {
            let size = |stamp: Option<Stamp>| stamp.map(|stamp| stamp.size);
            is_same_file(now, then) && size(now) >= size(then)
        };
        if has_grown(wal, known.wal) {
            known.wal = wal;
        }
        // A commit writes to the main file only in a checkpoint. Any other change was made by
        // another process.
        let wal_pages =
            || writer.query_one("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get("log"));
        if main != known.main
            && has_grown(main, known.main)
            && wal_pages().is_ok_and(|pages: i64| pages >= CHECKPOINT_PAGES)
        {
            known.main = main;
        }
    }
}
