//! Skips through a string, sixteen bytes at a time. Each function returns where it stopped.

use wide::u8x16;

const LANES: usize = 16;

#[inline]
fn load(text: &[u8], at: usize) -> Option<u8x16> {
    text.get(at..)?.first_chunk().copied().map(u8x16::from_array)
}

#[inline]
fn is(bytes: u8x16, wanted: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(wanted))
}

#[inline]
fn is_control(bytes: u8x16) -> u8x16 {
    is(bytes & u8x16::splat(!0x1f), 0)
}

/// All up to a quote, a backslash or a control character.
#[inline]
pub(crate) fn skip_plain(text: &[u8], mut at: usize) -> usize {
    while let Some(bytes) = load(text, at) {
        let stops = (is(bytes, b'"') | is(bytes, b'\\') | is_control(bytes)).to_bitmask();
        if stops != 0 {
            return at + stops.trailing_zeros() as usize;
        }
        at += LANES;
    }
    while text.get(at).is_some_and(|byte| !matches!(byte, ..b' ' | b'"' | b'\\')) {
        at += 1;
    }
    at
}

/// From one of the escapes that prose and code are full of, `\"`, `\n`, `\r` and `\t`, over the
/// blocks that hold no other. It never stops inside an escape.
///
/// Without `\\` every backslash starts an escape, so a byte is judged by the one before it alone.
pub(crate) fn skip_common_escapes(text: &[u8], start: usize) -> usize {
    let mut rest = text.get(start..).unwrap_or_default();
    while let Some((before, bytes)) = load(rest, 0).zip(load(rest, 1)) {
        let quote = is(bytes, b'"');
        let common = quote | is(bytes, b'n') | is(bytes, b'r') | is(bytes, b't');
        let escaped = is(before, b'\\');
        if ((escaped & !common) | (!escaped & quote) | is_control(bytes)).to_bitmask() != 0 {
            break;
        }
        rest = rest.get(LANES..).unwrap_or_default();
    }
    let at = text.len() - rest.len();
    // The byte at `at` has been judged, but a backslash needs the next one too.
    if at == start { at + 2 } else { at + usize::from(text.get(at) != Some(&b'\\')) }
}
