use std::sync::Arc;

use crate::Approval;

/// Something that operators may want to hear of at once. It is already stored.
#[derive(Clone, Debug)]
pub enum Event {
    /// A call waits for a person.
    ApprovalRequested(Arc<Approval>),
    /// An approval was decided, expired, withdrawn or used.
    ApprovalChanged(Arc<Approval>),
    /// The audit log has new or completed records.
    Recorded,
}
