//! The definition files, as rows.

use toolcrib_engine::StoreError;

use super::Postgres;
use super::session::{Session, at, storable};
use crate::database::documents::{DocumentQuery, Documents};
use crate::home::TOOLS;

impl Postgres {
    pub(crate) async fn documents(
        &self,
        query: DocumentQuery<'_>,
    ) -> Result<Documents, StoreError> {
        self.read_documents(&mut self.session().await?, query).await
    }

    /// Counts the changes to documents, tokens and sessions.
    pub async fn revision(&self) -> Result<Option<i64>, StoreError> {
        self.session().await?.first("SELECT revision FROM store", &[]).await
    }

    pub(super) async fn read_documents(
        &self,
        session: &mut Session,
        query: DocumentQuery<'_>,
    ) -> Result<Documents, StoreError> {
        let (prefix, with_current) = match query {
            DocumentQuery::Current => (None, true),
            DocumentQuery::Prefix(name) => (Some(storable(name).into_owned()), false),
            DocumentQuery::WithHistoryOf(id) => (Some(format!("{TOOLS}/{}/", storable(id))), true),
        };
        let select = "SELECT name, encrypted, body FROM documents \
                      WHERE starts_with(name, $1) OR ($2 AND strpos(name, $3) = 0)";
        let history = format!("/{}/", toolcrib_workflow::HISTORY);
        let document = |row| {
            let (name, body): (String, _) = (at(row, 0)?, at::<&[u8]>(row, 2)?);
            let body = if at(row, 1)? { self.cipher.decrypt(&name, body)? } else { body.to_vec() };
            Ok((name, body))
        };
        let rows = session.query(select, &[&prefix, &with_current, &history]).await?;
        rows.iter().map(document).collect()
    }
}
