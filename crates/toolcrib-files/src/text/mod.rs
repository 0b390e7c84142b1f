//! Bytes as text, and changes to text. Knows no paths and opens no files.

mod decoder;
mod diff;
mod encoding;
mod masked;
mod splice;

use std::borrow::Cow;

pub(crate) use self::decoder::{Decoder, decode};
pub(crate) use self::diff::unified;
pub(crate) use self::encoding::Encoding;
pub(crate) use self::masked::{MaskedDecoder, MaskedText};
use self::splice::splice;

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

/// Whether lines end in a lone CR. Beside line feeds, a lone CR is a character like any other.
pub(crate) fn ends_lines_with_cr(text: &str) -> bool {
    !text.contains('\n') && text.contains('\r')
}
