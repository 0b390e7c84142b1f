//! The definition files, as rows.

use tokio::sync::Mutex;
use toolcrib_engine::StoreError;

use super::Postgres;
use super::session::{Session, at, storable};
use crate::database::documents::{DocumentQuery, Documents, may_hold_secrets};
use crate::home::TOOLS;

/// A lock across nodes, held until this is dropped or its connection ends.
pub(crate) struct AdvisoryLock(pub(super) Box<Mutex<Session>>);

impl Postgres {
    pub(crate) async fn documents(
        &self,
        query: DocumentQuery<'_>,
    ) -> Result<Documents, StoreError> {
        self.read_documents(&mut self.session().await?, query).await
    }

    /// Stores all of `changes` or none; `None` removes a document. It uses the connection that
    /// holds the edit lock, so a node that has lost the lock writes nothing.
    pub(crate) async fn save_documents(
        &self,
        lock: &AdvisoryLock,
        changes: &[(String, Option<&Vec<u8>>)],
    ) -> Result<(), StoreError> {
        let mut session = lock.0.lock().await;
        session.begin("").await?;
        for (name, body) in changes {
            self.put_document(&mut session, name, body.map(Vec::as_slice)).await?;
        }
        session.commit().await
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

    pub(super) async fn put_document(
        &self,
        session: &mut Session,
        name: &str,
        body: Option<&[u8]>,
    ) -> Result<(), StoreError> {
        let Some(body) = body else {
            let delete = "DELETE FROM documents WHERE name = $1";
            return session.execute(delete, &[&name]).await.map(drop);
        };
        let encrypted = may_hold_secrets(name, body);
        let body = if encrypted { self.cipher.encrypt(name, body)? } else { body.to_vec() };
        let put = "INSERT INTO documents VALUES ($1, $2, $3) \
                   ON CONFLICT (name) DO UPDATE SET encrypted = $2, body = $3";
        session.execute(put, &[&name, &encrypted, &body]).await.map(drop)
    }
}
