//! The engine's [`Store`], and what operators look up among approvals.

use std::slice;
use std::sync::Arc;

use async_trait::async_trait;
use toolcrib_engine::{Approval, Insertion, Record, Standing, State, Store, StoreError, now_ms};
use toolcrib_json::Json;

use super::Postgres;
use super::records::put_records;
use super::session::{Params, at, json_at, storable};
use crate::stores::approvals::{ApprovalStore, LARGEST_LIST_BYTES};
use crate::stores::word;

#[async_trait]
impl Store for Postgres {
    async fn write_records(&self, records: Arc<[Record]>) -> Result<Vec<i64>, StoreError> {
        self.write_batch(&records).await
    }

    async fn insert_approval(
        &self,
        approval: &Approval,
        most_pending: usize,
    ) -> Result<Insertion, StoreError> {
        let (mut new, Record { client, subject, time_ms, .. }) =
            (approval.clone(), &approval.record);
        let subject = subject.as_deref().map(storable);
        let mut session = self.begin_recording().await?;
        let same = "SELECT FROM approvals WHERE open AND fingerprint = $1";
        if !session.query(same, &[&new.fingerprint]).await?.is_empty() {
            return Ok(Insertion::Duplicate);
        }
        let pending = "SELECT FROM approvals WHERE state = 'pending' AND client = $1 \
                       AND subject IS NOT DISTINCT FROM $2 AND expires_at_ms > $3";
        if session.query(pending, &[client, &subject, &now_ms()]).await?.len() >= most_pending {
            return Ok(Insertion::TooMany);
        }
        new.record.id = put_records(&mut session, slice::from_ref(&new.record)).await?.pop();
        let (revision, state, body) = (i64::from(new.revision), word(&new.state), Json::of(&new));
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
        let (revision, state, body) = (i64::from(next.revision), word(&next.state), Json::of(next));
        let row: Params<'_> = &[
            &next.id,
            &revision,
            &state,
            &next.open,
            &now_ms(),
            &next.expires_at_ms,
            &body.as_str(),
        ];
        // A running call stays with the node that started it, whoever extends its term.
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
        for it in standing {
            let (insert, body) = ("INSERT INTO standing VALUES ($1, $2, $3, $4, $5)", Json::of(it));
            session
                .execute(
                    insert,
                    &[&it.id, &it.scope, &it.client, &it.expires_at_ms, &body.as_str()],
                )
                .await?;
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

    async fn abandoned_approvals(&self) -> Result<Vec<String>, StoreError> {
        let select = "SELECT id FROM approvals WHERE state = 'running' \
                      AND NOT EXISTS (SELECT FROM nodes WHERE nodes.id = node)";
        self.session().await?.column(select, &[]).await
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
        state: Option<State>,
        limit: usize,
    ) -> Result<(Vec<Approval>, bool), StoreError> {
        // One row more than is wanted tells of more, and a row beyond the size comes without a body.
        let select = format!(
            "SELECT CASE WHEN sum(octet_length(body)) OVER newest - octet_length(body) \
                 < {LARGEST_LIST_BYTES} THEN body END \
             FROM approvals WHERE $1::text IS NULL OR state = $1 \
             WINDOW newest AS (ORDER BY created_at_ms DESC, position DESC) \
             ORDER BY created_at_ms DESC, position DESC LIMIT {limit} + 1"
        );
        let rows = self.session().await?.query(&select, &[&state.as_ref().map(word)]).await?;
        let has_body = |row: &&_| matches!(at::<Option<&str>>(row, 0), Ok(Some(_)));
        let approvals = rows.iter().take(limit).take_while(has_body).map(|row| json_at(row, 0));
        let mut approvals = approvals.collect::<Result<Vec<_>, _>>()?;
        approvals.reverse();
        let has_more = rows.len() > approvals.len();
        Ok((approvals, has_more))
    }

    async fn count_pending(&self) -> Result<i64, StoreError> {
        let count = "SELECT count(*) FROM approvals WHERE state = 'pending'";
        Ok(self.session().await?.first(count, &[]).await?.unwrap_or_default())
    }

    async fn standing(&self) -> Result<Vec<Standing>, StoreError> {
        let select =
            "SELECT body FROM standing WHERE coalesce(expires_at_ms > $1, true) ORDER BY position";
        let rows = self.session().await?.query(select, &[&now_ms()]).await?;
        rows.iter().map(|row| json_at(row, 0)).collect()
    }

    async fn revoke_standing(&self, id: &str) -> Result<(), StoreError> {
        let delete = "DELETE FROM standing WHERE id = $1";
        self.session().await?.execute(delete, &[&storable(id)]).await.map(drop)
    }

    async fn forget_answers_for(&self, client: &str) -> Result<(), StoreError> {
        let forget = "WITH standing AS (DELETE FROM standing WHERE client = $1) \
                      DELETE FROM approvals WHERE client = $1 AND open AND state <> 'running'";
        self.session().await?.execute(forget, &[&storable(client)]).await.map(drop)
    }
}

impl Postgres {
    async fn approval_where(
        &self,
        test: &str,
        value: &str,
    ) -> Result<Option<Approval>, StoreError> {
        let select = format!(
            "SELECT approvals.body, replies.body \
             FROM approvals LEFT JOIN replies ON approval = id WHERE {test}"
        );
        let rows = self.session().await?.query(&select, &[&storable(value)]).await?;
        let with_reply = |row| Ok(Approval { reply: json_at(row, 1)?, ..json_at(row, 0)? });
        rows.first().map(with_reply).transpose()
    }
}
