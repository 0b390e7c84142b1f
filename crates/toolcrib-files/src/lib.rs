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

/// What a file source may reach.
#[derive(Clone, Debug, Hash)]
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

/// Why a file source cannot start.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// There is nothing at the root's path.
    #[error("the folder {} does not exist", root.display())]
    Missing {
        /// As configured.
        root: PathBuf,
    },
    /// The root is something else than a folder.
    #[error("the folder {} is not a folder", root.display())]
    NotAFolder {
        /// As configured.
        root: PathBuf,
    },
    /// The system refused to open the root.
    #[error("the folder {} cannot be opened: {cause}", root.display())]
    Unreadable {
        /// As configured.
        root: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The root is a hidden folder, or lies in one.
    #[error("the folder {} lies in {}, which tools may never reach", root.display(), hidden.display())]
    Hidden {
        /// As configured.
        root: PathBuf,
        /// The hidden folder.
        hidden: PathBuf,
    },
    /// A `deny` entry is not a glob, or could never match.
    #[error(transparent)]
    Glob(#[from] DenyError),
}

/// Opens the root and offers the five tools on it. Blocks.
pub fn open(settings: &Settings) -> Result<Vec<ToolSpec>, OpenError> {
    Root::open(settings).map(tools::offer)
}
