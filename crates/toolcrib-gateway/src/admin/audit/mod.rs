//! `audit.*`

pub(super) mod series;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::Record;
use toolcrib_state::database::AuditFilter;

use super::{Context, Result};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub struct Page {
    pub records: Vec<Record>,
    /// The newest id in the whole log before this page was read. Follow with `after` from here.
    pub last_id: i64,
}

pub(super) async fn list(context: &Context, filter: AuditFilter) -> Result<Page> {
    let gateway = &context.gateway;
    gateway.gate.audit().flush().await;
    let last_id = gateway.database.last_record().await?;
    let mut records = gateway.database.records(filter).await?;
    // A value can have become a secret since it was recorded.
    let mask = context.mask();
    for record in &mut records {
        record.arguments = mask.json(record.arguments.clone());
    }
    Ok(Page { records, last_id })
}
