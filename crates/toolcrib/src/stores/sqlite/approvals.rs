//! The engine's [`Store`], and what operators look up among approvals.

use std::sync::Arc;

use async_trait::async_trait;
use rusqlite::{OptionalExtension, Row, params};
use toolcrib_engine::{Approval, Insertion, Record, Standing, State, Store, StoreError, now_ms};
use toolcrib_json::Json;

use super::audit::{put_record, put_records};
use super::{Sqlite, json_at, word};
use crate::stores::approvals::{ApprovalStore, LARGEST_LIST_BYTES};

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

#[async_trait]
impl ApprovalStore for Sqlite {
    async fn approvals(
        &self,
        state: Option<State>,
        limit: usize,
    ) -> Result<(Vec<Approval>, bool), StoreError> {
        self.search(move |db| {
            let test = if state.is_some() { "state = ?" } else { "? IS NULL" };
            let mut query = db.prepare_cached(&format!(
                "SELECT rowid FROM approvals WHERE {test} ORDER BY created_at_ms DESC, rowid DESC"
            ))?;
            let mut rows =
                query.query_map([state.as_ref().map(word)], |row| row.get::<_, i64>(0))?;
            let mut body = db
                .prepare_cached("SELECT body, octet_length(body) FROM approvals WHERE rowid = ?")?;
            let (mut approvals, mut bytes) = (Vec::new(), 0);
            while approvals.len() < limit
                && bytes < LARGEST_LIST_BYTES
                && let Some(row) = rows.next()
            {
                body.query_one([row?], |row| {
                    approvals.push(json_at(row, 0)?);
                    row.get(1).map(|size: u32| bytes += size as usize)
                })?;
            }
            approvals.reverse();
            Ok((approvals, rows.next().is_some()))
        })
        .await
    }

    async fn count_pending(&self) -> Result<i64, StoreError> {
        let sql = "SELECT count(*) FROM approvals WHERE state = ?";
        self.search(move |db| db.query_one(sql, [word(&State::Pending)], |row| row.get(0))).await
    }

    async fn standing(&self) -> Result<Vec<Standing>, StoreError> {
        self.read(|db| {
            db.prepare(
                "SELECT body FROM standing WHERE coalesce(expires_at_ms > ?, true) ORDER BY rowid",
            )?
            .query_map([now_ms()], |row| json_at(row, 0))?
            .collect()
        })
        .await
    }

    async fn revoke_standing(&self, id: &str) -> Result<(), StoreError> {
        let id = id.to_owned();
        self.write(|db| db.execute("DELETE FROM standing WHERE id = ?", [id]).map(drop)).await
    }

    async fn forget_answers_for(&self, client: &str) -> Result<(), StoreError> {
        let client = client.to_owned();
        self.write(move |db| {
            db.execute("DELETE FROM standing WHERE client = ?", [&client])?;
            db.execute(
                "DELETE FROM approvals WHERE client = ? AND open AND state != 'running'",
                [&client],
            )
            .map(drop)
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
