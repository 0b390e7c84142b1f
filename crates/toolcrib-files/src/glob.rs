//! Matches files by their paths from a folder, and tells a walk which folders it can skip.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::chars::skeleton;
use crate::error::FileError;

/// In bytes, for a glob or a regular expression.
pub(crate) const MAX_PATTERN_BYTES: usize = 4096;

pub(crate) struct Glob {
    matcher: GlobSet,
    /// Matches the skeletons of paths.
    lookalikes: GlobSet,
    /// The skeletons of the names that every match starts with.
    start: Vec<String>,
    /// How many folders deep a match can lie.
    depth: usize,
}

impl Glob {
    /// `argument` is the name under which `pattern` was given.
    pub(crate) fn new(argument: &str, pattern: &str) -> Result<Self, FileError> {
        let invalid =
            |cause: &str| FileError::Argument(format!("`{argument}` is not a valid glob: {cause}"));
        let pattern = pattern.trim_start_matches("./");
        if pattern.is_empty() || pattern.len() > MAX_PATTERN_BYTES {
            return Err(invalid(&format!("it must have 1 to {MAX_PATTERN_BYTES} bytes")));
        }
        if pattern.split('/').any(|name| matches!(name, "" | "..")) {
            return Err(invalid("it must name files below `path`, as `src/**/*.rs` does"));
        }
        // A set, because a lone matcher panics on a glob that is too complex.
        let compile = |pattern: &str| {
            let glob =
                GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build()?;
            GlobSetBuilder::new().add(glob).build()
        };
        let is_literal = |name: &&str| !name.contains(['*', '?', '[', '{', '\\']);
        let plain = skeleton(pattern);
        Ok(Self {
            matcher: compile(pattern).map_err(|error| invalid(&error.kind().to_string()))?,
            lookalikes: compile(&plain).unwrap_or_default(),
            start: plain.split('/').take_while(is_literal).map(str::to_owned).collect(),
            depth: if pattern.contains("**") { usize::MAX } else { pattern.matches('/').count() },
        })
    }

    pub(crate) fn matches(&self, file: &str) -> bool {
        self.matcher.is_match(file)
    }

    /// Whether it matches `file` if Unicode forms and unusual spaces are set aside.
    pub(crate) fn resembles(&self, file: &str) -> bool {
        self.lookalikes.is_match(&*skeleton(file))
    }

    pub(crate) fn could_match_in(&self, folder: &str) -> bool {
        folder.split('/').count() <= self.depth
            && folder.split('/').zip(&self.start).all(|(name, wanted)| skeleton(name) == **wanted)
    }
}
