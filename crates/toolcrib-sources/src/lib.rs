//! Starts the configured sources, keeps them running and puts their tools in force. Each has a task
//! of its own, so one's failure or slowness costs only its own tools.
//!
//! Never knows who may call a tool, how a call arrived, or the format of a config.
//!
//! Internal to toolcrib: it changes without notice.

mod driver;
pub mod drivers;
mod environment;
mod plan;
mod process;
mod publisher;
mod registry;
mod supervisor;

pub use driver::{Peer, Reply, SourceDriver, StartContext, StartError, Started};
pub use environment::{Change, Environment};
pub use plan::{Launch, Plan, RunOptions};
pub use process::{Confinement, Program};
pub use publisher::{Host, InForce, Publisher};
pub use registry::Sources;
pub use supervisor::{
    CopyStatus, Failure, Health, Instance, Instances, LogLine, Pinned, Supervisor, Unreviewed,
    WaitMode,
};
pub use toolcrib_files::Settings as FileSettings;
