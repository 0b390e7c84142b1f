//! The audit log, approvals, tokens and pins: in SQLite, or in PostgreSQL for several nodes.

mod approvals;
mod credentials;
pub(crate) mod documents;
mod log;
pub mod postgres;
mod retention;
mod sqlite;

use std::sync::Arc;

use async_trait::async_trait;
use toolcrib_engine::{PinStore, Problem, Store, StoreError};

use self::approvals::ApprovalStore;
pub use self::approvals::{ApprovalFilter, Page, Paging};
use self::credentials::{SessionStore, TokenStore};
use self::log::LogStore;
pub use self::log::{AuditFilter, Bucket, Span, Usage};
pub(crate) use self::sqlite::Transfer;
pub use self::sqlite::{Sqlite, recovery};
use crate::config::AuditSpec;

pub type Database = Arc<dyn Backend>;

/// All that a gateway asks of its database. Each method is one transaction, unless it says not.
#[async_trait]
pub trait Backend: Store + ApprovalStore + LogStore + SessionStore + TokenStore + PinStore {
    /// Forgets a source's pinned definitions and its last list.
    async fn forget_pins(&self, source: &str) -> Result<(), StoreError>;

    /// Keeps the database within its age and size, in steps short enough not to hold up a call.
    async fn prune(&self, limits: AuditSpec) -> Result<(), StoreError>;

    /// Changes whenever another process has written. A database that announces changes has none.
    async fn outside_version(&self) -> Option<i64> {
        None
    }

    /// What opens it, for masking.
    fn credentials(&self) -> Vec<String> {
        Vec::new()
    }

    /// Why it is known to be out of reach, if it is.
    fn health(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// Why it cannot be used again until a person acts, with what to do.
    fn damage(&self) -> Option<Problem> {
        None
    }

    /// Reads all of it, to find damage that nothing has met yet.
    async fn check_integrity(&self) -> Result<(), Problem> {
        Ok(())
    }

    /// Looks for damage whenever there is cause to, until it is dropped.
    async fn watch_integrity(&self) {}

    /// Leaves the store in order for other processes, as this one ends.
    async fn close(&self) {}
}

/// The word that serde writes for a plain enum.
pub fn word(value: &impl serde::Serialize) -> String {
    toolcrib_json::Json::of(value).text().unwrap_or_default().into_owned()
}
