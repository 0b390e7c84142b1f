//! Bounded reads, atomic writes and the lock. Follows no link below the tools folder.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use super::StoreError;
use crate::platform;

/// How long a change waits for another to finish.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
const LOCK_INTERVAL: Duration = Duration::from_millis(2);
/// The most entries read from one folder.
const MAX_ENTRIES: usize = 10_000;

/// Runs `work`, and adds `path` to its error.
pub(super) fn at<T>(path: &Path, work: impl FnOnce() -> io::Result<T>) -> Result<T, StoreError> {
    work().map_err(|source| StoreError::Io { path: path.into(), source })
}

pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Fails if something other than a real folder has this name.
pub(super) fn refuse_link(folder: &Path) -> Result<(), StoreError> {
    at(folder, || match if_present(folder.symlink_metadata())? {
        Some(found) if !found.is_dir() => {
            Err(io::Error::other("it is a link or a file, not a folder"))
        }
        _ => Ok(()),
    })
}

/// Fails if something else has this name.
fn plain_file_exists(path: &Path) -> io::Result<bool> {
    match if_present(path.symlink_metadata())? {
        Some(found) if !found.is_file() => {
            Err(io::Error::other("it is a link or not a plain file"))
        }
        found => Ok(found.is_some()),
    }
}

/// Up to `max` bytes and one more, so that the caller can tell a longer file.
pub(super) fn read(path: &Path, max: usize) -> Result<Option<Vec<u8>>, StoreError> {
    at(path, || {
        if !plain_file_exists(path)? {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        File::open(path)?.take(max as u64 + 1).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    })
}

/// The sorted names in a folder, which may be missing.
pub(super) fn names(folder: &Path) -> Result<Vec<String>, StoreError> {
    at(folder, || {
        let entries = if_present(fs::read_dir(folder))?.into_iter().flatten().take(MAX_ENTRIES + 1);
        let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        if names.len() > MAX_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} entries")));
        }
        names.sort_unstable();
        Ok(names)
    })
}

/// After a crash the file is the old one or the new one, and once this returns it is the new one.
pub(super) fn write(path: &Path, text: &str) -> Result<(), StoreError> {
    at(path, || {
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        if !folder.exists() {
            folder.parent().map_or(Ok(()), check_room)?;
            fs::create_dir(folder)?;
            folder.parent().map_or(Ok(()), platform::sync_folder)?;
        }
        let mut fresh = tempfile::Builder::new().prefix(".saving-").tempfile_in(folder)?;
        fresh.write_all(text.as_bytes())?;
        if let Some(old) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) {
            fresh.as_file().set_permissions(old.permissions())?;
        }
        fresh.as_file().sync_all()?;
        fresh.persist(path)?;
        platform::sync_folder(folder)
    })
}

/// One entry too many would make the folder unreadable, and so cost every workflow in it.
fn check_room(folder: &Path) -> io::Result<()> {
    if fs::read_dir(folder)?.take(MAX_ENTRIES).count() == MAX_ENTRIES {
        let why = format!("{} already has {MAX_ENTRIES} entries", folder.display());
        return Err(io::Error::other(why));
    }
    Ok(())
}

pub(super) fn remove(path: &Path) -> Result<(), StoreError> {
    at(path, || if_present(fs::remove_file(path)).map(drop))
}

/// Keeps other threads and processes from changing `root` until the file is dropped.
pub(super) fn lock(root: &Path) -> Result<File, StoreError> {
    let path = root.join(".lock");
    at(&path, || {
        fs::create_dir_all(root)?;
        plain_file_exists(&path)?;
        let file = File::options().write(true).create(true).truncate(false).open(&path)?;
        let began = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if began.elapsed() > LOCK_TIMEOUT => {
                    return Err(io::Error::other("another process has held it for too long"));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_INTERVAL),
            }
        }
    })
}
