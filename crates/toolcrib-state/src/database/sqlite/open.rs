//! Opens the database at startup. A damaged one is left exactly as it is.

use std::path::Path;
use std::sync::Arc;

use rusqlite::{Connection, TransactionBehavior};
use toolcrib_engine::Problem;

use super::connection::{
    checkpoint_on_close, connect, connect_checked, create, migrate, with_suffix,
};
use super::damage::{Damage, Failure};
use super::integrity::{self, Depth};
use super::marker::{DamageReport, Marker};
use super::monitor::Monitor;
use super::{Sqlite, recovery};

/// Whether there is a database at `path`, or there has been one.
pub(crate) fn has_existed(path: &Path) -> bool {
    let traces = [path.to_owned(), Marker::path(path), with_suffix(path, "-wal")];
    traces.iter().any(|trace| trace.symlink_metadata().is_ok())
}

impl Sqlite {
    /// Opens and upgrades the database. Creates it only in a home that has never had one.
    pub(crate) fn open(path: &Path) -> Result<Self, Problem> {
        let failed = |failure: Failure| failure.problem(path);
        let report = DamageReport::read(path);
        if let Some(damage) = report.as_ref().filter(|_| DamageReport::is_held(path)) {
            return Err(damage.problem(path));
        }
        recovery::resume_from_rescue(path)?;
        if !has_existed(path) {
            create(path).map_err(failed)?;
        }
        // Read the marker first, because another process may commit in the meantime.
        let known =
            Marker::read(path).map_err(|error| Problem::io("read", &Marker::path(path), &error))?;
        let depth = if report.is_some() { Depth::Full } else { Depth::Critical };
        let (mut writer, checked) = connect_checked(path, depth).map_err(|failure| {
            // Tell a running gateway, whose page cache may hide the damage.
            if let Failure::Damage(damage @ Damage::Corrupt(_)) = &failure {
                let _ = DamageReport::write(path, damage);
            }
            failed(failure)
        })?;
        if let Some(known) = &known {
            integrity::check_against(&writer, known).map_err(failed)?;
        }
        if report.is_some() {
            let _ = std::fs::remove_file(DamageReport::path(path));
        }

        migrate(&mut writer).map_err(|error| failed(error.into()))?;
        let marker = identify(&mut writer, known.as_ref(), toolcrib_engine::random()?)
            .map_err(|error| failed(error.into()))?;
        if known.is_none() {
            marker.create(path)?;
        }
        let shared = super::SharedConnection::new;
        let assemble = || {
            checkpoint_on_close(&writer, true)?;
            Ok(Self {
                reader: shared(connect(path)?),
                search_reader: shared(connect(path)?),
                writer: shared(writer),
                monitor: Arc::new(Monitor::new(path, marker, checked)?),
                scanning: Arc::default(),
                codes: parking_lot::Mutex::default(),
            })
        };
        assemble().map_err(failed)
    }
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
    // Both must be in the main file, to detect that it was overwritten or has lost its WAL.
    db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
    Ok(Marker { id: integrity::id(db)?.unwrap_or_default(), commits })
}
