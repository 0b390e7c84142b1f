//! `state.db`: the audit log, approvals, token hashes and pinned definitions.

mod approvals;
mod audit;
mod pins;
mod retention;
mod series;
mod sessions;
mod tokens;
mod transfer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rusqlite::types::Type;
use rusqlite::{Connection, ErrorCode, Row, Transaction, TransactionBehavior};
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use toolcrib_engine::StoreError;

pub(crate) use self::transfer::Transfer;
pub(super) use self::transfer::{Rows, Table};
use super::{Backend, word};
use crate::blocking;
use crate::config::AuditSpec;
use crate::platform;
use crate::problem::Problem;

/// Entry `n` takes the database from version `n` to the next. Released entries never change.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];
/// How long a write waits for another process's.
const BUSY_PATIENCE: Duration = Duration::from_secs(5);

/// The database of a gateway that runs alone.
pub(crate) struct Sqlite {
    path: PathBuf,
    writer: Arc<Mutex<Connection>>,
    reader: Arc<Mutex<Connection>>,
    /// Apart, so that a long search of the log holds up no call.
    searcher: Arc<Mutex<Connection>>,
}

impl Sqlite {
    /// Creates or upgrades the database. One that cannot be read is left as it is.
    pub(crate) fn open(path: &Path) -> Result<Self, Problem> {
        if !path.exists() {
            platform::open_private_file(path)
                .map_err(|error| Problem::io("create", path, &error))?;
        }
        let failed = |error| unopened(path, &error);
        let mut writer = connect(path).map_err(failed)?;
        if !migrate(&mut writer).map_err(failed)? {
            let newer = format!("{} was written by a newer toolcrib", path.display());
            return Err(Problem::new(newer).hint("upgrade toolcrib"));
        }
        let shared = |connection| Arc::new(Mutex::new(connection));
        Ok(Self {
            path: path.to_owned(),
            writer: shared(writer),
            reader: shared(connect(path).map_err(failed)?),
            searcher: shared(connect(path).map_err(failed)?),
        })
    }

    /// Runs `work` as one transaction, which is on disk when this returns.
    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.on(&self.writer, |db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let done = work(&transaction)?;
            transaction.commit().map(|()| done)
        })
        .await
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.on(&self.reader, |db| work(db)).await
    }

    async fn search<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.on(&self.searcher, |db| work(db)).await
    }

    async fn on<T: Send + 'static>(
        &self,
        connection: &Arc<Mutex<Connection>>,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let mut connection = connection.clone().lock_owned().await;
        let name = self.path.file_name().unwrap_or_default().display();
        blocking(move || work(&mut connection))
            .await
            .map_err(|error| StoreError(format!("{name}: {error}")))
    }
}

#[async_trait]
impl Backend for Sqlite {
    async fn forget_pins(&self, source: &str) -> Result<(), StoreError> {
        let source = source.to_owned();
        self.write(move |db| {
            // A client's own list goes by `source/client`.
            db.execute("DELETE FROM lists WHERE instr(source || '/', ? || '/') = 1", [&source])?;
            db.execute("DELETE FROM pins WHERE source = ?", [&source]).map(drop)
        })
        .await
    }

    async fn prune(&self, limits: AuditSpec) -> Result<(), StoreError> {
        self.keep_within(limits).await
    }

    async fn outside_version(&self) -> Option<i64> {
        self.on(&self.writer, |db| db.pragma_query_value(None, "data_version", |row| row.get(0)))
            .await
            .ok()
    }

    /// Folds the write-ahead log in, since people copy and replace `state.db` by itself.
    async fn close(&self) {
        let fold = |db: &mut Connection| {
            // Another process's long read must not hold up the end.
            db.busy_timeout(Duration::ZERO)?;
            db.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get("busy"))
        };
        if self.on(&self.writer, fold).await.unwrap_or(true) {
            tracing::warn!("part of {0} is still in {0}-wal; keep both", self.path.display());
        }
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(64);
    // FULL, because an acknowledged decision must survive a power cut too.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216")?;
    Ok(connection)
}

/// Only damage gets the advice to replace the file: a full disk must not cost anyone their log.
fn unopened(path: &Path, error: &rusqlite::Error) -> Problem {
    let problem = Problem::new(format!("cannot open {}: {error}", path.display()));
    problem.hint(match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            "it is damaged: move it away, with its -wal and -shm files if it has any; then \
             restore a backup, or start afresh without tokens, approvals and the log"
        }
        Some(ErrorCode::DatabaseBusy) => "close the program that holds it, and try again",
        Some(ErrorCode::Unknown) | None => "check that it is not another program's database",
        _ => "check that its disk has room, and that you may write to it and to its folder",
    })
}

/// `false` if the database is newer than this build.
fn migrate(connection: &mut Connection) -> rusqlite::Result<bool> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > MIGRATIONS.len() {
        return Ok(false);
    }
    connection.pragma_update(None, "journal_mode", "WAL")?;
    for (next, migration) in (1_u32..).zip(MIGRATIONS).skip(version as usize) {
        let transaction = connection.transaction()?;
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", next)?;
        transaction.commit()?;
    }
    Ok(true)
}

fn word_at<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_value(row.get::<_, String>(column)?.into())
        .map_err(|error| unreadable(column, error))
}

fn json_at<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| unreadable(column, error))
}

fn unreadable(column: usize, error: serde_json::Error) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
}

/// For `GLOB`, of a pattern in which only `*` is special.
fn glob(pattern: &str) -> String {
    pattern.replace('[', "[[]").replace('?', "[?]")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::timed;

    #[test]
    fn only_a_damaged_database_is_to_be_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.db");
        let hint = || Sqlite::open(&path).err().unwrap().hint.unwrap();
        drop(Sqlite::open(&path).unwrap());

        // As on a full disk, SQLite cannot make the files that it keeps beside the database.
        let in_the_way = folder.path().join("state.db-wal");
        std::fs::create_dir(&in_the_way).unwrap();
        assert!(hint().starts_with("check that its disk has room"), "{}", hint());
        std::fs::remove_dir(in_the_way).unwrap();

        connect(&path).unwrap().pragma_update(None, "user_version", 0).unwrap();
        assert!(hint().contains("another program's"), "{}", hint());

        std::fs::write(&path, "something else").unwrap();
        assert!(hint().starts_with("it is damaged"), "{}", hint());
        assert_eq!(std::fs::read(&path).unwrap(), b"something else");
    }

    #[tokio::test]
    async fn a_write_waits_5_seconds_for_another_process() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.db");
        let (store, other) = (Sqlite::open(&path).unwrap(), connect(&path).unwrap());
        other.execute_batch("BEGIN IMMEDIATE").unwrap();
        let (time, written) = timed(store.forget_pins("up")).await;
        assert_eq!(written.unwrap_err().to_string(), "state.db: database is locked");
        assert!(time >= Duration::from_secs(5), "{time:?}");
        assert_eq!(other.pragma_query_value(None, "busy_timeout", |row| row.get(0)), Ok(5000));
    }
}
