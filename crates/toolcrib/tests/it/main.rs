//! The `toolcrib` binary as its users meet it: operators, agents and upstream servers.

#![cfg(unix)]
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a helper fails its test by panicking"
)]
#![cfg_attr(
    not(feature = "postgres-tests"),
    allow(dead_code, unused_imports, reason = "some helpers serve only the PostgreSQL tests")
)]

mod access;
mod admin_api;
mod admin_socket;
mod bad_config;
mod bad_requests;
mod commands;
#[cfg(target_os = "linux")]
mod confinement;
mod console;
mod credentials;
mod damaged_state;
mod file_edits;
mod file_source;
mod first_run;
mod forecasts;
mod forms;
#[cfg(debug_assertions)]
mod fuzzing;
mod guards;
mod half_written;
mod healing;
mod http_client;
mod identity_config;
mod library;
mod limits;
mod live_changes;
mod logins;
mod modes;
mod moving;
mod neighbours;
mod network;
mod nodes;
mod odd_upstreams;
mod old_homes;
mod operating;
mod oversight;
mod profiles;
mod protocol;
mod secrets;
mod sessions;
mod shapes;
mod support;
mod toolset_methods;
mod toolset_store;
mod toolset_transfer;
mod upstreams;
mod workflows;
