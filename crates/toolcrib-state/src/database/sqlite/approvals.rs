//! The engine's [`Store`].

use std::sync::Arc;

use async_trait::async_trait;
use rusqlite::{OptionalExtension, Row, params};
use toolcrib_engine::{Approval, Insertion, Record, Standing, Store, StoreError, now_ms};
use toolcrib_json::Json;

use super::audit::{put_record, put_records};
use super::{Sqlite, json_at, word};

#[async_trait]
impl Store for Sqlite {
    async fn write_records(&self, records: Arc<[Record]>) -> Result<Vec<i64>, StoreError> {
        self.write(move |db| put_records(db, &records)).await
    }

    async fn insert_approval(
        &self,
        approval: &Approval,
        most_pending: usize,
    ) -> Result<Insertion, StoreError> {
        let mut new = approval.clone();
        self.write(move |db| {
            let same = "SELECT 1 FROM approvals WHERE open AND fingerprint = ?";
            if db.prepare_cached(same)?.exists([&new.fingerprint])? {
                return Ok(Insertion::Duplicate);
            }
            let pending: u32 = db.query_one(
                "SELECT count(*) FROM approvals WHERE state = 'pending' AND client = ? \
                 AND subject IS ? AND expires_at_ms > ?",
                params![new.record.client, new.record.subject, now_ms()],
                |row| row.get(0),
            )?;
            if pending as usize >= most_pending {
                return Ok(Insertion::TooMany);
            }
            let record = put_record(db, &new.record)?;
            new.record.id = Some(record);
            db.execute(
                "INSERT INTO approvals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7, ?8, ?9, ?10)",
                params![
                    new.id,
                    new.revision,
                    new.fingerprint,
                    new.record.client,
                    word(&new.state),
                    new.open,
                    new.record.time_ms,
                    new.expires_at_ms,
                    Json::of(&new).as_str(),
                    new.record.subject,
                ],
            )?;
            Ok(Insertion::Stored(record))
        })
        .await
    }

    async fn replace_approval(
        &self,
        approval: &Approval,
        standing: &[Standing],
    ) -> Result<bool, StoreError> {
        let (next, standing) = (approval.clone(), standing.to_vec());
        self.write(move |db| {
            let replaced = db.execute(
                "UPDATE approvals SET revision = ?2, state = ?3, open = ?4, changed_at_ms = ?5, \
                 expires_at_ms = ?6, body = ?7 WHERE id = ?1 AND revision = ?2 - 1",
                params![
                    next.id,
                    next.revision,
                    word(&next.state),
                    next.open,
                    now_ms(),
                    next.expires_at_ms,
                    Json::of(&next).as_str(),
                ],
            )?;
            if replaced == 0 {
                return Ok(false);
            }
            put_record(db, &next.record)?;
            if let Some(reply) = next.reply.as_ref().filter(|_| next.open) {
                let reply = Json::of(reply);
                db.execute(
                    "INSERT OR REPLACE INTO replies VALUES (?, ?)",
                    params![next.id, reply.as_str()],
                )?;
            }
            for it in standing {
                db.execute("DELETE FROM standing WHERE scope = ?", [&it.scope])?;
                db.execute(
                    "INSERT INTO standing VALUES (?, ?, ?, ?, ?)",
                    params![it.id, it.scope, it.client, it.expires_at_ms, Json::of(&it).as_str()],
                )?;
            }
            Ok(true)
        })
        .await
    }

    async fn approval(&self, id: &str) -> Result<Option<Approval>, StoreError> {
        self.approval_where("id = ?", id).await
    }

    async fn open_approval(&self, fingerprint: &str) -> Result<Option<Approval>, StoreError> {
        self.approval_where("open AND fingerprint = ?", fingerprint).await
    }

    async fn last_run(&self, fingerprint: &str) -> Result<Option<Approval>, StoreError> {
        let newest = "approvals.rowid = (SELECT max(rowid) FROM approvals \
                      WHERE fingerprint = ? AND state IN ('finished', 'unknown'))";
        self.approval_where(newest, fingerprint).await
    }

    async fn open_approvals(&self, time_ms: i64) -> Result<Vec<String>, StoreError> {
        self.read(move |db| {
            db.prepare_cached("SELECT id FROM approvals WHERE open AND expires_at_ms <= ?")?
                .query_map([time_ms], |row| row.get(0))?
                .collect()
        })
        .await
    }

    async fn pending_approvals(
        &self,
        client: &str,
        subject: Option<&str>,
    ) -> Result<Vec<String>, StoreError> {
        let (client, subject) = (client.to_owned(), subject.map(str::to_owned));
        let select =
            "SELECT id FROM approvals WHERE state = 'pending' AND client = ? AND subject IS ?";
        self.read(move |db| {
            db.prepare(select)?.query_map(params![client, subject], |row| row.get(0))?.collect()
        })
        .await
    }

    async fn standing_for(
        &self,
        scope: &str,
        time_ms: i64,
    ) -> Result<Option<Standing>, StoreError> {
        let scope = scope.to_owned();
        self.read(move |db| {
            db.prepare_cached(
                "SELECT body FROM standing WHERE scope = ? AND coalesce(expires_at_ms > ?, true) \
                 ORDER BY rowid DESC",
            )?
            .query_row(params![scope, time_ms], |row| json_at(row, 0))
            .optional()
        })
        .await
    }
}

impl Sqlite {
    async fn approval_where(
        &self,
        test: &str,
        value: &str,
    ) -> Result<Option<Approval>, StoreError> {
        let query = format!(
            "SELECT approvals.body, coalesce(replies.body, 'null') \
             FROM approvals LEFT JOIN replies ON approval = id WHERE {test}"
        );
        let value = value.to_owned();
        let with_reply =
            |row: &Row<'_>| Ok(Approval { reply: json_at(row, 1)?, ..json_at(row, 0)? });
        self.read(move |db| db.prepare_cached(&query)?.query_one([value], with_reply).optional())
            .await
    }
}
