//! Checks that a database is whole, and is the one that its home had. Writes nothing.

use rusqlite::{Connection, ErrorCode, OptionalExtension};
use serde::de::IgnoredAny;

use super::damage::{Damage, Failure};
use super::marker::Marker;

/// A database up to this size is always checked in full.
const MAX_SMALL_BYTES: i64 = 2 << 20;
/// The tables that decide what is allowed. None of them grows with the log.
const CRITICAL_TABLES: [&str; 6] = ["settings", "tokens", "sessions", "pins", "lists", "standing"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Critical,
    /// Every page, index and text. It takes as long as reading the whole file.
    Full,
}

/// Returns the depth that was actually checked.
pub(super) fn check(db: &Connection, depth: Depth) -> Result<Depth, Failure> {
    if depth == Depth::Critical && size(db)? > MAX_SMALL_BYTES {
        for table in CRITICAL_TABLES {
            run_check(db, &format!("integrity_check({table})"))?;
            check_texts(db, table)?;
        }
        return Ok(Depth::Critical);
    }
    run_check(db, "integrity_check(1)")?;
    let mut tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?;
    let others = tables.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
    let others = others.iter().map(String::as_str).filter(|name| !CRITICAL_TABLES.contains(name));
    CRITICAL_TABLES.into_iter().chain(others).try_for_each(|table| check_texts(db, table))?;
    Ok(Depth::Full)
}

/// The structure of every page, without comparing the indexes with their tables.
pub(super) fn check_pages(db: &Connection) -> Result<(), Failure> {
    run_check(db, "quick_check(1)")
}

/// In bytes, with what is still in the write-ahead log.
pub(super) fn size(db: &Connection) -> rusqlite::Result<i64> {
    let select = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    db.query_one(select, [], |row| row.get(0))
}

/// Identifies the database and its copies, by a digest of its sealing key.
pub(super) fn id(db: &Connection) -> rusqlite::Result<Option<String>> {
    let select = "SELECT hex(value) FROM settings WHERE name = 'sealing_key'";
    let key: Option<String> = db.query_one(select, [], |row| row.get(0)).optional()?;
    Ok(key.map(|key| format!("{:.32}", toolcrib_engine::digest(&["state.id", &key]))))
}

/// How many transactions have changed it. `None` in what `store copy` makes, until that is used.
///
/// The count is a row of `sqlite_sequence`, whose page each new record rewrites anyway.
pub(super) fn commits(db: &Connection) -> rusqlite::Result<Option<i64>> {
    let select = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'commits'";
    db.query_one(select, [], |row| row.get(0))
}

/// Fails for a different or older database. A backup from `store copy` has no commit count and
/// passes, because somebody restored it on purpose.
pub(super) fn check_against(db: &Connection, marker: &Marker) -> Result<(), Failure> {
    if id(db)?.as_ref() != Some(&marker.id) {
        return Err(Damage::Replaced.into());
    }
    if commits(db)?.is_some_and(|commits| commits < marker.commits) {
        return Err(Damage::Outdated.into());
    }
    Ok(())
}

fn run_check(db: &Connection, pragma: &str) -> Result<(), Failure> {
    let verdict: String =
        db.query_row(&format!("PRAGMA {pragma}"), [], |row| row.get(0)).map_err(schema_failure)?;
    if verdict == "ok" {
        return Ok(());
    }
    let finding = verdict.lines().find(|line| !line.starts_with("***")).unwrap_or_default();
    Err(Damage::Corrupt(finding.to_owned()).into())
}

/// SQLite has no checksums, so it does not notice what is overwritten within a value.
fn check_texts(db: &Connection, table: &str) -> Result<(), Failure> {
    let quoted = table.replace('"', "\"\"");
    let mut select = db.prepare(&format!("SELECT * FROM \"{quoted}\"")).map_err(schema_failure)?;
    let names: Vec<String> = select.column_names().map(str::to_owned).collect();
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        for (index, name) in names.iter().enumerate() {
            let rusqlite::types::ValueRef::Text(text) = row.get_ref(index)? else { continue };
            // An agent or an upstream chooses much of the text, and must not be able to fail this.
            let is_sound = str::from_utf8(text).is_ok_and(|text| match name.as_str() {
                "definitions" if table == "pins" => {
                    serde_json::from_str::<IgnoredAny>(text).is_ok()
                }
                // JSON, in which a zero byte is always escaped.
                "definitions" | "arguments" | "reasons" | "body" => !text.contains('\0'),
                _ => true,
            });
            if !is_sound {
                return Err(Damage::Corrupt(format!("a value in {table}.{name} is garbled")).into());
            }
        }
    }
    Ok(())
}

/// These statements are valid, so SQLite's general error means that a table is gone.
fn schema_failure(error: rusqlite::Error) -> Failure {
    match error.sqlite_error_code() {
        Some(ErrorCode::Unknown) => Damage::Corrupt(error.to_string()).into(),
        _ => error.into(),
    }
}
