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

/// The same path in the repository's main work tree, if `path` is in a linked one.
pub(crate) fn in_main_work_tree(path: &Path) -> Option<PathBuf> {
    let top = work_tree_of(path)?;
    let link = disk::read(&top.join(".git")).ok()??;
    let own = real_path(&top.join(link.clean.strip_prefix("gitdir:")?.trim()));
    let main = own.parent().filter(|list| list.ends_with(".git/worktrees"))?.ancestors().nth(2)?;
    Some(main.join(real_path(path).strip_prefix(&top).ok()?))
}
