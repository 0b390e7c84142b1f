//! The crate from outside, with real worker processes.
#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "helpers of tests may panic")]

mod check;
#[cfg(target_os = "linux")]
mod confinement;
mod definition_limits;
mod examples;
mod failures;
mod fetch;
mod format;
mod interpreter;
mod reach;
mod run;
mod run_limits;
mod store;
mod support;
mod tool_fields;
