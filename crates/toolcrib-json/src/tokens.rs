//! Walks text that is already known to be valid JSON.

use std::borrow::Cow;
use std::ops::Range;

use crate::runs::plain_run;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    /// `{` or `[`.
    Open,
    /// `}` or `]`.
    Close,
    /// The name of an object's member.
    Key,
    String,
    /// A number, `true`, `false` or `null`.
    Bare,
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
        self.skip_gap()?;
        let address = self.rest().as_ptr().addr();
        if let Ok(found) = large.binary_search_by_key(&address, |value| value.start) {
            let start = self.at;
            self.at += large.get(found)?.len();
            return self.text.get(start..self.at);
        }
        let (token, first) = self.next()?;
        match token {
            Token::Close => None,
            Token::Open => {
                let start = self.at - 1;
                let mut depth = 1_usize;
                while depth > 0 {
                    match self.next()?.0 {
                        Token::Open => depth += 1,
                        Token::Close => depth -= 1,
                        _ => {}
                    }
                }
                self.text.get(start..self.at)
            }
            _ => Some(first),
        }
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn skip_gap(&mut self) -> Option<()> {
        self.at += self.rest().iter().position(|byte| !is_gap(*byte))?;
        Some(())
    }

    fn skip_string(&mut self) -> Option<()> {
        loop {
            self.at = plain_run(self.text.as_bytes(), self.at);
            if *self.rest().first()? == b'"' {
                self.at += 1;
                return Some(());
            }
            self.at += 2;
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = (Token, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        self.skip_gap()?;
        let start = self.at;
        let first = *self.rest().first()?;
        self.at += 1;
        let token = match first {
            b'{' | b'[' => Token::Open,
            b'}' | b']' => Token::Close,
            b'"' => {
                self.skip_string()?;
                let is_key = self.rest().trim_ascii_start().starts_with(b":");
                if is_key { Token::Key } else { Token::String }
            }
            _ => {
                let rest = self.rest();
                let end = rest.iter().position(|byte| is_gap(*byte) || matches!(byte, b'}' | b']'));
                self.at += end.unwrap_or(rest.len());
                Token::Bare
            }
        };
        Some((token, self.text.get(start..self.at)?))
    }
}

fn is_gap(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b',' | b':')
}

/// Whether a string token stands for `text`. It is decoded only if they agree up to an escape.
pub(crate) fn is_spelling_of(token: &str, text: &str) -> bool {
    let inner = token.as_bytes().get(1..token.len().saturating_sub(1)).unwrap_or_default();
    match inner.iter().zip(text.as_bytes()).position(|(own, other)| own != other || *own == b'\\') {
        Some(at) if inner.get(at) == Some(&b'\\') => unquote(token).is_some_and(|it| it == text),
        Some(_) => false,
        None => inner.len() == text.len(),
    }
}

/// The text that a string token stands for. `None` if it holds half a surrogate pair.
pub(crate) fn unquote(token: &str) -> Option<Cow<'_, str>> {
    let inner = token.strip_prefix('"')?.strip_suffix('"')?;
    if inner.contains('\\') {
        serde_json::from_str(token).ok().map(Cow::Owned)
    } else {
        Some(Cow::Borrowed(inner))
    }
}

pub(crate) fn quote(text: &str) -> String {
    if plain_run(text.as_bytes(), 0) == text.len() {
        return ["\"", text, "\""].concat();
    }
    serde_json::Value::from(text).to_string()
}
