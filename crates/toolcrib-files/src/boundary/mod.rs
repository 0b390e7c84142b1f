//! What can be reached. Every file is opened here, one name at a time from the root's handle, and
//! the system is never left to follow a link or a `..`.
//!
//! Knows nothing of what files hold.

mod hidden;
mod name;
mod place;
mod trail;

use std::io;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::MetadataExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata};
use tokio_util::sync::CancellationToken;
use toolcrib_policy::{Deny, DenyError};

use self::hidden::{Hidden, Whereabouts};
pub(crate) use self::place::{Leaf, Place};
pub(crate) use self::trail::{MOST_ENTRIES, Trail};
use crate::fault::Fault;
use crate::{OpenError, Settings};

/// The folder that a source is confined to.
pub(crate) struct Root {
    dir: Arc<Dir>,
    identity: Identity,
    /// The absolute paths that it goes by.
    spellings: Vec<PathBuf>,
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
        let identity = Identity::of(&dir.dir_metadata().map_err(failure)?);

        let hidden = settings.hidden.iter().map(|path| path::absolute(path).map(Hidden::new));
        let hidden: Vec<_> = hidden.collect::<Result<_, _>>().map_err(failure)?;
        if let Some(around) = hidden.iter().find(|hidden| hidden.contains(&canonical)) {
            return Err(OpenError::Hidden { root: root(), hidden: around.path().to_owned() });
        }

        let mut spellings = vec![path::absolute(&settings.root).map_err(failure)?];
        // Windows puts this before a canonical path, and people do not.
        spellings
            .extend(canonical.to_str().and_then(|it| it.strip_prefix(r"\\?\")).map(Into::into));
        spellings.push(canonical);
        // It would be taken from the root, and so deny nothing.
        let is_absolute = |glob: &&String| {
            let glob = Path::new(glob.trim_start_matches('!'));
            spellings.iter().any(|root| root.parent().is_some() && glob.starts_with(root))
        };
        if let Some(glob) = settings.deny.iter().find(is_absolute).cloned() {
            return Err(
                DenyError { glob, cause: "write it relative to the root".to_owned() }.into()
            );
        }
        let deny = Deny::new(&settings.deny)?;
        Ok(Self {
            dir: dir.into(),
            identity,
            spellings,
            deny,
            hidden,
            read_only: settings.read_only,
        })
    }

    #[cfg(test)]
    pub(crate) fn plain(root: &Path) -> Self {
        let root = root.to_owned();
        Self::open(&Settings { root, deny: Vec::new(), hidden: Vec::new(), read_only: false })
            .unwrap()
    }

    /// What follows the root in an absolute path.
    fn relative<'p>(&self, absolute: &'p Path) -> Result<&'p Path, Fault> {
        (self.spellings.iter().filter_map(|root| absolute.strip_prefix(root).ok()))
            .min_by_key(|rest| rest.as_os_str().len())
            .ok_or(Fault::Outside)
    }
}

/// One call's access to the root.
pub(crate) struct Visit<'a> {
    root: &'a Root,
    hidden: Whereabouts<'a>,
    cancelled: CancellationToken,
}

impl<'a> Visit<'a> {
    pub(crate) fn new(root: &'a Root, cancelled: CancellationToken) -> Self {
        Self { root, hidden: Whereabouts::of(&root.hidden), cancelled }
    }

    /// Fails once nobody waits for the result. For every loop that can take long.
    pub(crate) fn proceed(&self) -> Result<(), Fault> {
        if self.cancelled.is_cancelled() { Err(Fault::Cancelled) } else { Ok(()) }
    }
}

/// Tells a file or folder from every other, under any name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}
