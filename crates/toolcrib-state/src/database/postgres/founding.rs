//! Makes a database a store, brings it to this build's version, and reads it out whole. Each is one
//! transaction, so nodes that start together see no half of any.

use std::time::Duration;

use serde_json::Value;
use toolcrib_engine::{Problem, StoreError};

use super::Postgres;
use super::address::remedy;
use super::session::{Session, at, storable, unreadable};
use crate::database::documents::{Documents, Wanted};
use crate::database::sqlite::{Rows, Table, Transfer};
use crate::tokens::SECRET_KEY_VARIABLE;

/// Entry `n` takes the schema from version `n` to the next. Released entries never change.
const MIGRATIONS: [&str; VERSION as usize] = [include_str!("schema.sql")];
pub(super) const VERSION: i32 = 1;
/// Another node may be copying a gigabyte of log.
const PATIENCE: Duration = Duration::from_mins(15);
const KEY_CHECK: &str = "the key check";
const SCHEMA_LOCK: &str = "schema";

impl Postgres {
    /// Checks the key and upgrades the schema. `false` if the database is not a store yet.
    pub async fn prepare(&self) -> Result<bool, Problem> {
        let mut session = self.begin_founding().await?;
        let Some(version) = self.version(&mut session).await? else { return Ok(false) };
        if version < VERSION {
            migrate(&mut session, version).await?;
            session.execute("UPDATE store SET version = $1", &[&VERSION]).await?;
        }
        session.commit().await?;
        Ok(true)
    }

    /// Makes the database a store that holds all this. `false` if it is one already.
    pub(crate) async fn found(
        &self,
        documents: &Documents,
        state: Option<Transfer>,
    ) -> Result<bool, Problem> {
        let mut session = self.begin_founding().await?;
        if is_founded(&mut session).await? {
            return Ok(false);
        }
        let encoding = session.first::<String>("SHOW server_encoding", &[]).await?;
        if encoding.as_deref() != Some("UTF8") {
            return Err(Problem::new(format!("the database {} is not in UTF-8", self.name()))
                .hint("create it with `createdb --encoding UTF8 --template template0`"));
        }
        // Even with IF NOT EXISTS, creating needs a right that the owner of a ready schema may lack.
        let has_schema = "SELECT to_regnamespace('toolcrib') IS NOT NULL";
        if session.first(has_schema, &[]).await? != Some(true) {
            session.alter("CREATE SCHEMA toolcrib").await?;
        }
        migrate(&mut session, 0).await?;
        let first = "INSERT INTO store (version, key_check) VALUES ($1, $2)";
        session.execute(first, &[&VERSION, &self.cipher.encrypt(KEY_CHECK, &[])?]).await?;
        for (name, body) in documents {
            self.put_document(&mut session, name, Some(body)).await?;
        }
        if let Some(state) = state {
            self.take_in(&mut session, &state).await?;
        }
        session.commit().await?;
        Ok(true)
    }

    /// Writes the tables into `state`, and gives the documents, all as they were at one moment.
    pub(crate) async fn read_out(&self, state: &Transfer) -> Result<Documents, Problem> {
        let mut session = self.patient(&self.searchers, PATIENCE).await?;
        session.begin("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY").await?;
        for table in state.tables().await? {
            let (name, columns) = (&table.name, table.column_list());
            let order =
                if matches!(name.as_str(), "approvals" | "standing") { "position" } else { "1" };
            let declare = format!(
                "DECLARE rows NO SCROLL CURSOR FOR SELECT row_to_json(picked)::text \
                 FROM (SELECT {columns} FROM {name} ORDER BY {order}) picked"
            );
            session.alter(&format!("SET LOCAL bytea_output = hex; {declare}")).await?;
            let fetch = format!("FETCH {} FROM rows", table.rows_per_step());
            loop {
                let texts: Vec<String> = session.column(&fetch, &[]).await?;
                if texts.is_empty() {
                    break;
                }
                let rows = texts.iter().map(|text| serde_json::from_str(text).map_err(unreadable));
                let mut rows = rows.collect::<Result<Rows, _>>()?;
                recode_settings(&table, &mut rows, |name, value| self.cipher.decrypt(name, value))?;
                state.write(&table, rows).await?;
            }
            session.alter("CLOSE rows").await?;
        }
        Ok(self.read_documents(&mut session, Wanted::All).await?)
    }

    async fn take_in(&self, session: &mut Session, state: &Transfer) -> Result<(), Problem> {
        for table in state.tables().await? {
            let (name, columns) = (&table.name, table.column_list());
            let insert = format!(
                "INSERT INTO {name} ({columns}) SELECT {columns} \
                 FROM json_populate_recordset(NULL::{name}, $1::text::json)"
            );
            let mut last = i64::MIN;
            while let Some((mut rows, next)) = state.read(&table, last).await? {
                recode_settings(&table, &mut rows, |name, value| self.cipher.encrypt(name, value))?;
                for value in rows.iter_mut().flat_map(serde_json::Map::values_mut) {
                    if let Some(text) = value.as_str().filter(|text| text.contains('\0')) {
                        *value = storable(text).into();
                    }
                }
                session.execute(&insert, &[&Value::from(rows).to_string()]).await?;
                last = next;
            }
        }
        let count_on = "SELECT setval('facets_id_seq', max(id)) FROM facets; \
                        SELECT setval('audit_id_seq', max(id)) FROM audit; ANALYZE facets, audit";
        Ok(session.alter(count_on).await?)
    }

    async fn begin_founding(&self) -> Result<Session, Problem> {
        let reached = self.patient(&self.searchers, PATIENCE).await;
        let mut session = reached.map_err(|error| self.unusable(error))?;
        session.begin_locked(SCHEMA_LOCK).await?;
        Ok(session)
    }

    fn unusable(&self, error: StoreError) -> Problem {
        let hint = remedy(&error.0);
        Problem::from(error).about(&format!("cannot use the store at {}", self.name())).hint(hint)
    }

    async fn version(&self, session: &mut Session) -> Result<Option<i32>, Problem> {
        if !is_founded(session).await? {
            return Ok(None);
        }
        let rows = session.query("SELECT version, key_check FROM store", &[]).await?;
        let row = rows.first().ok_or_else(|| unreadable("the table `store` is empty"))?;
        let version = at(row, 0)?;
        if version > VERSION {
            return Err(newer());
        }
        if self.cipher.decrypt(KEY_CHECK, at(row, 1)?).is_err() {
            let wrong =
                format!("{SECRET_KEY_VARIABLE} is not the key of the store at {}", self.name());
            return Err(
                Problem::new(wrong).hint("use the key of its first node; nothing was changed")
            );
        }
        Ok(Some(version))
    }
}

pub(super) fn newer() -> Problem {
    Problem::new("the store has been upgraded by a newer toolcrib").hint("upgrade toolcrib")
}

/// Reads the catalog as a table, since a connection's cache of it can be older than the lock.
async fn is_founded(session: &mut Session) -> Result<bool, StoreError> {
    let look = "SELECT FROM pg_tables WHERE schemaname = 'toolcrib' AND tablename = 'store'";
    Ok(!session.query(look, &[]).await?.is_empty())
}

async fn migrate(session: &mut Session, from: i32) -> Result<(), StoreError> {
    for (_, migration) in (0..).zip(MIGRATIONS).filter(|(version, _)| *version >= from) {
        session.alter(migration).await?;
    }
    Ok(())
}

/// Settings are keys, and so are encrypted here and plain in `state.db`.
fn recode_settings(
    table: &Table,
    rows: &mut Rows,
    recode: impl Fn(&str, &[u8]) -> Result<Vec<u8>, StoreError>,
) -> Result<(), StoreError> {
    for row in rows.iter_mut().filter(|_| table.name == "settings") {
        let name = row.get("name").and_then(Value::as_str).unwrap_or_default();
        let value = row.get("value").and_then(Table::bytes_of).unwrap_or_default();
        let value = Table::value_of(&recode(name, &value)?);
        row.insert("value".to_owned(), value);
    }
    Ok(())
}
