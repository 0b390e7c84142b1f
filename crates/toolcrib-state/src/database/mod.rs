//! The audit log, approvals, tasks, tokens and pins: in SQLite, or in PostgreSQL for several nodes.

mod approvals;
mod audit;
mod cipher;
mod credentials;
pub(crate) mod documents;
pub mod postgres;
mod retention;
mod sqlite;
mod tasks;

use std::sync::Arc;

use async_trait::async_trait;
use toolcrib_engine::{PinStore, Problem, Store, StoreError, TaskStore};

use self::approvals::ApprovalStore;
pub use self::approvals::{ApprovalFilter, Page, Paging};
use self::audit::AuditStore;
pub use self::audit::{AuditFilter, Bucket, Span, Usage};
use self::credentials::{SessionStore, TokenStore};
pub use self::sqlite::recovery;
pub(crate) use self::sqlite::{Sqlite, Transfer, has_existed};
use crate::config::AuditSpec;

pub type Database = Arc<dyn Backend>;

/// All that a gateway asks of its database. Each method is one transaction, unless it says not.
#[async_trait]
pub trait Backend:
    Store + ApprovalStore + AuditStore + SessionStore + TokenStore + PinStore + TaskStore
{
    /// Keeps the database within its age and size, in steps short enough not to hold up a call.
    async fn prune(&self, limits: AuditSpec) -> Result<(), StoreError>;

    /// Changes whenever another process has written. A database that announces changes has none.
    async fn data_version(&self) -> Option<i64> {
        None
    }

    /// Its password and key, so that they can be masked.
    fn credentials(&self) -> Vec<String> {
        Vec::new()
    }

    /// Fails if the database is known to be unreachable.
    fn health(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// Damage that a person must repair before the database can be used again.
    fn damage(&self) -> Option<Problem> {
        None
    }

    /// Reads the whole database, to find damage that no query has run into yet.
    async fn check_integrity(&self) -> Result<(), Problem> {
        Ok(())
    }

    /// Scans for damage in the background when needed, until it is dropped.
    async fn watch_integrity(&self) {}

    /// Cleans up before this process exits.
    async fn close(&self) {}
}

/// The name that serde gives a unit variant.
pub fn variant_name(value: &impl serde::Serialize) -> String {
    toolcrib_json::Json::of(value).text().unwrap_or_default().into_owned()
}
