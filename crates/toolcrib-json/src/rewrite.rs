//! Other ways to write a value. Numbers keep their digits in all of them.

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
        let mut enclosing: Vec<Vec<String>> = vec![Vec::new()];
        for (token, text) in self.tokens() {
            let part = match token {
                Token::Open => {
                    enclosing.push(Vec::new());
                    continue;
                }
                Token::Close => close(text, &enclosing.pop().unwrap_or_default()),
                Token::Key | Token::String => {
                    unquote(text).map_or_else(|| text.to_owned(), |text| quote(&text))
                }
                Token::Literal => text.to_owned(),
            };
            if let Some(parts) = enclosing.last_mut() {
                parts.push(part);
            }
        }
        enclosing.pop().and_then(|mut whole| whole.pop()).map_or(Self::NULL, Self::trusted)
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

fn close(bracket: &str, parts: &[String]) -> String {
    if bracket == "]" {
        return format!("[{}]", parts.join(","));
    }
    let mut members: Vec<&[String]> = parts.chunks(2).collect();
    members.sort_by(|a, b| a.first().cmp(&b.first()));
    let members: Vec<String> = members.iter().map(|member| member.join(":")).collect();
    format!("{{{}}}", members.join(","))
}
