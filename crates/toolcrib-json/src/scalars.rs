//! The leaves of a value, each with the name that it stands under.

use std::borrow::Cow;

use crate::Json;
use crate::tokens::{Token, quote, unquote};

/// Of a name as it is written. Every item of an array has its name, so reading one must be cheap.
const MAX_LABEL: usize = 1024;

/// A key, a string, a number, `true`, `false` or `null`.
#[derive(Clone, Copy, Debug)]
pub struct Scalar<'a> {
    token: Token,
    written: &'a str,
    label: &'a str,
    end: usize,
}

impl<'a> Scalar<'a> {
    /// What it says, with U+FFFD for half a surrogate pair, so that the rest is still seen.
    pub fn text(&self) -> Cow<'a, str> {
        if self.token == Token::Literal { self.written.into() } else { unquote_lossy(self.written) }
    }

    /// The nearest key above it, through arrays too. Empty if there is none, or it is very long.
    pub fn label(&self) -> Cow<'a, str> {
        unquote(self.label).unwrap_or_default()
    }

    pub fn is_key(&self) -> bool {
        self.token == Token::Key
    }

    /// Whether it is written in quotes, as keys and strings are.
    pub fn is_text(&self) -> bool {
        self.token != Token::Literal
    }
}

impl Json {
    /// Its scalars, at any depth, in the order in which they are written.
    pub fn scalars(&self) -> impl Iterator<Item = Scalar<'_>> {
        let mut tokens = self.tokens();
        let mut enclosing = Vec::new();
        let mut key = None;
        std::iter::from_fn(move || {
            loop {
                let (token, written) = tokens.next()?;
                let label = key.take().or(enclosing.last().copied()).unwrap_or_default();
                match token {
                    Token::Open => enclosing.push(label),
                    Token::Close => drop(enclosing.pop()),
                    _ => {
                        let name = if written.len() <= MAX_LABEL { written } else { "" };
                        key = (token == Token::Key).then_some(name);
                        return Some(Scalar { token, written, label, end: tokens.offset() });
                    }
                }
            }
        })
    }

    /// Offers every scalar to `replace`, and puts the strings that it returns in their place.
    /// Everything else stays byte for byte.
    #[must_use]
    pub fn replace_scalars(&self, mut replace: impl FnMut(Scalar<'_>) -> Option<String>) -> Self {
        let whole = self.as_str();
        let mut rewritten = String::new();
        let mut copied = 0;
        for scalar in self.scalars() {
            if let Some(replacement) = replace(scalar) {
                rewritten.extend(whole.get(copied..scalar.end - scalar.written.len()));
                rewritten.push_str(&quote(&replacement));
                copied = scalar.end;
            }
        }
        if copied == 0 {
            return self.clone();
        }
        rewritten.extend(whole.get(copied..));
        Self::trusted(rewritten)
    }

    /// The array or object that `text` spells, as tools often put one into a string.
    pub fn embedded(text: &str) -> Option<Self> {
        text.trim_start().starts_with(['{', '[']).then(|| Self::parse(text.to_owned()).ok())?
    }
}

fn unquote_lossy(token: &str) -> Cow<'_, str> {
    struct Lossy;
    impl serde::de::Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }
    unquote(token).unwrap_or_else(|| {
        let mut reader = serde_json::Deserializer::from_str(token);
        serde::Deserializer::deserialize_bytes(&mut reader, Lossy).map_or(token.into(), Cow::Owned)
    })
}
