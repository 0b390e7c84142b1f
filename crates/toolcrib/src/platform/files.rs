//! What the system knows about a file beyond its content.

use std::fs::Metadata;

/// Tells a file from another that has taken its name. Windows lets nobody replace an open database,
/// so there it is the same for all.
pub(crate) fn file_id(file: &Metadata) -> (u64, u64) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        (file.dev(), file.ino())
    }
    #[cfg(not(unix))]
    {
        let _ = file;
        (0, 0)
    }
}
