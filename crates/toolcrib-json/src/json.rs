use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use bytestring::ByteString;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::Object;
use crate::check::{LARGE_BYTES, check};
use crate::name::Name;
use crate::tokens::{Token, Tokens, inside_quotes, quote, unquote, unquotes_to};

/// One valid JSON value, as it was written. Cloning shares the buffer; equality compares the text.
#[derive(Clone, Eq, derive_more::PartialEq, derive_more::Debug, derive_more::Display)]
#[debug("{self}")]
#[display("{}", self.as_str())]
pub struct Json {
    text: ByteString,
    /// The large values that were found when its buffer was checked, by their addresses in it.
    #[partial_eq(skip)]
    large: Option<Arc<Vec<Range<usize>>>>,
}

impl Hash for Json {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.text.hash(hasher);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error("not UTF-8: {0}")]
    Encoding(#[from] std::str::Utf8Error),
    #[error(transparent)]
    Grammar(#[from] serde_json::Error),
}

impl Json {
    pub const NULL: Self = Self::plain(ByteString::from_static("null"));
    pub const EMPTY_OBJECT: Self = Self::plain(ByteString::from_static("{}"));

    /// Checks that `bytes` hold exactly one value, of any depth.
    pub fn parse(bytes: impl Into<Bytes>) -> Result<Self, SyntaxError> {
        let text = ByteString::try_from(bytes.into())?;
        let Some(mut large) = check(text.as_bytes()) else {
            let explained = serde_json::from_str::<IgnoredAny>(&text).err();
            return Err(explained.unwrap_or_else(|| serde::de::Error::custom("malformed")).into());
        };
        let base = text.as_ptr().addr();
        for value in &mut large {
            *value = base + value.start..base + value.end;
        }
        let large = (!large.is_empty()).then(|| Arc::new(large));
        Ok(Self { text: text.slice_ref(text.trim_ascii()), large })
    }

    const fn plain(text: ByteString) -> Self {
        Self { text, large: None }
    }

    /// Serializes `value`. One that JSON cannot express, such as a map with struct keys, is `null`.
    pub fn of(value: &(impl Serialize + ?Sized)) -> Self {
        serde_json::to_string(value).map_or(Self::NULL, Self::trusted)
    }

    pub fn string(text: &str) -> Self {
        Self::trusted(quote(text))
    }

    pub fn array<'a>(items: impl IntoIterator<Item = &'a Self>) -> Self {
        let items: Vec<&str> = items.into_iter().map(Self::as_str).collect();
        Self::trusted(format!("[{}]", items.join(",")))
    }

    pub(crate) fn trusted(text: String) -> Self {
        Self::plain(text.into())
    }

    pub(crate) fn slice(&self, part: &str) -> Self {
        let large = self.large.as_ref().filter(|_| part.len() >= LARGE_BYTES).cloned();
        Self { text: self.text.slice_ref(part), large }
    }

    /// A copy that does not keep the rest of its original buffer alive.
    #[must_use]
    pub fn detached(&self) -> Self {
        Self::trusted(self.as_str().to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The JSON text, without copying it.
    pub fn into_bytes(self) -> Bytes {
        self.text.into_bytes()
    }

    pub fn kind(&self) -> Kind {
        match self.text.as_bytes().first() {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'"') => Kind::String,
            Some(b't' | b'f') => Kind::Boolean,
            Some(b'n') => Kind::Null,
            _ => Kind::Number,
        }
    }

    pub fn to<'a, T: Deserialize<'a>>(&'a self) -> Result<T, serde_json::Error> {
        serde_json::from_str(self.as_str())
    }

    /// The text of a string value.
    pub fn text(&self) -> Option<Cow<'_, str>> {
        unquote(self.as_str())
    }

    pub fn boolean(&self) -> Option<bool> {
        self.as_str().parse().ok()
    }

    pub fn object(&self) -> Option<Object> {
        let name = |token| Name::from_raw(inside_quotes(token));
        let members = self.members()?.map(|(token, value)| (name(token), self.slice(value)));
        Some(Object { members: members.collect() })
    }

    /// One member of an object. To read several, take the [`object`](Self::object) once.
    pub fn get(&self, key: &str) -> Option<Self> {
        let named = self.members()?.filter(|(name, _)| unquotes_to(name, key));
        named.last().map(|(_, value)| self.slice(value))
    }

    pub fn items(&self) -> Option<Vec<Self>> {
        Some(self.parts(Kind::Array)?.map(|item| self.slice(item)).collect())
    }

    fn members(&self) -> Option<impl Iterator<Item = (&str, &str)>> {
        let mut parts = self.parts(Kind::Object)?;
        Some(std::iter::from_fn(move || parts.next().zip(parts.next())))
    }

    fn parts(&self, kind: Kind) -> Option<impl Iterator<Item = &str>> {
        let large = self.large.as_deref().map_or(&[][..], Vec::as_slice);
        let mut tokens = self.tokens();
        tokens.next().filter(|_| self.kind() == kind)?;
        Some(std::iter::from_fn(move || tokens.value(large)))
    }

    pub(crate) fn tokens(&self) -> Tokens<'_> {
        Tokens::new(self.as_str())
    }

    /// Whether more than `limit` arrays and objects enclose each other somewhere.
    pub fn is_deeper_than(&self, limit: usize) -> bool {
        let mut depth = 0_usize;
        let brackets = || memchr::memchr2_iter(b'{', b'[', self.text.as_bytes());
        brackets().nth(limit).is_some()
            && self.tokens().any(|(token, _)| {
                match token {
                    Token::Open => depth += 1,
                    Token::Close => depth -= 1,
                    _ => {}
                }
                depth > limit
            })
    }

    /// A key, at any depth, that two readers could take differently: one that is repeated
    /// in its object however it is escaped, or one that is not Unicode text.
    pub fn ambiguous_key(&self) -> Option<String> {
        // The keys of all open objects and arrays. `None` marks the start of each.
        let mut keys: Vec<Option<Cow<'_, str>>> = Vec::new();
        for (token, text) in self.tokens() {
            match token {
                Token::Open => keys.push(None),
                Token::Key => match unquote(text) {
                    None => return Some(text.to_owned()),
                    key => keys.push(key),
                },
                Token::Close => {
                    let start = keys.iter().rposition(Option::is_none)?;
                    let own = keys.get_mut(start + 1..)?;
                    own.sort_unstable();
                    if let Some([key, _]) = own.array_windows().find(|[one, next]| one == next) {
                        return key.as_deref().map(str::to_owned);
                    }
                    keys.truncate(start);
                }
                Token::String | Token::Literal => {}
            }
        }
        None
    }
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Self {
        Self::of(&value)
    }
}

/// Verbatim through `serde_json`'s text writers. `serde_json::json!` and `to_value` build a tree
/// and so round long numbers: use [`Object`] or a struct instead.
impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to::<&RawValue>().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        Ok(Self::plain(Box::<str>::from(raw).into()))
    }
}
