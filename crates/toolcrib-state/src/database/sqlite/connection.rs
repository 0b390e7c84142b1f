//! Creates database files, connects to them and migrates their schema.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::damage::{Damage, Failure};
use super::integrity::{self, Depth};
use crate::home::{disk, platform};

/// Entry `n` takes the database from version `n` to the next. Released entries never change.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql"), include_str!("schema-2.sql")];
/// How long a write waits for another process's.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// Appends `suffix` to the file name.
pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Creates the file atomically, so that a crash or a full disk cannot leave an empty one.
pub(super) fn create(path: &Path) -> Result<(), Failure> {
    let temporary = disk::temp_file_beside(path)?.into_temp_path();
    let mut db = Connection::open(&temporary)?;
    db.execute_batch("PRAGMA synchronous = OFF")?;
    migrate(&mut db)?;
    db.close().map_err(|(_, error)| error)?;
    install(temporary, path)
}

pub(super) fn install(temporary: tempfile::TempPath, path: &Path) -> Result<(), Failure> {
    platform::open_private_file(&temporary)?.sync_all()?;
    temporary.persist(path).map_err(|failed| failed.error)?;
    Ok(path.parent().map_or(Ok(()), platform::sync_dir)?)
}

/// Opens a new connection, so that nothing is cached, and checks the database through it.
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

/// Sets whether the last connection to close checkpoints and deletes the WAL.
pub(super) fn checkpoint_on_close(db: &Connection, is_wanted: bool) -> rusqlite::Result<()> {
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !is_wanted).map(drop)
}

fn version(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub(super) fn migrate(db: &mut Connection) -> rusqlite::Result<()> {
    for (next, migration) in (1_u32..).zip(MIGRATIONS).skip(version(db)? as usize) {
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have been first.
        if version(&transaction)? < next {
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", next)?;
        }
        transaction.commit()?;
    }
    db.pragma_update(None, "journal_mode", "WAL")
}
