//! `audit.series`

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::invalid;
use super::{Call, Context, Result};
use crate::stores::Bucket;

const MOST_BUCKETS: u32 = 200;

/// Counts and times the calls in the log, in equal stretches of time.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Get {
    /// Where the first bucket starts.
    pub since_ms: i64,
    /// The length of each.
    pub bucket_ms: u32,
    /// How many, up to 200.
    pub buckets: u32,
    pub client: Option<String>,
    pub subject: Option<String>,
    /// A tool id, in which `*` stands for anything.
    pub tool: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Series {
    /// The oldest first, empty ones too.
    pub buckets: Vec<Bucket>,
}

pub(super) async fn get(context: &Context, params: Get) -> Result<Series> {
    let Get { since_ms, bucket_ms, buckets, client, subject, tool } = params;
    if !(1..=MOST_BUCKETS).contains(&buckets) {
        return Err(invalid(Get::METHOD, &format!("buckets: must be 1 to {MOST_BUCKETS}")));
    }
    if bucket_ms == 0 {
        return Err(invalid(Get::METHOD, "bucketMs: must not be 0"));
    }
    let span = since_ms..since_ms.saturating_add(i64::from(bucket_ms) * i64::from(buckets));
    let gateway = &context.gateway;
    gateway.gate.audit().flush().await;
    Ok(Series {
        buckets: gateway.database.series(span, bucket_ms as usize, client, subject, tool).await?,
    })
}
