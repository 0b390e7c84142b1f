use std::sync::Arc;

use crate::Approval;

/// Something that operators may want to hear of at once. It is already stored.
#[derive(Clone, Debug)]
pub enum Event {
    /// A call waits for a person.
    ApprovalRequested(Arc<Approval>),
    /// A call waits for a person on another node, which has sent the notices.
    ApprovalRequestedElsewhere(Arc<Approval>),
    /// An approval was decided, expired, withdrawn or used.
    ApprovalChanged(Arc<Approval>),
    /// The audit log has new or completed records.
    Recorded,
    /// Some of what other nodes did went unheard.
    Missed,
}
