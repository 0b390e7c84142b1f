//! The `toolcrib` command line.
//!
//! Internal to toolcrib: it changes without notice.

mod apps;
mod commands;
#[cfg(debug_assertions)]
pub mod fuzz;
mod logging;
mod platform;
mod runtime;

pub use commands::main;
