//! Reading a method's params, and the shapes that several methods share.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use toolcrib_engine::MASKED;
use toolcrib_json::Json;
use toolcrib_state::config::jsonc::cause_at;

use super::causes::in_plain_words;
use super::{AdminError, Code, Result};

const DEEPEST: usize = 126;

pub(crate) fn parse<T: DeserializeOwned>(method: &str, params: &Json) -> Result<T> {
    if params.is_deeper_than(DEEPEST) {
        return Err(invalid(method, "they are nested too deeply"));
    }
    let mut reader = serde_json::Deserializer::from_str(params.as_str());
    serde_path_to_error::deserialize(&mut reader)
        .map_err(|error| invalid(method, &unquoted(cause_at(&error))))
}

/// Serde quotes a string that stands in the wrong place, and a long one can hold a credential.
fn unquoted(cause: String) -> String {
    const MAX_QUOTED: usize = 7;
    if let Some((before, rest)) = cause.split_once("invalid type: string \"")
        && let Some((quoted, expected)) = rest.rsplit_once("\", expected ")
        && quoted.len() > MAX_QUOTED
    {
        return format!("{before}invalid type: a string, expected {expected}");
    }
    cause
}

/// `fault` may start with the path to a param and a colon.
pub(super) fn invalid(method: &str, fault: &str) -> AdminError {
    let fault = format!("{fault:.500}");
    let (field, cause) = match fault.split_once(": ") {
        Some((path, cause)) if !path.contains(' ') => (Some(path.into()), cause),
        _ => (None, fault.as_str()),
    };
    let cause = Some(in_plain_words(cause).into());
    let message = format!("invalid {method} params: {fault}");
    AdminError { field, cause, ..AdminError::new(Code::InvalidRequest, message) }
}

/// Tells a property that is `null` from one that is absent.
pub(super) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    it: D,
) -> std::result::Result<Option<T>, D::Error> {
    T::deserialize(it).map(Some)
}

/// The answer to removing something.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Removed {
    /// `false` if there was none.
    pub removed: bool,
}

/// A JSON merge patch on a `T`: maps are merged, `null` removes a key, anything else replaces it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Patch<T>(Map<String, Value>, #[serde(skip)] PhantomData<T>);

impl<T: Serialize + DeserializeOwned> Patch<T> {
    pub fn new(changes: Map<String, Value>) -> Self {
        Self(changes, PhantomData)
    }

    pub(super) fn apply(self, method: &str, old: &T) -> Result<T> {
        let changes = Value::Object(self.0);
        // Settings are shown with their credentials hidden, and must not be saved that way.
        if changes.to_string().contains(MASKED) {
            return Err(invalid(
                method,
                &format!("patch: `{MASKED}` stands for a hidden value; give the value itself"),
            ));
        }
        let mut merged = serde_json::json!(old);
        merge(&mut merged, changes);
        parse(method, &merged.into())
    }
}

impl<T> Default for Patch<T> {
    fn default() -> Self {
        Self(Map::new(), PhantomData)
    }
}

fn merge(target: &mut Value, changes: Value) {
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
