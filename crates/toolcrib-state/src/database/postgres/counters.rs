//! Tells the other nodes what the rate limits have counted here.

use toolcrib_engine::{Count, StoreError};
use toolcrib_json::Json;

use super::Postgres;
use super::session::json_at;

/// See `on_notification` for what is announced.
const REPORT: &str = "WITH given AS (SELECT * FROM json_populate_recordset(NULL::counters, $1::text::json)), \
    added AS (INSERT INTO counters SELECT key, used, calls, seconds, clock_timestamp() FROM given ORDER BY key \
        ON CONFLICT (key) DO UPDATE SET calls = excluded.calls, at = excluded.at, used = excluded.used + \
        least(used_now(counters), CASE WHEN excluded.calls < counters.calls THEN excluded.calls END)) \
    SELECT announce('counted ' || row_to_json(given)) FROM given";

const TOTALS: &str = "SELECT row_to_json(total)::text FROM \
    (SELECT key, used_now(counters) AS used, calls, seconds FROM counters) AS total WHERE used > 0";

impl Postgres {
    pub async fn report_counts(&self, counts: &[Count]) -> Result<(), StoreError> {
        self.session().await?.execute(REPORT, &[&Json::of(counts).as_str()]).await.map(drop)
    }

    /// What all nodes have reported, less what has drained since.
    pub async fn total_counts(&self) -> Result<Vec<Count>, StoreError> {
        self.session().await?.query(TOTALS, &[]).await?.iter().map(|row| json_at(row, 0)).collect()
    }
}
