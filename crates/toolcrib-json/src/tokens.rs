//! Walks text that is already known to be valid JSON.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;

use crate::simd::skip_plain;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    /// `{` or `[`.
    Open,
    /// `}` or `]`.
    Close,
    Key,
    String,
    /// A number, `true`, `false` or `null`.
    Literal,
}

/// Yields each token with its text. Commas, colons and white space are passed over.
pub(crate) struct Tokens<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Tokens<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// Where the last token ended.
    pub(crate) fn offset(&self) -> usize {
        self.at
    }

    /// The whole of the next value, or `None` where the enclosing one ends. One whose addresses are
    /// among `large` is not walked.
    pub(crate) fn value(&mut self, large: &[Range<usize>]) -> Option<&'a str> {
        self.skip_separators()?;
        let start = self.at;
        let address = self.rest().as_ptr().addr();
        if let Ok(found) = large.binary_search_by_key(&address, |value| value.start) {
            self.at += large.get(found)?.len();
            return self.text.get(start..self.at);
        }
        match self.take_byte()? {
            b'}' | b']' => return None,
            b'{' | b'[' => self.skip_nested()?,
            b'"' => self.skip_string()?,
            _ => self.skip_literal(),
        }
        self.text.get(start..self.at)
    }

    fn take_byte(&mut self) -> Option<u8> {
        let byte = *self.text.as_bytes().get(self.at)?;
        self.at += 1;
        Some(byte)
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn skip_separators(&mut self) -> Option<()> {
        self.at += self.rest().iter().position(|byte| !is_separator(*byte))?;
        Some(())
    }

    // Each of the following starts after the first byte of what it skips.

    #[inline]
    fn skip_string(&mut self) -> Option<()> {
        loop {
            self.at = skip_plain(self.text.as_bytes(), self.at);
            if self.take_byte()? == b'"' {
                return Some(());
            }
            self.at += 1;
        }
    }

    fn skip_literal(&mut self) {
        let rest = self.rest();
        let end = rest.iter().position(|byte| is_separator(*byte) || matches!(byte, b'}' | b']'));
        self.at += end.unwrap_or(rest.len());
    }

    fn skip_nested(&mut self) -> Option<()> {
        let mut depth = 1_usize;
        while depth > 0 {
            match self.take_byte()? {
                b'"' => self.skip_string()?,
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = (Token, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        self.skip_separators()?;
        let start = self.at;
        let token = match self.take_byte()? {
            b'{' | b'[' => Token::Open,
            b'}' | b']' => Token::Close,
            b'"' => {
                self.skip_string()?;
                let is_key = self.rest().trim_ascii_start().starts_with(b":");
                if is_key { Token::Key } else { Token::String }
            }
            _ => {
                self.skip_literal();
                Token::Literal
            }
        };
        Some((token, self.text.get(start..self.at)?))
    }
}

fn is_separator(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b',' | b':')
}

/// Whether a string token stands for `text`. An escape is longer than what it stands for.
#[inline]
pub(crate) fn unquotes_to(token: &str, text: &str) -> bool {
    let inner = inside_quotes(token);
    match inner.len().cmp(&text.len()) {
        Ordering::Less => false,
        Ordering::Equal => inner == text && is_plain(inner),
        Ordering::Greater => {
            has_escape(token) && unquote(token).is_some_and(|unquoted| unquoted == text)
        }
    }
}

#[inline]
pub(crate) fn inside_quotes(token: &str) -> &str {
    token.get(1..token.len().saturating_sub(1)).unwrap_or_default()
}

/// Whether `text` stands for itself in a string.
#[inline]
pub(crate) fn is_plain(text: &str) -> bool {
    skip_plain(text.as_bytes(), 0) == text.len()
}

fn has_escape(token: &str) -> bool {
    !is_plain(inside_quotes(token))
}

/// The text that a string token stands for. `None` if it holds half a surrogate pair.
pub(crate) fn unquote(token: &str) -> Option<Cow<'_, str>> {
    let inner = token.strip_prefix('"')?.strip_suffix('"')?;
    if has_escape(token) {
        serde_json::from_str(token).ok().map(Cow::Owned)
    } else {
        Some(Cow::Borrowed(inner))
    }
}

pub(crate) fn quote(text: &str) -> String {
    if is_plain(text) {
        return String::with_capacity(text.len() + 2) + "\"" + text + "\"";
    }
    serde_json::Value::from(text).to_string()
}
