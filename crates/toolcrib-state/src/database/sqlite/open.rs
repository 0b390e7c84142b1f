//! Creates, opens and upgrades the database. One that is damaged is left exactly as it is.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};
use toolcrib_engine::Problem;

use super::damage::{Damage, Failure};
use super::integrity::{self, Depth};
use super::marker::{DamageReport, Marker};
use super::recovery;
use crate::home::platform;

/// Entry `n` takes the database from version `n` to the next. Released entries never change.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];
/// How long a write waits for another process's.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Opened {
    pub writer: Connection,
    pub marker: Marker,
    pub checked: Depth,
}

/// Whether there is a database at `path`, or there has been one.
pub(super) fn has_existed(path: &Path) -> bool {
    let traces = [path.to_owned(), Marker::path(path), beside(path, "-wal")];
    traces.iter().any(|trace| trace.symlink_metadata().is_ok())
}

/// The file whose name is that of `path` and then `suffix`.
pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Creates the database only in a home that has never had one.
pub(super) fn open(path: &Path) -> Result<Opened, Problem> {
    let failed = |failure: Failure| failure.problem(path);
    let report = DamageReport::read(path);
    if let Some(damage) = report.as_ref().filter(|_| DamageReport::is_held(path)) {
        return Err(damage.problem(path));
    }
    recovery::resume_from_rescue(path)?;
    if !has_existed(path) {
        create(path).map_err(failed)?;
    }
    // Before the database, which another process may take further meanwhile.
    let known =
        Marker::read(path).map_err(|error| Problem::io("read", &Marker::path(path), &error))?;
    let depth = if report.is_some() { Depth::Full } else { Depth::Vital };
    let (mut writer, checked) = connect_checked(path, depth).map_err(|failure| {
        // For a gateway that runs on it, and has the damaged pages in its cache.
        if let Failure::Damage(damage @ Damage::Corrupt(_)) = &failure {
            let _ = DamageReport::write(path, damage);
        }
        failed(failure)
    })?;
    known.iter().try_for_each(|known| integrity::check_against(&writer, known)).map_err(failed)?;
    if report.is_some() {
        let _ = std::fs::remove_file(DamageReport::path(path));
    }

    migrate(&mut writer).map_err(|error| failed(error.into()))?;
    let marker = identify(&mut writer, known.as_ref(), toolcrib_engine::random()?)
        .map_err(|error| failed(error.into()))?;
    if known.is_none() {
        marker.create(path)?;
    }
    Ok(Opened { writer, marker, checked })
}

/// In one step, so that a crash or a full disk leaves nothing that looks like an emptied database.
pub(super) fn create(path: &Path) -> Result<(), Failure> {
    let draft = draft_for(path)?;
    let mut db = Connection::open(&draft)?;
    db.execute_batch("PRAGMA synchronous = OFF")?;
    migrate(&mut db)?;
    db.close().map_err(|(_, error)| error)?;
    install(draft, path)
}

/// An empty file for its owner alone, which is deleted unless it is [installed](install).
pub(super) fn draft_for(path: &Path) -> std::io::Result<tempfile::TempPath> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    Ok(tempfile::Builder::new().prefix(".toolcrib-").tempfile_in(folder)?.into_temp_path())
}

pub(super) fn install(draft: tempfile::TempPath, path: &Path) -> Result<(), Failure> {
    platform::open_private_file(&draft)?.sync_all()?;
    draft.persist(path).map_err(|failed| failed.error)?;
    Ok(path.parent().map_or(Ok(()), platform::sync_dir)?)
}

/// A new connection, which has nothing cached, to a database that has passed the check.
pub(super) fn connect_checked(path: &Path, depth: Depth) -> Result<(Connection, Depth), Failure> {
    // SQLite takes an empty file for a new database, and deletes its write-ahead log.
    match path.metadata() {
        Ok(file) if file.len() == 0 => return Err(Damage::Emptied.into()),
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(Damage::Missing.into()),
        Err(error) => return Err(error.into()),
        Ok(_) => {}
    }
    let db = connect(path)?;
    match version(&db)? as usize {
        0 => Err(Damage::Corrupt("it is not a toolcrib database".to_owned()).into()),
        version if version > MIGRATIONS.len() => Err(Failure::Newer),
        _ => integrity::check(&db, depth).map(|checked| (db, checked)),
    }
}

/// Closing it changes no file, unless [`checkpoint_on_close`] says so.
pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_CREATE);
    let connection = Connection::open_with_flags(path, flags)?;
    checkpoint_on_close(&connection, false)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    // FULL, because an acknowledged decision must survive a power cut too.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216")?;
    Ok(connection)
}

/// Whether the write-ahead log is folded in and deleted, if `db` is the last connection to close.
pub(super) fn checkpoint_on_close(db: &Connection, is_wanted: bool) -> rusqlite::Result<()> {
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !is_wanted).map(drop)
}

fn version(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn migrate(db: &mut Connection) -> rusqlite::Result<()> {
    for (next, migration) in (1_u32..).zip(MIGRATIONS).skip(version(db)? as usize) {
        let transaction = db.transaction()?;
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", next)?;
        transaction.commit()?;
    }
    db.pragma_update(None, "journal_mode", "WAL")
}

/// Gives the database its id and its count of commits, if it lacks them.
fn identify(
    db: &mut Connection,
    known: Option<&Marker>,
    key: [u8; 32],
) -> rusqlite::Result<Marker> {
    if let (Some(id), Some(commits)) = (integrity::id(db)?, integrity::commits(db)?) {
        return Ok(Marker { id, commits });
    }
    let commits = known.map_or(1, |known| known.commits);
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute("INSERT OR IGNORE INTO settings VALUES ('sealing_key', ?)", [key])?;
    transaction.execute("DELETE FROM sqlite_sequence WHERE name = 'commits'", [])?;
    transaction.execute("INSERT INTO sqlite_sequence VALUES ('commits', ?)", [commits])?;
    transaction.commit()?;
    // Both must be in the main file, or they could not tell that it was overwritten or left alone.
    db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
    Ok(Marker { id: integrity::id(db)?.unwrap_or_default(), commits })
}
