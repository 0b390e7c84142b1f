//! Writes the audit log. All nodes write under one lock, so ids become visible in order and a
//! reader that follows the log by id misses nothing.

use serde_json::{Value, json};
use toolcrib_engine::{Record, StoreError};
use toolcrib_json::Json;

use super::Postgres;
use super::session::{Session, storable};
use crate::database::variant_name;

const RECORDS_PER_STATEMENT: usize = 1024;

const NEW_IDS: &str = "SELECT nextval('audit_id_seq') FROM generate_series(1, $1::bigint)";

/// A facet that the statement itself adds is seen only in `added`.
const PUT: &str = "WITH given AS (SELECT * FROM json_to_recordset($1::text::json) AS given (\
        id bigint, time_ms bigint, client text, tool text, kind text, outcome text, status text, \
        arguments text, arguments_digest text, reasons text, approval_id text, approved_by text, \
        duration_ms float8, result_bytes bigint, parent_id bigint, subject text, folder text)), \
    found AS (SELECT given.*, facets.id AS facet \
        FROM given LEFT JOIN facets USING (client, tool, kind, outcome, status)), \
    added AS (INSERT INTO facets (client, tool, kind, outcome, status) \
        SELECT DISTINCT client, tool, kind, outcome, status FROM found WHERE facet IS NULL RETURNING *) \
    INSERT INTO audit SELECT found.id, time_ms, coalesce(facet, added.id), arguments, arguments_digest, \
        reasons, approval_id, approved_by, duration_ms, result_bytes, parent_id, subject, this_node(), \
        folder \
    FROM found LEFT JOIN added USING (client, tool, kind, outcome, status) \
    ON CONFLICT (id) DO UPDATE SET facet = excluded.facet, reasons = excluded.reasons, \
        approval_id = excluded.approval_id, approved_by = excluded.approved_by, \
        duration_ms = excluded.duration_ms, result_bytes = excluded.result_bytes";

/// The new records of a batch whose commit was not acknowledged. The writer treats them as lost,
/// and retries or refuses their calls, so they must be deleted if they were stored after all.
#[derive(Clone, Default)]
pub(super) struct InDoubtBatch {
    ids: Vec<i64>,
    /// Ids alone are not enough, because a crashed database can reuse them.
    times: Vec<i64>,
}

impl Postgres {
    /// Begins a transaction that may write to the log.
    pub(crate) async fn begin_recording(&self) -> Result<Session, StoreError> {
        let mut session = self.session().await?;
        session.begin_locked("log").await?;
        Ok(session)
    }

    /// Only the audit queue's single writer may call this.
    pub(crate) async fn write_batch(&self, records: &[Record]) -> Result<Vec<i64>, StoreError> {
        let mut session = self.begin_recording().await?;
        let InDoubtBatch { ids, times } = self.in_doubt.lock().clone();
        if !ids.is_empty() {
            let undo = "DELETE FROM audit WHERE node = this_node() \
                        AND (id, time_ms) IN (SELECT * FROM unnest($1::bigint[], $2::bigint[]))";
            session.execute(undo, &[&ids, &times]).await?;
            // Commit separately, so that at most one batch is in doubt.
            session.commit().await?;
            session.begin_locked("log").await?;
        }
        let mut ids = Vec::new();
        for some in records.chunks(RECORDS_PER_STATEMENT) {
            ids.extend(put_records(&mut session, some).await?);
        }
        let new = records.iter().zip(&ids).filter(|(record, _)| record.id.is_none());
        let (new_ids, times) = new.map(|(record, id)| (*id, record.time_ms)).unzip();
        *self.in_doubt.lock() = InDoubtBatch { ids: new_ids, times };
        session.commit().await?;
        *self.in_doubt.lock() = InDoubtBatch::default();
        Ok(ids)
    }
}

/// Inserts records without an id, and updates those that have one.
pub(crate) async fn put_records(
    session: &mut Session,
    records: &[Record],
) -> Result<Vec<i64>, StoreError> {
    let new: i64 = records.iter().map(|record| i64::from(record.id.is_none())).sum();
    let fresh: Vec<i64> =
        if new > 0 { session.column(NEW_IDS, &[&new]).await? } else { Vec::new() };
    let mut fresh = fresh.into_iter();
    let ids: Vec<i64> =
        records.iter().filter_map(|record| record.id.or_else(|| fresh.next())).collect();
    // One statement cannot write a row twice, so only each record's last version is kept.
    let latest: std::collections::BTreeMap<_, _> = ids.iter().zip(records).collect();
    let rows: Value = latest.into_iter().map(|(id, record)| row(*id, record)).collect();
    session.execute(PUT, &[&rows.to_string()]).await?;
    Ok(ids)
}

fn row(id: i64, record: &Record) -> Value {
    json!({
        "id": id,
        "time_ms": record.time_ms,
        "client": storable(&record.client),
        "tool": storable(&record.tool),
        "kind": variant_name(&record.kind),
        "outcome": variant_name(&record.outcome),
        "status": variant_name(&record.status),
        "arguments": record.arguments.as_str(),
        "arguments_digest": record.arguments_digest,
        "reasons": Json::of(&record.reasons).as_str(),
        "approval_id": record.approval_id,
        "approved_by": record.approved_by.as_deref().map(storable),
        "duration_ms": record.duration_ms,
        "result_bytes": record.result_bytes,
        "parent_id": record.parent_id,
        "subject": record.subject.as_deref().map(storable),
        "folder": record.folder.as_deref().map(storable),
    })
}
