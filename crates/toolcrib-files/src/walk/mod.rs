//! Visits the files below a folder in the order of their paths. Does not know what is done to them.

mod ignores;
mod omissions;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use cap_std::fs::Metadata;
use toolcrib_engine::Mask;

use self::ignores::Ignores;
pub(crate) use self::omissions::{Omissions, Skip};
use crate::boundary::{Leaf, MOST_ENTRIES, Place, Trail, Visit};
use crate::fault::Fault;
use crate::glob::Glob;

/// How long one listing or search may take.
const PATIENCE: Duration = Duration::from_secs(10);

/// A regular file that the walk came to.
pub(crate) struct Found<'a> {
    /// Its path from the root, as walked.
    pub path: &'a str,
    /// Its path from where the walk began.
    pub relative: &'a str,
    /// The folder that it is in. For a link, this and the name are its target's.
    pub trail: &'a Trail<'a>,
    pub name: &'a str,
}

/// What a walk may spend, and what it has left out.
pub(crate) struct Walk<'a> {
    visit: &'a Visit<'a>,
    deadline: Instant,
    entries_left: usize,
    pub omissions: Omissions,
}

/// Takes each file, and breaks when it wants no more.
type Visitor<'v, 'a> = dyn FnMut(&mut Walk<'a>, &Found<'_>) -> ControlFlow<()> + 'v;

impl<'a> Walk<'a> {
    pub(crate) fn new(visit: &'a Visit<'a>) -> Self {
        let (deadline, omissions) = (Instant::now() + PATIENCE, Omissions::default());
        Self { visit, deadline, entries_left: MOST_ENTRIES, omissions }
    }

    /// Breaks, and notes why, once time is up or the call is cancelled.
    pub(crate) fn proceed(&mut self) -> ControlFlow<()> {
        if self.visit.proceed().is_err() || Instant::now() >= self.deadline {
            return self.omissions.cut(format!("after {} seconds", PATIENCE.as_secs()));
        }
        ControlFlow::Continue(())
    }

    /// Gives `visitor` each file below `folder` whose masked path `glob` matches.
    pub(crate) fn run(
        &mut self,
        folder: &Trail<'a>,
        glob: &Glob,
        mask: &Mask,
        visitor: &mut Visitor<'_, 'a>,
    ) -> Result<(), Fault> {
        let ignores = Ignores::above(folder, &mut self.omissions);
        let start = folder.path_to("").len();
        let mut descent =
            Descent { walk: self, trail: folder.clone(), ignores, start, glob, mask, visitor };
        descent.folder().map(drop)
    }
}

struct Descent<'d, 'a> {
    walk: &'d mut Walk<'a>,
    trail: Trail<'a>,
    ignores: Ignores,
    /// Where, in a path from the root, the part below the first folder starts.
    start: usize,
    glob: &'d Glob,
    mask: &'d Mask,
    visitor: &'d mut Visitor<'d, 'a>,
}

impl Descent<'_, '_> {
    fn folder(&mut self) -> Result<ControlFlow<()>, Fault> {
        let entries = self.entries()?;
        self.ignores.enter(&self.trail, &mut self.walk.omissions);
        let flow = entries.iter().try_for_each(|(name, metadata)| self.entry(name, metadata));
        self.ignores.leave();
        // Entries that were read before the limit was reached are still given.
        Ok(if self.walk.omissions.cut.is_some() { ControlFlow::Break(()) } else { flow })
    }

    /// Sorted so that going down into each folder in turn gives whole paths in order.
    fn entries(&mut self) -> Result<Vec<(String, Metadata)>, Fault> {
        let mut entries = Vec::new();
        for entry in self.trail.dir().entries()? {
            let Some(left) = self.walk.entries_left.checked_sub(1) else {
                let _ = self.walk.omissions.cut(format!("after looking at {MOST_ENTRIES} entries"));
                break;
            };
            self.walk.entries_left = left;
            if self.walk.proceed().is_break() {
                break;
            }
            let name = entry?.file_name();
            // One that has gone since it was listed is not missed.
            match (
                self.trail.dir().symlink_metadata(&name).map_err(Fault::from),
                name.into_string(),
            ) {
                (Err(Fault::Missing), _) => {}
                (Err(fault), _) => return Err(fault),
                (Ok(metadata), Ok(name)) => entries.push((name, metadata)),
                (Ok(metadata), Err(name)) => {
                    let name = name.to_string_lossy();
                    if self.trail.admit(&name, &metadata).is_ok() {
                        self.walk.omissions.skip(Skip::NotUnicode, &self.trail.path_to(&name));
                    }
                }
            }
        }
        entries.sort_by_cached_key(
            |(name, it)| if it.is_dir() { format!("{name}/") } else { name.clone() },
        );
        Ok(entries)
    }

    fn entry(&mut self, name: &str, metadata: &Metadata) -> ControlFlow<()> {
        self.walk.proceed()?;
        let path = self.trail.path_to(name);
        let relative = path.get(self.start..).unwrap_or_default();
        // Masked first, or which globs match would spell out a key in a name.
        let masked = self.mask.text(relative);
        let is_wanted = if metadata.is_dir() {
            self.glob.could_match_in(&masked)
        } else {
            self.glob.matches(&masked)
        };
        let is_denied = || matches!(self.trail.admit(name, metadata), Err(Fault::Denied));
        if !is_wanted || name == ".git" || is_denied() {
            return ControlFlow::Continue(());
        }
        if self.ignores.matches(&path, metadata.is_dir()) {
            self.walk.omissions.has_ignored = true;
            return ControlFlow::Continue(());
        }

        let skip = if metadata.is_file() {
            return (self.visitor)(
                self.walk,
                &Found { path: &path, relative, trail: &self.trail, name },
            );
        } else if metadata.is_dir() {
            match self.subfolder(name) {
                Ok(flow) => return flow,
                Err(Fault::Denied | Fault::Missing) => return ControlFlow::Continue(()),
                Err(_) => Skip::Unreadable,
            }
        } else if metadata.is_symlink() {
            // The `./` keeps a link called `~` from being read as the home folder.
            match &Place::find(self.walk.visit, &format!("./{path}")) {
                Ok(Place { trail, leaf: Leaf::Entry { name, metadata }, .. })
                    if metadata.is_file() =>
                {
                    return (self.visitor)(
                        self.walk,
                        &Found { path: &path, relative, trail, name },
                    );
                }
                Err(Fault::Denied) => return ControlFlow::Continue(()),
                _ => Skip::Link,
            }
        } else {
            Skip::Special
        };
        self.walk.omissions.skip(skip, &path);
        ControlFlow::Continue(())
    }

    fn subfolder(&mut self, name: &str) -> Result<ControlFlow<()>, Fault> {
        self.trail.enter(name)?;
        let flow = self.folder();
        self.trail.leave();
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
        let visit = Visit::new(&root, CancellationToken::new());
        for (mut walk, files, cut) in [
            (Walk { entries_left: 3, ..Walk::new(&visit) }, 3, None),
            (
                Walk { entries_left: 2, ..Walk::new(&visit) },
                2,
                Some("after looking at 200000 entries"),
            ),
            (Walk { deadline: Instant::now(), ..Walk::new(&visit) }, 0, Some("after 10 seconds")),
        ] {
            let mut count = 0;
            let glob = Glob::new("pattern", "*").unwrap();
            walk.run(&Trail::new(&visit), &glob, &Mask::default(), &mut |_, _| {
                count += 1;
                ControlFlow::Continue(())
            })
            .unwrap();
            assert_eq!((count, walk.omissions.cut.as_deref()), (files, cut));
        }
    }
}
