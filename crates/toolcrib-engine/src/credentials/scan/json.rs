//! JSON, also as people mistype it: with single quotes, bare keys or a missing brace. A parser
//! would refuse those, and would not say where a value stands.

use super::{Arguments, QUOTES, Scanner, after_name};
use crate::credentials::names::{Kind, is_description, is_identifier, kind_of};
use crate::credentials::text::{Text, TextBuf, backslash};

/// An object or an array that is open.
#[derive(Default)]
struct Container {
    is_array: bool,
    /// The kind of credential that its name implies.
    kind: Option<Kind>,
    /// The kind that the `name` in `{"name": …, "value": …}` implies.
    label: Option<Kind>,
    arguments: Arguments,
}

/// Whether `text` starts like JSON, unlike `{ODBC Driver 18}` or `[::1]`.
pub(super) fn is_json(text: &str) -> bool {
    let Some(inner) = text.strip_prefix(['{', '[']).map(str::trim_start) else { return false };
    let separator = if text.starts_with('{') { ':' } else { ',' };
    inner.starts_with(['"', '\'', '\\', '{', '[', '/'])
        || after_name(inner).is_some_and(|rest| rest.starts_with(separator))
}

/// The object or array that `text` starts with, and what follows.
pub(super) fn split_value(text: Text<'_>) -> (Text<'_>, Text<'_>) {
    let (mut depth, mut rest) = (0_usize, text);
    while let Some(first) = rest.value.chars().next() {
        rest = match first {
            '"' | '\'' => rest.split_quoted(true).1,
            '\\' => rest.skip(2),
            _ => rest.skip(1),
        };
        match first {
            '{' | '[' => depth += 1,
            '}' | ']' if depth <= 1 => break,
            '}' | ']' => depth -= 1,
            _ => {}
        }
    }
    text.split_at(text.value.len() - rest.value.len())
}

impl Scanner {
    /// `kind` is the kind of credential that the setting's name implies.
    pub(super) fn json(&mut self, text: Text<'_>, kind: Option<Kind>) {
        // Escaped for a shell that never saw it.
        if text.value.trim_start_matches(['{', '[', ' ']).starts_with("\\\"")
            || text.value.starts_with("{\\\\")
        {
            return self.nested(|scanner| scanner.json(text.decode(backslash).text(), kind));
        }
        let mut current = Container { is_array: true, kind, ..Container::default() };
        let (mut outer, mut key, mut rest) = (Vec::new(), None::<String>, text);
        while let Some(first) = rest.value.chars().next() {
            match first {
                '{' | '[' => {
                    let inherited = current.kind.filter(|_| current.is_array);
                    let kind = key.take().map_or(inherited, |key| kind_of(&key));
                    let is_pair = current.is_array && !outer.is_empty();
                    let arguments =
                        if is_pair { Arguments::header() } else { Arguments::default() };
                    let inner = Container { is_array: first == '[', kind, label: None, arguments };
                    outer.push(std::mem::replace(&mut current, inner));
                }
                '}' | ']' => current = outer.pop().unwrap_or_default(),
                ',' => key = None,
                _ if first == ':' || first.is_whitespace() => {}
                _ => {
                    let (scalar, after) = split_scalar(rest, key.is_some() || current.is_array);
                    rest = after;
                    if key.is_none() && rest.value.trim_start().starts_with(':') {
                        key = Some(scalar.value);
                    } else {
                        self.member(&mut current, key.take().as_deref(), scalar.text());
                    }
                    continue;
                }
            }
            rest = rest.skip(1);
        }
    }

    fn member(&mut self, container: &mut Container, key: Option<&str>, value: Text<'_>) {
        let Some(key) = key else {
            return match container.kind {
                Some(kind) => self.credential(kind, value),
                None => container.arguments.read(self, value),
            };
        };
        let is_label =
            ["name", "key", "header"].iter().any(|label| key.eq_ignore_ascii_case(label));
        if is_label && after_name(value.value) == Some("") {
            container.label = kind_of(value.value);
        }
        let is_explained = kind_of(key).is_some() || is_description(key) || is_identifier(key);
        match (container.label, container.kind) {
            (Some(kind), _) if key.eq_ignore_ascii_case("value") => self.credential(kind, value),
            (_, Some(Kind::Field | Kind::Generated)) if !is_explained => {
                self.credential(Kind::Generated, value);
            }
            (_, Some(_)) if !is_explained => self.credential(Kind::Possible, value),
            _ => self.named(key, value),
        }
    }
}

fn split_scalar(text: Text<'_>, is_value: bool) -> (TextBuf, Text<'_>) {
    let (scalar, rest) = if text.value.starts_with(QUOTES) {
        text.split_quoted(true)
    } else {
        let ends = |c: char| ",}]\n".contains(c) || !is_value && c == ':';
        text.split_at(text.value.find(ends).unwrap_or(text.value.len()))
    };
    (scalar.decode(backslash), rest)
}
