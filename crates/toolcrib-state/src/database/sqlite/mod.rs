//! `state.db`: the audit log, approvals, token hashes and pinned definitions.

pub(super) mod audit;
mod connection;
mod credentials;
mod damage;
mod integrity;
mod marker;
mod monitor;
mod open;
mod pins;
pub mod recovery;
mod retention;
mod scan;
mod series;
mod transfer;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rusqlite::types::Type;
use rusqlite::{Connection, Params, Row, Transaction, TransactionBehavior};
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use toolcrib_engine::{Problem, StoreError};
use toolcrib_shares::{Pool, caller};

use self::connection::checkpoint_on_close;
use self::damage::Failure;
use self::monitor::Monitor;
pub(crate) use self::open::has_existed;
pub(crate) use self::transfer::{Rows, Table, Transfer};
use super::{Backend, variant_name};
use crate::config::AuditSpec;

/// How long closing waits for an interrupted scan.
const SCAN_END_TIMEOUT: Duration = Duration::from_secs(1);

/// The database of a gateway that runs alone.
pub(crate) struct Sqlite {
    reader: SharedConnection,
    /// A separate connection, so that a long search of the log delays no call.
    search_reader: SharedConnection,
    /// Declared after the readers, so that it closes last and checkpoints the WAL.
    writer: SharedConnection,
    monitor: Arc<Monitor>,
    scanning: Arc<Mutex<()>>,
    /// Sign-in codes are never stored: a restart prints a new link.
    codes: parking_lot::Mutex<crate::tokens::SessionTable>,
}

/// A connection at which callers take turns.
#[derive(Clone)]
struct SharedConnection {
    db: Arc<parking_lot::Mutex<Connection>>,
    turns: Pool,
}

impl SharedConnection {
    fn new(db: Connection) -> Self {
        Self { db: Arc::new(db.into()), turns: Pool::new(1, 1) }
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> T + Send + 'static,
    ) -> T {
        let db = self.db.clone();
        self.turns.run(&caller(), move || work(&mut db.lock())).await
    }
}

impl Sqlite {
    /// Runs one statement as a transaction, and returns how many rows it changed.
    pub(super) async fn execute(
        &self,
        sql: &'static str,
        params: impl Params + Send + 'static,
    ) -> Result<usize, StoreError> {
        self.write(move |db| db.execute(sql, params)).await
    }

    pub(super) async fn select<T: Send + 'static>(
        &self,
        sql: &'static str,
        params: impl Params + Send + 'static,
        read: impl Fn(&Row<'_>) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<Vec<T>, StoreError> {
        self.read(move |db| db.prepare_cached(sql)?.query_map(params, read)?.collect()).await
    }

    /// Runs `work` as one transaction, which is on disk when this returns.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let monitor = self.monitor.clone();
        self.with_writer(move |db| {
            let changes = db.total_changes();
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let done = work(&transaction)?;
            let has_changed = transaction.total_changes() != changes;
            let commits = if has_changed { Monitor::count_commit(&transaction)? } else { None };
            transaction.commit()?;
            if let Some(commits) = commits {
                monitor.committed(db, commits);
            }
            Ok(done)
        })
        .await
    }

    pub(super) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.with_connection(&self.reader, |db| Ok(work(db)?)).await
    }

    pub(super) async fn search<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.with_connection(&self.search_reader, |db| Ok(work(db)?)).await
    }

    /// Runs `work` if the files are still the ones that were opened, and sound.
    async fn with_writer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let monitor = self.monitor.clone();
        self.with_connection(&self.writer, move |db| {
            monitor.inspect(db)?;
            Ok(work(db)?)
        })
        .await
    }

    async fn with_connection<T: Send + 'static>(
        &self,
        connection: &SharedConnection,
        work: impl FnOnce(&mut Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, StoreError> {
        let monitor = self.monitor.clone();
        let outcome = connection.run(move |db| monitor.guard(|| work(db))).await;
        outcome.map_err(|failure| self.error(&failure))
    }

    fn error(&self, failure: &Failure) -> StoreError {
        let name = self.monitor.path.file_name().unwrap_or_default().display();
        StoreError(match failure {
            Failure::Damage(damage) => {
                format!("{name} {damage}; `toolcrib check` says how to recover")
            }
            other => format!("{name}: {other}"),
        })
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        if let (Some(_), Some(writer)) = (self.monitor.damage(), self.writer.db.try_lock()) {
            let _ = checkpoint_on_close(&writer, false);
        }
    }
}

#[async_trait]
impl Backend for Sqlite {
    async fn prune(&self, limits: AuditSpec) -> Result<(), StoreError> {
        self.enforce_retention(limits).await
    }

    async fn data_version(&self) -> Option<i64> {
        self.with_writer(|db| db.query_one("PRAGMA data_version", [], |row| row.get(0))).await.ok()
    }

    fn health(&self) -> Result<(), StoreError> {
        self.monitor.damage().map_or(Ok(()), |damage| Err(self.error(&damage.clone().into())))
    }

    fn damage(&self) -> Option<Problem> {
        self.monitor.damage().map(|damage| damage.problem(&self.monitor.path))
    }

    async fn check_integrity(&self) -> Result<(), Problem> {
        self.check_fully().await
    }

    async fn watch_integrity(&self) {
        self.scan_when_needed().await;
    }

    /// Checkpoints the WAL, because people copy and replace `state.db` without it.
    async fn close(&self) {
        let _ = tokio::time::timeout(SCAN_END_TIMEOUT, self.scanning.lock()).await;
        let checkpoint = |db: &mut Connection| {
            // Another process's long read must not delay the shutdown.
            db.busy_timeout(Duration::ZERO)?;
            db.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get("busy"))
        };
        if self.with_writer(checkpoint).await.unwrap_or(true) && self.monitor.damage().is_none() {
            let path = self.monitor.path.display();
            tracing::warn!("part of {path} is still in {path}-wal; keep both");
        }
    }
}

fn variant_at<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_value(row.get::<_, String>(column)?.into())
        .map_err(|error| unreadable(column, error))
}

pub(super) fn json_at<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| unreadable(column, error))
}

fn unreadable(column: usize, error: serde_json::Error) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::timed;

    use super::*;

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

        std::fs::write(&path, "something else").unwrap();
        assert!(hint().contains("toolcrib store reset"), "{}", hint());
        assert_eq!(std::fs::read(&path).unwrap(), b"something else");
    }

    #[tokio::test]
    async fn a_write_waits_5_seconds_for_another_process() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.db");
        let (store, other) = (Sqlite::open(&path).unwrap(), connection::connect(&path).unwrap());
        other.execute_batch("BEGIN IMMEDIATE").unwrap();
        let (time, written) = timed(store.forget_pins("up")).await;
        assert_eq!(written.unwrap_err().to_string(), "state.db: database is locked");
        assert!(time >= Duration::from_secs(5), "{time:?}");
        assert_eq!(other.pragma_query_value(None, "busy_timeout", |row| row.get(0)), Ok(5000));
    }
}
