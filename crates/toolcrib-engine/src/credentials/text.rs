//! Text that remembers where each byte was written. A credential is looked for in decoded text and
//! cut out of the written one, so that putting it back gives the same bytes.

use std::ops::Range;

/// Replaces each byte of a `${...}` reference, whose braces and colon would be read as syntax.
pub(super) const BLANK: char = '\u{1}';

#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub value: &'a str,
    /// For each byte of `value`, its range in the written text.
    origins: &'a [Range<usize>],
}

#[derive(Default)]
pub(super) struct TextBuf {
    pub value: String,
    origins: Vec<Range<usize>>,
}

/// Decodes the escape at the start of a text into a character and the escape's length.
pub(super) type Escape = fn(&str) -> Option<(char, usize)>;

impl TextBuf {
    pub(super) fn new(written: &str) -> Self {
        let origins = (0..written.len()).map(|offset| offset..offset + 1).collect();
        Self { value: written.to_owned(), origins }
    }

    pub(super) fn text(&self) -> Text<'_> {
        Text { value: &self.value, origins: &self.origins }
    }

    pub(super) fn push(&mut self, text: Text<'_>) {
        self.value.push_str(text.value);
        self.origins.extend_from_slice(text.origins);
    }
}

impl<'a> Text<'a> {
    pub(super) fn origin(self) -> Range<usize> {
        let ends = self.origins.first().zip(self.origins.last());
        ends.map_or(0..0, |(first, last)| first.start..last.end)
    }

    /// `part` is a slice of this text's value.
    pub(super) fn part(self, part: &'a str) -> Self {
        let start = part.as_ptr().addr().wrapping_sub(self.value.as_ptr().addr());
        let origins = self.origins.get(start..).and_then(|rest| rest.get(..part.len()));
        Self { value: part, origins: origins.unwrap_or_default() }
    }

    pub(super) fn trim(self) -> Self {
        self.part(self.value.trim())
    }

    /// Beyond the end, the second half is empty.
    pub(super) fn split_at(self, offset: usize) -> (Self, Self) {
        let (head, tail) = self.value.split_at(self.value.ceil_char_boundary(offset));
        (self.part(head), self.part(tail))
    }

    pub(super) fn skip(self, length: usize) -> Self {
        self.split_at(length).1
    }

    pub(super) fn split_once(self, separators: &[char]) -> Option<(Self, Self)> {
        let (head, tail) = self.value.split_once(separators)?;
        Some((self.part(head), self.part(tail)))
    }

    /// Without a separator, the second half is empty.
    pub(super) fn split_at_first(self, separators: &[char]) -> (Self, Self) {
        self.split_once(separators).unwrap_or(self.split_at(self.value.len()))
    }

    pub(super) fn split(self, separators: &'a [char]) -> impl Iterator<Item = Self> {
        self.value.split(separators).map(move |part| self.part(part))
    }

    /// What the quote at its start encloses, and what follows. An open quote runs to the end.
    pub(super) fn split_quoted(self, has_escapes: bool) -> (Self, Self) {
        let (quote, inner) = (self.value.bytes().next(), self.skip(1));
        let mut is_escaped = false;
        let end = inner.value.bytes().position(|byte| {
            let closes = !is_escaped && Some(byte) == quote;
            is_escaped = has_escapes && !is_escaped && byte == b'\\';
            closes
        });
        let (quoted, rest) = inner.split_at(end.unwrap_or(inner.value.len()));
        (quoted, rest.skip(1))
    }

    pub(super) fn decode(self, escape: Escape) -> TextBuf {
        let (mut decoded, mut rest) = (TextBuf::default(), self);
        while let Some(first) = rest.value.chars().next() {
            let (character, length) = escape(rest.value).unwrap_or((first, first.len_utf8()));
            let (written, after) = rest.split_at(length);
            decoded.value.push(character);
            decoded.origins.resize(decoded.value.len(), written.origin());
            rest = after;
        }
        decoded
    }
}

/// JSON's escapes, and those that shells add.
pub(super) fn backslash(text: &str) -> Option<(char, usize)> {
    let character = match text.strip_prefix('\\')?.chars().next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'u' => {
            let unit = |at: usize| {
                u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
            };
            let character = char::decode_utf16([0, 6].into_iter().map_while(unit)).next()?.ok()?;
            return Some((character, 6 * character.len_utf16()));
        }
        literal @ ('"' | '\'' | '\\' | '/' | '$' | ' ') => literal,
        _ => return None,
    };
    Some((character, 2))
}

pub(super) fn percent(text: &str) -> Option<(char, usize)> {
    let byte = |at: usize| u8::from_str_radix(text.get(at..at + 3)?.strip_prefix('%')?, 16).ok();
    let bytes: Vec<u8> = [0, 3, 6, 9].into_iter().map_while(byte).collect();
    let character = bytes.utf8_chunks().next()?.valid().chars().next()?;
    Some((character, 3 * character.len_utf8()))
}

/// Connection strings escape a closing quote or brace by doubling it.
pub(super) fn doubled(text: &str) -> Option<(char, usize)> {
    match text.as_bytes() {
        [first @ (b'"' | b'\'' | b'}'), second, ..] if first == second => {
            Some(((*first).into(), 2))
        }
        _ => None,
    }
}
