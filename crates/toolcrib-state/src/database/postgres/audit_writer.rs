//! Writes the audit log. Nodes do not wait for each other: `schema-3.sql` says how a reader that
//! follows the log by id still misses nothing.

use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::{Value, json};
use toolcrib_engine::{Record, StoreError};
use toolcrib_json::Json;

use super::Postgres;
use super::session::storable;
use crate::database::variant_name;

/// The numbers of this node's batches. One that was sent and not confirmed counts as lost, so the
/// next takes it back if it was stored after all.
#[derive(Default)]
pub(super) struct Batches {
    sent: AtomicI64,
    confirmed: AtomicI64,
}

impl Postgres {
    /// Only the audit queue's single writer may call this.
    pub(crate) async fn write_batch(&self, records: &[Record]) -> Result<Vec<i64>, StoreError> {
        let Batches { sent, confirmed } = &self.batches;
        let (number, last) =
            (sent.fetch_add(1, Ordering::Relaxed) + 1, confirmed.load(Ordering::Relaxed));
        let put = "SELECT put_batch($1, $2, $3::text::json)";
        let mut session = self.session_of(&self.log_pool).await?;
        let ids = session.first(put, &[&number, &last, &rows(records)]).await?;
        confirmed.store(number, Ordering::Relaxed);
        self.announce_records();
        Ok(ids.unwrap_or_default())
    }
}

/// The argument of `put_records`.
pub(crate) fn rows(records: &[Record]) -> String {
    records.iter().map(row).collect::<Value>().to_string()
}

fn row(record: &Record) -> Value {
    json!({
        "id": record.id,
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
