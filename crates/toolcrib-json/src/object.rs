use std::borrow::Cow;

use crate::Json;
use crate::tokens::is_spelling_of;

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
}

fn is(name: &Json, key: &str) -> bool {
    is_spelling_of(name.as_str(), key)
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        let size = |(name, value): &(Json, Json)| name.as_str().len() + value.as_str().len() + 2;
        let mut text = String::with_capacity(2 + object.members.iter().map(size).sum::<usize>());
        text.push('{');
        for (index, (name, value)) in object.members.iter().enumerate() {
            text.extend([if index > 0 { "," } else { "" }, name.as_str(), ":", value.as_str()]);
        }
        text.push('}');
        Self::trusted(text)
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::string(text)
    }
}
