//! Writes and searches the audit log.

use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, Row, params, params_from_iter};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Record, RecordKind, Status, StoreError};
use toolcrib_json::Json;
use toolcrib_policy::Outcome;

use super::{Database, json_at, word, word_at};

const DEFAULT_PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 1000;
/// How many records are read in stored order before an index is asked for the matching ones.
const NEAR: i64 = 20_000;

/// Gives a page of the audit log, the newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct AuditFilter {
    /// A client's or an operator's name.
    pub client: Option<String>,
    /// The person, or the machine account, behind the client or the operator.
    pub subject: Option<String>,
    /// A tool id or an admin method, in which `*` stands for anything.
    pub tool: Option<String>,
    pub kind: Option<RecordKind>,
    pub outcome: Option<Outcome>,
    pub status: Option<Status>,
    /// Inclusive.
    pub since_ms: Option<i64>,
    /// Exclusive.
    pub until_ms: Option<i64>,
    /// The id of the last record of the page before.
    pub before: Option<i64>,
    /// Only records stored after the one with this id, and in the order they were stored: for
    /// following and for exporting.
    pub after: Option<i64>,
    /// Only these records, to see how unfinished ones ended.
    pub ids: Option<Vec<i64>>,
    /// 100 by default, 1000 at most.
    pub limit: Option<u32>,
}

/// How often a client ran a tool.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Usage {
    pub tool: String,
    pub calls: i64,
}

/// Inserts a record without an id, and overwrites one that has.
pub(super) fn put_record(db: &Connection, record: &Record) -> rusqlite::Result<i64> {
    let facet = params![
        record.client,
        record.tool,
        word(&record.kind),
        word(&record.outcome),
        word(&record.status)
    ];
    let mut known = db.prepare_cached(
        "SELECT id FROM facets WHERE (client, tool, kind, outcome, status) = (?, ?, ?, ?, ?)",
    )?;
    let facet: i64 = match known.query_one(facet, |row| row.get(0)).optional()? {
        Some(id) => id,
        None => {
            db.prepare_cached("INSERT INTO facets VALUES (NULL, ?, ?, ?, ?, ?)")?.insert(facet)?
        }
    };
    db.prepare_cached("INSERT OR REPLACE INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
        .insert(params![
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
        ])
}

impl Database {
    pub(crate) async fn records(&self, filter: AuditFilter) -> Result<Vec<Record>, StoreError> {
        self.search(move |db| filter.page(db)).await
    }

    /// The id of the record that was stored last, or 0.
    pub(crate) async fn last_record(&self) -> Result<i64, StoreError> {
        self.read(|db| db.query_one("SELECT coalesce(max(id), 0) FROM audit", [], |row| row.get(0)))
            .await
    }

    /// The tools that `client` has really run since then.
    pub(crate) async fn usage(
        &self,
        client: &str,
        since_ms: i64,
    ) -> Result<Vec<Usage>, StoreError> {
        let client = client.to_owned();
        self.search(move |db| {
            db.prepare(
                "SELECT tool, count(*) FROM facets CROSS JOIN audit ON facet = facets.id \
                 WHERE client = ? AND kind = 'call' AND time_ms >= ? \
                   AND status NOT IN ('refused', 'denied', 'pending') \
                 GROUP BY tool ORDER BY tool",
            )?
            .query_map(params![client, since_ms], |row| {
                Ok(Usage { tool: row.get(0)?, calls: row.get(1)? })
            })?
            .collect()
        })
        .await
    }

    /// Marks what was running when the gateway last stopped as "outcome unknown".
    pub(crate) async fn recover_records(&self) -> Result<(), StoreError> {
        let running = AuditFilter { status: Some(Status::Running), ..AuditFilter::default() };
        loop {
            let cut_off = self.records(running.clone()).await?;
            if cut_off.is_empty() {
                return Ok(());
            }
            let unknown =
                cut_off.into_iter().map(|record| Record { status: Status::Unknown, ..record });
            toolcrib_engine::Store::write_records(self, unknown.collect()).await?;
        }
    }
}

/// How the records of a page are found.
#[derive(Clone, Copy)]
enum Path {
    /// By id, up to this one.
    Table(i64),
    Index,
}

impl AuditFilter {
    fn page(&self, db: &Connection) -> rusqlite::Result<Vec<Record>> {
        if self.ids.is_some() {
            return self.read(db, Path::Table(i64::MAX));
        }
        let Some(after) = self.after else { return self.read(db, Path::Index) };
        // No index is in stored order, so one pays only where matches are few or far off.
        let (first, last): (Option<i64>, Option<i64>) = db.query_one(
            "SELECT (SELECT min(id) FROM audit WHERE id > ?), (SELECT max(id) FROM audit)",
            [after],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )?;
        let Some(end) = first.map(|first| first + NEAR).filter(|&end| Some(end) < last) else {
            return self.read(db, Path::Table(i64::MAX));
        };
        let near = self.read(db, Path::Table(end))?;
        if near.len() == self.size() as usize { Ok(near) } else { self.read(db, Path::Index) }
    }

    fn read(&self, db: &Connection, path: Path) -> rusqlite::Result<Vec<Record>> {
        let ((ids, values), order) = (self.page_query(path), self.order());
        let query = format!(
            "SELECT audit.id, time_ms, kind, client, tool, arguments, arguments_digest, outcome, \
                    reasons, approval_id, approved_by, status, duration_ms, result_bytes, \
                    parent_id, subject \
             FROM audit CROSS JOIN facets ON facets.id = facet \
             WHERE audit.id IN ({ids}) ORDER BY {order}"
        );
        db.prepare(&query)?.query_map(params_from_iter(values), record_from)?.collect()
    }

    fn size(&self) -> u32 {
        self.limit.unwrap_or(DEFAULT_PAGE).min(LARGEST_PAGE)
    }

    fn order(&self) -> &'static str {
        if self.after.is_some() { "audit.id" } else { "time_ms DESC, audit.id DESC" }
    }

    /// Selects the page's ids. The text holds no value of the caller's.
    fn page_query(&self, path: Path) -> (String, Vec<Value>) {
        let end = if let Path::Table(end) = path { Some(end) } else { None };
        let text = |text: Option<String>| text.map(Value::Text);
        let glob = self.tool.as_ref().map(|tool| tool.replace('[', "[[]").replace('?', "[?]"));
        let (facet_tests, mut values) = present([
            ("client = ?", text(self.client.clone())),
            ("tool GLOB ?", text(glob)),
            ("kind = ?", text(self.kind.as_ref().map(word))),
            ("outcome = ?", text(self.outcome.as_ref().map(word))),
            ("status = ?", text(self.status.as_ref().map(word))),
        ]);
        let (tests, more_values) = present([
            ("subject = ?", text(self.subject.clone())),
            ("time_ms >= ?", self.since_ms.map(Value::from)),
            ("time_ms < ?", self.until_ms.map(Value::from)),
            (
                "(time_ms, id) < (SELECT time_ms, id FROM audit WHERE id = ?)",
                self.before.map(Value::from),
            ),
            ("id > ?", self.after.map(Value::from)),
            ("id <= ?", end.map(Value::from)),
            (
                "id IN (SELECT value FROM json_each(?))",
                text(self.ids.as_ref().map(|ids| Json::of(ids).to_string())),
            ),
        ]);
        let has_facets = !values.is_empty() || self.subject.is_some();
        let facets = if has_facets {
            format!("facet IN (SELECT id FROM facets WHERE {facet_tests})")
        } else {
            facet_tests
        };
        let index = match (path, has_facets) {
            (Path::Table(_), _) => "NOT INDEXED",
            (Path::Index, _) if self.subject.is_some() => "INDEXED BY audit_by_subject",
            (Path::Index, true) => "INDEXED BY audit_by_facet",
            (Path::Index, false) => "INDEXED BY audit_by_time",
        };
        values.extend(more_values);
        values.push(self.size().into());
        let order = self.order();
        (
            format!(
                "SELECT id FROM audit {index} WHERE {facets} AND {tests} ORDER BY {order} LIMIT ?"
            ),
            values,
        )
    }
}

/// The conjunction of the tests that have a value, and those values.
fn present<const N: usize>(tests: [(&str, Option<Value>); N]) -> (String, Vec<Value>) {
    let present = tests.into_iter().filter_map(|(test, value)| Some((test, value?)));
    let (mut tests, values): (Vec<_>, Vec<_>) = present.unzip();
    tests.push("true");
    (tests.join(" AND "), values)
}

fn record_from(row: &Row<'_>) -> rusqlite::Result<Record> {
    Ok(Record {
        id: row.get(0)?,
        time_ms: row.get(1)?,
        kind: word_at(row, 2)?,
        client: row.get(3)?,
        tool: row.get(4)?,
        arguments: json_at(row, 5)?,
        arguments_digest: row.get(6)?,
        outcome: word_at(row, 7)?,
        reasons: json_at(row, 8)?,
        approval_id: row.get(9)?,
        approved_by: row.get(10)?,
        status: word_at(row, 11)?,
        duration_ms: row.get(12)?,
        result_bytes: row.get(13)?,
        parent_id: row.get(14)?,
        subject: row.get(15)?,
    })
}
