//! Resolves symbolic links as the system would, even if the end of the path does not exist.

use std::path::{Component, Path, PathBuf};

/// The most file system lookups for all paths of one call together.
const MAX_LOOKUPS: usize = 1_000_000;
/// The most symbolic links in one path, as on Linux.
const MAX_LINKS: usize = 40;

pub(super) struct LimitExceeded;

/// Where a path leads.
#[derive(Default)]
pub(super) struct Route {
    /// The path of each symbolic link on the way.
    pub links: Vec<PathBuf>,
    pub end: PathBuf,
    /// How many of the last names of `end` do not exist.
    missing: usize,
}

impl Route {
    /// For a path that has no links in it.
    pub(super) fn to(end: PathBuf) -> Self {
        Self { end, ..Self::default() }
    }

    pub(super) fn exists(&self) -> bool {
        self.missing == 0
    }
}

/// Resolves paths for a process with this working folder.
pub(super) struct Resolver {
    cwd: PathBuf,
    /// `/proc/self/cwd` resolves to this, but must lead to the server's folder and not to ours.
    own_cwd: PathBuf,
    lookups: usize,
}

impl Resolver {
    pub(super) fn new(cwd: PathBuf) -> Self {
        Self { cwd, own_cwd: format!("/proc/{}/cwd", std::process::id()).into(), lookups: 0 }
    }

    /// `start` has no links in it, and counts only if `path` is relative.
    pub(super) fn resolve(&mut self, start: &Path, path: &Path) -> Result<Route, LimitExceeded> {
        let mut route = Route { end: start.to_owned(), ..Route::default() };
        self.count_lookup()?;
        self.walk(&mut route, path)?;
        Ok(route)
    }

    fn walk(&mut self, route: &mut Route, path: &Path) -> Result<(), LimitExceeded> {
        for part in path.components() {
            match part {
                Component::Prefix(_) | Component::RootDir => route.end.push(part),
                Component::CurDir => {}
                Component::ParentDir => {
                    route.end.pop();
                    route.missing = route.missing.saturating_sub(1);
                }
                Component::Normal(name) => {
                    route.end.push(name);
                    self.look_up(route)?;
                }
            }
        }
        Ok(())
    }

    fn look_up(&mut self, route: &mut Route) -> Result<(), LimitExceeded> {
        if route.exists() {
            self.count_lookup()?;
            match route.end.symlink_metadata() {
                Ok(found) if found.is_symlink() => return self.follow_link(route),
                Ok(_) => return Ok(()),
                Err(_) => {}
            }
        }
        route.missing += 1;
        Ok(())
    }

    fn follow_link(&mut self, route: &mut Route) -> Result<(), LimitExceeded> {
        if route.links.len() == MAX_LINKS {
            return Err(LimitExceeded);
        }
        let is_cwd = route.end == self.own_cwd;
        let target = if is_cwd { Some(self.cwd.clone()) } else { route.end.read_link().ok() };
        let Some(target) = target else { return Ok(()) };
        route.links.push(route.end.clone());
        route.end.pop();
        self.walk(route, &target)
    }

    fn count_lookup(&mut self) -> Result<(), LimitExceeded> {
        self.lookups += 1;
        if self.lookups > MAX_LOOKUPS { Err(LimitExceeded) } else { Ok(()) }
    }
}

/// `path` with each `..` taking away the name before it, link or not, as Node.js reads it.
pub(super) fn normalised(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(normal.pop()),
            part => normal.push(part),
        }
    }
    normal
}

/// Whether `file` is a second name of a file in `folder`.
#[cfg(unix)]
pub(super) fn is_hard_link_into(file: &Path, folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let Some(file) = hard_linked(file) else {
        return false;
    };
    let mut entries =
        folder.read_dir().into_iter().flatten().flatten().flat_map(|entry| entry.metadata());
    entries.any(|entry| (entry.dev(), entry.ino()) == (file.dev(), file.ino()))
}

#[cfg(not(unix))]
pub(super) fn is_hard_link_into(_: &Path, _: &Path) -> bool {
    false
}

/// Whether `file` has another name too, which may be anywhere on its disk.
#[cfg(unix)]
pub(super) fn has_other_names(file: &Path) -> bool {
    hard_linked(file).is_some()
}

#[cfg(unix)]
fn hard_linked(file: &Path) -> Option<std::fs::Metadata> {
    use std::os::unix::fs::MetadataExt;
    file.metadata().ok().filter(|meta| meta.is_file() && meta.nlink() > 1)
}

#[cfg(not(unix))]
pub(super) fn has_other_names(_: &Path) -> bool {
    false
}
