//! The engine's [`Store`].

use std::slice;
use std::sync::Arc;

use async_trait::async_trait;
use toolcrib_engine::{Approval, Insertion, Record, Standing, Store, StoreError, now_ms};
use toolcrib_json::Json;

use super::Postgres;
use super::records::put_records;
use super::session::{Params, json_at, storable};
use crate::database::word;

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
            session.execute("DELETE FROM standing WHERE scope = $1", &[&it.scope]).await?;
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
