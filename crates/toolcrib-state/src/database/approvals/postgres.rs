//! Stores approvals and standing approvals in PostgreSQL.

use std::slice;
use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolcrib_engine::{Approval, Insertion, Record, Standing, Store, StoreError, now_ms};
use toolcrib_json::{Json, Object};

use super::{ApprovalFilter, ApprovalStore, Page, Paging, listed_standing};
use crate::database::postgres::Postgres;
use crate::database::postgres::audit_writer::rows;
use crate::database::postgres::session::{Params, at, json_at, storable};
use crate::database::variant_name;

#[async_trait]
impl Store for Postgres {
    async fn write_records(&self, records: Arc<[Record]>) -> Result<Vec<i64>, StoreError> {
        self.write_batch(&records).await
    }

    async fn insert_approval(
        &self,
        approval: &Approval,
        max_pending: usize,
    ) -> Result<Insertion, StoreError> {
        // The database writes the start, `{"record":{"id":1`, once it knows that id.
        let mut rest = Json::of(approval).object().unwrap_or_default();
        let mut record =
            rest.remove("record").and_then(|record| record.object()).unwrap_or_default();
        record.remove("id");
        let members = |object: Object| object.joined(&[], "").replacen('{', ",", 1);
        let row = row(approval, &(members(record) + &members(rest)));
        let max_pending = i64::try_from(max_pending).unwrap_or(i64::MAX);
        let add = "SELECT add_approval($1::text::json, $2::text::json, $3, $4)";
        let values: Params<'_> =
            &[&row, &rows(slice::from_ref(&approval.record)), &max_pending, &now_ms()];
        Ok(match self.session().await?.first(add, values).await? {
            Some(0) => Insertion::Duplicate,
            Some(record @ 1..) => {
                self.announce_records();
                Insertion::Stored(record)
            }
            _ => Insertion::TooMany,
        })
    }

    async fn replace_approval(
        &self,
        next: &Approval,
        standing: &[Standing],
    ) -> Result<bool, StoreError> {
        let reply = next.reply.as_ref().filter(|_| next.open).map(Json::of);
        let standing = standing.iter().map(|grant| {
            let Standing { id, scope, client, expires_at_ms, .. } = grant;
            let body = Json::of(grant);
            json!({"id": id, "scope": scope, "client": client, "expires_at_ms": expires_at_ms, "body": body.as_str()})
        });
        let replace = "SELECT replace_approval($1::text::json, $2::text::json, $3, $4::text::json)";
        let values: Params<'_> = &[
            &row(next, Json::of(next).as_str()),
            &rows(slice::from_ref(&next.record)),
            &reply.as_ref().map(Json::as_str),
            &standing.collect::<Value>().to_string(),
        ];
        let is_stored = self.session().await?.first(replace, values).await? == Some(true);
        self.announce_records();
        Ok(is_stored)
    }

    async fn approval(&self, id: &str) -> Result<Option<Approval>, StoreError> {
        self.approval_where("id = $1", id).await
    }

    async fn open_approval(&self, fingerprint: &str) -> Result<Option<Approval>, StoreError> {
        self.approval_where("open AND fingerprint = $1", fingerprint).await
    }

    async fn last_run(&self, fingerprint: &str) -> Result<Option<Approval>, StoreError> {
        let newest =
            "fingerprint = $1 AND state IN ('finished', 'unknown') ORDER BY position DESC LIMIT 1";
        self.approval_where(newest, fingerprint).await
    }

    async fn open_approvals(&self, time_ms: i64) -> Result<Vec<String>, StoreError> {
        let select = "SELECT id FROM approvals WHERE open AND expires_at_ms <= $1";
        self.session().await?.column(select, &[&time_ms]).await
    }

    async fn pending_approvals(
        &self,
        client: &str,
        subject: Option<&str>,
    ) -> Result<Vec<String>, StoreError> {
        let select = "SELECT id FROM approvals WHERE state = 'pending' AND client = $1 \
                      AND subject IS NOT DISTINCT FROM $2";
        self.session().await?.column(select, &[&client, &subject.map(storable)]).await
    }

    async fn abandoned_approvals(&self) -> Result<Vec<String>, StoreError> {
        let select = "SELECT id FROM approvals WHERE state = 'running' \
                      AND NOT EXISTS (SELECT FROM nodes WHERE nodes.id = node)";
        self.session().await?.column(select, &[]).await
    }

    async fn revoke_standing(&self, scope: &str) -> Result<(), StoreError> {
        let delete = "DELETE FROM standing WHERE scope = $1";
        self.session().await?.execute(delete, &[&scope]).await.map(drop)
    }

    async fn standing_for(
        &self,
        scope: &str,
        time_ms: i64,
    ) -> Result<Option<Standing>, StoreError> {
        let select = "SELECT body FROM standing \
                      WHERE scope = $1 AND coalesce(expires_at_ms > $2, true) \
                      ORDER BY position DESC LIMIT 1";
        let rows = self.session().await?.query(select, &[&scope, &time_ms]).await?;
        rows.first().map(|row| json_at(row, 0)).transpose()
    }
}

#[async_trait]
impl ApprovalStore for Postgres {
    async fn approvals(
        &self,
        filter: ApprovalFilter,
        paging: Paging,
    ) -> Result<Page<Approval>, StoreError> {
        self.page("approvals", filter.condition(), &[], paging).await
    }

    async fn standing(&self, paging: Paging) -> Result<Page<Standing>, StoreError> {
        self.page("standing", &listed_standing("position", "$1"), &[&now_ms()], paging).await
    }

    async fn standing_scopes(&self, id: &str) -> Result<Vec<String>, StoreError> {
        let select = "SELECT scope FROM standing WHERE starts_with(id || '-', $1::text || '-') \
                      AND coalesce(expires_at_ms > $2, true)";
        self.session().await?.column(select, &[&storable(id), &now_ms()]).await
    }
}

/// Its row in `approvals`, as JSON.
fn row(approval: &Approval, body: &str) -> String {
    let Approval { id, revision, fingerprint, state, open, expires_at_ms, record, .. } = approval;
    let row = json!({
        "id": id,
        "revision": revision,
        "fingerprint": fingerprint,
        "client": record.client,
        "state": variant_name(state),
        "open": open,
        "created_at_ms": record.time_ms,
        "changed_at_ms": now_ms(),
        "expires_at_ms": expires_at_ms,
        "body": body,
        "subject": record.subject.as_deref().map(storable),
    });
    row.to_string()
}

impl Postgres {
    async fn approval_where(
        &self,
        condition: &str,
        value: &str,
    ) -> Result<Option<Approval>, StoreError> {
        let select = format!(
            "SELECT approvals.body, replies.body \
             FROM approvals LEFT JOIN replies ON approval = id WHERE {condition}"
        );
        let rows = self.session().await?.query(&select, &[&storable(value)]).await?;
        let with_reply = |row| Ok(Approval { reply: json_at(row, 1)?, ..json_at(row, 0)? });
        rows.first().map(with_reply).transpose()
    }

    /// The bodies of the rows that meet `condition`, whose parameters are `values`.
    async fn page<T: DeserializeOwned>(
        &self,
        table: &str,
        condition: &str,
        values: Params<'_>,
        paging: Paging,
    ) -> Result<Page<T>, StoreError> {
        let [after, before, bytes, limit] = [1, 2, 3, 4].map(|place| values.len() + place);
        let direction = paging.direction();
        // One extra row, without a body, shows that there is another page.
        let select = format!(
            "SELECT position, CASE WHEN row_number() OVER page <= ${limit} \
                 AND sum(octet_length(body)) OVER page - octet_length(body) < ${bytes} \
                 THEN body END \
             FROM {table} WHERE {condition} AND position > ${after} AND position < ${before} \
             WINDOW page AS (ORDER BY position {direction}) \
             ORDER BY position {direction} LIMIT ${limit}::bigint + 1"
        );
        let bounds: Params<'_> = &[&paging.after, &paging.before, &paging.bytes, &paging.limit];
        let mut session = self.session().await?;
        let rows = session.query(&select, &[values, bounds].concat()).await?;
        let count = format!("SELECT count(*) FROM {table} WHERE {condition}");
        let total = session.first(&count, values).await?.unwrap_or_default();

        let has_body = |row: &&_| matches!(at::<Option<&str>>(row, 1), Ok(Some(_)));
        let items = rows.iter().take_while(has_body).map(|row| Ok((at(row, 0)?, json_at(row, 1)?)));
        let items = items.collect::<Result<Vec<_>, StoreError>>()?;
        let has_more = rows.len() > items.len();
        Ok(paging.page(items, has_more, total))
    }
}
