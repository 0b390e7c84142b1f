//! `audit.*`

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::Record;

use super::{Context, Result};
use crate::stores::AuditFilter;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub(crate) struct Page {
    pub records: Vec<Record>,
    /// The newest id in the whole log before this page was read. Follow with `after` from here.
    pub last_id: i64,
}

pub(super) async fn list(context: &Context, filter: AuditFilter) -> Result<Page> {
    let gateway = &context.gateway;
    gateway.gate.audit().flush().await;
    let last_id = gateway.database.last_record().await?;
    Ok(Page { records: gateway.database.records(filter).await?, last_id })
}
