//! Checks the grammar in one pass, and indexes where large values end, so that later reads can skip
//! them.

use std::ops::Range;

use crate::simd::{skip_common_escapes, skip_plain};

/// A value of this many bytes is worth indexing.
pub(crate) const LARGE_BYTES: usize = 512;
/// Only large values this near the top are indexed, which bounds the index by the text's length.
const MAX_INDEXED_DEPTH: usize = 6;

/// The large values in order of their starts, if `text` is one JSON value. Its UTF-8 is not looked at.
pub(crate) fn check(text: &[u8]) -> Option<Vec<Range<usize>>> {
    let mut large = Vec::new();
    let mut note = |value: Range<usize>, depth: usize| {
        if value.len() >= LARGE_BYTES && depth <= MAX_INDEXED_DEPTH {
            large.push(value);
        }
    };
    // Where each open array or object starts, and the byte that closes it.
    let mut open: Vec<(usize, u8)> = Vec::with_capacity(MAX_INDEXED_DEPTH);
    let mut at = 0;
    'value: loop {
        let (start, first) = next(text, at)?;
        at = match first {
            b'"' => {
                let end = string(text, start + 1)?;
                note(start..end, open.len());
                end
            }
            b'{' | b'[' => {
                let closer = if first == b'{' { b'}' } else { b']' };
                let (inner, second) = next(text, start + 1)?;
                if second != closer {
                    open.push((start, closer));
                    at = if closer == b'}' { key(text, inner)? } else { inner };
                    continue;
                }
                inner + 1
            }
            b't' => word(text, start, b"true")?,
            b'f' => word(text, start, b"false")?,
            b'n' => word(text, start, b"null")?,
            _ => number(text, start)?,
        };
        while let Some(&(start, closer)) = open.last() {
            let (found, byte) = next(text, at)?;
            at = found + 1;
            if byte == b',' {
                if closer == b'}' {
                    at = key(text, at)?;
                }
                continue 'value;
            }
            open.pop().filter(|_| byte == closer)?;
            note(start..at, open.len());
        }
        large.sort_unstable_by_key(|value| value.start);
        return next(text, at).is_none().then_some(large);
    }
}

/// The next byte that is not white space, and where it is.
#[inline]
fn next(text: &[u8], mut at: usize) -> Option<(usize, u8)> {
    loop {
        let byte = *text.get(at)?;
        if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
            return Some((at, byte));
        }
        at += 1;
    }
}

// Each of the following gives the position after what it reads.

/// A member's name and its colon.
#[inline]
fn key(text: &[u8], at: usize) -> Option<usize> {
    let (quote, _) = next(text, at).filter(|(_, byte)| *byte == b'"')?;
    let (colon, _) = next(text, string(text, quote + 1)?).filter(|(_, byte)| *byte == b':')?;
    Some(colon + 1)
}

/// A string, from after its opening quote.
#[inline]
fn string(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at = skip_plain(text, at);
        if *text.get(at)? == b'"' {
            return Some(at + 1);
        }
        at = escape(text, at)?;
    }
}

/// An escape, and perhaps more of its string. Kept apart, so that `string` is small enough to inline.
#[inline(never)]
fn escape(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at..)? {
        [b'\\', b'"' | b'n' | b'r' | b't', ..] => Some(skip_common_escapes(text, at)),
        [b'\\', b'\\' | b'/' | b'b' | b'f', ..] => Some(at + 2),
        [b'\\', b'u', rest @ ..] => {
            rest.first_chunk::<4>()?.iter().all(u8::is_ascii_hexdigit).then_some(at + 6)
        }
        _ => None,
    }
}

#[inline]
fn word(text: &[u8], at: usize, word: &[u8]) -> Option<usize> {
    text.get(at..)?.starts_with(word).then_some(at + word.len())
}

#[inline]
fn number(text: &[u8], mut at: usize) -> Option<usize> {
    let digits = |start: usize| {
        let count = text.get(start..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(start + count)
    };
    at += usize::from(text.get(at) == Some(&b'-'));
    at = if text.get(at) == Some(&b'0') { at + 1 } else { digits(at)? };
    if text.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if matches!(text.get(at), Some(b'e' | b'E')) {
        at = digits(at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}
