//! Visits the files below a folder in the order of their paths. Does not know what is done to them.

mod ignores;
mod omissions;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use cap_std::fs::Metadata;
use toolcrib_engine::Mask;

use self::ignores::Ignores;
pub(crate) use self::omissions::{Omissions, Skip};
use crate::boundary::{DirStack, Leaf, MAX_ENTRIES, ResolvedPath, RootAccess};
use crate::error::FileError;
use crate::glob::Glob;

/// How long one listing or search may take.
const WALK_TIMEOUT: Duration = Duration::from_secs(10);

/// A regular file that the walk came to.
pub(crate) struct WalkedFile<'a> {
    /// Its path from the root, as walked.
    pub path: &'a str,
    /// Its path from where the walk began.
    pub relative: &'a str,
    /// The folder that it is in. For a link, this and the name are its target's.
    pub dirs: &'a DirStack<'a>,
    pub name: &'a str,
}

/// A walk's limits, and what it has left out.
pub(crate) struct Walk<'a> {
    access: &'a RootAccess<'a>,
    deadline: Instant,
    entries_left: usize,
    pub omissions: Omissions,
}

/// Takes each file, and breaks when it wants no more.
type Visitor<'v, 'a> = dyn FnMut(&mut Walk<'a>, &WalkedFile<'_>) -> ControlFlow<()> + 'v;

impl<'a> Walk<'a> {
    pub(crate) fn new(access: &'a RootAccess<'a>) -> Self {
        let deadline = Instant::now() + WALK_TIMEOUT;
        let omissions = Omissions::default();
        Self { access, deadline, entries_left: MAX_ENTRIES, omissions }
    }

    /// Breaks, and notes why, once time is up or the call is cancelled.
    pub(crate) fn check_deadline(&mut self) -> ControlFlow<()> {
        if self.access.check_cancelled().is_err() || Instant::now() >= self.deadline {
            return self.omissions.cut(format!("after {} seconds", WALK_TIMEOUT.as_secs()));
        }
        ControlFlow::Continue(())
    }

    /// Gives `visitor` each file below `folder` whose masked path `glob` matches.
    pub(crate) fn run(
        &mut self,
        folder: &DirStack<'a>,
        glob: &Glob,
        mask: &Mask,
        visitor: &mut Visitor<'_, 'a>,
    ) -> Result<(), FileError> {
        let ignores = Ignores::above(folder, &mut self.omissions);
        let start = folder.path_to("").len();
        let mut traversal =
            Traversal { walk: self, dirs: folder.clone(), ignores, start, glob, mask, visitor };
        traversal.folder().map(drop)
    }
}

struct Traversal<'d, 'a> {
    walk: &'d mut Walk<'a>,
    dirs: DirStack<'a>,
    ignores: Ignores,
    /// Where, in a path from the root, the part below the first folder starts.
    start: usize,
    glob: &'d Glob,
    mask: &'d Mask,
    visitor: &'d mut Visitor<'d, 'a>,
}

impl Traversal<'_, '_> {
    fn folder(&mut self) -> Result<ControlFlow<()>, FileError> {
        let entries = self.entries()?;
        self.ignores.enter(&self.dirs, &mut self.walk.omissions);
        let flow = entries.iter().try_for_each(|(name, metadata)| self.entry(name, metadata));
        self.ignores.leave();
        // Entries that were read before the limit was reached are still given.
        Ok(if self.walk.omissions.cut.is_some() { ControlFlow::Break(()) } else { flow })
    }

    /// Sorted so that going down into each folder in turn gives whole paths in order.
    fn entries(&mut self) -> Result<Vec<(String, Metadata)>, FileError> {
        let mut entries = Vec::new();
        for entry in self.dirs.dir().entries()? {
            let Some(left) = self.walk.entries_left.checked_sub(1) else {
                let _ = self.walk.omissions.cut(format!("after looking at {MAX_ENTRIES} entries"));
                break;
            };
            self.walk.entries_left = left;
            if self.walk.check_deadline().is_break() {
                break;
            }
            let name = entry?.file_name();
            // An entry that was deleted since it was listed is skipped silently.
            let metadata = match self.dirs.dir().symlink_metadata(&name).map_err(FileError::from) {
                Err(FileError::Missing) => continue,
                found => found?,
            };
            match name.into_string() {
                Ok(name) => entries.push((name, metadata)),
                Err(name) => {
                    let name = name.to_string_lossy();
                    if self.dirs.check_entry(&name, &metadata).is_ok() {
                        self.walk.omissions.skip(Skip::NotUnicode, &self.dirs.path_to(&name));
                    }
                }
            }
        }
        entries.sort_by_cached_key(|(name, metadata)| {
            if metadata.is_dir() { format!("{name}/") } else { name.clone() }
        });
        Ok(entries)
    }

    fn entry(&mut self, name: &str, metadata: &Metadata) -> ControlFlow<()> {
        self.walk.check_deadline()?;
        let path = self.dirs.path_to(name);
        let relative = path.get(self.start..).unwrap_or_default();
        // Mask first, or an agent could guess a key in a name from which globs match.
        let masked = self.mask.text(relative);
        let is_wanted = if metadata.is_dir() {
            self.glob.could_match_in(&masked)
        } else {
            self.glob.matches(&masked)
        };
        let is_lookalike = !is_wanted && metadata.is_file() && self.glob.resembles(&masked);
        let is_denied = || matches!(self.dirs.check_entry(name, metadata), Err(FileError::Denied));
        if !(is_wanted || is_lookalike) || name == ".git" || is_denied() {
            return ControlFlow::Continue(());
        }
        if self.ignores.matches(&path, metadata.is_dir()) {
            self.walk.omissions.has_ignored = true;
            return ControlFlow::Continue(());
        }

        let skip = if is_lookalike {
            Skip::Lookalike
        } else if metadata.is_file() {
            let file = WalkedFile { path: &path, relative, dirs: &self.dirs, name };
            return (self.visitor)(self.walk, &file);
        } else if metadata.is_dir() {
            match self.subfolder(name) {
                Ok(flow) => return flow,
                Err(FileError::Denied | FileError::Missing) => return ControlFlow::Continue(()),
                Err(_) => Skip::Unreadable,
            }
        } else if metadata.is_symlink() {
            // The `./` keeps a link called `~` from being read as the home folder.
            match &ResolvedPath::new(self.walk.access, &format!("./{path}")) {
                Ok(ResolvedPath { dirs, leaf: Leaf::Entry { name, metadata }, .. })
                    if metadata.is_file() =>
                {
                    let file = WalkedFile { path: &path, relative, dirs, name };
                    return (self.visitor)(self.walk, &file);
                }
                Err(FileError::Denied) => return ControlFlow::Continue(()),
                _ => Skip::Link,
            }
        } else {
            Skip::Special
        };
        self.walk.omissions.skip(skip, &path);
        ControlFlow::Continue(())
    }

    fn subfolder(&mut self, name: &str) -> Result<ControlFlow<()>, FileError> {
        self.dirs.enter(name)?;
        let flow = self.folder();
        self.dirs.leave();
        flow
    }
}

#[cfg(test)]
mod tests {
    use tokio_util::sync::CancellationToken;

    use super::*;
    use crate::boundary::Root;

    #[test]
    fn a_walk_that_runs_out_of_entries_or_time_stops_and_says_so() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a", "b", "c"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let root = Root::plain(folder.path());
        let access = RootAccess::new(&root, CancellationToken::new());
        let limited = |entries_left| Walk { entries_left, ..Walk::new(&access) };
        for (mut walk, files, cut) in [
            (limited(3), 3, None),
            (limited(2), 2, Some("after looking at 200000 entries")),
            (Walk { deadline: Instant::now(), ..Walk::new(&access) }, 0, Some("after 10 seconds")),
        ] {
            let mut count = 0;
            let glob = Glob::new("pattern", "*").unwrap();
            walk.run(&DirStack::new(&access), &glob, &Mask::default(), &mut |_, _| {
                count += 1;
                ControlFlow::Continue(())
            })
            .unwrap();
            assert_eq!((count, walk.omissions.cut.as_deref()), (files, cut));
        }
    }
}
