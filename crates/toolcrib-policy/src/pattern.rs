use globset::{GlobBuilder, GlobMatcher};

use crate::ToolFacts;

/// A name, or a glob over names. Names can hold any character, so a pattern always matches its own
/// text, and one that is not a valid glob matches nothing else.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    wildcard: Wildcard,
}

#[derive(Clone, Debug)]
enum Wildcard {
    None,
    /// `git.*` and `*`: nearly every glob in use, and far cheaper than a compiled one.
    Trailing,
    Glob(GlobMatcher),
}

impl Pattern {
    /// Compiles `text`.
    pub fn new(text: &str) -> Self {
        let is_plain = |text: &str| !text.contains(['*', '?', '[', '{']);
        let wildcard = if is_plain(text) {
            Wildcard::None
        } else if text.strip_suffix('*').is_some_and(is_plain) {
            Wildcard::Trailing
        } else {
            let glob = GlobBuilder::new(text).backslash_escape(false).build();
            glob.map_or(Wildcard::None, |glob| Wildcard::Glob(glob.compile_matcher()))
        };
        Self { text: text.to_owned(), wildcard }
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it stands for one name only.
    pub fn is_exact(&self) -> bool {
        matches!(self.wildcard, Wildcard::None)
    }

    /// Whether it stands for `name`.
    pub fn matches(&self, name: &str) -> bool {
        self.text == name
            || match &self.wildcard {
                Wildcard::None => false,
                Wildcard::Trailing => name.starts_with(self.text.trim_end_matches('*')),
                Wildcard::Glob(glob) => glob.is_match(name),
            }
    }

    /// Whether it stands for the tool's id, or is one of its tags.
    pub fn selects(&self, tool: &ToolFacts) -> bool {
        self.matches(tool.id.as_str()) || tool.tags.contains(&self.text)
    }
}
