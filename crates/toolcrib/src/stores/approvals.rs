//! What operators look up among approvals. Deciding and running them is the engine's.

use async_trait::async_trait;
use toolcrib_engine::{Approval, Standing, State, StoreError};

/// A list of approvals stops growing here, since each can hold a megabyte.
pub(super) const LARGEST_LIST_BYTES: usize = 16 << 20;

#[async_trait]
pub(crate) trait ApprovalStore {
    /// The newest `limit` approvals in `state`, or in any, oldest first; and whether there are more.
    async fn approvals(
        &self,
        state: Option<State>,
        limit: usize,
    ) -> Result<(Vec<Approval>, bool), StoreError>;

    /// How many wait for a person.
    async fn count_pending(&self) -> Result<i64, StoreError>;

    /// The standing approvals in force, oldest first.
    async fn standing(&self) -> Result<Vec<Standing>, StoreError>;

    async fn revoke_standing(&self, id: &str) -> Result<(), StoreError>;

    /// So that a later client of the same name inherits neither answers nor results.
    async fn forget_answers_for(&self, client: &str) -> Result<(), StoreError>;
}
