//! The `.gitignore` files in force in a folder. Reads nothing above the root, and needs no git.

use std::io::Read;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Omissions, Skip};
use crate::boundary::Trail;
use crate::fault::Fault;

const NAME: &str = ".gitignore";
/// In bytes. Compiling its globs takes many times as much memory.
const LARGEST: u64 = 256 << 10;

/// For each folder from the root down: the length of the path to it, and its rules.
#[derive(Default)]
pub(super) struct Ignores(Vec<(usize, Gitignore)>);

impl Ignores {
    /// Those of the folders above `trail`'s own.
    pub(super) fn above(trail: &Trail<'_>, omissions: &mut Omissions) -> Self {
        let (mut ignores, mut trail) = (Self::default(), trail.clone());
        while trail.leave() {
            ignores.enter(&trail, omissions);
        }
        ignores.0.reverse();
        ignores
    }

    pub(super) fn enter(&mut self, trail: &Trail<'_>, omissions: &mut Omissions) {
        let rules = read(trail).unwrap_or_else(|fault| {
            if !matches!(fault, Fault::Missing | Fault::Denied) {
                omissions.skip(Skip::Rules, &trail.path_to(NAME));
            }
            Gitignore::empty()
        });
        self.0.push((trail.path_to("").len(), rules));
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

fn read(trail: &Trail<'_>) -> Result<Gitignore, Fault> {
    let mut bytes = Vec::new();
    if trail.open(NAME)?.take(LARGEST + 1).read_to_end(&mut bytes)? as u64 > LARGEST {
        return Err(Fault::TooLarge(LARGEST));
    }
    let mut builder = GitignoreBuilder::new(".");
    // This heeds any byte order mark, and a comment in a legacy encoding costs no rule.
    for line in encoding_rs::UTF_8.decode(&bytes).0.lines() {
        // As in git, a line that is not a glob matches nothing.
        let _ = builder.add_line(None, line);
    }
    builder.build().map_err(|_| Fault::TooLarge(LARGEST))
}
