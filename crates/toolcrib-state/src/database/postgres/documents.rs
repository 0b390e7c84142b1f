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
        let changes = changes.iter().map(|(name, body)| (name, *body));
        self.put_documents(&mut *lock.0.lock().await, changes).await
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

    /// `None` removes a document.
    pub(super) async fn put_documents(
        &self,
        session: &mut Session,
        changes: impl Iterator<Item = (&String, Option<&Vec<u8>>)>,
    ) -> Result<(), StoreError> {
        let (mut names, mut are_encrypted, mut bodies) = (Vec::new(), Vec::new(), Vec::new());
        for (name, body) in changes {
            let secret = body.filter(|body| may_hold_secrets(name, body));
            let encrypted = secret.map(|body| self.cipher.encrypt(name, body)).transpose()?;
            names.push(name);
            are_encrypted.push(encrypted.is_some());
            bodies.push(encrypted.or_else(|| body.cloned()));
        }
        let put = "WITH given (name, encrypted, body) AS \
                       (SELECT * FROM unnest($1::text[], $2::boolean[], $3::bytea[])), \
                   removed AS (DELETE FROM documents \
                       WHERE name IN (SELECT name FROM given WHERE body IS NULL)) \
                   INSERT INTO documents SELECT * FROM given WHERE body IS NOT NULL \
                   ON CONFLICT (name) DO UPDATE SET encrypted = excluded.encrypted, body = excluded.body";
        session.execute(put, &[&names, &are_encrypted, &bodies]).await.map(drop)
    }
}
