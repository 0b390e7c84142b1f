//! A call that its client fetches later, as it is stored.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;
use toolcrib_mcp_types::{RpcError, Workspace};

use crate::StoreError;

/// The most tasks of one caller that are kept. The oldest that has ended makes room.
pub const MAX_TASKS: i64 = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    /// Counts its changes of state, so that of two concurrent ones only the first is stored.
    pub revision: u32,
    pub client: String,
    /// The one caller that it exists for.
    pub principal: String,
    pub created_at_ms: i64,
    pub updated_at_ms: i64,
    pub expires_at_ms: i64,
    pub state: TaskState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum TaskState {
    /// Its call is in the hands of an approval, which any process can follow.
    Held {
        approval: String,
        call: TaskCall,
    },
    /// One process runs its call, and keeps extending the lease. No other may take it over.
    Running {
        lease_end_ms: i64,
    },
    Ended(Result<Json, RpcError>),
    Cancelled {
        may_have_run: bool,
    },
}

/// What it takes to make a call again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskCall {
    /// The tool's id.
    pub tool: String,
    /// As they were sent, secrets included.
    pub arguments: Json,
    pub meta: Option<Json>,
    /// The id of the relay that it came through.
    pub relay: Option<String>,
    pub workspace: Workspace,
    /// The bits of its client's capabilities.
    pub capabilities: u8,
}

impl Task {
    pub fn has_ended(&self) -> bool {
        matches!(self.state, TaskState::Ended(_) | TaskState::Cancelled { .. })
    }
}

/// Keeps tasks so that only the holder of a task's id can read it. Each method is one transaction.
#[async_trait]
pub trait TaskStore: Send + Sync {
    /// `false` if its caller has [`MAX_TASKS`] that have not ended.
    async fn insert_task(&self, id: &str, task: &Task) -> Result<bool, StoreError>;

    /// `None` once it has expired.
    async fn task(&self, id: &str) -> Result<Option<Task>, StoreError>;

    /// Overwrites the task if it is at `revision`. `false` means that another change came first.
    async fn replace_task(&self, id: &str, revision: u32, task: &Task) -> Result<bool, StoreError>;
}
