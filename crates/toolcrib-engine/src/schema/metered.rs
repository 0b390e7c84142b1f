//! The arguments as a validator sees them: a `serde_json` value that charges for every access.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use jsonschema::JsonType;
use jsonschema::json::{self, NodeIdentity, SerdeJson, cmp};
use jsonschema_value::LazyInstance;
use serde_json::{Map, Number, Value};

use super::budget::{self, charge, charge_value};

/// What an error takes, beside its paths and what it copies.
const ERROR_BYTES: usize = 1024;

pub(super) struct Metered;

/// A part of the arguments, and how far from their root it lies.
#[derive(Clone, Copy)]
pub(super) struct Node<T> {
    value: T,
    depth: usize,
    path_bytes: usize,
}

impl<'a> Node<&'a Value> {
    pub(super) fn root(value: &'a Value) -> Self {
        Self { value, depth: 0, path_bytes: 0 }
    }

    /// The value, for a look at its type or at a scalar's contents.
    pub(super) fn read(&self) -> &'a Value {
        charge(self.value.as_str().map_or(0, str::len));
        self.value
    }

    /// The value, for a look at its type alone.
    fn peek(&self) -> &'a Value {
        charge(0);
        self.value
    }

    fn charge_error(&self) {
        let costs = budget::costs();
        let schema_path = costs.level_bytes.saturating_mul(self.depth + 1);
        charge(schema_path.saturating_add(ERROR_BYTES + costs.error_bytes + self.path_bytes));
    }
}

impl<T> Node<T> {
    fn with<U>(&self, value: U) -> Node<U> {
        Node { value, depth: self.depth, path_bytes: self.path_bytes }
    }

    fn child<'a>(&self, name: &str, value: &'a Value) -> Node<&'a Value> {
        charge(name.len());
        Node { value, depth: self.depth + 1, path_bytes: self.path_bytes + name.len() }
    }
}

impl json::Json for Metered {
    type Node<'a> = Node<&'a Value>;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = SerdeJson::KEYS_PER_LOOKUP;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), name: &str, f: impl FnOnce(Self::Node<'_>) -> T) -> T {
        f(Node { value: &Value::from(name), depth: 0, path_bytes: name.len() })
    }
}

impl<'a> json::Node<'a, Metered> for Node<&'a Value> {
    type Object = Node<&'a Map<String, Value>>;
    type Array = Node<&'a [Value]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        self.peek().as_object().map(|members| self.with(members))
    }

    fn as_array(&self) -> Option<Self::Array> {
        self.peek().as_array().map(|items| self.with(items.as_slice()))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.read().as_str().map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<&'a Number> {
        self.peek().as_number()
    }

    fn as_boolean(&self) -> Option<bool> {
        self.peek().as_bool()
    }

    fn is_null(&self) -> bool {
        self.peek().is_null()
    }

    fn json_type(&self) -> JsonType {
        self.peek().into()
    }

    fn equals_value(&self, expected: &Value) -> bool {
        charge_value(expected);
        cmp::equal(self.value, expected)
    }

    /// Called when one of our keywords reports an error, which copies the value.
    fn to_value(&self) -> Cow<'a, Value> {
        self.charge_error();
        charge_value(self.value);
        Cow::Borrowed(self.value)
    }

    /// Called for every other error.
    fn lazy_value(&self) -> LazyInstance<'a> {
        self.charge_error();
        self.value.into()
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(std::ptr::from_ref(self.peek()).addr()))
    }
}

impl<'a> json::Object<'a, Metered> for Node<&'a Map<String, Value>> {
    type Node = Node<&'a Value>;
    type MemberName = &'a str;
    type MembersIter = Children<serde_json::map::Iter<'a>>;

    fn len(&self) -> usize {
        self.value.len()
    }

    fn get(&self, key: &String) -> Option<Self::Node> {
        charge(key.len());
        self.value.get(key).map(|member| self.child(key, member))
    }

    fn members(&self) -> Self::MembersIter {
        Children(self.with(self.value.iter()))
    }
}

impl<'a> json::Array<'a, Metered> for Node<&'a [Value]> {
    type Node = Node<&'a Value>;
    type ElementsIter = Children<std::slice::Iter<'a, Value>>;

    fn len(&self) -> usize {
        self.value.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        Children(self.with(self.value.iter()))
    }

    /// The library's version takes unmetered quadratic time on items crafted to share a hash.
    fn is_unique(&self) -> bool {
        let mut by_hash: HashMap<u64, Vec<&Value>> = HashMap::new();
        self.value.iter().all(|item| {
            let alike = by_hash.entry(hash(item)).or_default();
            let is_repeat = alike.iter().any(|other| {
                charge_value(item);
                cmp::equal(item, other)
            });
            alike.push(item);
            !is_repeat
        })
    }
}

pub(super) struct Children<I>(Node<I>);

impl<'a> Iterator for Children<serde_json::map::Iter<'a>> {
    type Item = (&'a str, Node<&'a Value>);

    fn next(&mut self) -> Option<Self::Item> {
        let (name, member) = self.0.value.next()?;
        charge(name.len().saturating_mul(budget::costs().name_reads));
        Some((name, self.0.child(name, member)))
    }
}

impl<'a> Iterator for Children<std::slice::Iter<'a, Value>> {
    type Item = Node<&'a Value>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.0.value.next()?;
        Some(self.0.child("", item))
    }
}

/// The same for values that JSON Schema takes as equal, such as `1` and `1.0`.
fn hash(value: &Value) -> u64 {
    charge(value.as_str().map_or(0, str::len));
    let mut hasher = DefaultHasher::new();
    match value {
        // Adding zero turns `-0.0` into `0.0`.
        Value::Number(number) => number.as_f64().map(|n| (n + 0.0).to_bits()).hash(&mut hasher),
        Value::Array(items) => items.iter().for_each(|item| hash(item).hash(&mut hasher)),
        Value::Object(members) => {
            let hash_member = |(name, member): (&String, &Value)| {
                charge(name.len());
                let mut hasher = DefaultHasher::new();
                (name, hash(member)).hash(&mut hasher);
                hasher.finish()
            };
            members.iter().map(hash_member).fold(0, u64::wrapping_add).hash(&mut hasher);
        }
        Value::Null | Value::Bool(_) | Value::String(_) => value.hash(&mut hasher),
    }
    hasher.finish()
}
