//! Arguments that a tool's schema marks with `x-mcp-header`, to be repeated in HTTP headers.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use http::HeaderName;
use memchr::memmem::Finder;
use toolcrib_json::{Json, Kind, Object};

use crate::headers::HeaderList;
use crate::message::MAX_DEPTH;
use crate::{RpcError, headers};

const ANNOTATION: &str = "x-mcp-header";
/// The most headers that one tool may ask for. Servers refuse requests with many more.
const MAX_MIRRORED: usize = 64;
/// The largest integer that every JSON reader takes exactly.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// The headers that calls of one tool carry, each with the path of its argument.
#[derive(Debug, Default)]
pub(crate) struct Mirror(Vec<(HeaderName, Vec<Arc<str>>)>);

impl Mirror {
    /// Reads a tool's definition, or says which of the specification's rules it breaks.
    pub(crate) fn of(tool: &Json) -> Result<Self, String> {
        let mut mirror = Self::default();
        if may_be_annotated(tool)
            && let Some(schema) = tool.get("inputSchema")
        {
            if schema.is_deeper_than(MAX_DEPTH) {
                return Err(format!("its schema is nested deeper than {MAX_DEPTH}"));
            }
            mirror.collect(&schema, &mut Vec::new())?;
        }
        Ok(mirror)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn collect(&mut self, schema: &Json, path: &mut Vec<Arc<str>>) -> Result<(), String> {
        let schema = schema.object().unwrap_or_default();
        for (keyword, value) in schema.iter() {
            match &*keyword {
                ANNOTATION => self.add(value, &schema, path)?,
                "properties" => {
                    for (name, property) in value.object().unwrap_or_default().iter() {
                        path.push(name.into());
                        self.collect(property, path)?;
                        path.pop();
                    }
                }
                _ if is_annotated(&keyword, value) => {
                    return Err(format!("`{ANNOTATION}` is not allowed under `{keyword:.100}`"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, annotation: &Json, schema: &Object, path: &[Arc<str>]) -> Result<(), String> {
        let fault = |fault: &str| format!("`{ANNOTATION}` {:.100} {fault}", annotation.as_str());
        let header = annotation
            .text()
            .filter(|name| !name.is_empty())
            .and_then(|name| HeaderName::try_from([headers::PARAM_PREFIX, &name].concat()).ok())
            .ok_or_else(|| fault("is not a header name"))?;
        if path.is_empty() || !schema.get("type").is_some_and(is_primitive) {
            return Err(fault("is not on a string, integer or boolean property"));
        }
        if self.0.iter().any(|(taken, _)| *taken == header) {
            return Err(fault("stands twice"));
        }
        if self.0.len() == MAX_MIRRORED {
            return Err(fault(&format!("is one more than the {MAX_MIRRORED} allowed")));
        }
        self.0.push((header, path.to_vec()));
        Ok(())
    }

    /// The headers for a call with these arguments.
    pub(crate) fn headers(&self, arguments: &Json) -> HeaderList {
        let encode = |value: Json| headers::encode(&header_text(&value)?);
        self.values(arguments)
            .filter_map(|(name, value)| Some((name.clone(), encode(value?)?)))
            .collect()
    }

    /// Checks that `sent` holds what [`headers`](Self::headers) would make.
    pub(crate) fn check(&self, sent: &HeaderList, arguments: &Json) -> Result<(), RpcError> {
        self.values(arguments).try_for_each(|(name, value)| {
            let mut header = headers::decoded(sent.iter(), name)?;
            if value.as_ref().is_some_and(|value| value.kind() == Kind::Number) {
                header = header.map(|digits| safe_integer(&digits).map_or(digits, Cow::Owned));
            }
            let in_body = value.as_ref().and_then(header_text);
            headers::check_match(name, header.as_deref(), in_body.as_deref())
        })
    }

    fn values(&self, arguments: &Json) -> impl Iterator<Item = (&HeaderName, Option<Json>)> {
        // A prefix that paths share is looked up once, since each lookup scans the whole value.
        let mut steps = HashMap::new();
        self.0.iter().map(move |(name, path)| {
            let value = path.iter().try_fold(arguments.clone(), |parent, key| {
                steps.entry(Arc::as_ptr(key).addr()).or_insert_with(|| parent.get(key)).clone()
            });
            (name, value)
        })
    }
}

/// Whether a key in `tool` could be the annotation, plain or escaped. Far cheaper than walking it.
fn may_be_annotated(tool: &Json) -> bool {
    static SIGNS: LazyLock<[Finder<'_>; 2]> =
        LazyLock::new(|| [ANNOTATION, r"\u00"].map(Finder::new));
    SIGNS.iter().any(|sign| sign.find(tool.as_str().as_bytes()).is_some())
}

/// Whether the annotation appears in a part of a schema that no chain of `properties` reaches.
fn is_annotated(keyword: &str, value: &Json) -> bool {
    let is_data = matches!(keyword, "const" | "default" | "enum" | "examples");
    match value.kind() {
        _ if is_data => false,
        Kind::Object => {
            value.object().iter().flat_map(Object::iter).any(|(k, v)| is_annotated(&k, v))
        }
        Kind::Array => value.items().iter().flatten().any(|item| is_annotated("", item)),
        _ => keyword == ANNOTATION,
    }
}

fn is_primitive(types: &Json) -> bool {
    let mut types = types.items().unwrap_or_else(|| vec![types.clone()]);
    types.retain(|name| name.text().as_deref() != Some("null"));
    let allowed =
        |name: &Json| matches!(name.text().as_deref(), Some("string" | "integer" | "boolean"));
    !types.is_empty() && types.iter().all(allowed)
}

fn header_text(value: &Json) -> Option<Cow<'_, str>> {
    match value.kind() {
        Kind::String => value.text(),
        Kind::Boolean => Some(value.as_str().into()),
        Kind::Number => {
            Some(safe_integer(value.as_str()).map_or(value.as_str().into(), Cow::Owned))
        }
        Kind::Null | Kind::Array | Kind::Object => None,
    }
}

/// The plain spelling of a number such as `42.0`.
fn safe_integer(digits: &str) -> Option<String> {
    let number: f64 = digits.parse().ok()?;
    (number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER).then(|| number.to_string())
}
