//! Stores approvals and standing approvals in SQLite.

use std::slice;
use std::sync::Arc;

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, Row, ToSql, params};
use serde::de::DeserializeOwned;
use toolcrib_engine::{Approval, Insertion, Record, Standing, Store, StoreError, now_ms};
use toolcrib_json::Json;

use super::{ApprovalFilter, ApprovalStore, Page, Paging, listed_standing};
use crate::database::sqlite::audit::put_records;
use crate::database::sqlite::json_at;
use crate::database::{Sqlite, variant_name};

#[async_trait]
impl Store for Sqlite {
    async fn write_records(&self, records: Arc<[Record]>) -> Result<Vec<i64>, StoreError> {
        self.write(move |db| put_records(db, &records)).await
    }

    async fn insert_approval(
        &self,
        approval: &Approval,
        max_pending: usize,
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
            if pending as usize >= max_pending {
                return Ok(Insertion::TooMany);
            }
            new.record.id = put_records(db, slice::from_ref(&new.record))?.pop();
            let Approval { id, revision, fingerprint, open, expires_at_ms: expiry, .. } = &new;
            let Record { client, subject, time_ms, .. } = &new.record;
            let state = variant_name(&new.state);
            let body = Json::of(&new).to_string();
            db.execute(
                "INSERT INTO approvals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7, ?8, ?9, ?10)",
                (id, revision, fingerprint, client, state, open, time_ms, expiry, body, subject),
            )?;
            Ok(Insertion::Stored(new.record.id.unwrap_or_default()))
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
            let Approval { id, revision, state, open, expires_at_ms, .. } = &next;
            let body = Json::of(&next);
            let replaced = db.execute(
                "UPDATE approvals SET revision = ?2, state = ?3, open = ?4, changed_at_ms = ?5, \
                 expires_at_ms = ?6, body = ?7 WHERE id = ?1 AND revision = ?2 - 1",
                (id, revision, variant_name(state), open, now_ms(), expires_at_ms, body.as_str()),
            )?;
            if replaced == 0 {
                return Ok(false);
            }
            put_records(db, slice::from_ref(&next.record))?;
            if let Some(reply) = next.reply.as_ref().filter(|_| next.open) {
                let put = "INSERT OR REPLACE INTO replies VALUES (?, ?)";
                db.execute(put, params![next.id, Json::of(reply).as_str()])?;
            }
            for grant in &standing {
                let Standing { id, scope, client, expires_at_ms, .. } = grant;
                db.execute("DELETE FROM standing WHERE scope = ?", [scope])?;
                let insert = "INSERT INTO standing VALUES (?, ?, ?, ?, ?)";
                db.execute(insert, (id, scope, client, expires_at_ms, Json::of(grant).as_str()))?;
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
        let select = "SELECT id FROM approvals WHERE open AND expires_at_ms <= ?";
        self.select(select, [time_ms], |row| row.get(0)).await
    }

    async fn pending_approvals(
        &self,
        client: &str,
        subject: Option<&str>,
    ) -> Result<Vec<String>, StoreError> {
        let select =
            "SELECT id FROM approvals WHERE state = 'pending' AND client = ? AND subject IS ?";
        self.select(select, (client.to_owned(), subject.map(str::to_owned)), |row| row.get(0)).await
    }

    async fn revoke_standing(&self, scope: &str) -> Result<(), StoreError> {
        self.execute("DELETE FROM standing WHERE scope = ?", [scope.to_owned()]).await.map(drop)
    }

    async fn standing_for(
        &self,
        scope: &str,
        time_ms: i64,
    ) -> Result<Option<Standing>, StoreError> {
        let select = "SELECT body FROM standing WHERE scope = ? \
                      AND coalesce(expires_at_ms > ?, true) ORDER BY rowid DESC LIMIT 1";
        Ok(self.select(select, (scope.to_owned(), time_ms), |row| json_at(row, 0)).await?.pop())
    }
}

impl Sqlite {
    async fn approval_where(
        &self,
        condition: &str,
        value: &str,
    ) -> Result<Option<Approval>, StoreError> {
        let query = format!(
            "SELECT approvals.body, coalesce(replies.body, 'null') \
             FROM approvals LEFT JOIN replies ON approval = id WHERE {condition}"
        );
        let value = value.to_owned();
        let with_reply =
            |row: &Row<'_>| Ok(Approval { reply: json_at(row, 1)?, ..json_at(row, 0)? });
        self.read(move |db| db.prepare_cached(&query)?.query_one([value], with_reply).optional())
            .await
    }
}

#[async_trait]
impl ApprovalStore for Sqlite {
    async fn approvals(
        &self,
        filter: ApprovalFilter,
        paging: Paging,
    ) -> Result<Page<Approval>, StoreError> {
        self.search(move |db| page(db, "approvals", filter.condition(), &[], paging)).await
    }

    async fn standing(&self, paging: Paging) -> Result<Page<Standing>, StoreError> {
        let condition = listed_standing("rowid", "?");
        self.search(move |db| page(db, "standing", &condition, &[&now_ms()], paging)).await
    }

    async fn standing_scopes(&self, id: &str) -> Result<Vec<String>, StoreError> {
        let select = "SELECT scope FROM standing \
                      WHERE instr(id || '-', ? || '-') = 1 AND coalesce(expires_at_ms > ?, true)";
        self.select(select, (id.to_owned(), now_ms()), |row| row.get(0)).await
    }
}

impl Sqlite {
    pub(crate) async fn forget_answers(&self, client: &str) -> Result<(), StoreError> {
        let client = client.to_owned();
        self.write(move |db| {
            db.execute("DELETE FROM standing WHERE client = ?", [&client])?;
            db.execute("DELETE FROM tasks WHERE client = ?", [&client])?;
            let delete = "DELETE FROM approvals WHERE client = ? AND open AND state != 'running'";
            db.execute(delete, [&client]).map(drop)
        })
        .await
    }
}

/// The bodies of the rows that meet `condition`, whose parameters are `values`.
fn page<T: DeserializeOwned>(
    db: &Connection,
    table: &str,
    condition: &str,
    values: &[&dyn ToSql],
    paging: Paging,
) -> rusqlite::Result<Page<T>> {
    // Positions first, so that no body is sorted. All is read from one state of the database.
    let db = db.unchecked_transaction()?;
    let direction = paging.direction();
    let positions = db
        .prepare_cached(&format!(
            "SELECT rowid FROM {table} WHERE {condition} ORDER BY 1 {direction}"
        ))?
        .query_map(values, |row| row.get(0))?
        .collect::<rusqlite::Result<Vec<i64>>>()?;
    let mut left =
        positions.iter().filter(|&&position| paging.after < position && position < paging.before);
    let mut body = db
        .prepare_cached(&format!("SELECT body, octet_length(body) FROM {table} WHERE rowid = ?"))?;
    let (mut rows, mut count, mut bytes) = (Vec::new(), 0, 0);
    while count < paging.limit
        && bytes < paging.bytes
        && let Some(&position) = left.next()
    {
        let (item, size) =
            body.query_one([position], |row| Ok((json_at(row, 0)?, row.get::<_, i64>(1)?)))?;
        rows.push((position, item));
        (count, bytes) = (count + 1, bytes + size);
    }
    Ok(paging.page(rows, left.next().is_some(), positions.len().try_into().unwrap_or(i64::MAX)))
}
