//! The values in a source's or a client's settings that can hold credentials, and their rewriting.

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use serde_json::Value;

use super::names::{Kind, is_among};
use super::references::{Findings, blanked, find};
use super::scan::{Arguments, Confidence, Match, Scanner};
use super::shapes::MIN_KEY_LENGTH;

/// Passwords that protect nothing, and that results are full of.
const DEFAULT_PASSWORDS: &str = "postgres password changeme placeholder";
/// Shorter values are not masked either.
const MIN_MARKED_LENGTH: usize = 8;

pub(super) struct Setting<'a> {
    /// Such as `args.0` or `clients.ci.env.TOKEN`.
    pub path: String,
    /// The name under which its credentials are stored.
    pub name: String,
    pub text: &'a mut String,
    pub found: Vec<Match>,
    /// The references that stand where only a credential can.
    pub referred: Vec<Range<usize>>,
}

/// The texts in some settings, with the credentials that were found in each.
pub struct Settings<'a>(pub(super) Vec<Setting<'a>>);

impl<'a> Settings<'a> {
    /// Scans a source's or a client's settings, or an admin method's params.
    pub fn scan(settings: &'a mut Value) -> Self {
        let mut all = Self(Vec::new());
        all.collect(settings, "", "");
        all
    }

    fn collect(&mut self, settings: &'a mut Value, parent: &str, owner: &str) {
        let mut arguments = Arguments::default();
        if let Some(command) = settings.get("command").and_then(Value::as_str) {
            find(command, |scanner, text| arguments.read(scanner, text));
        }
        for (key, value) in settings.as_object_mut().into_iter().flatten() {
            let (path, name) = (format!("{parent}{key}"), format!("{owner}{key}"));
            match (key.as_str(), value) {
                ("token" | "client_secret", Value::String(text)) => {
                    let Findings { found, referred } =
                        find(text, |scanner, text| scanner.credential(Kind::Token, text));
                    self.0.push(Setting { path, name, text, found, referred });
                }
                ("url" | "command", Value::String(text)) => {
                    let Findings { found, referred } = find(text, Scanner::scan);
                    self.0.push(Setting { path, name, text, found, referred });
                }
                ("env" | "headers" | "fixed", Value::Object(named)) => {
                    for (key, value) in named {
                        let Value::String(text) = value else { continue };
                        let Findings { found, referred } =
                            find(text, |scanner, text| scanner.named(key, text));
                        let (path, name) = (format!("{path}.{key}"), format!("{owner}{key}"));
                        self.0.push(Setting { path, name, text, found, referred });
                    }
                }
                ("args", Value::Array(args)) => {
                    for (index, arg) in args.iter_mut().enumerate() {
                        let Value::String(text) = arg else { continue };
                        let Findings { found, referred } =
                            find(text, |scanner, text| arguments.read(scanner, text));
                        let (path, name) = (format!("{path}.{index}"), name.clone());
                        self.0.push(Setting { path, name, text, found, referred });
                    }
                }
                ("clients" | "tools", Value::Object(clients)) => {
                    for (client, own) in clients {
                        self.collect(own, &format!("{path}.{client}."), &format!("{client}-"));
                    }
                }
                ("oauth", value) => self.collect(value, &format!("{path}."), owner),
                ("settings" | "patch", value) => self.collect(value, parent, owner),
                _ => {}
            }
        }
    }

    /// Drops what would garble results if it were masked: doubtful values, default passwords, and
    /// words that also appear in other settings, such as a test database's name.
    #[must_use]
    pub fn without_ordinary(mut self) -> Self {
        let mut plain_words = HashSet::new();
        for setting in &mut self.0 {
            let text = setting.replaced(|_| " ".to_owned()) + " " + &setting.path;
            plain_words.extend(text.split(|c: char| !c.is_alphabetic()).map(str::to_lowercase));
        }
        for Setting { text, found, .. } in &mut self.0 {
            found.retain(|found| match found.confidence {
                Confidence::Doubtful => false,
                Confidence::Word => {
                    let word = text.get(found.range.clone()).unwrap_or_default().to_lowercase();
                    !is_among(DEFAULT_PASSWORDS, &word) && !plain_words.contains(&word)
                }
                Confidence::Certain | Confidence::Marked => true,
            });
        }
        self
    }

    /// Replaces each credential with `with(name, value)`.
    pub fn replace(mut self, mut with: impl FnMut(&str, &str) -> String) {
        self.find_copies();
        for setting in &mut self.0 {
            let name = setting.name.clone();
            *setting.text = setting.replaced(|value| with(&name, value));
        }
    }

    /// A key that is recognised in one place is the same key in any other.
    fn find_copies(&mut self) {
        let keys = self.0.iter().flat_map(|setting| {
            let is_distinct = |found: &&Match| match found.confidence {
                Confidence::Marked => found.range.len() >= MIN_MARKED_LENGTH,
                Confidence::Certain => found.range.len() >= MIN_KEY_LENGTH,
                Confidence::Doubtful | Confidence::Word => false,
            };
            let distinct = setting.found.iter().filter(is_distinct);
            distinct.filter_map(|found| setting.text.get(found.range.clone()))
        });
        // A DFA takes quadratic time to build for a long key that repeats itself.
        let finder = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .match_kind(MatchKind::LeftmostLongest)
            .build(keys);
        let Ok(finder) = finder else { return };
        for setting in &mut self.0 {
            let text = blanked(setting.text);
            let certain = |range| Match { range, confidence: Confidence::Certain };
            setting.found.extend(finder.find_iter(&text).map(|copy| certain(copy.range())));
        }
    }
}

impl Setting<'_> {
    fn replaced(&self, mut with: impl FnMut(&str) -> String) -> String {
        let (mut replaced, mut done) = (String::new(), 0);
        for range in self.ranges() {
            replaced.extend(self.text.get(done..range.start));
            let written = self.text.get(range.clone()).unwrap_or_default();
            replaced.push_str(&with(&written.replace("$${", "${")));
            done = range.end;
        }
        replaced.extend(self.text.get(done..));
        replaced
    }

    /// Sorted and disjoint.
    fn ranges(&self) -> Vec<Range<usize>> {
        let mut found: Vec<_> = self.found.iter().map(|found| found.range.clone()).collect();
        found.sort_by_key(|range| range.start);
        let byte = |offset: usize| self.text.as_bytes().get(offset).copied();
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for Range { mut start, mut end } in found {
            let floor = ranges.last().map_or(0, |last| last.end);
            // A `$` before the reference would escape it, and a `$${` must stay in one piece.
            while start > floor && byte(start - 1) == Some(b'$') {
                start -= 1;
            }
            if self.text.get(..end).is_some_and(|head| head.ends_with('$')) {
                let tail = self.text.get(end..).unwrap_or_default();
                let opening = ["${", "{"].into_iter().find(|opening| tail.starts_with(opening));
                end += opening.map_or(0, str::len);
            }
            match ranges.last_mut() {
                Some(last) if start < last.end => last.end = last.end.max(end),
                _ => ranges.push(start..end),
            }
        }
        ranges
    }
}
