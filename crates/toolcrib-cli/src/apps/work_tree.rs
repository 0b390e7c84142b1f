//! The git work trees that configs and projects are in.

use std::path::{Path, PathBuf};

use toolcrib_gateway::import::real_path;
use toolcrib_state::home::disk;

/// The top of the git work tree that `path` is in, or that a link at `path` leads into.
pub(crate) fn work_tree_of(path: &Path) -> Option<PathBuf> {
    // A file that has yet to be written can be below a linked folder.
    let existing = path.ancestors().find(|above| above.exists()).map(real_path)?;
    let mut folders = existing.ancestors().chain(path.ancestors());
    folders.find(|folder| folder.join(".git").exists()).map(Path::to_owned)
}

/// The same path in each linked work tree, if `path` is in a repository's main one.
pub(super) fn in_linked_work_trees(path: &Path) -> Vec<PathBuf> {
    let Some(top) = work_tree_of(path) else { return Vec::new() };
    let in_one = |record: PathBuf| {
        let link = disk::read(&record.join("gitdir")).ok()??;
        let other = real_path(record.join(link.clean.trim()).parent()?);
        Some(other.join(path.strip_prefix(&top).ok()?))
    };
    let records = top.join(".git/worktrees").read_dir().into_iter().flatten().flatten();
    records.filter_map(|record| in_one(record.path())).collect()
}
