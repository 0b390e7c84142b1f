//! What can be asked of the audit log, whichever database holds it.

use std::collections::BTreeMap;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Record, RecordKind, Status, StoreError};
use toolcrib_policy::Outcome;

const DEFAULT_PAGE: u32 = 100;
const MAX_PAGE: u32 = 1000;

#[async_trait]
pub trait AuditStore {
    async fn records(&self, filter: AuditFilter) -> Result<Vec<Record>, StoreError>;

    /// The id of the newest record before which no other can still appear, or 0.
    async fn last_record(&self) -> Result<i64, StoreError>;

    /// The tools that `client` has really run since then.
    async fn usage(&self, client: &str, since_ms: i64) -> Result<Vec<Usage>, StoreError>;

    /// Aggregates the records within `span` that match `filter`. The filter's paging is ignored.
    async fn series(&self, filter: AuditFilter, span: Span) -> Result<Vec<Bucket>, StoreError>;

    /// Marks what a gateway was running when it stopped as "outcome unknown".
    async fn recover_records(&self) -> Result<(), StoreError>;
}

/// Gives a page of the audit log, the newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct AuditFilter {
    /// A client's or an operator's name.
    pub client: Option<String>,
    /// The person, or the machine account, behind the client or the operator.
    pub subject: Option<String>,
    /// A tool id, a tool's name as clients see it, or an admin method. `*` stands for anything, and
    /// case is ignored.
    pub tool: Option<String>,
    pub kind: Option<RecordKind>,
    pub outcome: Option<Outcome>,
    pub status: Option<Status>,
    /// Inclusive.
    pub since_ms: Option<i64>,
    /// Exclusive.
    pub until_ms: Option<i64>,
    /// The id of the last record of the page before.
    pub before: Option<i64>,
    /// Only records stored after the one with this id, and in the order they were stored: for
    /// following and for exporting.
    pub after: Option<i64>,
    /// Only these records, to see how unfinished ones ended.
    pub ids: Option<Vec<i64>>,
    /// 100 by default, 1000 at most.
    pub limit: Option<u32>,
}

impl AuditFilter {
    pub(super) fn order(&self) -> &'static str {
        if self.after.is_some() { "audit.id" } else { "time_ms DESC, audit.id DESC" }
    }

    pub(super) fn size(&self) -> u32 {
        self.limit.unwrap_or(DEFAULT_PAGE).min(MAX_PAGE)
    }
}

/// How often a client ran a tool.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub tool: String,
    pub calls: i64,
}

/// A time range, split into a small number of equal buckets. The last one takes the remainder.
#[derive(Clone, Copy)]
pub struct Span {
    pub since_ms: i64,
    pub until_ms: i64,
    pub width_ms: i64,
    pub buckets: u32,
}

impl Span {
    pub(super) fn empty_buckets(self) -> Vec<Bucket> {
        let start = |index| self.since_ms.saturating_add(i64::from(index) * self.width_ms);
        (0..self.buckets)
            .map(|index| Bucket { start_ms: start(index), ..Bucket::default() })
            .collect()
    }
}

/// The records of one stretch of time.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bucket {
    pub start_ms: i64,
    /// All of them, whatever became of them.
    pub calls: u32,
    /// How many have each status, as `audit.list` filters by it. One that none has is left out.
    pub statuses: BTreeMap<String, u32>,
    /// Those that the gateway or a person refused: the statuses `refused` and `denied` together.
    pub refused: u32,
    /// Those that ran and failed: the status `error`.
    pub failed: u32,
    /// How long a tool ran. Above 511 runs, it is that of an even sample of at least 256.
    pub median_ms: Option<f64>,
    /// The 95th percentile of the same.
    pub p95_ms: Option<f64>,
}

impl Bucket {
    pub(super) fn add(&mut self, status: Status, count: u32) {
        if count == 0 {
            return;
        }
        self.calls += count;
        *self.statuses.entry(super::variant_name(&status)).or_default() += count;
        match status {
            Status::Refused | Status::Denied => self.refused += count,
            Status::Error => self.failed += count,
            _ => {}
        }
    }
}
