//! Cuts, compares and escapes text by characters, not bytes.

use std::borrow::Cow;
use std::fmt::Write;

use unicode_normalization::UnicodeNormalization;

const ZERO_WIDTH_SPACES: [char; 3] = ['\u{200b}', '\u{2060}', '\u{feff}'];

/// Splits `text` after `count` characters, or at its end.
pub(crate) fn split_chars(text: &str, count: usize) -> (&str, &str) {
    text.split_at(text.char_indices().nth(count).map_or(text.len(), |(index, _)| index))
}

/// At most `count` characters of `text`, and an ellipsis if there were more.
pub(crate) fn shorten(text: &str, count: usize) -> Cow<'_, str> {
    match split_chars(text, count) {
        (all, "") => all.into(),
        (start, _) => format!("{start}…").into(),
    }
}

/// The same for texts that differ only in Unicode form or in unusual spaces. Compatibility forms
/// stay apart, since anyone can tell `x²` from `x2`.
pub(crate) fn skeleton(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let is_unusual_space = |character: char| character.is_whitespace() && !character.is_ascii();
    (text.chars().filter(|character| !ZERO_WIDTH_SPACES.contains(character)))
        .map(|character| if is_unusual_space(character) { ' ' } else { character })
        .nfc()
        .collect()
}

/// `text` as a JSON string of printable ASCII, which shows each character for what it is.
pub(crate) fn escaped(text: &str) -> String {
    let mut written = String::new();
    for unit in text.encode_utf16() {
        match char::from_u32(unit.into()) {
            Some(plain @ ' '..='~') if !matches!(plain, '"' | '\\') => written.push(plain),
            _ => {
                let _ = write!(written, "\\u{unit:04x}");
            }
        }
    }
    format!("\"{written}\"")
}
