//! Bytes as text, and changes to text. Knows no paths and opens no files.

mod decoder;
mod diff;
mod encoding;
mod masked;
mod splice;

pub(crate) use self::decoder::{Decoder, decode};
pub(crate) use self::diff::unified;
pub(crate) use self::encoding::Encoding;
pub(crate) use self::masked::{MaskedDecoder, MaskedText};
use self::splice::splice;

/// Whether lines end in a lone CR. Beside line feeds, a lone CR is a character like any other.
pub(crate) fn ends_lines_with_cr(text: &str) -> bool {
    !text.contains('\n') && text.contains('\r')
}
