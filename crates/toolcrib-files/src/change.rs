//! Replaces a file's content all at once or not at all. Does not know what the content means.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read, Write};

use cap_fs_ext::{AccessType, DirExt, OpenOptionsMaybeDirExt};
use cap_primitives::fs::AccessModes;
use cap_std::fs::{Metadata, OpenOptions};
use cap_tempfile::TempFile;
use parking_lot::{Mutex, MutexGuard};
use sha2::{Digest, Sha256};
use toolcrib_policy::fold;

use crate::boundary::{Identity, Leaf, Place, Trail};
use crate::fault::Fault;

/// In bytes: the largest file that is held in memory, to edit it or to show a diff.
pub(crate) const LARGEST_HELD: u64 = 16 << 20;
/// The basis of a change that makes its file.
const ABSENT: &str = "absent";

/// Shared by all sources, since their roots can overlap and a reload opens a root anew.
static TURNS: [Mutex<()>; 64] = [const { Mutex::new(()) }; 64];

/// Waits until no other call in this process is changing a file called `name`.
pub(crate) fn take_turn(name: &str) -> Option<MutexGuard<'static, ()>> {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(fold(name));
    TURNS.get(usize::from(hash.to_le_bytes()[0]) % TURNS.len()).map(Mutex::lock)
}

/// What a file holds before a change.
pub(crate) enum Content {
    Absent,
    Held(Vec<u8>),
    /// More than [`LARGEST_HELD`].
    Large,
}

/// A place that a file can be written to.
pub(crate) struct Target<'a> {
    place: &'a Place<'a>,
    name: &'a str,
    existing: Option<&'a Metadata>,
}

impl<'a> Target<'a> {
    pub(crate) fn new(place: &'a Place<'a>) -> Result<Self, Fault> {
        let (name, existing) = place.file()?;
        // A rename asks only the folder's permission, so the file's is checked here.
        let writing =
            AccessType::Access(AccessModes { readable: false, writable: true, executable: false });
        let is_refused = || {
            let access = place.trail.dir().access_symlink(name, writing);
            access.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
        };
        if existing.is_some_and(|file| file.permissions().readonly() || is_refused()) {
            return Err(Fault::ReadOnlyFile);
        }
        Ok(Self { place, name, existing })
    }

    /// What is there now, and the basis that identifies it.
    pub(crate) fn read(&self) -> Result<(Content, String), Fault> {
        if self.existing.is_none() {
            return Ok((Content::Absent, ABSENT.to_owned()));
        }
        let mut file = self.place.open()?;
        let (mut bytes, mut hasher) = (Vec::new(), Sha256::new());
        let mut is_large = false;
        loop {
            self.place.trail.visit.proceed()?;
            let length = (&mut file).take(LARGEST_HELD + 1).read_to_end(&mut bytes)?;
            hasher.update(&bytes);
            if length as u64 <= LARGEST_HELD {
                let content = if is_large { Content::Large } else { Content::Held(bytes) };
                return Ok((content, hex::encode(hasher.finalize())));
            }
            is_large = true;
            bytes.clear();
        }
    }

    /// Refuses if the basis that a person approved is not the one that there is `now`.
    pub(crate) fn confirm(approved: &str, now: &str) -> Result<(), Fault> {
        if approved == now { Ok(()) } else { Err(Fault::Changed("after its diff was approved")) }
    }

    /// Makes any missing folders, and puts `bytes` in the file's place.
    pub(crate) fn write(&self, bytes: &[u8]) -> Result<(), Fault> {
        self.place.trail.visit.proceed()?;
        let trail = self.make_folders()?;
        let mut draft = TempFile::new(trail.dir())?;
        if let Some(existing) = self.existing {
            // First, so that a private file's content is never open to others.
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;

        // Other programs take no turns. This leaves them an instant in which to be overwritten.
        let now = trail.dir().symlink_metadata(self.name).ok();
        if now.as_ref().map(version) != self.existing.map(version) {
            return Err(Fault::Changed("while the call ran"));
        }
        trail.visit.proceed()?;
        draft.replace(self.name)?;
        // The file is in place by now, and not every system can sync a folder.
        let folder = trail.dir().open_with(".", OpenOptions::new().read(true).maybe_dir(true));
        let _ = folder.and_then(|folder| folder.sync_all());
        Ok(())
    }

    fn make_folders(&self) -> Result<Trail<'a>, Fault> {
        let mut trail = self.place.trail.clone();
        let Leaf::Missing { folders, .. } = &self.place.leaf else { return Ok(trail) };
        for folder in folders {
            match trail.dir().create_dir(folder) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(error.into());
                }
                _ => {}
            }
            // Another call may have made it, or something that this name is an alias of.
            match trail.look_up(folder)? {
                Some((listed, _)) if fold(&listed) == fold(folder) => trail.enter(&listed)?,
                _ => return Err(Fault::Moved),
            }
        }
        Ok(trail)
    }
}

fn version(file: &Metadata) -> impl PartialEq + use<> {
    (Identity::of(file), file.len(), file.modified().ok())
}
