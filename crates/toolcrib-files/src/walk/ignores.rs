//! The `.gitignore` files in force in a folder. Reads nothing above the root, and needs no git.

use std::io::Read;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Omissions, Skip};
use crate::boundary::DirStack;
use crate::error::FileError;

const NAME: &str = ".gitignore";
/// In bytes. Compiling its globs takes many times as much memory.
const MAX_GITIGNORE_BYTES: u64 = 256 << 10;

/// For each folder from the root down: the length of the path to it, and its rules.
#[derive(Default)]
pub(super) struct Ignores(Vec<(usize, Gitignore)>);

impl Ignores {
    /// Reads the rules of the folders above the last of `dirs`.
    pub(super) fn above(dirs: &DirStack<'_>, omissions: &mut Omissions) -> Self {
        let mut ignores = Self::default();
        let mut dirs = dirs.clone();
        while dirs.leave() {
            ignores.enter(&dirs, omissions);
        }
        ignores.0.reverse();
        ignores
    }

    pub(super) fn enter(&mut self, dirs: &DirStack<'_>, omissions: &mut Omissions) {
        let rules = read(dirs).unwrap_or_else(|error| {
            if !matches!(error, FileError::Missing | FileError::Denied) {
                omissions.skip(Skip::Rules, &dirs.path_to(NAME));
            }
            Gitignore::empty()
        });
        self.0.push((dirs.path_to("").len(), rules));
    }

    pub(super) fn leave(&mut self) {
        self.0.pop();
    }

    /// The nearest file with a rule about `path` decides.
    pub(super) fn matches(&self, path: &str, is_folder: bool) -> bool {
        (self.0.iter().rev())
            .filter_map(|(start, rules)| Some(rules.matched(path.get(*start..)?, is_folder)))
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

fn read(dirs: &DirStack<'_>) -> Result<Gitignore, FileError> {
    let mut bytes = Vec::new();
    dirs.open(NAME)?.take(MAX_GITIGNORE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_GITIGNORE_BYTES {
        return Err(FileError::TooLarge(MAX_GITIGNORE_BYTES));
    }
    let mut builder = GitignoreBuilder::new(".");
    // Lossy, so that a comment in another encoding does not lose the rules. A BOM is honoured.
    for line in encoding_rs::UTF_8.decode(&bytes).0.lines() {
        // As in git, a line that is not a glob matches nothing.
        let _ = builder.add_line(None, line);
    }
    builder.build().map_err(|_| FileError::TooLarge(MAX_GITIGNORE_BYTES))
}
