//! What operators look up among approvals.

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use toolcrib_engine::{Approval, Standing, StoreError, now_ms};

use super::Postgres;
use super::session::{Params, at, json_at, storable};
use crate::database::approvals::{ApprovalFilter, ApprovalStore, Page, Paging, listed_standing};

#[async_trait]
impl ApprovalStore for Postgres {
    async fn approvals(
        &self,
        filter: ApprovalFilter,
        paging: Paging,
    ) -> Result<Page<Approval>, StoreError> {
        self.page("approvals", filter.test(), &[], paging).await
    }

    async fn count_pending(&self) -> Result<i64, StoreError> {
        let count = "SELECT count(*) FROM approvals WHERE state = 'pending'";
        Ok(self.session().await?.first(count, &[]).await?.unwrap_or_default())
    }

    async fn standing(&self, paging: Paging) -> Result<Page<Standing>, StoreError> {
        self.page("standing", &listed_standing("position", "$1"), &[&now_ms()], paging).await
    }

    async fn standing_scopes(&self, id: &str) -> Result<Vec<String>, StoreError> {
        let select = "SELECT scope FROM standing WHERE starts_with(id || '-', $1::text || '-') \
                      AND coalesce(expires_at_ms > $2, true)";
        self.session().await?.column(select, &[&storable(id), &now_ms()]).await
    }

    async fn revoke_standing(&self, scope: &str) -> Result<(), StoreError> {
        let delete = "DELETE FROM standing WHERE scope = $1";
        self.session().await?.execute(delete, &[&scope]).await.map(drop)
    }

    async fn forget_answers_for(&self, client: &str) -> Result<(), StoreError> {
        let forget = "WITH standing AS (DELETE FROM standing WHERE client = $1) \
                      DELETE FROM approvals WHERE client = $1 AND open AND state <> 'running'";
        self.session().await?.execute(forget, &[&storable(client)]).await.map(drop)
    }
}

impl Postgres {
    /// The bodies of the rows that pass `test`, whose parameters are `values`.
    async fn page<T: DeserializeOwned>(
        &self,
        table: &str,
        test: &str,
        values: Params<'_>,
        paging: Paging,
    ) -> Result<Page<T>, StoreError> {
        let [after, before, bytes, limit] = [1, 2, 3, 4].map(|place| values.len() + place);
        let direction = paging.direction();
        // The first row that does not fit tells of more, and comes without a body.
        let select = format!(
            "SELECT position, CASE WHEN row_number() OVER page <= ${limit} \
                 AND sum(octet_length(body)) OVER page - octet_length(body) < ${bytes} \
                 THEN body END \
             FROM {table} WHERE {test} AND position > ${after} AND position < ${before} \
             WINDOW page AS (ORDER BY position {direction}) \
             ORDER BY position {direction} LIMIT ${limit}::bigint + 1"
        );
        let bounds: Params<'_> = &[&paging.after, &paging.before, &paging.bytes, &paging.limit];
        let mut session = self.session().await?;
        let rows = session.query(&select, &[values, bounds].concat()).await?;
        let count = format!("SELECT count(*) FROM {table} WHERE {test}");
        let total = session.first(&count, values).await?.unwrap_or_default();

        let has_body = |row: &&_| matches!(at::<Option<&str>>(row, 1), Ok(Some(_)));
        let items = rows.iter().take_while(has_body).map(|row| Ok((at(row, 0)?, json_at(row, 1)?)));
        let items = items.collect::<Result<Vec<_>, StoreError>>()?;
        let has_more = rows.len() > items.len();
        Ok(paging.page(items, has_more, total))
    }
}
