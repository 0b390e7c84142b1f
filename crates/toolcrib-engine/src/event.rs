//! Tells listeners what has happened.

use std::sync::{Arc, OnceLock};

use tokio::sync::broadcast;

use crate::{Approval, Record, RecordKind, Status};

/// A subscriber that falls further behind than this misses events, and is told so.
const MAX_BACKLOG: usize = 1024;

/// A change that operators are told of at once. It is already stored.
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
    /// Some events from other nodes were lost.
    Missed,
}

type CallListener = Box<dyn Fn(&Record) + Send + Sync>;

/// A gate's event subscribers, and its one listener for calls that have ended.
#[derive(Clone)]
pub(crate) struct Events {
    pub sender: broadcast::Sender<Event>,
    pub on_call_ended: Arc<OnceLock<CallListener>>,
}

impl Events {
    pub(crate) fn new() -> Self {
        Self { sender: broadcast::Sender::new(MAX_BACKLOG), on_call_ended: Arc::default() }
    }

    pub(crate) fn send(&self, event: Event) {
        let _ = self.sender.send(event);
    }

    pub(crate) fn report_if_ended(&self, record: &Record) {
        if let Some(listener) = self.on_call_ended.get()
            && record.kind == RecordKind::Call
            && !matches!(record.status, Status::Pending | Status::Running)
        {
            listener(record);
        }
    }
}
