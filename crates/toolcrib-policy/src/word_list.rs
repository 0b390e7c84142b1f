//! Long lists of words, kept as text with a space between them.

pub(crate) fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}
