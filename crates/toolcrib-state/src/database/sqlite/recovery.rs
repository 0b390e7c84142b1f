//! Replaces a database that is lost or damaged, and keeps whatever is left of it. These functions
//! block. Except for [`rescue`], the caller must hold the edit lock and no gateway may be running.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use tempfile::TempPath;
use toolcrib_engine::{Problem, now_ms};

use super::Sqlite;
use super::connection::{connect_checked, create, install, with_suffix};
use super::damage::Failure;
use super::integrity::{self, Depth};
use super::marker::{DamageReport, Marker};
use crate::home::disk;

/// Starts an empty database. Returns where the old one was moved, if there was one.
pub fn reset(path: &Path) -> Result<Option<PathBuf>, Problem> {
    let check = || {
        let marker = Marker::read(path)?;
        let (db, _) = connect_checked(path, Depth::Full)?;
        marker.iter().try_for_each(|marker| integrity::check_against(&db, marker))
    };
    match check() {
        Err(Failure::Damage(_)) => replace(path, || create(path)),
        Err(failure) => Err(failure.problem(path)),
        Ok(()) => Err(Problem::new(format!("{} is sound, and was left as it is", path.display()))
            .hint("to start afresh all the same, move it away first")),
    }
}

/// Puts a copy of `backup` in place, which may be the database itself. Returns the same as
/// [`reset`].
pub fn restore(path: &Path, backup: &Path) -> Result<Option<PathBuf>, Problem> {
    let copy = || -> Result<_, Failure> {
        backup.metadata()?;
        let (db, _) = connect_checked(backup, Depth::Full)?;
        copy_beside(&db, path)
    };
    let temporary = copy().map_err(|failure| {
        Problem::new(format!("cannot restore {}: {failure}", backup.display()))
            .hint("nothing was changed")
    })?;
    replace(path, || install(temporary, path))
}

/// Saves a database that was deleted, which `db` can read for as long as it stays open.
pub(super) fn rescue(db: &Connection, path: &Path) -> Result<(), Failure> {
    // Without the marker, the whole home is being cleared out.
    if Marker::read(path)?.is_none() {
        return Ok(());
    }
    install(copy_beside(db, path)?, &rescued(path))
}

/// Puts what was [rescued](rescue) in the place of a missing database, if it lacks nothing.
pub(super) fn resume_from_rescue(path: &Path) -> Result<(), Problem> {
    let rescued = rescued(path);
    let is_whole = || {
        let marker = Marker::read(path).ok()??;
        let (db, _) = connect_checked(&rescued, Depth::Critical).ok()?;
        integrity::check_against(&db, &marker).ok()
    };
    if path.symlink_metadata().is_ok() || is_whole().is_none() {
        return Ok(());
    }
    set_aside(path)?;
    fs::rename(&rescued, path).map_err(|error| Problem::io("move", &rescued, &error))?;
    tracing::warn!("{} was deleted while in use, and is back as it was then", path.display());
    Ok(())
}

fn rescued(path: &Path) -> PathBuf {
    path.with_added_extension("rescued")
}

fn copy_beside(db: &Connection, path: &Path) -> Result<TempPath, Failure> {
    let temporary = disk::temp_file_beside(path)?.into_temp_path();
    db.execute("VACUUM INTO CAST(? AS TEXT)", [temporary.as_os_str().as_encoded_bytes()])?;
    Ok(temporary)
}

/// The marker goes last, so that a replacement which is cut short is still noticed.
fn replace(
    path: &Path,
    put_in_place: impl FnOnce() -> Result<(), Failure>,
) -> Result<Option<PathBuf>, Problem> {
    let kept = set_aside(path)?;
    put_in_place().map_err(|failure| failure.problem(path))?;
    for file in [DamageReport::path(path), Marker::path(path)].iter().filter(|file| file.exists()) {
        fs::remove_file(file).map_err(|error| Problem::io("remove", file, &error))?;
    }
    Sqlite::open(path).map(|_| kept)
}

fn set_aside(path: &Path) -> Result<Option<PathBuf>, Problem> {
    let aside = path.with_added_extension(format!("replaced-{}", now_ms()));
    let mut kept = None;
    // Keep the suffixes, so that SQLite can still open the three files as one database.
    for suffix in ["", "-wal", "-shm"] {
        let (from, to) = (with_suffix(path, suffix), with_suffix(&aside, suffix));
        match fs::rename(&from, &to) {
            Ok(()) => kept = kept.or(Some(to)),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(Problem::io("set aside", &from, &error)),
        }
    }
    Ok(kept)
}
