//! Arguments as a server or a disk that ignores case may take them: with their names and paths
//! spelled as a condition spells them. Other text keeps its case, since that usually counts.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use regex::{Captures, Regex, RegexBuilder};
use toolcrib_json::Json;

use crate::fold;
use crate::guard::{Label, is_path};

/// The words of one condition.
#[derive(Debug)]
pub(crate) struct Spellings {
    written: HashSet<String>,
    by_folded: HashMap<String, String>,
    /// Finds any of them in any case. Most conditions never meet a path.
    finder: OnceLock<Option<Regex>>,
}

impl Spellings {
    /// `words` are its field names and strings. Their parts count too, since a string can be a regex.
    pub(crate) fn new(words: &[&str]) -> Self {
        let parts = words.iter().flat_map(|word| word.split(|c: char| !c.is_alphanumeric()));
        let words = words.iter().copied().chain(parts.filter(|part| part.len() > 1));
        let words = words.filter(|word| word.to_lowercase() != word.to_uppercase());
        Self {
            written: words.clone().map(str::to_owned).collect(),
            by_folded: words.rev().map(|word| (fold(word), word.to_owned())).collect(),
            finder: OnceLock::new(),
        }
    }

    /// The respelled arguments and the first text that changed, if any did.
    pub(crate) fn apply(&self, arguments: &Json) -> Option<(Json, String)> {
        let mut example = None;
        let respelled = arguments.replace_scalars(|scalar| {
            let text = scalar.text();
            let respelled = if scalar.is_key() {
                self.word(&text)?.to_owned()
            } else if is_path(&text, Label::of(&scalar.label())) {
                self.path(&text)?
            } else {
                return None;
            };
            example.get_or_insert_with(|| text.into_owned());
            Some(respelled)
        });
        Some((respelled, example?))
    }

    fn word(&self, text: &str) -> Option<&str> {
        if self.written.contains(text) {
            return None;
        }
        self.by_folded.get(&fold(text)).map(String::as_str)
    }

    fn path(&self, path: &str) -> Option<String> {
        let finder = self.finder.get_or_init(|| {
            let mut words: Vec<_> = self.written.iter().collect();
            words.sort_unstable_by_key(|word| (std::cmp::Reverse(word.len()), *word));
            let choices: Vec<_> = words.into_iter().map(|word| regex::escape(word)).collect();
            RegexBuilder::new(&choices.join("|")).case_insensitive(true).build().ok()
        });
        let respelled = finder.as_ref()?.replace_all(path, |found: &Captures<'_>| {
            let found = found.get_match().as_str();
            self.word(found).unwrap_or(found).to_owned()
        });
        (respelled != path).then(|| respelled.into_owned())
    }
}
