//! The folders from the root down to one inside it. Each is held open, and checked when it is entered.

use std::io;
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use super::name::{is_plain, is_same, other_case};
use super::{FileId, RootAccess};
use crate::error::FileError;

/// Folders below the root. Each holds a file descriptor while a call is in it.
const MAX_DEPTH: usize = 64;
/// How many entries one walk, or one search for a name as it is listed, looks at.
pub(crate) const MAX_ENTRIES: usize = 200_000;

#[derive(Clone)]
struct Step {
    name: String,
    dir: Arc<Dir>,
    id: FileId,
}

/// A folder inside the root, and its ancestors.
#[derive(Clone)]
pub(crate) struct DirStack<'a> {
    pub access: &'a RootAccess<'a>,
    steps: Vec<Step>,
}

impl<'a> DirStack<'a> {
    /// The root itself.
    pub(crate) fn new(access: &'a RootAccess<'a>) -> Self {
        Self { access, steps: Vec::new() }
    }

    pub(crate) fn dir(&self) -> &Dir {
        self.steps.last().map_or(&self.access.root.dir, |step| &step.dir)
    }

    /// The folders from the root to here.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().map(|step| step.name.as_str())
    }

    /// The path from the root to the entry `name`.
    pub(crate) fn path_to(&self, name: &str) -> String {
        self.names().chain([name]).collect::<Vec<_>>().join("/")
    }

    /// Goes up one folder, unless this is the root.
    pub(crate) fn leave(&mut self) -> bool {
        self.steps.pop().is_some()
    }

    /// Goes into the folder `name`, which is not a link.
    pub(crate) fn enter(&mut self, name: &str) -> Result<(), FileError> {
        let dir = self.dir().open_dir_nofollow(name)?;
        // Check the handle, since the name may refer to something else by now.
        let metadata = dir.dir_metadata()?;
        self.check_entry(name, &metadata)?;
        let id = FileId::of(&metadata);
        self.steps.push(Step { name: name.to_owned(), dir: dir.into(), id });
        Ok(())
    }

    /// Opens the regular file `name`, which is not a link, to read it.
    pub(crate) fn open(&self, name: &str) -> Result<File, FileError> {
        let check = |metadata: &Metadata| {
            self.check_entry(name, metadata)?;
            if metadata.is_file() { Ok(()) } else { Err(FileError::Special) }
        };
        // Check before opening, since merely opening a device can act on it, and again on the
        // handle.
        check(&self.dir().symlink_metadata(name)?)?;
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = self.dir().open_with(name, &options)?;
        check(&file.metadata()?)?;
        Ok(file)
    }

    /// Refuses the entry `name` if it is denied or hidden.
    pub(crate) fn check_entry(&self, name: &str, metadata: &Metadata) -> Result<(), FileError> {
        self.check_names(&[name], metadata.is_dir())?;
        if metadata.is_symlink() {
            // It may stand for a folder too.
            self.check_names(&[name], true)?;
        }
        if self.access.hidden.has(metadata) { Err(FileError::Denied) } else { Ok(()) }
    }

    /// Refuses what `below` names from here, whether or not it exists, if it is denied or hidden.
    pub(super) fn check_names(&self, below: &[&str], is_folder: bool) -> Result<(), FileError> {
        let RootAccess { root, hidden, .. } = self.access;
        let names: Vec<_> = self.names().chain(below.iter().copied()).collect();
        if names.len() > MAX_DEPTH + usize::from(!is_folder) {
            return Err(FileError::BadPath("it is nested too deeply"));
        }
        let folders = [root.id].into_iter().chain(self.steps.iter().map(|step| step.id));
        let is_hidden = (folders.enumerate())
            .any(|(depth, id)| hidden.has_location(id, names.get(depth..).unwrap_or_default()));
        if is_hidden || root.deny.matches(&names.join("/"), is_folder) {
            return Err(FileError::Denied);
        }
        Ok(())
    }

    /// The entry that `name` opens, under its spelling on disk. A link is not followed.
    pub(crate) fn look_up(&self, name: &str) -> Result<Option<(String, Metadata)>, FileError> {
        let metadata = match self.dir().symlink_metadata(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            found => found?,
        };
        // If the name is absent in another case, the disk is case-sensitive and needs no listing.
        let is_absent = |other: String| {
            (self.dir().symlink_metadata(other))
                .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        };
        let name = if is_plain(name) && other_case(name).is_none_or(is_absent) {
            name.to_owned()
        } else {
            listed_name(self.dir(), name, FileId::of(&metadata))?
        };
        Ok(Some((name, metadata)))
    }
}

/// The name under which `dir` lists the entry that `name` opened.
fn listed_name(dir: &Dir, name: &str, id: FileId) -> Result<String, FileError> {
    let mut others = Vec::new();
    for entry in dir.entries()?.take(MAX_ENTRIES) {
        match entry?.file_name().into_string() {
            Ok(listed) if listed == name => return Ok(listed),
            listed => others.extend(listed.ok()),
        }
    }
    // Similar names come first, since a hard link has the same identity under an unrelated name.
    others.sort_by_cached_key(|other| !is_same(other, name));
    (others.into_iter())
        .find(|other| dir.symlink_metadata(other).is_ok_and(|found| FileId::of(&found) == id))
        .ok_or(FileError::BadPath("its folder is changing, or too large to find its spelling in"))
}

#[cfg(test)]
mod tests {
    use super::{Dir, FileId, listed_name};

    /// A case-sensitive disk opens no aliases, so this supplies the identity that one would give.
    #[test]
    fn an_alias_is_traced_to_the_listed_name() {
        let folder = tempfile::tempdir().unwrap();
        let dir = Dir::open_ambient_dir(&folder, cap_std::ambient_authority()).unwrap();
        dir.write("Caf\u{e9}.md", "").unwrap();
        dir.hard_link("Caf\u{e9}.md", &dir, "another").unwrap();
        dir.write(".mcp.json", "").unwrap();
        for (alias, listed) in [
            ("CAFE\u{301}.MD", "Caf\u{e9}.md"),
            ("caf\u{e9}.md::$DATA", "Caf\u{e9}.md"),
            ("another", "another"),
            ("MCP~1.JSO", ".mcp.json"),
        ] {
            let id = FileId::of(&dir.metadata(listed).unwrap());
            assert_eq!(listed_name(&dir, alias, id).unwrap(), listed);
        }
    }
}
