//! Why a call fails, in words that a model can act on. Never names anything outside the root.

use std::io;

use toolcrib_engine::SourceError;

use crate::chars::shorten;

/// A path is repeated in a message up to this many characters.
const MAX_QUOTED_CHARS: usize = 300;

/// Every message but `Argument`'s continues a sentence that starts with the path.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FileError {
    #[error("{0}")]
    Argument(String),
    #[error("is not a usable path: {0}")]
    BadPath(&'static str),
    #[error("leads outside the root. Give a path relative to the root, such as `.`")]
    Outside,
    #[error("is denied: no tool of this source may access it")]
    Denied,
    #[error("cannot be written: nothing in `.git` can")]
    InGit,
    #[error("cannot be written: this source is read-only")]
    ReadOnlySource,
    #[error("is a read-only file, and was not changed")]
    ReadOnlyFile,
    #[error("does not exist")]
    Missing,
    #[error(
        "does not exist, and nothing was done. A name in it differs only in Unicode form or in an \
         unusual space from one that does exist. Spell it with these JSON escapes: {0}"
    )]
    Lookalike(String),
    #[error("is a folder, not a file")]
    Folder,
    #[error("is not a folder")]
    NotAFolder,
    #[error("treats the file `{0}` as a folder")]
    BelowFile(String),
    #[error("is not a regular file but a FIFO, socket or device")]
    Special,
    #[error("is too large: the limit is {} MiB", .0 >> 20)]
    TooLarge(u64),
    #[error(
        "has a NUL byte, so it is a binary file, or text that must be converted to UTF-8 (such as \
         UTF-16 without a byte order mark)"
    )]
    Binary,
    #[error(
        "is not valid UTF-8 at byte {at}. It is damaged, or in another encoding. Convert it to UTF-8"
    )]
    InvalidUtf8 { at: u64 },
    #[error("has a UTF-16 byte order mark, but is not valid UTF-16 at byte {at}")]
    InvalidUtf16 { at: u64 },
    #[error("does not contain `old_text` (0 matches). Read the file and copy the text exactly")]
    NoMatch,
    #[error("has {0} matches of `old_text`. Include more of the text around the one to change")]
    Ambiguous(String),
    #[error(
        "holds a key that you see as `[masked]`, so writing that back would destroy it. Nothing was \
         written. Use edit_file, which changes the text around it and keeps the key"
    )]
    HoldsMasked,
    #[error(
        "holds keys that you see as `[masked]`, and this edit {0}. Nothing was written. Leave each \
         `[masked]` whole and on its line, or leave it out of both `old_text` and `new_text`"
    )]
    MaskedEdit(&'static str),
    #[error("no longer leads where it did when the call was allowed, so nothing was done")]
    Moved,
    #[error("changed {0}, so nothing was written")]
    Changed(&'static str),
    #[error("was left alone: the call was cancelled")]
    Cancelled,
    #[error("cannot be accessed: {0}")]
    Io(io::Error),
}

impl FileError {
    /// The tool's answer to a call about `path`.
    pub(crate) fn for_path(self, path: &str) -> SourceError {
        SourceError::Failed(match self {
            Self::Argument(cause) => format!("Invalid arguments: {cause}"),
            error => format!("`{}` {error}.", shorten(path, MAX_QUOTED_CHARS)),
        })
    }
}

impl From<io::Error> for FileError {
    /// Also unwraps one of these that had to pass through [`io::Read`].
    fn from(error: io::Error) -> Self {
        match error.downcast() {
            Ok(error) => error,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Missing,
            Err(error) => Self::Io(error),
        }
    }
}
