//! Finds the credentials in one text by its syntax. Each syntax passes disjoint parts of its text
//! on, to a bounded depth, so the cost is linear.

mod arguments;
mod connection;
mod json;
mod url;

use std::ops::Range;

pub(super) use arguments::Arguments;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::names::{self, Kind, is_credential_name, kind_of};
use super::shapes::{self, MIN_KEY_LENGTH, without_scheme};
use super::text::{BLANK, Text, TextBuf};

/// How deeply syntaxes nest, as a URL does in JSON in a shell line. Nested JSON counts once.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Confidence {
    /// Probably an ordinary setting. It is hidden from operators, but not masked in results.
    Doubtful,
    /// A plain word where nothing but a credential can stand.
    Word,
    Certain,
    /// A person marked it as secret.
    Marked,
}

#[derive(Clone)]
pub(super) struct Match {
    pub range: Range<usize>,
    pub confidence: Confidence,
}

#[derive(Default)]
pub(super) struct Scanner {
    pub found: Vec<Match>,
    depth: usize,
}

impl Scanner {
    /// The value of a variable, header, flag, parameter or key.
    pub(super) fn named(&mut self, name: &str, value: Text<'_>) {
        match kind_of(name) {
            Some(kind) => self.credential(kind, value),
            None if names::is_connection(name) => self.connection(value),
            None => self.scan(value),
        }
    }

    /// A value whose name says that it is a credential. If it is structured, only some parts are.
    pub(super) fn credential(&mut self, kind: Kind, value: Text<'_>) {
        let value = value.part(without_scheme(unquoted(value.value.trim()), kind));
        let before = self.found.len();
        if kind == Kind::Cookie && value.value.trim_end_matches('=').contains('=') {
            for cookie in value.split(&[';']) {
                let content = cookie.split_once(&['=']).map_or(cookie, |(_, content)| content);
                self.report(Kind::Possible, content.trim());
            }
            return;
        }
        let is_ordinary = kind == Kind::Generated && !shapes::is_generated(value.value);
        if is_ordinary || kind != Kind::Password && is_structured(value.value) {
            if json::is_json(value.value) {
                self.nested(|scanner| scanner.json(value, Some(kind)));
            } else {
                self.scan(value);
            }
            if self.found.len() > before || !matches!(kind, Kind::Token | Kind::Authorization) {
                return;
            }
        }
        self.report(kind, value);
    }

    fn report(&mut self, kind: Kind, text: Text<'_>) {
        let value = text.value;
        let is_named = matches!(kind, Kind::Password | Kind::Token | Kind::Authorization);
        let is_short = value.len() < MIN_KEY_LENGTH;
        let confidence = match kind {
            _ if shapes::is_never_credential(value, kind) => return,
            _ if kind != Kind::Password && shapes::is_placeholder(value) => Confidence::Doubtful,
            _ if is_named && (shapes::is_word(value) || value.contains(BLANK)) => Confidence::Word,
            _ if is_named => Confidence::Certain,
            Kind::Generated if !shapes::is_generated(value) => return,
            _ if shapes::is_amount(value) => return,
            _ if value.contains(BLANK) => Confidence::Doubtful,
            _ if shapes::is_words(value) && (is_short || kind == Kind::Field) => {
                Confidence::Doubtful
            }
            _ => Confidence::Certain,
        };
        self.found.push(Match { range: text.origin(), confidence });
    }

    fn nested(&mut self, scan: impl FnOnce(&mut Self)) {
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            scan(self);
            self.depth -= 1;
        }
    }

    /// A text of which nothing is known.
    pub(super) fn scan(&mut self, text: Text<'_>) {
        let text = text.trim();
        self.nested(|scanner| {
            if json::is_json(text.value) {
                scanner.json(text, None);
            } else if let Some((name, value)) = sole_assignment(text) {
                scanner.named(name, value);
            } else if connection::is_connection_string(text.value) {
                scanner.connection_string(text);
            } else if !text.value.contains(char::is_whitespace) && !text.value.starts_with(QUOTES) {
                scanner.word(text);
            } else if url::has_spaced_password(text.value) {
                scanner.url(text);
            } else if let Some((name, value)) = pair(text, &['=', ':'])
                && kind_of(name).is_some_and(|kind| is_one_value(value.value, kind))
            {
                scanner.named(name, value);
            } else {
                scanner.line(text, false);
            }
        });
    }

    /// A text that white space does not divide.
    fn word(&mut self, text: Text<'_>) {
        if shapes::has_token_format(text.value) || self.encodes_credential(text.value) {
            return self.report(Kind::Token, text);
        }
        let items = items(text);
        if items.len() > 1 {
            for item in items {
                self.scan(item);
            }
        } else if url::is_url(text.value) {
            self.url(text);
        } else if let Some(login) = connection::driver_login(text).or(connection::bare_login(text))
        {
            self.login(login);
        } else if let Some((name, value)) = pair(text, &['=']) {
            self.named(name, value);
        } else if text.value.starts_with(['/', '$'])
            && let Some((name, value)) = pair(text.skip(1), &['=', ':'])
        {
            // As on Windows: `/password:abc` and `$env:TOKEN=abc`.
            self.named(name, value);
        } else if let Some((name, value)) = pair(text, &[':']) {
            // An image and its tag look the same, but are in lower case.
            let is_header = name.contains(char::is_uppercase) || name.starts_with("x-");
            if is_header || shapes::is_generated(value.value) {
                self.named(name, value);
            } else {
                self.scan(value);
            }
        }
    }

    /// Whether it is JSON in base64 with a credential inside, which cannot be cut out of it.
    fn encodes_credential(&self, value: &str) -> bool {
        if !value.starts_with("eyJ") {
            return false;
        }
        let url_safe = value.trim_end_matches('=').replace('+', "-").replace('/', "_");
        let Ok(bytes) = BASE64_URL_SAFE_NO_PAD.decode(url_safe) else { return false };
        let mut inner = Self { found: Vec::new(), depth: self.depth };
        inner.scan(TextBuf::new(&String::from_utf8_lossy(&bytes)).text());
        inner.found.iter().any(|found| found.confidence > Confidence::Doubtful)
    }
}

const QUOTES: [char; 2] = ['"', '\''];

fn unquoted(value: &str) -> &str {
    let inside = |quote: &char| value.strip_prefix(*quote)?.strip_suffix(*quote);
    QUOTES.iter().find_map(inside).unwrap_or(value)
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

/// What follows the name that `text` starts with.
fn after_name(text: &str) -> Option<&str> {
    Some(text.trim_start_matches(is_name_character)).filter(|rest| rest.len() < text.len())
}

/// `name=value` or `Name: value`
fn pair<'a>(text: Text<'a>, separators: &[char]) -> Option<(&'a str, Text<'a>)> {
    let rest = after_name(text.value).filter(|rest| !rest.starts_with("://"))?;
    Some((text.value.strip_suffix(rest)?, text.part(rest.strip_prefix(separators)?)))
}

/// `name=value`, where no separator in the value can start another setting.
fn sole_assignment(text: Text<'_>) -> Option<(&str, Text<'_>)> {
    let (name, value) = pair(text, &['='])?;
    let kind = kind_of(name);
    // Removed quotes leave a gap.
    let was_quoted = text.split_at(name.len() + 1).0.origin().end < value.origin().start;
    let is_flag = name.starts_with('-') && kind.is_none_or(|kind| is_one_value(value.value, kind));
    let is_json = kind != Some(Kind::Password) && json::is_json(value.value);
    (was_quoted || is_flag || is_json).then_some((name, value))
}

/// Whether all of `value` belongs to the name before it, and is not the rest of a line.
fn is_one_value(value: &str, kind: Kind) -> bool {
    let starts_setting = |word: &str| {
        word.starts_with('-') || after_name(word).is_some_and(|rest| rest.starts_with(['=', ':']))
    };
    match kind {
        Kind::Cookie => !value.contains('\n'),
        Kind::Password => !value.split_whitespace().skip(1).any(starts_setting),
        _ => !without_scheme(value, kind).contains(|c: char| c.is_whitespace() || c == ','),
    }
}

fn is_structured(value: &str) -> bool {
    let is_setting = |word: &str| {
        let content = after_name(word).and_then(|rest| rest.strip_prefix('='));
        content.is_some_and(|content| !content.is_empty() && !content.starts_with('='))
    };
    let is_named = value.split_once('=').is_some_and(|(name, _)| is_credential_name(name));
    json::is_json(value)
        || url::is_url(value)
        || value.starts_with("--") && value.contains(' ')
        || is_setting(value) && is_named
        || is_setting(value) && value.split([';', ' ', ',', '&']).skip(1).any(is_setting)
}

/// The items of `a=1,b=2`, `a=1&b=2`, `A:1,B:2` or a list of URLs.
fn items(text: Text<'_>) -> Vec<Text<'_>> {
    // A URL's password and query can hold the same separators.
    let has_url = text.value.contains("://");
    let login_end = text.value.rfind('@').filter(|_| has_url).unwrap_or(0);
    let separators: &[char] =
        if has_url && text.value.contains('?') { &[','] } else { &[',', '&', ';'] };
    let (mut items, mut start) = (Vec::new(), 0);
    for (offset, _) in text.value.match_indices(separators) {
        let Some(rest) = after_name(text.skip(offset + 1).value) else { continue };
        if rest.starts_with("://") || offset > login_end && rest.starts_with(['=', ':']) {
            items.push(text.split_at(offset).0.skip(start));
            start = offset + 1;
        }
    }
    items.push(text.skip(start));
    items
}
