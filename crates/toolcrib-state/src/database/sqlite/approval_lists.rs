//! What operators look up among approvals.

use async_trait::async_trait;
use rusqlite::{Connection, ToSql, params};
use serde::de::DeserializeOwned;
use toolcrib_engine::{Approval, Standing, StoreError, now_ms};

use super::{Sqlite, json_at};
use crate::database::approvals::{ApprovalFilter, ApprovalStore, Page, Paging, listed_standing};

#[async_trait]
impl ApprovalStore for Sqlite {
    async fn approvals(
        &self,
        filter: ApprovalFilter,
        paging: Paging,
    ) -> Result<Page<Approval>, StoreError> {
        self.search(move |db| page(db, "approvals", filter.test(), &[], paging)).await
    }

    async fn count_pending(&self) -> Result<i64, StoreError> {
        let count = "SELECT count(*) FROM approvals WHERE state = 'pending'";
        self.search(move |db| db.query_one(count, [], |row| row.get(0))).await
    }

    async fn standing(&self, paging: Paging) -> Result<Page<Standing>, StoreError> {
        let test = listed_standing("rowid", "?");
        self.search(move |db| page(db, "standing", &test, &[&now_ms()], paging)).await
    }

    async fn standing_scopes(&self, id: &str) -> Result<Vec<String>, StoreError> {
        let select = "SELECT scope FROM standing \
                      WHERE instr(id || '-', ? || '-') = 1 AND coalesce(expires_at_ms > ?, true)";
        let id = id.to_owned();
        self.read(move |db| {
            db.prepare(select)?.query_map(params![id, now_ms()], |row| row.get(0))?.collect()
        })
        .await
    }

    async fn revoke_standing(&self, scope: &str) -> Result<(), StoreError> {
        let scope = scope.to_owned();
        self.write(|db| db.execute("DELETE FROM standing WHERE scope = ?", [scope]).map(drop)).await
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

/// The bodies of the rows that pass `test`, whose parameters are `values`.
fn page<T: DeserializeOwned>(
    db: &Connection,
    table: &str,
    test: &str,
    values: &[&dyn ToSql],
    paging: Paging,
) -> rusqlite::Result<Page<T>> {
    // Positions first, so that no body is sorted. All is read from one state of the database.
    let db = db.unchecked_transaction()?;
    let direction = paging.direction();
    let positions = db
        .prepare_cached(&format!("SELECT rowid FROM {table} WHERE {test} ORDER BY 1 {direction}"))?
        .query_map(values, |row| row.get(0))?
        .collect::<rusqlite::Result<Vec<i64>>>()?;
    let mut left = positions.iter().filter(|&&it| paging.after < it && it < paging.before);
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
