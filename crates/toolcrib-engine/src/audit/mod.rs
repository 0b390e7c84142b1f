//! The record of every call and every admin change.

mod log;
mod record;
mod writer;

pub use log::{AuditLog, Entry};
pub use record::{Completion, Record, RecordKind, Status};
