//! File tools confined to one folder.
//!
//! Decides what can be reached, never who may reach it: grants, rules and approvals are the gate's.
//!
//! Internal to toolcrib: it changes without notice.

mod boundary;
mod change;
mod chars;
mod error;
mod glob;
mod text;
mod tools;
mod walk;

use std::io;
use std::path::PathBuf;

use toolcrib_engine::ToolSpec;
use toolcrib_policy::DenyError;

use crate::boundary::Root;

#[derive(Clone, Debug, Default, Hash)]
pub struct Settings {
    /// The folder that nothing leads out of.
    pub root: PathBuf,
    /// Globs to refuse beside the default ones. One that starts with `!` takes files out.
    pub deny: Vec<String>,
    /// Files and folders that are never reachable, whatever `deny` says. They need not exist yet.
    pub hidden: Vec<PathBuf>,
    /// Makes the writing tools refuse.
    pub read_only: bool,
}

/// Why a file source cannot start. Each `root` is spelled as configured.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("the folder {} does not exist", root.display())]
    Missing { root: PathBuf },
    #[error("the folder {} is not a folder", root.display())]
    NotAFolder { root: PathBuf },
    #[error("the folder {} cannot be opened: {cause}", root.display())]
    Unreadable { root: PathBuf, cause: io::Error },
    #[error("the folder {} lies in {}, which tools may never reach", root.display(), hidden.display())]
    Hidden { root: PathBuf, hidden: PathBuf },
    /// A `deny` entry is not a glob, or could never match.
    #[error(transparent)]
    Glob(#[from] DenyError),
}

/// Opens the root and offers the five tools on it. Blocks.
pub fn open(settings: &Settings) -> Result<Vec<ToolSpec>, OpenError> {
    Root::open(settings).map(tools::specs)
}
