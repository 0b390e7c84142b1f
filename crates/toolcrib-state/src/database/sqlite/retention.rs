//! Keeps the database within its age and size, in steps short enough not to hold up a call.

use rusqlite::{Connection, params};
use toolcrib_engine::{StoreError, now_ms};

use super::Sqlite;
use crate::config::AuditSpec;
use crate::database::retention::{MAX_CLOSED_APPROVALS, RECORDS_PER_STEP, REPLY_LINGER_MS, bounds};

impl Sqlite {
    pub(super) async fn enforce_retention(&self, limits: AuditSpec) -> Result<(), StoreError> {
        let (oldest, max_bytes) = bounds(limits);
        self.write(move |db| prune_approvals(db, oldest)).await?;
        let mut pruned = false;
        while self.write(move |db| prune_records(db, oldest, max_bytes)).await? {
            pruned = true;
        }
        if pruned {
            let unused =
                "DELETE FROM facets WHERE NOT EXISTS (SELECT 1 FROM audit WHERE facet = facets.id)";
            self.execute(unused, ()).await?;
        }
        Ok(())
    }
}

fn prune_approvals(db: &Connection, oldest: i64) -> rusqlite::Result<()> {
    let closed_before = now_ms() - REPLY_LINGER_MS;
    db.execute(
        "DELETE FROM approvals WHERE NOT open AND changed_at_ms < ? AND (changed_at_ms < ? OR rowid NOT IN \
         (SELECT rowid FROM approvals WHERE NOT open ORDER BY rowid DESC LIMIT ?))",
        params![closed_before, oldest, MAX_CLOSED_APPROVALS],
    )?;
    db.execute(
        "DELETE FROM replies WHERE NOT EXISTS \
         (SELECT 1 FROM approvals WHERE id = approval AND (open OR changed_at_ms >= ?))",
        [closed_before],
    )?;
    db.execute("DELETE FROM tasks WHERE expires_at_ms <= ?", [now_ms()])?;
    db.execute("DELETE FROM standing WHERE expires_at_ms <= ?", [now_ms()]).map(drop)
}

/// Whether it deleted any.
fn prune_records(db: &Connection, oldest: i64, max_bytes: i64) -> rusqlite::Result<bool> {
    let delete = |before: i64, max: i64| {
        let oldest_first = "SELECT id FROM audit WHERE time_ms < ? ORDER BY time_ms LIMIT ?";
        db.execute(&format!("DELETE FROM audit WHERE id IN ({oldest_first})"), [before, max])
    };
    if delete(oldest, RECORDS_PER_STEP)? > 0 {
        return Ok(true);
    }
    // The other large tables are subtracted, or one big result could push the whole log out.
    let log_bytes: i64 = db.query_one(
        "SELECT (page_count - freelist_count) * page_size \
              - (SELECT coalesce(sum(octet_length(body)), 0) FROM approvals) \
              - (SELECT coalesce(sum(octet_length(body)), 0) FROM replies) \
              - (SELECT coalesce(sum(octet_length(body)), 0) FROM standing) \
              - (SELECT coalesce(sum(octet_length(body)), 0) FROM tasks) \
              - (SELECT coalesce(sum(octet_length(definitions)), 0) FROM pins) \
              - (SELECT coalesce(sum(octet_length(definitions)), 0) FROM lists) \
         FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
        [],
        |row| row.get(0),
    )?;
    // No record is much over 4 KiB, so a step never deletes far more than it must.
    let excess = (log_bytes - max_bytes) / 4096;
    Ok(excess > 0 && delete(i64::MAX, excess.clamp(16, RECORDS_PER_STEP))? > 0)
}
