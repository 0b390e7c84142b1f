//! Searches the audit log, and sums it up.

use async_trait::async_trait;
use strum::VariantArray;
use tokio_postgres::Row;
use toolcrib_engine::{Record, Status, StoreError};

use super::Postgres;
use super::session::{Params, Session, at, json_at, storable, unreadable, variant_at};
use crate::database::audit::{AuditFilter, AuditStore, Bucket, Span, Usage};
use crate::database::variant_name;

const RECORDS: &str = "SELECT audit.id, time_ms, kind, facets.client, tool, arguments, \
    arguments_digest, outcome, reasons, approval_id, approved_by, status, duration_ms, \
    result_bytes, parent_id, audit.subject, folder FROM audit JOIN facets ON facets.id = facet";

#[async_trait]
impl AuditStore for Postgres {
    async fn records(&self, filter: AuditFilter) -> Result<Vec<Record>, StoreError> {
        let order = filter.order();
        let select = format!(
            "{RECORDS} WHERE ($1::bigint[] IS NULL OR facet = ANY($1)) \
             AND ($2::text IS NULL OR subject = $2) \
             AND ($3::bigint IS NULL OR time_ms >= $3) AND ($4::bigint IS NULL OR time_ms < $4) \
             AND ($5::bigint IS NULL \
                  OR (time_ms, audit.id) < ((SELECT time_ms FROM audit WHERE id = $5), $5)) \
             AND ($6::bigint IS NULL OR audit.id > $6) AND audit.id <= $9 \
             AND ($7::bigint[] IS NULL OR audit.id = ANY($7)) ORDER BY {order} LIMIT $8"
        );
        let AuditFilter { subject, since_ms, until_ms, before, after, ids, .. } = &filter;
        let (subject, size) = (subject.as_deref().map(storable), i64::from(filter.size()));
        let mut session = self.search_session().await?;
        // On any page, since a follower may go on from the last record that it was shown.
        let settled = settled_id(&mut session).await?;
        let facets = facets(&mut session, &filter).await?;
        let values: Params<'_> =
            &[&facets, &subject, since_ms, until_ms, before, after, ids, &size, &settled];
        let rows = self.control.while_up(session.query(&select, values)).await?;
        rows.iter().map(record_from).collect()
    }

    async fn last_record(&self) -> Result<i64, StoreError> {
        let mut session = self.session().await?;
        let settled = settled_id(&mut session).await?;
        let last = "SELECT coalesce(max(id), 0) FROM audit WHERE id <= $1";
        Ok(session.first(last, &[&settled]).await?.unwrap_or_default())
    }

    async fn usage(&self, client: &str, since_ms: i64) -> Result<Vec<Usage>, StoreError> {
        let select = "SELECT tool, count(*) FROM facets JOIN audit ON facet = facets.id \
                      WHERE client = $1 AND kind = 'call' AND time_ms >= $2 \
                        AND status NOT IN ('refused', 'denied', 'pending') \
                      GROUP BY tool ORDER BY tool";
        let mut session = self.search_session().await?;
        let rows =
            self.control.while_up(session.query(select, &[&storable(client), &since_ms])).await?;
        rows.iter().map(|row| Ok(Usage { tool: at(row, 0)?, calls: at(row, 1)? })).collect()
    }

    async fn series(&self, filter: AuditFilter, span: Span) -> Result<Vec<Bucket>, StoreError> {
        let counts = Status::VARIANTS
            .iter()
            .map(|status| format!("count(*) FILTER (WHERE status = '{}')", variant_name(status)));
        let select = format!(
            "SELECT least((time_ms - $1) / $3, $4::bigint - 1), \
                percentile_disc(ARRAY[0.5, 0.95]::float8[]) WITHIN GROUP (ORDER BY duration_ms) \
                    FILTER (WHERE kind = 'call' AND status IN ('ok', 'error')), {} \
             FROM audit JOIN facets ON facets.id = facet \
             WHERE time_ms >= $1 AND time_ms < $2 AND ($5::bigint[] IS NULL OR facet = ANY($5)) \
               AND ($6::text IS NULL OR subject = $6) GROUP BY 1",
            counts.collect::<Vec<_>>().join(", ")
        );
        let Span { since_ms, until_ms, width_ms, buckets } = span;
        let (length, subject) = (i64::from(buckets), filter.subject.as_deref().map(storable));
        let mut session = self.search_session().await?;
        let facets = facets(&mut session, &filter).await?;
        let values: Params<'_> = &[&since_ms, &until_ms, &width_ms, &length, &facets, &subject];
        let rows = self.control.while_up(session.query(&select, values)).await?;

        let mut buckets = span.empty_buckets();
        for row in &rows {
            let count = |column| u32::try_from(at::<i64>(row, column)?).map_err(unreadable);
            let Some(bucket) = buckets.get_mut(count(0)? as usize) else { continue };
            let durations = at::<Option<Vec<f64>>>(row, 1)?.unwrap_or_default();
            (bucket.median_ms, bucket.p95_ms) =
                (durations.first().copied(), durations.last().copied());
            for (column, &status) in (2..).zip(Status::VARIANTS) {
                bucket.add(status, count(column)?);
            }
        }
        Ok(buckets)
    }

    async fn recover_records(&self) -> Result<(), StoreError> {
        if self.session().await?.first("SELECT abandon_records()", &[]).await? == Some(true) {
            self.announce_records();
        }
        Ok(())
    }
}

/// A separate query, so that the next one sees all that was committed by its end.
async fn settled_id(session: &mut Session) -> Result<i64, StoreError> {
    Ok(session.first("SELECT settled_id()", &[]).await?.unwrap_or_default())
}

/// The ids of the matching facets, or `None` for all. A separate query, so that the planner sees
/// the actual ids. It begins a snapshot, or a record could move to a new facet before it is read.
async fn facets(
    session: &mut Session,
    filter: &AuditFilter,
) -> Result<Option<Vec<i64>>, StoreError> {
    let escape = |text: &str| text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
    let like = |glob: &str| escape(&storable(glob)).replace('*', "%");
    let wanted = [
        filter.client.as_deref().map(|client| storable(client).into_owned()),
        filter.tool.as_deref().map(like),
        filter.kind.as_ref().map(variant_name),
        filter.outcome.as_ref().map(variant_name),
        filter.status.as_ref().map(variant_name),
    ];
    if wanted.iter().all(Option::is_none) {
        return Ok(None);
    }
    // Clients see a tool with `__` for its first dot, and `_` for other punctuation.
    let select = "SELECT id FROM facets WHERE ($1::text IS NULL OR client = $1) \
                  AND ($2::text IS NULL OR tool ILIKE $2 OR regexp_replace( \
                       regexp_replace(tool, '[.]', '__'), '[^A-Za-z0-9-]', '_', 'g') ILIKE $2) \
                  AND ($3::text IS NULL OR kind = $3) \
                  AND ($4::text IS NULL OR outcome = $4) AND ($5::text IS NULL OR status = $5)";
    let [client, tool, kind, outcome, status] = &wanted;
    session.begin("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY").await?;
    session.column(select, &[client, tool, kind, outcome, status]).await.map(Some)
}

fn record_from(row: &Row) -> Result<Record, StoreError> {
    Ok(Record {
        id: at(row, 0)?,
        time_ms: at(row, 1)?,
        kind: variant_at(row, 2)?,
        client: at(row, 3)?,
        tool: at(row, 4)?,
        arguments: json_at(row, 5)?,
        arguments_digest: at(row, 6)?,
        outcome: variant_at(row, 7)?,
        reasons: json_at(row, 8)?,
        approval_id: at(row, 9)?,
        approved_by: at(row, 10)?,
        status: variant_at(row, 11)?,
        duration_ms: at(row, 12)?,
        result_bytes: at(row, 13)?,
        parent_id: at(row, 14)?,
        subject: at(row, 15)?,
        folder: at(row, 16)?,
    })
}
