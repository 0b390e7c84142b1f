//! All that a gateway keeps: its config and other definitions, and its two databases.
//!
//! Starts no source, serves no request and decides no call.
//!
//! Internal to toolcrib: it changes without notice.

pub mod backends;
pub mod config;
pub mod database;
pub mod definitions;
pub mod home;
pub mod profiles;
pub mod tokens;
pub mod toolsets;
