//! Where definitions are kept: in a home's files, or in PostgreSQL for several nodes.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::time::Instant;
use toolcrib_engine::Problem;
use toolcrib_workflow::Files;

use super::files::{DefinitionFiles, Document};
use super::parsed::Parsed;
use super::settle::{Debouncer, FileSnapshot};
use crate::config::Config;
use crate::database::Database;
use crate::database::documents::DocumentQuery;
use crate::home::Home;
use crate::tokens::{Role, StoredToken};

/// Held until it is dropped.
pub type NamedLock = Box<dyn Send + Sync>;

/// Reads, locks and writes the definitions.
#[async_trait]
pub trait DefinitionStore: Send + Sync {
    /// Reads the definitions that match `query`. With a `snapshot`, the home's files are read from
    /// it instead of from the disk.
    async fn read(
        &self,
        query: DocumentQuery<'_>,
        snapshot: Option<Arc<FileSnapshot>>,
    ) -> Result<Arc<dyn DefinitionFiles>, Problem>;

    /// In a home, waits for the edits of other processes, and until `deadline` for hand edits.
    async fn begin(
        &self,
        in_force: Arc<Config>,
        deadline: Instant,
    ) -> Result<Arc<dyn Transaction>, Problem>;

    /// Keeps a reload from seeing half an edit, in a store whose edits are not atomic.
    async fn lock_for_reload(&self) -> Result<Option<NamedLock>, Problem>;

    /// Waits, for a minute at most, until no other task, process or node holds the lock `name`.
    async fn lock(&self, name: &str) -> Result<NamedLock, Problem>;

    /// Counts the changes of all nodes. Files have none, and are polled instead.
    async fn revision(&self) -> Result<Option<i64>, Problem> {
        Ok(None)
    }

    /// Its host, port and database, if several nodes share it.
    fn shared_name(&self) -> Option<String> {
        None
    }
}

/// One attempt at an edit. In a home it holds a lock and writes at once. In a shared store it holds
/// nothing and writes only as it commits, so it does not read what it has written.
#[async_trait]
pub trait Transaction: Send + Sync {
    /// The home's files at the time of locking. `None` for a shared store.
    fn files(&self) -> Option<Arc<FileSnapshot>>;

    /// Replaces a document in one step.
    async fn write(&self, document: &Document, content: Vec<u8>) -> Result<(), Problem>;

    /// Copies a document, even an unreadable one. `false` if there is none.
    async fn copy(&self, from: &Document, to: &Document) -> Result<bool, Problem>;

    /// Stores the changes from one state of the workflows to the next, if they were edited in
    /// memory. A home's are edited on disk.
    async fn save_workflows(&self, _before: &Files, _after: &Files) -> Result<(), Problem> {
        Ok(())
    }

    /// Replaces the holder's earlier token.
    async fn put_token(&self, token: StoredToken) -> Result<(), Problem>;

    async fn delete_token(&self, role: Role, name: &str) -> Result<(), Problem>;

    /// Forgets a source's pinned definitions and its last list.
    async fn forget_pins(&self, source: &str) -> Result<(), Problem>;

    /// Deletes a client's open and standing approvals and its tasks, so that a later client of the
    /// same name inherits neither answers nor results.
    async fn forget_answers(&self, client: &str) -> Result<(), Problem>;

    /// `false` if nothing was stored, because another node's change came first.
    async fn commit(&self) -> Result<bool, Problem> {
        Ok(true)
    }
}

/// Where one gateway keeps everything.
#[derive(Clone)]
pub struct Stores {
    pub home: Home,
    pub database: Database,
    pub definitions: Arc<dyn DefinitionStore>,
    pub(crate) debouncer: Debouncer,
    pub(crate) parsed: Parsed,
}
