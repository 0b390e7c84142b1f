//! The gateway's own files, which no name, link or rename makes reachable.
//!
//! A hidden file is never opened: closing it would release this process's POSIX locks on it.

use std::cell::OnceCell;
use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use cap_fs_ext::MetadataExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata};

use super::FileId;
use super::name::is_same;
use super::resolve::MAX_LINKS;

/// How many entries of a hidden folder, nearest first, are looked at for hard links to them.
const MAX_SCANNED: usize = 10_000;

/// One hidden path, which may name a file, a folder or nothing yet.
pub(super) struct Hidden {
    pub path: PathBuf,
    /// The first folder seen there. Held open, so that it is known after a rename, and so that its
    /// inode is not given to another.
    first: OnceLock<Dir>,
}

impl Hidden {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, first: OnceLock::new() }
    }

    /// Whether the folder at `canonical` is this one, or lies in it.
    pub(super) fn contains(&self, canonical: &Path) -> bool {
        let own: Vec<_> = self.folders().iter().filter_map(id_of).collect();
        canonical.ancestors().filter_map(|path| id_of(&open(path)?)).any(|id| own.contains(&id))
    }

    /// The folder that is there now, and the one that was there first.
    fn folders(&self) -> Vec<Dir> {
        let now = open(&self.path);
        if let Some(now) = now.as_ref().and_then(|now| now.try_clone().ok()) {
            self.first.get_or_init(|| now);
        }
        now.into_iter().chain(self.first.get().and_then(|first| first.try_clone().ok())).collect()
    }
}

/// Where the hidden files and folders are at the start of a call.
#[derive(Default)]
pub(super) struct HiddenSnapshot<'a> {
    hidden: &'a [Hidden],
    ids: Vec<FileId>,
    /// Each is a folder that exists, and the names that lead from it to a hidden path. These cover
    /// what has no lasting identity: a path that is yet to be made, and a file saved by renaming.
    locations: Vec<(FileId, Vec<String>)>,
    /// The files in hidden folders. Looked up only when a file turns out to have a second name.
    contents: OnceCell<HashSet<FileId>>,
}

impl<'a> HiddenSnapshot<'a> {
    pub(super) fn of(hidden: &'a [Hidden]) -> Self {
        let mut found = Self { hidden, ..Self::default() };
        for hidden in hidden {
            found.ids.extend(hidden.folders().iter().filter_map(id_of));
            // If the path is a link, even a dangling one, its target is hidden too.
            let mut path = hidden.path.clone();
            for _ in 0..=MAX_LINKS {
                let Some(target) = found.add(&path) else { break };
                path = target;
            }
        }
        found
    }

    /// Records `path`, and returns its target if its last existing name is a link.
    fn add(&mut self, path: &Path) -> Option<PathBuf> {
        let (base, dir) = path.ancestors().skip(1).find_map(|base| Some((base, open(base)?)))?;
        let rest = path.strip_prefix(base).ok()?;
        let names = rest.iter().map(|name| name.to_string_lossy().into_owned()).collect();
        self.locations.push((id_of(&dir)?, names));
        self.ids.extend(dir.symlink_metadata(rest).ok().as_ref().map(FileId::of));

        let mut names = rest.iter();
        let mut target = base.join(base.join(names.next()?).read_link().ok()?);
        target.extend(names);
        Some(target)
    }

    /// Whether `names`, counted from the folder `start`, lead to something hidden.
    pub(super) fn has_location(&self, start: FileId, names: &[&str]) -> bool {
        self.locations.iter().any(|(base, location)| {
            *base == start
                && location.len() == names.len()
                && location.iter().zip(names).all(|(one, other)| is_same(one, other))
        })
    }

    /// Whether this is a hidden file or folder, or a hard link into one.
    pub(super) fn has(&self, metadata: &Metadata) -> bool {
        let id = FileId::of(metadata);
        self.ids.contains(&id)
            || (metadata.is_file() && metadata.nlink() > 1 && self.contents().contains(&id))
    }

    fn contents(&self) -> &HashSet<FileId> {
        self.contents.get_or_init(|| {
            self.hidden.iter().flat_map(Hidden::folders).flat_map(|folder| scan(&folder)).collect()
        })
    }
}

fn scan(folder: &Dir) -> Vec<FileId> {
    let mut found = Vec::new();
    let mut pending = VecDeque::from([PathBuf::from(".")]);
    while let Some(path) = pending.pop_front() {
        let entries = folder.read_dir(&path).into_iter().flatten().flatten();
        for entry in entries.take(MAX_SCANNED - found.len()) {
            let path = path.join(entry.file_name());
            let Ok(metadata) = folder.symlink_metadata(&path) else { continue };
            found.push(FileId::of(&metadata));
            pending.extend(metadata.is_dir().then_some(path));
        }
    }
    found
}

fn open(folder: &Path) -> Option<Dir> {
    Dir::open_ambient_dir(folder, ambient_authority()).ok()
}

fn id_of(folder: &Dir) -> Option<FileId> {
    folder.dir_metadata().ok().as_ref().map(FileId::of)
}
