//! The names of imported sources.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Leaves room for a suffix, and for tools' own names in advertised ones.
const MAX_STEM_CHARS: usize = 32;

/// Turns `name` into a valid source name.
pub(super) fn slug(name: &str) -> String {
    let plain: String = name.nfkd().filter(|c| !is_combining_mark(*c)).collect();
    let words = plain.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if joined.is_empty() { "server".to_owned() } else { format!("{joined:.MAX_STEM_CHARS$}") }
}

/// Whether a pattern over tools' ids names `source`.
pub(super) fn is_of(source: &str, pattern: &str) -> bool {
    pattern.split_once('.').is_some_and(|(of, _)| of == source)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_imported_name_keeps_32_characters() {
        for size in [32, 33] {
            assert_eq!(slug(&"x".repeat(size)), "x".repeat(32));
        }
    }
}
