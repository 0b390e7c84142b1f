//! Makes untrusted text safe to show to people.

use std::borrow::Cow;
use std::fmt::Write;

/// Who made a call, for people to read.
pub fn caller(client: &str, subject: Option<&str>) -> String {
    match subject.filter(|&subject| subject != client) {
        Some(subject) => format!("{subject} via {client}"),
        None => client.to_owned(),
    }
}

/// Escapes, as `\u202e`, every character that could hide or reorder text on a screen: controls,
/// direction marks and zero-width characters. Line feeds and tabs stay.
///
/// The escapes are JSON's, so JSON text keeps its meaning.
pub fn visible(text: &str) -> Cow<'_, str> {
    if text.contains(is_deceptive) {
        unicode_escaped(text, is_deceptive, false).into()
    } else {
        text.into()
    }
}

/// `text` with JSON's `\u` escapes for the characters that `is_escaped` picks.
pub(crate) fn unicode_escaped(
    text: &str,
    is_escaped: fn(char) -> bool,
    upper_case: bool,
) -> String {
    let mut written = String::with_capacity(text.len());
    for character in text.chars() {
        if !is_escaped(character) {
            written.push(character);
            continue;
        }
        for unit in character.encode_utf16(&mut [0; 2]) {
            let _ = if upper_case {
                write!(written, "\\u{unit:04X}")
            } else {
                write!(written, "\\u{unit:04x}")
            };
        }
    }
    written
}

fn is_deceptive(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{feff}' | '\u{ffa0}'
            // Variation selectors, but for the two that ordinary emoji use.
            | '\u{fe00}'..='\u{fe0d}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}'
            | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// [`visible`], on one line.
pub fn visible_line(text: &str) -> String {
    visible(text).replace('\n', "\\n").replace('\t', "\\t")
}

/// The longest prefix of `text` that fits in `bytes`.
pub fn truncate(text: &str, bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(bytes)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::visible;

    #[test]
    fn hidden_characters_are_spelled_out_and_ordinary_text_is_not() {
        assert_eq!(visible("é 日本\n\t😀"), "é 日本\n\t😀");
        assert_eq!(visible("a\u{202e}b\x1b[2J\r\u{e0041}"), r"a\u202eb\u001b[2J\u000d\udb40\udc41");
        assert_eq!(visible("❤\u{fe0f}\u{fe01}\u{1d173}"), "❤\u{fe0f}\\ufe01\\ud834\\udd73");
    }
}
