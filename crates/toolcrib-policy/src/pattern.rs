use globset::{GlobBuilder, GlobMatcher};

use crate::ToolFacts;

/// A name, or a glob over names. Names can hold any character, so a pattern always matches its own
/// text. A pattern that restricts must also be a valid glob, or a typo would make it match nothing.
#[derive(Clone, Debug, derive_more::PartialEq)]
pub struct Pattern {
    text: String,
    #[partial_eq(skip)]
    wildcard: Wildcard,
}

#[derive(Clone, Debug)]
enum Wildcard {
    None,
    /// `git.*` and `*`: nearly every glob in use, and far cheaper than a compiled one.
    Trailing,
    Glob(GlobMatcher),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not a valid glob: {cause}")]
pub struct GlobError {
    text: String,
    cause: String,
}

const SPECIAL: [char; 5] = ['*', '?', '[', '{', '}'];

impl Pattern {
    /// Compiles `text`. If that is no valid glob, it stands for itself alone.
    pub fn new(text: &str) -> Self {
        Self::parse(text)
            .unwrap_or_else(|_| Self { text: text.to_owned(), wildcard: Wildcard::None })
    }

    /// For a disabled entry. An invalid glob matches everything that it may have meant.
    pub(crate) fn widest(text: &str) -> Self {
        Self::parse(text).unwrap_or_else(|_| {
            // A stray `}` has lost its `{`, which may have stood anywhere.
            let start = text.find(['*', '?', '[', '{']).or(text.find('.').map(|dot| dot + 1));
            let start = text.get(..start.unwrap_or(0)).unwrap_or_default();
            Self { text: format!("{start}*"), wildcard: Wildcard::Trailing }
        })
    }

    /// The text of a valid pattern that stands for `name` alone.
    pub fn escape(name: &str) -> String {
        let mut text = if name.contains(SPECIAL) { globset::escape(name) } else { name.to_owned() };
        // A toolset's entries are trimmed.
        if let Some(space) = name.chars().next_back().filter(|last| last.is_whitespace()) {
            text.pop();
            text.extend(['{', space, '}']);
        }
        text
    }

    pub fn parse(text: &str) -> Result<Self, GlobError> {
        let is_plain = |text: &str| !text.contains(SPECIAL);
        let wildcard = if is_plain(text) {
            Wildcard::None
        } else if text.strip_suffix('*').is_some_and(is_plain) {
            Wildcard::Trailing
        } else {
            let glob = GlobBuilder::new(text).backslash_escape(false).build();
            let invalid = |error: globset::Error| GlobError {
                text: text.to_owned(),
                cause: error.kind().to_string(),
            };
            Wildcard::Glob(glob.map_err(invalid)?.compile_matcher())
        };
        Ok(Self { text: text.to_owned(), wildcard })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it stands for one name only.
    pub fn is_exact(&self) -> bool {
        matches!(self.wildcard, Wildcard::None)
    }

    pub fn matches(&self, name: &str) -> bool {
        self.text == name
            || match &self.wildcard {
                Wildcard::None => false,
                Wildcard::Trailing => name.starts_with(self.text.trim_end_matches('*')),
                Wildcard::Glob(glob) => glob.is_match(name),
            }
    }

    /// Whether it could stand for the id of some tool of `source`, going by how it starts.
    pub fn may_match_in(&self, source: &str) -> bool {
        let start = self.literal_start();
        let prefix = format!("{source}.");
        start.starts_with(&prefix) || !self.is_exact() && prefix.starts_with(start)
    }

    /// Whether it surely stands for every id that a tool of `source` can have.
    pub(crate) fn matches_all_of(&self, source: &str) -> bool {
        matches!(self.wildcard, Wildcard::Trailing)
            && format!("{source}.").starts_with(self.literal_start())
    }

    fn literal_start(&self) -> &str {
        self.text.split(SPECIAL).next().unwrap_or_default()
    }

    /// Whether it stands for the tool's id, or is one of its tags.
    pub fn selects(&self, tool: &ToolFacts) -> bool {
        self.matches(tool.id.as_str()) || tool.tags.contains(&self.text)
    }
}
