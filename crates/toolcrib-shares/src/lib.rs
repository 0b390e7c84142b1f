//! Keeps one caller from holding up the others.
//!
//! Whatever is scarce is a [`Pool`], in which each caller has a share. A request runs as a [`Job`],
//! which knows its caller and leaves the threads that carry calls once it meets large input.
//!
//! Internal to toolcrib: it changes without notice.

mod job;
mod pacing;
mod pool;
mod threads;

pub use job::{Job, LARGE_BYTES, Scheduler, caller, inherit, offload, step_aside, weigh};
pub use pacing::{Pacer, Rotation, paced};
pub use pool::{Caller, Permit, Pool};
pub use threads::blocking;
