//! Tools drawn as graphs: their format, validation, compiler, storage and sandbox.
//!
//! A [`Definition`] compiles to a [`Program`], which a [`Sandbox`] runs in a worker process. A
//! [`Store`] keeps definitions in a folder. Nothing here knows of policy, the catalog or a
//! transport: other tools are looked up through a closure and called through a [`Host`].
//!
//! Internal to toolcrib: it changes without notice.

#[cfg(debug_assertions)]
pub mod fuzz;

mod check;
mod compile;
mod definition;
mod fault;
mod fetch;
mod limits;
mod model;
mod platform;
mod sandbox;
mod schema;
mod store;
mod worker;

pub use compile::{Compiled, Declared, Program};
pub use definition::{ApiKeys, Definition, FormatError, MAX_DEFINITION_BYTES};
pub use fault::{Fault, FaultKind};
pub use limits::Limits;
pub use platform::Confinement;
pub use sandbox::{
    Call, Host, LogLevel, LogLine, MAX_NESTING, NodeStatus, NodeTrace, RunError, RunErrorKind,
    Sandbox, Trace,
};
pub use store::{
    DEFINITION, DELETED, Files, HISTORY, HistoryEntry, Stamp, Store, StoreError, Summary,
};
pub use worker::worker_main;
