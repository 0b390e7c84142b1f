use std::borrow::Cow;

use bytes::Bytes;

use crate::Json;
use crate::name::Name;

/// Up to this many bytes, copying a value is cheaper than keeping it apart.
const MAX_COPIED_BYTES: usize = 4096;

/// An object's members in their written order. Values stay raw, so editing one leaves the rest as
/// they were.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Object {
    pub(crate) members: Vec<(Name, Json)>,
}

impl Object {
    pub fn new() -> Self {
        Self::default()
    }

    /// The value under `key`; the last one if the key is repeated, as in JavaScript and Python.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.members.iter().rfind(|(name, _)| name.is(key)).map(|(_, value)| value)
    }

    /// The string under `key`.
    pub fn text(&self, key: &str) -> Option<Cow<'_, str>> {
        self.get(key)?.text()
    }

    /// Replaces the value under `key` where it stands, or appends it.
    pub fn set(&mut self, key: impl Into<Cow<'static, str>>, value: impl Into<Json>) {
        self.put(key.into(), value.into());
    }

    fn put(&mut self, key: Cow<'static, str>, value: Json) {
        let mut found = false;
        for (_, old) in self.members.iter_mut().filter(|(name, _)| name.is(&key)) {
            *old = value.clone();
            found = true;
        }
        if !found {
            self.members.push((Name::of(key), value));
        }
    }

    /// [`set`](Self::set), for building.
    #[must_use]
    pub fn with(mut self, key: impl Into<Cow<'static, str>>, value: impl Into<Json>) -> Self {
        self.set(key, value);
        self
    }

    /// The same, for a member that is left out if it has no value.
    #[must_use]
    pub fn with_some(self, key: &'static str, value: Option<Json>) -> Self {
        value.into_iter().fold(self, |object, value| object.with(key, value))
    }

    /// Takes `key` out, with all its repeats.
    pub fn remove(&mut self, key: &str) -> Option<Json> {
        let value = self.get(key)?.clone();
        self.members.retain(|(name, _)| !name.is(key));
        Some(value)
    }

    pub fn remove_prefixed(&mut self, prefix: &str) {
        self.members.retain(|(name, _)| !name.text().starts_with(prefix));
    }

    /// Each member with the value that `change` gives it. Those that get none are left out.
    #[must_use]
    pub fn filter_map(&self, mut change: impl FnMut(&str, &Json) -> Option<Json>) -> Self {
        let changed =
            |(name, value): &(Name, Json)| Some((name.clone(), change(&name.text(), value)?));
        Self { members: self.members.iter().filter_map(changed).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// The members in order. A key that is not Unicode text comes as it was written.
    pub fn iter(&self) -> impl Iterator<Item = (Cow<'_, str>, &Json)> {
        self.members.iter().map(|(name, value)| (name.text(), value))
    }

    /// Its text between `before` and `after`.
    pub fn joined(&self, before: &[&str], after: &str) -> String {
        self.write(before, None, after).0
    }

    /// The same in three parts. The middle one is its largest value, which is not copied. If that is
    /// small, the first part is everything.
    pub fn between(&self, before: &[&str], after: &str) -> [Bytes; 3] {
        let values = self.members.iter().map(|(_, value)| value);
        let large =
            values.filter(|value| value.is_large()).max_by_key(|value| value.as_str().len());
        let (text, gap) = self.write(before, large, after);
        let mut head = Bytes::from(text);
        let Some(large) = large else { return [head, Bytes::new(), Bytes::new()] };
        let tail = head.split_off(gap);
        [head, large.clone().into_bytes(), tail]
    }

    /// Also says where `left_out` belongs. Allocates once, and no more than it needs.
    fn write(&self, before: &[&str], left_out: Option<&Json>, after: &str) -> (String, usize) {
        let size = |(name, value): &(Name, Json)| name.raw().len() + value.as_str().len() + 4;
        let inner = self.members.iter().map(size).sum::<usize>().saturating_sub(1);
        let outer = before.iter().map(|part| part.len()).sum::<usize>() + 2 + after.len();
        let spared = left_out.map_or(0, |value| value.as_str().len());
        let mut text = String::with_capacity(inner + outer - spared);
        let mut gap = 0;
        text.extend(before.iter().copied());
        text.push('{');
        for (index, (name, value)) in self.members.iter().enumerate() {
            if index > 0 {
                text.push(',');
            }
            text.push('"');
            text.push_str(name.raw());
            text.push_str("\":");
            if left_out.is_some_and(|omitted| std::ptr::eq(omitted, value)) {
                gap = text.len();
            } else {
                text.push_str(value.as_str());
            }
        }
        text.push('}');
        (text + after, gap)
    }
}

impl Json {
    /// Like [`Object::between`], with all of it in the middle.
    pub fn between(self, before: &[&str], after: &'static str) -> [Bytes; 3] {
        if self.is_large() {
            return [before.concat().into(), self.into_bytes(), after.into()];
        }
        let parts = || before.iter().copied().chain([self.as_str(), after]);
        let mut text = String::with_capacity(parts().map(str::len).sum());
        text.extend(parts());
        [text.into(), Bytes::new(), Bytes::new()]
    }

    fn is_large(&self) -> bool {
        self.as_str().len() > MAX_COPIED_BYTES
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        Self::trusted(object.joined(&[], ""))
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::string(text)
    }
}
