use std::io;
use std::path::PathBuf;

use super::id;
use crate::FormatError;

/// Why the store did not do something. Nothing was changed.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "{0:?} is not an id: use 1 to {max} letters, digits, `-` and `_`, and no device's name such as `nul`",
        max = id::MAX_LENGTH
    )]
    BadId(String),
    /// There is no such workflow, or no such version of it.
    #[error("there is no {0}")]
    NotFound(String),
    #[error("workflow {0:?} was changed or deleted meanwhile: load it again")]
    Conflict(String),
    /// Saving would lose secrets that are not in the secret store yet.
    #[error("workflow {0:?} has `apiKeys` that must move to the secret store first")]
    ApiKeys(String),
    /// A file is not a definition, and so is not overwritten; or a definition is too large to save.
    #[error("{}: {source}", path.display())]
    Format { path: PathBuf, source: FormatError },
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}
