//! What can be reached. Every file is opened here, one name at a time from the root's handle, and
//! the system is never left to follow a link or a `..`.
//!
//! Knows nothing of what files hold.

mod dir_stack;
mod hidden;
mod lookalike;
mod name;
mod resolve;

use std::io;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::MetadataExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata};
use tokio_util::sync::CancellationToken;
use toolcrib_policy::{Deny, DenyError};

pub(crate) use self::dir_stack::{DirStack, MAX_ENTRIES};
use self::hidden::{Hidden, HiddenSnapshot};
pub(crate) use self::lookalike::Intent;
pub(crate) use self::resolve::{Leaf, ResolvedPath};
use crate::error::FileError;
use crate::{OpenError, Settings};

/// The folder that a source is confined to.
pub(crate) struct Root {
    dir: Arc<Dir>,
    id: FileId,
    /// The absolute paths that name it.
    aliases: Vec<PathBuf>,
    deny: Deny,
    hidden: Vec<Hidden>,
    read_only: bool,
}

impl Root {
    pub(crate) fn open(settings: &Settings) -> Result<Self, OpenError> {
        let root = || settings.root.clone();
        let failure = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => OpenError::Missing { root: root() },
            _ => OpenError::Unreadable { root: root(), cause },
        };
        let canonical = settings.root.canonicalize().map_err(failure)?;
        if !canonical.is_dir() {
            return Err(OpenError::NotAFolder { root: root() });
        }
        let dir = Dir::open_ambient_dir(&canonical, ambient_authority()).map_err(failure)?;
        let id = FileId::of(&dir.dir_metadata().map_err(failure)?);

        let hidden = settings.hidden.iter().map(|path| path::absolute(path).map(Hidden::new));
        let hidden: Vec<_> = hidden.collect::<Result<_, _>>().map_err(failure)?;
        if let Some(around) = hidden.iter().find(|hidden| hidden.contains(&canonical)) {
            return Err(OpenError::Hidden { root: root(), hidden: around.path.clone() });
        }

        let mut aliases = vec![path::absolute(&settings.root).map_err(failure)?];
        // Windows puts this before a canonical path, and people do not.
        aliases
            .extend(canonical.to_str().and_then(|path| path.strip_prefix(r"\\?\")).map(Into::into));
        aliases.push(canonical);
        // An absolute glob would be read as relative to the root, and so deny nothing.
        let is_absolute = |glob: &&String| {
            let glob = Path::new(glob.trim_start_matches('!'));
            aliases.iter().any(|root| root.parent().is_some() && glob.starts_with(root))
        };
        if let Some(glob) = settings.deny.iter().find(is_absolute).cloned() {
            let cause = "write it relative to the root".to_owned();
            return Err(DenyError { glob, cause }.into());
        }
        let deny = Deny::new(&settings.deny)?;
        Ok(Self { dir: dir.into(), id, aliases, deny, hidden, read_only: settings.read_only })
    }

    #[cfg(test)]
    pub(crate) fn plain(root: &Path) -> Self {
        Self::open(&Settings { root: root.to_owned(), ..Settings::default() }).unwrap()
    }

    /// Its path, with links resolved.
    pub(crate) fn real_path(&self) -> Option<&str> {
        dunce::simplified(self.aliases.last()?).to_str()
    }

    /// What follows the root in an absolute path.
    fn relative<'p>(&self, absolute: &'p Path) -> Result<&'p Path, FileError> {
        (self.aliases.iter().filter_map(|root| absolute.strip_prefix(root).ok()))
            .min_by_key(|rest| rest.as_os_str().len())
            .ok_or(FileError::Outside)
    }
}

/// One call's access to the root.
pub(crate) struct RootAccess<'a> {
    root: &'a Root,
    hidden: HiddenSnapshot<'a>,
    cancelled: CancellationToken,
}

impl<'a> RootAccess<'a> {
    pub(crate) fn new(root: &'a Root, cancelled: CancellationToken) -> Self {
        Self { root, hidden: HiddenSnapshot::of(&root.hidden), cancelled }
    }

    /// Every loop that can take long calls this.
    pub(crate) fn check_cancelled(&self) -> Result<(), FileError> {
        if self.cancelled.is_cancelled() { Err(FileError::Cancelled) } else { Ok(()) }
    }
}

/// Identifies a file or folder, whatever its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}
