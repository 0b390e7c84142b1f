//! `audit.series`

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{RecordKind, Status};
use toolcrib_policy::Outcome;
use toolcrib_state::database::{AuditFilter, Bucket, Span};

use crate::admin::{Call, Context, Result};

const MAX_BUCKETS: u32 = 200;

/// Counts and times the calls in the log, in equal stretches of time. It counts the records that
/// `audit.list` gives for the same filters.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Get {
    /// Where the first bucket starts.
    pub since_ms: i64,
    /// Where counting ends, exclusive. By default with the last bucket, which a later time stretches.
    pub until_ms: Option<i64>,
    /// The length of each.
    pub bucket_ms: u32,
    /// How many, up to 200.
    pub buckets: u32,
    pub client: Option<String>,
    pub subject: Option<String>,
    /// As for `audit.list`.
    pub tool: Option<String>,
    /// `call` by default. `all` counts calls and admin changes together.
    pub kind: Option<Kind>,
    pub outcome: Option<Outcome>,
    pub status: Option<Status>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub(crate) enum Kind {
    Call,
    Admin,
    All,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Series {
    /// The oldest first, empty ones too.
    pub buckets: Vec<Bucket>,
}

pub(crate) async fn get(context: &Context, params: Get) -> Result<Series> {
    let Get { since_ms, until_ms, bucket_ms, buckets, .. } = params;
    if !(1..=MAX_BUCKETS).contains(&buckets) {
        return Err(Get::invalid("buckets", &format!("must be 1 to {MAX_BUCKETS}")));
    }
    if bucket_ms == 0 {
        return Err(Get::invalid("bucketMs", "must not be 0"));
    }
    let width_ms = i64::from(bucket_ms);
    let until_ms = until_ms.unwrap_or(since_ms.saturating_add(width_ms * i64::from(buckets)));
    if until_ms.checked_sub(since_ms).is_none() {
        return Err(Get::invalid("untilMs", "is too far from sinceMs"));
    }
    let kind = match params.kind {
        None | Some(Kind::Call) => Some(RecordKind::Call),
        Some(Kind::Admin) => Some(RecordKind::Admin),
        Some(Kind::All) => None,
    };
    let Get { client, subject, tool, outcome, status, .. } = params;
    let filter =
        AuditFilter { client, subject, tool, kind, outcome, status, ..AuditFilter::default() };
    context.gateway.gate.audit().flush().await;
    let span = Span { since_ms, until_ms, width_ms, buckets };
    Ok(Series { buckets: context.gateway.database.series(filter, span).await? })
}
