//! Sums the audit log up over time. Calls are counted from an index alone, and only a bounded
//! sample of records is read for their durations.

use rusqlite::{Connection, params, params_from_iter};
use toolcrib_engine::Status;

use super::variant_at;
use crate::database::{AuditFilter, Bucket, Span};

/// Per bucket. A sample that grows to this size is thinned to half.
const MAX_SAMPLE: usize = 512;

pub(super) fn aggregate(
    db: &Connection,
    filter: &AuditFilter,
    span: Span,
) -> rusqlite::Result<Vec<Bucket>> {
    let (conditions, values) = filter.facet_conditions();
    let mut facets =
        db.prepare(&format!("SELECT id, status, kind = 'call' FROM facets WHERE {conditions}"))?;
    let of_subject = match filter.subject {
        Some(_) => "audit_by_subject WHERE subject = ?6",
        None => "audit_by_facet WHERE ?6 IS NULL",
    };
    let mut records = db.prepare(&format!(
        "SELECT min((time_ms - ?2) / ?4, ?5 - 1), id FROM audit INDEXED BY {of_subject} \
         AND facet = ?1 AND time_ms >= ?2 AND time_ms < ?3"
    ))?;
    let Span { since_ms, until_ms, width_ms, buckets } = span;
    let mut series = span.empty_buckets();
    let mut samples = vec![Sample::default(); series.len()];
    let mut facets = facets.query(params_from_iter(values))?;
    while let Some(facet) = facets.next()? {
        let (id, status): (i64, Status) = (facet.get(0)?, variant_at(facet, 1)?);
        let has_run = facet.get(2)? && matches!(status, Status::Ok | Status::Error);
        let values = params![id, since_ms, until_ms, width_ms, buckets, filter.subject];
        let mut records = records.query(values)?;
        let mut counts = vec![0_u32; series.len()];
        while let Some(record) = records.next()? {
            let index = record.get::<_, u32>(0)? as usize;
            let Some(count) = counts.get_mut(index) else { continue };
            *count += 1;
            if has_run && let Some(sample) = samples.get_mut(index) {
                sample.offer(record.get(1)?);
            }
        }
        series.iter_mut().zip(counts).for_each(|(bucket, count)| bucket.add(status, count));
    }
    let finish = |(bucket, sample): (_, Sample)| with_percentiles(db, bucket, &sample.ids);
    series.into_iter().zip(samples).map(finish).collect()
}

fn with_percentiles(db: &Connection, bucket: Bucket, ids: &[i64]) -> rusqlite::Result<Bucket> {
    let mut durations = db
        .prepare_cached(
            "SELECT duration_ms FROM audit WHERE id IN (SELECT value FROM json_each(?)) \
             AND duration_ms IS NOT NULL",
        )?
        .query_map([toolcrib_json::Json::of(&ids).as_str()], |row| row.get(0))?
        .collect::<rusqlite::Result<Vec<f64>>>()?;
    durations.sort_by(f64::total_cmp);
    let percentile = |percent: usize| {
        durations.get((durations.len() * percent).div_ceil(100).saturating_sub(1)).copied()
    };
    Ok(Bucket { median_ms: percentile(50), p95_ms: percentile(95), ..bucket })
}

/// An evenly spaced sample of a stream of ids of unknown length.
#[derive(Clone, Default)]
struct Sample {
    ids: Vec<i64>,
    offered: u64,
    thinnings: u32,
}

impl Sample {
    fn offer(&mut self, id: i64) {
        if self.offered.trailing_zeros() >= self.thinnings {
            self.ids.push(id);
        }
        self.offered += 1;
        if self.ids.len() == MAX_SAMPLE {
            self.ids = self.ids.iter().copied().step_by(2).collect();
            self.thinnings += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::database::{AuditStore, Sqlite};

    #[tokio::test]
    async fn summing_up_leaves_the_connection_of_calls_alone() {
        let folder = tempfile::tempdir().unwrap();
        let store = Sqlite::open(&folder.path().join("state.db")).unwrap();
        let _held_by_a_call = store.reader.turns.take(&"a".into(), 1).await;
        let span = Span { since_ms: 0, until_ms: 10, width_ms: 5, buckets: 2 };
        let summing = store.series(AuditFilter::default(), span);
        let buckets = tokio::time::timeout(std::time::Duration::from_mins(1), summing).await;
        assert_eq!(buckets.unwrap().unwrap().len(), 2);
    }

    #[test]
    fn a_sample_stays_small_and_even() {
        let mut sample = Sample::default();
        (0..10_000).for_each(|id| sample.offer(id));
        assert_eq!(sample.ids, (0..10_000).step_by(32).collect::<Vec<_>>());
    }

    #[test]
    fn a_sample_is_whole_up_to_511() {
        let mut sample = Sample::default();
        (0..511).for_each(|id| sample.offer(id));
        assert_eq!(sample.ids.len(), 511);
        sample.offer(511);
        assert_eq!(sample.ids.len(), 256);
    }
}
