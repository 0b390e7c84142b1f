//! Reads and writes `state.db` as plain rows, for `store copy`. Tables and columns come from the
//! file's own schema, so a new one cannot be forgotten.

use std::path::Path;

use rusqlite::types::{Value as SqlValue, ValueRef};
use rusqlite::{Connection, params_from_iter};
use serde_json::{Map, Value};
use toolcrib_engine::{Problem, StoreError, blocking};

use super::damage::Failure;
use super::{SharedConnection, Sqlite, connection};
use crate::home::STATE;

/// Each row maps column names to values. Bytes are in PostgreSQL's hex format, `\x...`.
pub(crate) type Rows = Vec<Map<String, Value>>;

#[derive(Clone)]
pub(crate) struct Table {
    pub name: String,
    /// Each column's name, and whether it is a BLOB.
    columns: Vec<(String, bool)>,
}

impl Table {
    pub(crate) fn column_list(&self) -> String {
        self.columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// Records are small and many. A row of another table can take megabytes.
    pub(crate) fn rows_per_step(&self) -> u32 {
        if matches!(self.name.as_str(), "audit" | "facets") { 2000 } else { 8 }
    }

    pub(crate) fn encode_bytes(bytes: &[u8]) -> Value {
        format!(r"\x{}", hex::encode(bytes)).into()
    }

    pub(crate) fn decode_bytes(value: &Value) -> Option<Vec<u8>> {
        hex::decode(value.as_str()?.strip_prefix(r"\x")?).ok()
    }
}

/// One transaction on a `state.db`: it reads a consistent snapshot, and writes all or nothing.
pub(crate) struct Transfer(SharedConnection);

impl Transfer {
    /// For reading a home's database, which must be sound.
    pub(crate) async fn begin(path: &Path) -> Result<Self, Problem> {
        let path = path.to_owned();
        let store = blocking(move || Sqlite::open(&path)).await?;
        store.check_fully().await?;
        Self::start(store.writer.clone()).await
    }

    /// For filling a new database. Its id comes with the copied rows.
    pub(crate) async fn create(path: &Path) -> Result<Self, Problem> {
        let new = path.to_owned();
        let create = move || {
            connection::create(&new)?;
            let db = connection::connect(&new)?;
            connection::checkpoint_on_close(&db, true)?;
            Ok(db)
        };
        let db = blocking(create).await.map_err(|failure: Failure| failure.problem(path))?;
        Self::start(SharedConnection::new(db)).await
    }

    async fn start(db: SharedConnection) -> Result<Self, Problem> {
        let transfer = Self(db);
        transfer.with_connection(|db| db.execute_batch("BEGIN")).await?;
        Ok(transfer)
    }

    pub(crate) async fn fill_from(&self, other: &Self) -> Result<(), StoreError> {
        for table in other.tables().await? {
            let mut last = i64::MIN;
            while let Some((rows, next)) = other.read(&table, last).await? {
                self.write(&table, rows).await?;
                last = next;
            }
        }
        Ok(())
    }

    pub(crate) async fn commit(self) -> Result<(), StoreError> {
        self.with_connection(|db| db.execute_batch("COMMIT")).await
    }

    pub(crate) async fn tables(&self) -> Result<Vec<Table>, StoreError> {
        self.with_connection(|db| {
            let mut columns = db.prepare("SELECT name, type = 'BLOB' FROM pragma_table_info(?)")?;
            let table = |name: rusqlite::Result<String>| {
                let name = name?;
                let found = columns.query_map([&name], |row| Ok((row.get(0)?, row.get(1)?)))?;
                Ok(Table { columns: found.collect::<Result<_, _>>()?, name })
            };
            db.prepare(
                "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'",
            )?
            .query_map([], |row| row.get(0))?
            .map(table)
            .collect()
        })
        .await
    }

    /// The next rows after the rowid `after`, and the rowid of the last one. `None` at the end.
    pub(crate) async fn read(
        &self,
        table: &Table,
        after: i64,
    ) -> Result<Option<(Rows, i64)>, StoreError> {
        let table = table.clone();
        self.with_connection(move |db| {
            let (name, columns) = (&table.name, table.column_list());
            let select = format!(
                "SELECT rowid, {columns} FROM {name} WHERE rowid > ? ORDER BY rowid LIMIT ?"
            );
            let mut select = db.prepare_cached(&select)?;
            let (mut rows, mut last) = (Vec::new(), None);
            let mut found = select.query((after, table.rows_per_step()))?;
            while let Some(row) = found.next()? {
                let cell = |(index, (name, _)): (usize, &(String, _))| {
                    Ok((name.clone(), to_json(row.get_ref(index)?)))
                };
                rows.push((1..).zip(&table.columns).map(cell).collect::<rusqlite::Result<_>>()?);
                last = Some(row.get(0)?);
            }
            Ok(last.map(|last| (rows, last)))
        })
        .await
    }

    pub(crate) async fn write(&self, table: &Table, rows: Rows) -> Result<(), StoreError> {
        let table = table.clone();
        self.with_connection(move |db| {
            let placeholders = vec!["?"; table.columns.len()].join(", ");
            let (name, columns) = (&table.name, table.column_list());
            let mut insert = db.prepare_cached(&format!(
                "INSERT INTO {name} ({columns}) VALUES ({placeholders})"
            ))?;
            rows.into_iter().try_for_each(|mut row| {
                let cell = |(name, is_bytes): &(String, bool)| {
                    to_sql(row.get_mut(name).map(Value::take).unwrap_or_default(), *is_bytes)
                };
                insert.execute(params_from_iter(table.columns.iter().map(cell))).map(drop)
            })
        })
        .await
    }

    async fn with_connection<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.0.run(|db| work(db)).await.map_err(|error| StoreError(format!("{STATE}: {error}")))
    }
}

fn to_json(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => Table::encode_bytes(bytes),
    }
}

fn to_sql(value: Value, is_bytes: bool) -> SqlValue {
    match value {
        _ if is_bytes => Table::decode_bytes(&value).into(),
        Value::Bool(is) => is.into(),
        Value::Number(number) => number.as_i64().map_or(number.as_f64().into(), SqlValue::from),
        Value::String(text) => text.into(),
        _ => SqlValue::Null,
    }
}
