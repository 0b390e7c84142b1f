//! Writes and searches the audit log.

use std::collections::hash_map::{Entry, HashMap};

use async_trait::async_trait;
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, Row, params, params_from_iter};
use toolcrib_engine::{Record, Status, StoreError};
use toolcrib_json::Json;

use super::{Sqlite, json_at, series, variant_at, variant_name};
use crate::database::audit::{AuditFilter, AuditStore, Bucket, Span, Usage};

/// How many records are read in stored order before an index is asked for the matching ones.
const MAX_TABLE_SCAN: i64 = 20_000;
/// An error undoes the whole transaction. `FAIL` spares SQLite a journal for undoing each row alone.
const ADD_ROW: &str = "INSERT OR FAIL INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
const PUT_ROW: &str = "INSERT OR REPLACE INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

/// Inserts records without an id, and overwrites those that have one. A batch has few facets, so
/// each is looked up once.
pub(crate) fn put_records(db: &Connection, records: &[Record]) -> rusqlite::Result<Vec<i64>> {
    let (mut add, mut put) = (db.prepare_cached(ADD_ROW)?, db.prepare_cached(PUT_ROW)?);
    let (mut ids, mut facets) = (Vec::with_capacity(records.len()), HashMap::new());
    for record in records {
        let Record { client, tool, kind, outcome, status, .. } = record;
        let facet = match facets.entry((client, tool, *kind as u8, *outcome as u8, *status as u8)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(facet_of(db, record)?),
        };
        let statement = if record.id.is_none() { &mut add } else { &mut put };
        ids.push(statement.insert(params![
            record.id,
            record.time_ms,
            facet,
            record.arguments.as_str(),
            record.arguments_digest,
            Json::of(&record.reasons).as_str(),
            record.approval_id,
            record.approved_by,
            record.duration_ms,
            record.result_bytes,
            record.parent_id,
            record.subject,
            record.folder,
        ])?);
    }
    Ok(ids)
}

fn facet_of(db: &Connection, record: &Record) -> rusqlite::Result<i64> {
    let Record { client, tool, kind, outcome, status, .. } = record;
    let facet =
        params![client, tool, variant_name(kind), variant_name(outcome), variant_name(status)];
    let mut known = db.prepare_cached(
        "SELECT id FROM facets WHERE (client, tool, kind, outcome, status) = (?, ?, ?, ?, ?)",
    )?;
    match known.query_one(facet, |row| row.get(0)).optional()? {
        Some(id) => Ok(id),
        None => db.prepare_cached("INSERT INTO facets VALUES (NULL, ?, ?, ?, ?, ?)")?.insert(facet),
    }
}

#[async_trait]
impl AuditStore for Sqlite {
    async fn records(&self, filter: AuditFilter) -> Result<Vec<Record>, StoreError> {
        self.search(move |db| filter.page(db)).await
    }

    async fn last_record(&self) -> Result<i64, StoreError> {
        self.read(|db| db.query_one("SELECT coalesce(max(id), 0) FROM audit", [], |row| row.get(0)))
            .await
    }

    async fn usage(&self, client: &str, since_ms: i64) -> Result<Vec<Usage>, StoreError> {
        let select = "SELECT tool, count(*) FROM facets CROSS JOIN audit ON facet = facets.id \
                      WHERE client = ? AND kind = 'call' AND time_ms >= ? \
                        AND status NOT IN ('refused', 'denied', 'pending') \
                      GROUP BY tool ORDER BY tool";
        let values = (client.to_owned(), since_ms);
        let usage = |row: &Row<'_>| Ok(Usage { tool: row.get(0)?, calls: row.get(1)? });
        self.search(move |db| db.prepare(select)?.query_map(values, usage)?.collect()).await
    }

    async fn series(&self, filter: AuditFilter, span: Span) -> Result<Vec<Bucket>, StoreError> {
        self.search(move |db| series::aggregate(db, &filter, span)).await
    }

    async fn recover_records(&self) -> Result<(), StoreError> {
        let running = AuditFilter { status: Some(Status::Running), ..AuditFilter::default() };
        loop {
            let interrupted = self.records(running.clone()).await?;
            if interrupted.is_empty() {
                return Ok(());
            }
            let unknown =
                interrupted.into_iter().map(|record| Record { status: Status::Unknown, ..record });
            toolcrib_engine::Store::write_records(self, unknown.collect()).await?;
        }
    }
}

/// How the records of a page are found.
#[derive(Clone, Copy)]
enum QueryPlan {
    /// Scans the table in id order, up to this id.
    Table(i64),
    Index,
}

impl AuditFilter {
    fn page(&self, db: &Connection) -> rusqlite::Result<Vec<Record>> {
        if self.ids.is_some() {
            return self.read(db, QueryPlan::Table(i64::MAX));
        }
        let Some(after) = self.after else { return self.read(db, QueryPlan::Index) };
        // No index is ordered by id, so an index helps only if the matches are few or far ahead.
        let (first, last): (Option<i64>, Option<i64>) = db.query_one(
            "SELECT (SELECT min(id) FROM audit WHERE id > ?), (SELECT max(id) FROM audit)",
            [after],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )?;
        let Some(end) = first.map(|first| first + MAX_TABLE_SCAN).filter(|&end| Some(end) < last)
        else {
            return self.read(db, QueryPlan::Table(i64::MAX));
        };
        let near = self.read(db, QueryPlan::Table(end))?;
        if near.len() == self.size() as usize { Ok(near) } else { self.read(db, QueryPlan::Index) }
    }

    fn read(&self, db: &Connection, plan: QueryPlan) -> rusqlite::Result<Vec<Record>> {
        let (ids, values) = self.page_query(plan);
        let order = self.order();
        let query = format!(
            "SELECT audit.id, time_ms, kind, client, tool, arguments, arguments_digest, outcome, \
                    reasons, approval_id, approved_by, status, duration_ms, result_bytes, \
                    parent_id, subject, folder \
             FROM audit CROSS JOIN facets ON facets.id = facet \
             WHERE audit.id IN ({ids}) ORDER BY {order}"
        );
        db.prepare(&query)?.query_map(params_from_iter(values), record_from)?.collect()
    }

    /// The condition on the table `facets`, and its values.
    pub(super) fn facet_conditions(&self) -> (String, Vec<Value>) {
        conjunction([
            ("client = ?", self.client.clone().map(Value::Text)),
            (TOOL_CONDITION, self.tool.as_deref().map(glob).map(Value::Text)),
            ("kind = ?", self.kind.as_ref().map(variant_name).map(Value::Text)),
            ("outcome = ?", self.outcome.as_ref().map(variant_name).map(Value::Text)),
            ("status = ?", self.status.as_ref().map(variant_name).map(Value::Text)),
        ])
    }

    /// Selects the page's ids. The text holds no value of the caller's.
    fn page_query(&self, plan: QueryPlan) -> (String, Vec<Value>) {
        let end = if let QueryPlan::Table(end) = plan { Some(end) } else { None };
        let (facet_conditions, mut values) = self.facet_conditions();
        let before = "(time_ms, id) < (SELECT time_ms, id FROM audit WHERE id = ?)";
        let ids = self.ids.as_ref().map(|ids| Json::of(ids).to_string());
        let (conditions, more_values) = conjunction([
            ("subject = ?", self.subject.clone().map(Value::Text)),
            ("time_ms >= ?", self.since_ms.map(Value::from)),
            ("time_ms < ?", self.until_ms.map(Value::from)),
            (before, self.before.map(Value::from)),
            ("id > ?", self.after.map(Value::from)),
            ("id <= ?", end.map(Value::from)),
            ("id IN (SELECT value FROM json_each(?))", ids.map(Value::Text)),
        ]);
        let has_facets = !values.is_empty() || self.subject.is_some();
        let facets = if has_facets {
            format!("facet IN (SELECT id FROM facets WHERE {facet_conditions})")
        } else {
            facet_conditions
        };
        let index = match (plan, has_facets) {
            (QueryPlan::Table(_), _) => "NOT INDEXED",
            (QueryPlan::Index, _) if self.subject.is_some() => "INDEXED BY audit_by_subject",
            (QueryPlan::Index, true) => "INDEXED BY audit_by_facet",
            (QueryPlan::Index, false) => "INDEXED BY audit_by_time",
        };
        values.extend(more_values);
        values.push(self.size().into());
        let order = self.order();
        let page = format!("WHERE {facets} AND {conditions} ORDER BY {order} LIMIT ?");
        (format!("SELECT id FROM audit {index} {page}"), values)
    }
}

/// For `GLOB`, of a pattern in which only `*` is special.
fn glob(pattern: &str) -> String {
    pattern.replace('[', "[[]").replace('?', "[?]")
}

/// Matches a tool by its id or by its advertised name, which has `__` for the first dot and `_` for
/// other punctuation.
const TOOL_CONDITION: &str = "(SELECT lower(tool) GLOB pattern OR instr(tool, '.') AND \
    lower(substr(tool, 1, instr(tool, '.') - 1) || '__' || substr(tool, instr(tool, '.') + 1)) \
    GLOB replace(pattern, '_', '[^a-z0-9-]') AND NOT instr(pattern, '.') \
    FROM (SELECT lower(?) AS pattern))";

/// Joins the conditions that have a value with `AND`, and returns those values too.
fn conjunction<const N: usize>(conditions: [(&str, Option<Value>); N]) -> (String, Vec<Value>) {
    let conjunction = conditions.into_iter().filter_map(|(sql, value)| Some((sql, value?)));
    let (mut conditions, values): (Vec<_>, Vec<_>) = conjunction.unzip();
    conditions.push("true");
    (conditions.join(" AND "), values)
}

fn record_from(row: &Row<'_>) -> rusqlite::Result<Record> {
    Ok(Record {
        id: row.get(0)?,
        time_ms: row.get(1)?,
        kind: variant_at(row, 2)?,
        client: row.get(3)?,
        tool: row.get(4)?,
        arguments: json_at(row, 5)?,
        arguments_digest: row.get(6)?,
        outcome: variant_at(row, 7)?,
        reasons: json_at(row, 8)?,
        approval_id: row.get(9)?,
        approved_by: row.get(10)?,
        status: variant_at(row, 11)?,
        duration_ms: row.get(12)?,
        result_bytes: row.get(13)?,
        parent_id: row.get(14)?,
        subject: row.get(15)?,
        folder: row.get(16)?,
    })
}
