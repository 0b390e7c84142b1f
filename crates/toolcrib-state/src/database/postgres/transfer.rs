//! Copies the tables between PostgreSQL and a `state.db`, for `store copy` and a first node.

use std::time::Duration;

use serde_json::Value;
use toolcrib_engine::{Problem, StoreError};

use super::Postgres;
use super::session::{Session, storable, unreadable};
use crate::database::documents::{DocumentQuery, Documents};
use crate::database::sqlite::{Rows, Table, Transfer};

/// Long enough to copy a gigabyte of log, or to wait for another node that does.
pub(super) const COPY_TIMEOUT: Duration = Duration::from_mins(15);

impl Postgres {
    /// Writes the tables into `state`, and gives the documents, all as they were at one moment.
    pub(crate) async fn export(&self, state: &Transfer) -> Result<Documents, Problem> {
        let mut session = self.session_from(&self.search_pool, COPY_TIMEOUT).await?;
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
        Ok(self.read_documents(&mut session, DocumentQuery::Prefix("")).await?)
    }

    pub(super) async fn import(
        &self,
        session: &mut Session,
        state: &Transfer,
    ) -> Result<(), Problem> {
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
        let advance_sequences = "SELECT setval('facets_id_seq', max(id)) FROM facets; \
                        SELECT setval('audit_id_seq', max(id)) FROM audit; ANALYZE facets, audit";
        Ok(session.alter(advance_sequences).await?)
    }
}

/// The table `settings` holds keys, which are encrypted in PostgreSQL and plain in `state.db`.
fn recode_settings(
    table: &Table,
    rows: &mut Rows,
    recode: impl Fn(&str, &[u8]) -> Result<Vec<u8>, StoreError>,
) -> Result<(), StoreError> {
    for row in rows.iter_mut().filter(|_| table.name == "settings") {
        let name = row.get("name").and_then(Value::as_str).unwrap_or_default();
        let value = row.get("value").and_then(Table::decode_bytes).unwrap_or_default();
        let value = Table::encode_bytes(&recode(name, &value)?);
        row.insert("value".to_owned(), value);
    }
    Ok(())
}
