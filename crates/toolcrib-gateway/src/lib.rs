//! The gateway that the binary runs: `web` serves `admin`, which acts on the `runtime`, which uses
//! `auth` and `login`. Nothing uses what stands before it, and nothing here prints.
//!
//! Internal to toolcrib: it changes without notice.

pub mod admin;
pub mod auth;
pub mod import;
pub mod login;
pub mod notify;
pub mod runtime;
pub mod telemetry;
pub mod web;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
