use std::borrow::Cow;
use std::iter::once;

use bytes::Bytes;

use crate::Json;
use crate::tokens::is_spelling_of;

/// Up to this many bytes, copying a value is cheaper than keeping it apart.
const MOST_COPIED: usize = 4096;

/// An object's members in their written order. Values stay raw, so editing one leaves the rest as
/// they were.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Object {
    members: Vec<(Json, Json)>,
}

impl Object {
    /// An object without members.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn from_members(members: Vec<(Json, Json)>) -> Self {
        Self { members }
    }

    /// The value under `key`; the last one if the key is repeated, as in JavaScript and Python.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.members.iter().rfind(|(name, _)| is(name, key)).map(|(_, value)| value)
    }

    /// The string under `key`.
    pub fn text(&self, key: &str) -> Option<Cow<'_, str>> {
        self.get(key)?.text()
    }

    /// Replaces the value under `key` where it stands, or appends it.
    pub fn set(&mut self, key: &str, value: impl Into<Json>) {
        let value = value.into();
        let mut found = false;
        for (_, old) in self.members.iter_mut().filter(|(name, _)| is(name, key)) {
            *old = value.clone();
            found = true;
        }
        if !found {
            self.members.push((Json::string(key), value));
        }
    }

    /// [`set`](Self::set), for building.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Json>) -> Self {
        self.set(key, value);
        self
    }

    /// Takes `key` out, however often it stands.
    pub fn remove(&mut self, key: &str) -> Option<Json> {
        let value = self.get(key)?.clone();
        self.members.retain(|(name, _)| !is(name, key));
        Some(value)
    }

    /// Takes out every key that starts with `prefix`.
    pub fn remove_prefixed(&mut self, prefix: &str) {
        self.members.retain(|(name, _)| !name.text().is_some_and(|it| it.starts_with(prefix)));
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// The members in order. A key that is not Unicode text comes as it was written.
    pub fn iter(&self) -> impl Iterator<Item = (Cow<'_, str>, &Json)> {
        self.members
            .iter()
            .map(|(name, value)| (name.text().unwrap_or(name.as_str().into()), value))
    }

    /// Its text between `before` and `after`, in three parts. The middle one is its largest value,
    /// which is not copied. If that is small, the first part is everything.
    pub fn between(&self, before: &str, after: &str) -> [Bytes; 3] {
        let pieces = once(before).chain(self.pieces()).chain([after]);
        let values = self.members.iter().map(|(_, value)| value);
        let largest = values.max_by_key(|value| value.as_str().len());
        let Some(large) = largest.filter(|value| value.as_str().len() > MOST_COPIED) else {
            return [joined(pieces).into(), Bytes::new(), Bytes::new()];
        };
        let is_other = |piece: &&str| !std::ptr::eq(*piece, large.as_str());
        let head = joined(pieces.clone().take_while(is_other));
        let tail = joined(pieces.skip_while(is_other).skip(1));
        [head.into(), large.clone().into_bytes(), tail.into()]
    }

    fn pieces(&self) -> impl Iterator<Item = &str> + Clone {
        let members = self.members.iter().enumerate().flat_map(|(index, (name, value))| {
            [if index > 0 { "," } else { "" }, name.as_str(), ":", value.as_str()]
        });
        once("{").chain(members).chain(["}"])
    }
}

fn is(name: &Json, key: &str) -> bool {
    is_spelling_of(name.as_str(), key)
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        Self::trusted(joined(object.pieces()))
    }
}

/// Allocates once, and no more than it needs.
fn joined<'a>(pieces: impl Iterator<Item = &'a str> + Clone) -> String {
    let mut text = String::with_capacity(pieces.clone().map(str::len).sum());
    text.extend(pieces);
    text
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::string(text)
    }
}
