//! File tools confined to one folder.

use std::path::PathBuf;

use toolcrib_engine::Offer;

/// What is denied unless [`Settings::deny`] says otherwise.
pub const DEFAULT_DENY: &[&str] = &[".env", ".env.*", ".ssh/", "*.pem", ".mcp.json"];

/// What a file source may reach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The folder that nothing leads out of.
    pub root: PathBuf,
    /// Globs to refuse. A list replaces [`DEFAULT_DENY`].
    pub deny: Option<Vec<String>>,
    /// Files and folders that are never reachable, whatever `deny` says. They need not exist yet.
    pub hidden: Vec<PathBuf>,
    /// Makes the writing tools refuse.
    pub read_only: bool,
}

/// Why a file source cannot start.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The root is not a folder.
    #[error("the root {} is not a folder", .0.display())]
    NotAFolder(PathBuf),
}

/// Opens the root and offers the tools on it. Blocks.
pub fn open(settings: &Settings) -> Result<Vec<Offer>, OpenError> {
    if settings.root.is_dir() {
        Ok(Vec::new())
    } else {
        Err(OpenError::NotAFolder(settings.root.clone()))
    }
}
