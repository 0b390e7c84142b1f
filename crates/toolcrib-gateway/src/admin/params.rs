//! Reading a method's params, and the shapes that several methods share.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use toolcrib_engine::MASKED;
use toolcrib_json::Json;
use toolcrib_state::config::jsonc::cause;

use super::serde_errors::without_value;
use super::{AdminError, Code, Result};

const MAX_DEPTH: usize = 126;

/// The params of one admin method.
pub trait Call: Serialize {
    const METHOD: &'static str;
    type Result: Serialize + DeserializeOwned;

    /// The error for a bad value in the param `field`.
    fn invalid(field: &str, cause: &str) -> AdminError {
        invalid(Self::METHOD, Some(field), cause)
    }
}

pub(crate) fn parse<T: DeserializeOwned>(method: &str, params: &Json) -> Result<T> {
    if params.is_deeper_than(MAX_DEPTH) {
        return Err(invalid(method, None, "they are nested too deeply"));
    }
    let mut reader = serde_json::Deserializer::from_str(params.as_str());
    serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        let path = Some(error.path().to_string()).filter(|path| path != ".");
        invalid(method, path.as_deref(), &without_value(cause(error.inner())))
    })
}

pub(super) fn invalid(method: &str, field: Option<&str>, cause: &str) -> AdminError {
    let prefix = field.map(|field| format!("{field}: ")).unwrap_or_default();
    let text = format!("{:.500}", prefix.clone() + cause);
    // A path that is cut off, or has a space in a key, stays part of the cause.
    let (field, cause) = match text.strip_prefix(&prefix) {
        Some(cause) if field.is_some_and(|field| !field.contains(' ')) => (field, cause),
        _ => (None, text.as_str()),
    };
    let error = AdminError::new(Code::InvalidRequest, format!("invalid {method} params: {text}"));
    AdminError { field: field.map(Into::into), cause: Some(cause.into()), ..error }
}

/// Distinguishes a property that is `null` from one that is absent.
pub(super) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// The answer to removing something.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Removed {
    /// `false` if there was none.
    pub removed: bool,
}

/// A JSON merge patch on a `T`: maps are merged, `null` removes a key, anything else replaces it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Patch<T>(Map<String, Value>, #[serde(skip)] PhantomData<T>);

impl<T: Serialize + DeserializeOwned> Patch<T> {
    /// `changes` is an object. Anything else changes nothing.
    pub fn new(changes: &Value) -> Self {
        Self(changes.as_object().cloned().unwrap_or_default(), PhantomData)
    }

    pub(super) fn apply(&self, method: &str, old: &T) -> Result<T> {
        let changes = Value::Object(self.0.clone());
        // Settings are shown with their credentials hidden, and must not be saved that way.
        if changes.to_string().contains(MASKED) {
            let cause = format!("`{MASKED}` stands for a hidden value; give the value itself");
            return Err(invalid(method, Some("patch"), &cause));
        }
        let mut merged = serde_json::json!(old);
        merge(&mut merged, changes);
        parse(method, &merged.into())
    }
}

pub(crate) fn merge(target: &mut Value, changes: Value) {
    let Value::Object(changes) = changes else { return *target = changes };
    let mut fields = if let Value::Object(fields) = target.take() { fields } else { Map::new() };
    for (key, change) in changes {
        if change.is_null() {
            fields.shift_remove(&key);
        } else {
            merge(fields.entry(key).or_insert(Value::Null), change);
        }
    }
    *target = Value::Object(fields);
}

impl<T: JsonSchema> JsonSchema for Patch<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("{}Patch", T::schema_name()).into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let description = format!(
            "A JSON merge patch on `{}`: maps are merged, `null` removes a key, and anything else replaces it.",
            T::schema_name()
        );
        schemars::json_schema!({"type": "object", "description": description})
    }
}
