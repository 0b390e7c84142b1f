//! Names that differ only in Unicode form or in unusual spaces. A model types the plain form of a
//! name that it has seen, and would miss the file or make a twin of it.
//!
//! A lookalike is only pointed out. It is never opened in place of the name that was judged.

use super::{DirStack, Leaf, MAX_ENTRIES, ResolvedPath};
use crate::chars::{escaped, skeleton};
use crate::error::FileError;

/// How many lookalikes one error names.
const MAX_NAMED: usize = 5;

/// What a call does about a name that does not exist.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    Find,
    Create,
}

impl ResolvedPath<'_> {
    /// Refuses the path if the first of its names that does not exist has a lookalike.
    pub(crate) fn check_lookalikes(&self, intent: Intent) -> Result<(), FileError> {
        let Leaf::Missing { folders, name } = &self.leaf else { return Ok(()) };
        self.dirs.check_lookalikes(folders.first().unwrap_or(name), intent)
    }
}

impl DirStack<'_> {
    /// Refuses `name`, which is not in this folder, if a lookalike is.
    pub(crate) fn check_lookalikes(&self, name: &str, intent: Intent) -> Result<(), FileError> {
        self.check_among(MAX_ENTRIES, name, intent)
    }

    fn check_among(&self, max_entries: usize, name: &str, intent: Intent) -> Result<(), FileError> {
        let wanted = skeleton(name);
        let mut lookalikes = Vec::new();
        // A folder can allow writing and no listing.
        let mut entries = self.dir().entries().into_iter().flatten();
        for entry in entries.by_ref().take(max_entries) {
            self.access.check_cancelled()?;
            let listed = entry?.file_name().into_string().ok();
            lookalikes.extend(listed.filter(|listed| listed != name && skeleton(listed) == wanted));
        }
        lookalikes.sort_unstable();

        let is_denied = |path: &String| {
            matches!(ResolvedPath::new(self.access, &format!("./{path}")), Err(FileError::Denied))
        };
        let paths = lookalikes.iter().map(|lookalike| self.path_to(lookalike));
        let named: Vec<_> = (paths.filter(|path| !is_denied(path)).take(MAX_NAMED))
            .map(|path| escaped(&path))
            .collect();
        let is_plain = name.bytes().all(|byte| byte.is_ascii_graphic());
        match intent {
            _ if !named.is_empty() => Err(FileError::Lookalike(named.join(", "))),
            Intent::Create if !lookalikes.is_empty() => Err(FileError::Denied),
            Intent::Create if !is_plain && entries.next().is_some() => Err(FileError::BadPath(
                "its folder is too large to search for a name that looks the same. Choose a name \
                 in ASCII, without spaces",
            )),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio_util::sync::CancellationToken;

    use super::*;
    use crate::boundary::{Root, RootAccess};

    #[test]
    fn a_folder_too_large_to_search_for_lookalikes_takes_only_plain_names() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a", "b", "c"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let root = Root::plain(folder.path());
        let access = RootAccess::new(&root, CancellationToken::new());
        for (max_entries, name, intent, is_taken) in [
            (3, "d e", Intent::Create, true),
            (2, "d e", Intent::Create, false),
            (2, "\u{e9}", Intent::Create, false),
            (2, "d-e", Intent::Create, true),
            (2, "d e", Intent::Find, true),
        ] {
            let checked = DirStack::new(&access).check_among(max_entries, name, intent);
            assert_eq!(checked.is_ok(), is_taken, "{name} among {max_entries}");
        }
    }
}
