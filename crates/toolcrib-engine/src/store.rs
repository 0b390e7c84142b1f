//! What the engine needs from a database. Whatever returns `Ok` has survived a crash.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{Approval, Record, Standing};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Insertion {
    /// It is stored, and its audit record has this id.
    Stored(i64),
    /// An open approval with the same fingerprint was there first.
    Duplicate,
    /// The client already has its share of pending approvals for this subject.
    TooMany,
}

/// Keeps the audit log and the approvals. Each method is one transaction.
#[async_trait]
pub trait Store: Send + Sync {
    /// Appends records that have no id, overwrites those that have one, and gives every id.
    async fn write_records(&self, records: Arc<[Record]>) -> Result<Vec<i64>, StoreError>;

    /// Stores a new approval together with its [`record`](Approval::record).
    async fn insert_approval(
        &self,
        approval: &Approval,
        max_pending: usize,
    ) -> Result<Insertion, StoreError>;

    /// Overwrites an approval and its record, if the stored revision is the one before
    /// `approval`'s, and puts `standing` in the place of those with the same scopes. `false` means
    /// that someone else was first.
    async fn replace_approval(
        &self,
        approval: &Approval,
        standing: &[Standing],
    ) -> Result<bool, StoreError>;

    async fn approval(&self, id: &str) -> Result<Option<Approval>, StoreError>;

    /// The open approval with this fingerprint. There is at most one.
    async fn open_approval(&self, fingerprint: &str) -> Result<Option<Approval>, StoreError>;

    /// The newest approval with this fingerprint that is finished or unknown, if such are kept.
    async fn last_run(&self, _fingerprint: &str) -> Result<Option<Approval>, StoreError> {
        Ok(None)
    }

    /// The ids of the open approvals that expire at `time_ms` or earlier.
    async fn open_approvals(&self, time_ms: i64) -> Result<Vec<String>, StoreError>;

    /// The ids of this caller's pending approvals. Others may be included.
    async fn pending_approvals(
        &self,
        _client: &str,
        _subject: Option<&str>,
    ) -> Result<Vec<String>, StoreError> {
        self.open_approvals(i64::MAX).await
    }

    /// The ids of the approvals that may be running in a process that has died. Where one gateway
    /// has the store to itself, and asks as it starts, that is every open one.
    async fn abandoned_approvals(&self) -> Result<Vec<String>, StoreError> {
        self.open_approvals(i64::MAX).await
    }

    /// A standing approval for `scope` that is in force at `time_ms`.
    async fn standing_for(&self, scope: &str, time_ms: i64)
    -> Result<Option<Standing>, StoreError>;

    /// Deletes all standing approvals of this scope, where any are kept.
    async fn revoke_standing(&self, _scope: &str) -> Result<(), StoreError> {
        Ok(())
    }
}

/// For a gate without a database. Records become `tracing` events, and it holds no approval.
pub struct NoStore;

#[async_trait]
impl Store for NoStore {
    async fn write_records(&self, records: Arc<[Record]>) -> Result<Vec<i64>, StoreError> {
        for record in &*records {
            tracing::info!(target: "toolcrib::audit", "{}", toolcrib_json::Json::of(record));
        }
        Ok(vec![0; records.len()])
    }

    async fn insert_approval(&self, _: &Approval, _: usize) -> Result<Insertion, StoreError> {
        Err(StoreError("the call needs approval, and there is nobody to ask".to_owned()))
    }

    async fn replace_approval(&self, _: &Approval, _: &[Standing]) -> Result<bool, StoreError> {
        Ok(false)
    }

    async fn approval(&self, _: &str) -> Result<Option<Approval>, StoreError> {
        Ok(None)
    }

    async fn open_approval(&self, _: &str) -> Result<Option<Approval>, StoreError> {
        Ok(None)
    }

    async fn open_approvals(&self, _: i64) -> Result<Vec<String>, StoreError> {
        Ok(Vec::new())
    }

    async fn standing_for(&self, _: &str, _: i64) -> Result<Option<Standing>, StoreError> {
        Ok(None)
    }
}
