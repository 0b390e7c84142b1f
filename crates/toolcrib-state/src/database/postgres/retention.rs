//! Keeps the database within its age and size. One node does it at a time.

use toolcrib_engine::{StoreError, now_ms};

use super::Postgres;
use super::session::{Session, lock_key};
use crate::config::AuditSpec;
use crate::database::retention::{MAX_CLOSED_APPROVALS, RECORDS_PER_STEP, REPLY_LINGER_MS, bounds};

/// What a record takes beyond its row: its entries in the indexes.
const INDEX_BYTES: i64 = 120;
const FACETS_PER_STEP: usize = 200;

impl Postgres {
    pub(super) async fn enforce_retention(&self, limits: AuditSpec) -> Result<(), StoreError> {
        let (oldest, max_bytes) = bounds(limits);
        let mut session = self.search_session().await?;
        // Or a node that freezes here would keep the others from pruning.
        session.alter("SET idle_session_timeout = '1min'").await?;
        let claim = "SELECT pg_try_advisory_lock($1)";
        if session.first(claim, &[&lock_key("prune")]).await? != Some(true) {
            return Ok(());
        }
        prune_approvals(&mut session, oldest).await?;
        let mut pruned = delete_oldest(&mut session, oldest, i64::MAX).await?;
        let excess = excess_records(&mut session, max_bytes).await?;
        pruned |= delete_oldest(&mut session, i64::MAX, excess).await?;
        if pruned {
            let unused = "SELECT id FROM facets WHERE NOT EXISTS \
                          (SELECT FROM audit WHERE facet = facets.id OFFSET 0)";
            for some in session.column::<i64>(unused, &[]).await?.chunks(FACETS_PER_STEP) {
                session.execute("SELECT delete_facets($1)", &[&some]).await?;
            }
        }
        let ended = "WITH drained AS (DELETE FROM counters WHERE key IN \
                         (SELECT key FROM counters WHERE used_now(counters) = 0 FOR UPDATE SKIP LOCKED)) \
                     DELETE FROM batches WHERE at < now() - interval '7 days'";
        session.execute(ended, &[]).await?;
        Ok(())
    }
}

async fn prune_approvals(session: &mut Session, oldest: i64) -> Result<(), StoreError> {
    let closed_before = now_ms() - REPLY_LINGER_MS;
    let closed = "DELETE FROM approvals WHERE NOT open AND changed_at_ms < $1 \
                  AND (changed_at_ms < $2 OR id IN \
                  (SELECT id FROM approvals WHERE NOT open ORDER BY position DESC OFFSET $3))";
    session.execute(closed, &[&closed_before, &oldest, &MAX_CLOSED_APPROVALS]).await?;
    let delivered = "DELETE FROM replies WHERE NOT EXISTS \
                 (SELECT FROM approvals WHERE id = approval AND (open OR changed_at_ms >= $1))";
    session.execute(delivered, &[&closed_before]).await?;
    session.execute("DELETE FROM tasks WHERE expires_at_ms <= $1", &[&now_ms()]).await?;
    session.execute("DELETE FROM standing WHERE expires_at_ms <= $1", &[&now_ms()]).await.map(drop)
}

/// Whether it deleted any.
async fn delete_oldest(session: &mut Session, before: i64, max: i64) -> Result<bool, StoreError> {
    let delete = "DELETE FROM audit WHERE id IN \
                  (SELECT id FROM audit WHERE time_ms < $1 ORDER BY time_ms, id LIMIT $2)";
    let mut left = max;
    while left > 0 {
        match session.execute(delete, &[&before, &left.min(RECORDS_PER_STEP)]).await? {
            0 => break,
            deleted => left -= deleted.cast_signed(),
        }
    }
    Ok(left < max)
}

/// Estimates how many records are over the size limit. Files do not shrink when rows are deleted,
/// so the estimate uses the row count and the average size of an even sample.
async fn excess_records(session: &mut Session, max_bytes: i64) -> Result<i64, StoreError> {
    let on_disk: Option<i64> = session.first("SELECT pg_total_relation_size('audit')", &[]).await?;
    if on_disk <= Some(max_bytes) {
        return Ok(0);
    }
    let excess = "SELECT coalesce((SELECT count(*) FROM audit) \
                      - $1 / (avg(pg_column_size(audit.*))::bigint + $2), 0) \
                  FROM audit WHERE id = ANY(ARRAY( \
                      SELECT generate_series(min(id), max(id), (max(id) - min(id)) / 2000 + 1) FROM audit))";
    Ok(session.first(excess, &[&max_bytes, &INDEX_BYTES]).await?.unwrap_or_default())
}
