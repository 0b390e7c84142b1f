//! Replaces a file's content atomically. Does not know what the content means.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read, Write};

use cap_fs_ext::{AccessType, DirExt, OpenOptionsMaybeDirExt};
use cap_primitives::fs::AccessModes;
use cap_std::fs::{Metadata, OpenOptions};
use cap_tempfile::TempFile;
use parking_lot::{Mutex, MutexGuard};
use sha2::{Digest, Sha256};
use toolcrib_policy::fold;

use crate::boundary::{DirStack, FileId, Intent, Leaf, ResolvedPath};
use crate::chars::skeleton;
use crate::error::FileError;

/// In bytes: the largest file that is held in memory, to edit it or to show a diff.
pub(crate) const MAX_LOADED_BYTES: u64 = 16 << 20;
/// The basis (the digest of the old content) of a change that creates its file.
const ABSENT: &str = "absent";

/// Shared by all sources, since their roots can overlap and a reload opens a root anew.
static NAME_LOCKS: [Mutex<()>; 64] = [const { Mutex::new(()) }; 64];
/// Keeps two calls from making folders that look the same.
static FOLDER_LOCK: Mutex<()> = Mutex::new(());

/// Waits until no other call in this process is changing a file called `name`, or a lookalike.
pub(crate) fn lock_name(name: &str) -> Option<MutexGuard<'static, ()>> {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(fold(&skeleton(name)));
    NAME_LOCKS.get(usize::from(hash.to_le_bytes()[0]) % NAME_LOCKS.len()).map(Mutex::lock)
}

/// What a file holds before a change.
pub(crate) enum Content {
    Absent,
    Loaded(Vec<u8>),
    /// More than [`MAX_LOADED_BYTES`].
    Large,
}

/// A path that a file can be written to.
pub(crate) struct Target<'a> {
    resolved: &'a ResolvedPath<'a>,
    name: &'a str,
    pub existing: Option<&'a Metadata>,
}

impl<'a> Target<'a> {
    pub(crate) fn new(resolved: &'a ResolvedPath<'a>) -> Result<Self, FileError> {
        let (name, existing) = resolved.file()?;
        // A rename asks only the folder's permission, so the file's is checked here.
        let writing =
            AccessType::Access(AccessModes { readable: false, writable: true, executable: false });
        let is_refused = || {
            let checked = resolved.dirs.dir().access_symlink(name, writing);
            checked.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
        };
        if existing.is_some_and(|file| file.permissions().readonly() || is_refused()) {
            return Err(FileError::ReadOnlyFile);
        }
        Ok(Self { resolved, name, existing })
    }

    /// What is there now, and the basis that identifies it. Refuses if a person `approved` another.
    pub(crate) fn read(&self, approved: Option<&str>) -> Result<(Content, String), FileError> {
        let (content, basis) = self.load()?;
        if approved.is_some_and(|approved| approved != basis) {
            return Err(FileError::Changed("after its diff was approved"));
        }
        Ok((content, basis))
    }

    fn load(&self) -> Result<(Content, String), FileError> {
        if self.existing.is_none() {
            return Ok((Content::Absent, ABSENT.to_owned()));
        }
        let mut file = self.resolved.open()?;
        let mut bytes = Vec::new();
        let mut hasher = Sha256::new();
        let mut is_large = false;
        loop {
            self.resolved.dirs.access.check_cancelled()?;
            let length = (&mut file).take(MAX_LOADED_BYTES + 1).read_to_end(&mut bytes)?;
            hasher.update(&bytes);
            if length as u64 <= MAX_LOADED_BYTES {
                let content = if is_large { Content::Large } else { Content::Loaded(bytes) };
                return Ok((content, hex::encode(hasher.finalize())));
            }
            is_large = true;
            bytes.clear();
        }
    }

    /// Makes any missing folders, and puts `bytes` in the file's place.
    pub(crate) fn write(&self, bytes: &[u8]) -> Result<(), FileError> {
        self.resolved.dirs.access.check_cancelled()?;
        let dirs = self.make_folders()?;
        let mut temporary = TempFile::new(dirs.dir())?;
        if let Some(existing) = self.existing {
            // First, so that a private file's content is never open to others.
            temporary.as_file().set_permissions(existing.permissions())?;
        }
        temporary.write_all(bytes)?;
        temporary.as_file().sync_all()?;

        // Other programs do not take our lock. Checking here leaves only an instant to lose their write.
        let now = dirs.dir().symlink_metadata(self.name).ok();
        if now.as_ref().map(version) != self.existing.map(version) {
            return Err(FileError::Changed("while the call ran"));
        }
        dirs.access.check_cancelled()?;
        temporary.replace(self.name)?;
        // The file is in place by now, and not every system can sync a folder.
        let folder = dirs.dir().open_with(".", OpenOptions::new().read(true).maybe_dir(true));
        let _ = folder.and_then(|folder| folder.sync_all());
        Ok(())
    }

    fn make_folders(&self) -> Result<DirStack<'a>, FileError> {
        let mut dirs = self.resolved.dirs.clone();
        let Leaf::Missing { folders, .. } = &self.resolved.leaf else { return Ok(dirs) };
        for folder in folders {
            let _lock = FOLDER_LOCK.lock();
            if dirs.look_up(folder)?.is_none() {
                dirs.check_lookalikes(folder, Intent::Create)?;
            }
            if let Err(error) = dirs.dir().create_dir(folder)
                && error.kind() != io::ErrorKind::AlreadyExists
            {
                return Err(error.into());
            }
            // Another call may have made it, or something that this name is an alias of.
            match dirs.look_up(folder)? {
                Some((listed, _)) if fold(&listed) == fold(folder) => dirs.enter(&listed)?,
                _ => return Err(FileError::Moved),
            }
        }
        Ok(dirs)
    }
}

fn version(file: &Metadata) -> impl PartialEq + use<> {
    (FileId::of(file), file.len(), file.modified().ok())
}
