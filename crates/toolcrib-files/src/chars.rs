//! Cuts text by characters, not bytes.

use std::borrow::Cow;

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
