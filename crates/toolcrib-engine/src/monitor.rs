//! Tells one listener how each call ended, away from the call's own path.

use std::sync::{Arc, OnceLock};

use crate::{Record, RecordKind, Status};

type Listener = Box<dyn Fn(&Record) + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Monitor(Arc<OnceLock<Listener>>);

impl Monitor {
    pub(crate) fn set(&self, listener: Listener) {
        let _ = self.0.set(listener);
    }

    /// Passes `record` on, if it is that of a call which has ended.
    pub(crate) fn hear(&self, record: &Record) {
        if let Some(listener) = self.0.get()
            && record.kind == RecordKind::Call
            && !matches!(record.status, Status::Pending | Status::Running)
        {
            listener(record);
        }
    }
}
