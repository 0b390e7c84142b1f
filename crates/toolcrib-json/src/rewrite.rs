//! Other ways to write a value. Numbers keep their digits in all of them.

use std::borrow::Cow;
use std::ops::Range;

use crate::Json;
use crate::tokens::{Token, quote, unquote};

impl Json {
    /// The same value without line breaks, for transports that frame by line.
    #[must_use]
    pub fn single_line(&self) -> Self {
        // Inside a string a line break is always escaped, so a raw one is white space.
        if memchr::memchr2(b'\n', b'\r', self.as_str().as_bytes()).is_none() {
            return self.clone();
        }
        Self::trusted(self.as_str().replace(['\n', '\r'], ""))
    }

    /// The one spelling shared by values that differ only in key order, white space and escapes.
    #[must_use]
    pub fn canonical(&self) -> Self {
        let mut written = String::with_capacity(self.as_str().len());
        // Where the members of the open objects start, and how many there were as each opened.
        let (mut members, mut enclosing) = (Vec::new(), Vec::new());
        let mut previous = Token::Open;
        for (token, text) in self.tokens() {
            match (previous, token) {
                (Token::Open, _) | (_, Token::Close) => {}
                (Token::Key, _) => written.push(':'),
                _ => written.push(','),
            }
            let start = written.len();
            match token {
                Token::Open => enclosing.push(members.len()),
                Token::Close => {
                    let first = enclosing.pop().unwrap_or_default();
                    sort_members(&mut written, members.get(first..).unwrap_or_default());
                    members.truncate(first);
                }
                _ => {}
            }
            match unquote(text) {
                Some(Cow::Owned(unescaped)) => written.push_str(&quote(&unescaped)),
                _ => written.push_str(text),
            }
            members.extend((token == Token::Key).then_some(start..written.len()));
            previous = token;
        }
        Self::trusted(written)
    }

    /// Whether both have one [`canonical`](Self::canonical) spelling.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        self == other || self.canonical() == other.canonical()
    }

    /// The same value with a member or item on each line, for people.
    #[must_use]
    pub fn pretty(&self) -> Self {
        // Beyond this, indentation would grow the text quadratically and help nobody.
        const MAX_INDENT: usize = 32;
        let mut pretty = String::new();
        let mut depth = 0_usize;
        let mut previous = None;
        for (token, text) in self.tokens() {
            depth -= usize::from(token == Token::Close);
            match (previous, token) {
                (None, _) | (Some(Token::Open), Token::Close) => {}
                (Some(Token::Key), _) => pretty.push_str(": "),
                (Some(previous), _) => {
                    let follows_value = previous != Token::Open && token != Token::Close;
                    pretty.push_str(if follows_value { ",\n" } else { "\n" });
                    pretty.push_str(&"  ".repeat(depth.min(MAX_INDENT)));
                }
            }
            pretty.push_str(text);
            depth += usize::from(token == Token::Open);
            previous = Some(token);
        }
        Self::trusted(pretty)
    }
}

/// Sorts the members at the end of `written`, whose keys are at `keys`.
fn sort_members(written: &mut String, keys: &[Range<usize>]) {
    let text = |range: Range<usize>| written.get(range).unwrap_or_default();
    let Some(first) = keys.first().filter(|_| !keys.is_sorted_by_key(|key| text(key.clone())))
    else {
        return;
    };
    let ends = keys.iter().skip(1).map(|next| next.start - 1).chain([written.len()]);
    let mut members: Vec<_> = keys.iter().zip(ends).collect();
    members.sort_by_key(|(key, _)| text((*key).clone()));
    let members: Vec<_> = members.into_iter().map(|(key, end)| text(key.start..end)).collect();
    let sorted = members.join(",");
    written.replace_range(first.start.., &sorted);
}
