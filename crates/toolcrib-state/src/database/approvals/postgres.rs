//! Stores approvals and standing approvals in PostgreSQL.

use std::slice;
use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use toolcrib_engine::{Approval, Insertion, Record, Standing, Store, StoreError, now_ms};
use toolcrib_json::Json;

use super::{ApprovalFilter, ApprovalStore, Page, Paging, listed_standing};
use crate::database::postgres::Postgres;
use crate::database::postgres::audit_writer::put_records;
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
        let mut new = approval.clone();
        let Record { client, subject, time_ms, .. } = &approval.record;
        let subject = subject.as_deref().map(storable);
        let mut session = self.begin_recording().await?;
        let same = "SELECT FROM approvals WHERE open AND fingerprint = $1";
        if !session.query(same, &[&new.fingerprint]).await?.is_empty() {
            return Ok(Insertion::Duplicate);
        }
        let pending = "SELECT FROM approvals WHERE state = 'pending' AND client = $1 \
                       AND subject IS NOT DISTINCT FROM $2 AND expires_at_ms > $3";
        if session.query(pending, &[client, &subject, &now_ms()]).await?.len() >= max_pending {
            return Ok(Insertion::TooMany);
        }
        new.record.id = put_records(&mut session, slice::from_ref(&new.record)).await?.pop();
        let (revision, state, body) =
            (i64::from(new.revision), variant_name(&new.state), Json::of(&new));
        let row: Params<'_> = &[
            &new.id,
            &revision,
            &new.fingerprint,
            client,
            &state,
            &new.open,
            time_ms,
            &new.expires_at_ms,
            &body.as_str(),
            &subject,
        ];
        let insert = "INSERT INTO approvals VALUES ($1, $2, $3, $4, $5, $6, $7, $7, $8, $9, $10)";
        session.execute(insert, row).await?;
        session.commit().await?;
        Ok(Insertion::Stored(new.record.id.unwrap_or_default()))
    }

    async fn replace_approval(
        &self,
        next: &Approval,
        standing: &[Standing],
    ) -> Result<bool, StoreError> {
        let (revision, state, body) =
            (i64::from(next.revision), variant_name(&next.state), Json::of(next));
        let Approval { id, open, expires_at_ms, .. } = next;
        let row: Params<'_> =
            &[id, &revision, &state, open, &now_ms(), expires_at_ms, &body.as_str()];
        // A running call stays with the node that started it, even if another node extends its
        // expiry.
        let replace = "UPDATE approvals SET revision = $2, state = $3, open = $4, changed_at_ms = $5, \
                       expires_at_ms = $6, body = $7, \
                       node = CASE state WHEN 'running' THEN node ELSE this_node() END \
                       WHERE id = $1 AND revision = $2::bigint - 1";
        let mut session = self.begin_recording().await?;
        if session.execute(replace, row).await? == 0 {
            return Ok(false);
        }
        put_records(&mut session, slice::from_ref(&next.record)).await?;
        if let Some(reply) = next.reply.as_ref().filter(|_| next.open) {
            let keep = "INSERT INTO replies VALUES ($1, $2) ON CONFLICT (approval) DO UPDATE SET body = $2";
            session.execute(keep, &[&next.id, &Json::of(reply).as_str()]).await?;
        }
        for grant in standing {
            let Standing { id, scope, client, expires_at_ms, .. } = grant;
            session.execute("DELETE FROM standing WHERE scope = $1", &[scope]).await?;
            let insert = "INSERT INTO standing VALUES ($1, $2, $3, $4, $5)";
            let body = Json::of(grant);
            session.execute(insert, &[id, scope, client, expires_at_ms, &body.as_str()]).await?;
        }
        session.commit().await.map(|()| true)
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

    async fn forget_answers_for(&self, client: &str) -> Result<(), StoreError> {
        let forget = "WITH standing AS (DELETE FROM standing WHERE client = $1), \
                      tasks AS (DELETE FROM tasks WHERE client = $1) \
                      DELETE FROM approvals WHERE client = $1 AND open AND state <> 'running'";
        self.session().await?.execute(forget, &[&storable(client)]).await.map(drop)
    }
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
