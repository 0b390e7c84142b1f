//! Where a store's files are: on disk, or in memory for a caller that keeps them elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::{StoreError, disk};
use crate::{Definition, MAX_DEFINITION_BYTES, platform};

/// The contents of files, by their whole paths.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Clone, Debug)]
pub(super) enum Backend {
    Disk,
    Memory(Arc<Mutex<Files>>),
}

impl Backend {
    pub(super) fn is_disk(&self) -> bool {
        matches!(self, Self::Disk)
    }

    pub(super) fn refuse_link(&self, folder: &Path) -> Result<(), StoreError> {
        if self.is_disk() { disk::refuse_link(folder) } else { Ok(()) }
    }

    /// A store in memory needs no lock, because its caller holds one.
    pub(super) fn lock(&self, root: &Path) -> Result<Option<File>, StoreError> {
        self.is_disk().then(|| disk::lock(root)).transpose()
    }

    pub(super) fn read(&self, path: &Path) -> Result<Option<Definition>, StoreError> {
        let bytes = match self {
            Self::Disk => disk::read(path, MAX_DEFINITION_BYTES)?,
            Self::Memory(files) => files.lock().get(path).cloned(),
        };
        bytes.map(|bytes| parse(path, &bytes)).transpose()
    }

    pub(super) fn names(&self, folder: &Path) -> Result<Vec<String>, StoreError> {
        let Self::Memory(files) = self else { return disk::names(folder) };
        let name = |path: &PathBuf| {
            Some(path.strip_prefix(folder).ok()?.iter().next()?.to_string_lossy().into_owned())
        };
        Ok(files.lock().keys().filter_map(name).collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// Whether it is certain that nothing has this path.
    pub(super) fn is_absent(&self, path: &Path) -> bool {
        let Self::Memory(files) = self else {
            let found = path.symlink_metadata();
            return found.is_err_and(|error| matches!(error.kind(), NotFound | NotADirectory));
        };
        let files = files.lock();
        files.range(path.to_owned()..).next().is_none_or(|(next, _)| !next.starts_with(path))
    }

    /// Feeds `hasher` something that differs once the file has changed.
    pub(super) fn hash_state(&self, path: &Path, hasher: &mut impl Hasher) {
        match self {
            Self::Disk => {
                path.symlink_metadata().ok().as_ref().map(platform::fingerprint).hash(hasher);
            }
            Self::Memory(files) => files.lock().get(path).hash(hasher),
        }
    }

    pub(super) fn write(&self, path: &Path, text: &str) -> Result<(), StoreError> {
        let Self::Memory(files) = self else { return disk::write(path, text) };
        files.lock().insert(path.to_owned(), text.into());
        Ok(())
    }

    pub(super) fn remove(&self, path: &Path) -> Result<(), StoreError> {
        let Self::Memory(files) = self else { return disk::remove(path) };
        files.lock().remove(path);
        Ok(())
    }

    pub(super) fn rename(&self, from: &Path, to: PathBuf) -> Result<(), StoreError> {
        let Self::Memory(files) = self else { return disk::at(from, || std::fs::rename(from, to)) };
        let mut files = files.lock();
        let moved = files.remove(from).map(|content| (to, content));
        files.extend(moved);
        Ok(())
    }

    /// Makes a removal from `folder` survive a crash.
    pub(super) fn sync(&self, folder: &Path) -> Result<(), StoreError> {
        if self.is_disk() { disk::at(folder, || platform::sync_folder(folder)) } else { Ok(()) }
    }
}

/// Refuses what could not be read back, as indenting may take it over the size limit.
pub(super) fn file_text(path: &Path, definition: &Definition) -> Result<String, StoreError> {
    let text = format!("{}\n", definition.json());
    parse(path, text.as_bytes()).map(|_| text)
}

fn parse(path: &Path, bytes: &[u8]) -> Result<Definition, StoreError> {
    Definition::parse(bytes).map_err(|source| StoreError::Format { path: path.into(), source })
}
