//! A way down from the root through real folders, each held open and each checked on entering.

use std::io;
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use super::name::{is_plain, is_same, other_case};
use super::{Identity, Visit};
use crate::fault::Fault;

/// Folders below the root. Each holds a file descriptor while a call is in it.
const MOST_DEPTH: usize = 64;
/// How many entries one walk, or one search for a name's spelling, looks at.
pub(crate) const MOST_ENTRIES: usize = 200_000;

#[derive(Clone)]
struct Step {
    name: String,
    dir: Arc<Dir>,
    identity: Identity,
}

/// A folder inside the root, with the way to it.
#[derive(Clone)]
pub(crate) struct Trail<'a> {
    pub visit: &'a Visit<'a>,
    steps: Vec<Step>,
}

impl<'a> Trail<'a> {
    /// The root itself.
    pub(crate) fn new(visit: &'a Visit<'a>) -> Self {
        Self { visit, steps: Vec::new() }
    }

    pub(crate) fn dir(&self) -> &Dir {
        self.steps.last().map_or(&self.visit.root.dir, |step| &step.dir)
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
    pub(crate) fn enter(&mut self, name: &str) -> Result<(), Fault> {
        let dir = self.dir().open_dir_nofollow(name)?;
        // The handle is what is judged: the name may stand for something else by now.
        let metadata = dir.dir_metadata()?;
        self.admit(name, &metadata)?;
        let identity = Identity::of(&metadata);
        self.steps.push(Step { name: name.to_owned(), dir: dir.into(), identity });
        Ok(())
    }

    /// Opens the regular file `name`, which is not a link, to read it.
    pub(crate) fn open(&self, name: &str) -> Result<File, Fault> {
        let check = |metadata: &Metadata| {
            self.admit(name, metadata)?;
            if metadata.is_file() { Ok(()) } else { Err(Fault::Special) }
        };
        // Before, since merely opening a device can act on it; and after, on the handle.
        check(&self.dir().symlink_metadata(name)?)?;
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = self.dir().open_with(name, &options)?;
        check(&file.metadata()?)?;
        Ok(file)
    }

    /// Refuses the entry `name` if it is denied or hidden.
    pub(crate) fn admit(&self, name: &str, metadata: &Metadata) -> Result<(), Fault> {
        self.admit_names(&[name], metadata.is_dir())?;
        if metadata.is_symlink() {
            // It may stand for a folder too.
            self.admit_names(&[name], true)?;
        }
        if self.visit.hidden.has(metadata) { Err(Fault::Denied) } else { Ok(()) }
    }

    /// Refuses what `below` names from here, whether or not it exists, if it is denied or hidden.
    pub(super) fn admit_names(&self, below: &[&str], is_folder: bool) -> Result<(), Fault> {
        let Visit { root, hidden, .. } = self.visit;
        let names: Vec<_> = self.names().chain(below.iter().copied()).collect();
        if names.len() > MOST_DEPTH + usize::from(!is_folder) {
            return Err(Fault::BadPath("it is nested too deeply"));
        }
        let folders = [root.identity].into_iter().chain(self.steps.iter().map(|it| it.identity));
        let is_hidden = (folders.enumerate())
            .any(|(depth, it)| hidden.has_address(it, names.get(depth..).unwrap_or_default()));
        if is_hidden || root.deny.matches(&names.join("/"), is_folder) {
            return Err(Fault::Denied);
        }
        Ok(())
    }

    /// The entry that `name` opens, under its spelling on disk. A link is not followed.
    pub(crate) fn look_up(&self, name: &str) -> Result<Option<(String, Metadata)>, Fault> {
        let metadata = match self.dir().symlink_metadata(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            found => found?,
        };
        // Reading the whole folder is spared where a second look proves that case matters.
        let is_absent = |other: String| {
            (self.dir().symlink_metadata(other))
                .is_err_and(|it| it.kind() == io::ErrorKind::NotFound)
        };
        let name = if is_plain(name) && other_case(name).is_none_or(is_absent) {
            name.to_owned()
        } else {
            spelling(self.dir(), name, Identity::of(&metadata))?
        };
        Ok(Some((name, metadata)))
    }
}

/// The name under which `dir` lists the entry that `name` opened.
fn spelling(dir: &Dir, name: &str, identity: Identity) -> Result<String, Fault> {
    let mut others = Vec::new();
    for entry in dir.entries()?.take(MOST_ENTRIES) {
        match entry?.file_name().into_string() {
            Ok(listed) if listed == name => return Ok(listed),
            listed => others.extend(listed.ok()),
        }
    }
    // Names alike come first, since a hard link has the same identity under an unrelated name.
    others.sort_by_cached_key(|other| !is_same(other, name));
    (others.into_iter())
        .find(|other| dir.symlink_metadata(other).is_ok_and(|it| Identity::of(&it) == identity))
        .ok_or(Fault::BadPath("its folder is changing, or too large to find its spelling in"))
}

#[cfg(test)]
mod tests {
    use super::{Dir, Identity, spelling};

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
            let identity = Identity::of(&dir.metadata(listed).unwrap());
            assert_eq!(spelling(&dir, alias, identity).unwrap(), listed);
        }
    }
}
