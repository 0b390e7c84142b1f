//! The record of every call and every admin change.

mod log;
mod queue;
mod record;
mod writer;

pub use log::AuditLog;
pub use queue::Entry;
pub use record::{Completion, Record, RecordKind, Status};
