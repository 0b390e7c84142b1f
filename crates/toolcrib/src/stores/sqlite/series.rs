//! Sums the audit log up over time. Calls are counted from an index alone, and only a bounded
//! sample of records is read for their durations.

use std::ops::Range;

use rusqlite::{Connection, params};
use toolcrib_engine::{Status, StoreError};

use super::{Sqlite, word_at};
use crate::stores::Bucket;

/// Per bucket. A sample that grows to this size is thinned to half.
const LARGEST_SAMPLE: usize = 512;

impl Sqlite {
    pub(super) async fn sum_up(
        &self,
        span: Range<i64>,
        width_ms: usize,
        client: Option<String>,
        subject: Option<String>,
        tool: Option<String>,
    ) -> Result<Vec<Bucket>, StoreError> {
        let glob = tool.as_deref().map(super::glob);
        self.search(move |db| {
            let start = |start_ms| (Bucket { start_ms, ..Bucket::default() }, Sample::default());
            let mut buckets: Vec<_> = span.clone().step_by(width_ms).map(start).collect();
            let mut facets = db.prepare(
                "SELECT id, status FROM facets WHERE kind = 'call' \
                 AND (?1 IS NULL OR client = ?1) AND (?2 IS NULL OR tool GLOB ?2)",
            )?;
            let of_subject = match subject {
                Some(_) => "audit_by_subject WHERE subject = ?5",
                None => "audit_by_facet WHERE ?5 IS NULL",
            };
            let mut calls = db.prepare(&format!(
                "SELECT (time_ms - ?2) / ?4, id FROM audit INDEXED BY {of_subject} \
                 AND facet = ?1 AND time_ms >= ?2 AND time_ms < ?3"
            ))?;
            let width = i64::try_from(width_ms).unwrap_or(i64::MAX);
            let mut facets = facets.query(params![client, glob])?;
            while let Some(facet) = facets.next()? {
                let status: Status = word_at(facet, 1)?;
                let id: i64 = facet.get(0)?;
                let mut calls = calls.query(params![id, span.start, span.end, width, subject])?;
                while let Some(call) = calls.next()? {
                    let place = call.get::<_, u32>(0)? as usize;
                    let Some((bucket, sample)) = buckets.get_mut(place) else { continue };
                    bucket.calls += 1;
                    bucket.refused += u32::from(matches!(status, Status::Refused | Status::Denied));
                    bucket.failed += u32::from(status == Status::Error);
                    if matches!(status, Status::Ok | Status::Error) {
                        sample.offer(call.get(1)?);
                    }
                }
            }
            buckets.into_iter().map(|(bucket, sample)| timed(db, bucket, &sample.ids)).collect()
        })
        .await
    }
}

fn timed(db: &Connection, bucket: Bucket, ids: &[i64]) -> rusqlite::Result<Bucket> {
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

/// Keeps ids at even steps through however many are offered.
#[derive(Default)]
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
        if self.ids.len() == LARGEST_SAMPLE {
            self.ids = self.ids.iter().copied().step_by(2).collect();
            self.thinnings += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn summing_up_leaves_the_connection_of_calls_alone() {
        let folder = tempfile::tempdir().unwrap();
        let store = Sqlite::open(&folder.path().join("state.db")).unwrap();
        let _held_by_a_call = store.reader.lock().await;
        let summing = store.sum_up(0..10, 5, None, None, None);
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
