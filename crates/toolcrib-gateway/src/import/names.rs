//! The names of imported sources and of their toolsets.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::App;

/// Leaves room for a suffix, and for tools' own names in advertised ones.
const MAX_STEM_CHARS: usize = 32;

/// The toolset that remembers which sources came from `app`, or from files of no known app.
pub fn toolset_name(app: Option<App>) -> String {
    app.map_or_else(|| "imported".to_owned(), |app| format!("imported-{}", app.id()))
}

/// Turns `name` into a valid source name.
pub(super) fn slug(name: &str) -> String {
    let plain: String = name.nfkd().filter(|c| !is_combining_mark(*c)).collect();
    let words = plain.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if joined.is_empty() { "server".to_owned() } else { format!("{joined:.MAX_STEM_CHARS$}") }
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
