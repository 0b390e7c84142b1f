//! The HTTP headers of MCP, and how text from a message is encoded in them.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderName, HeaderValue};
use toolcrib_json::Object;

use crate::{RpcError, method};

pub(crate) const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
pub(crate) const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub(crate) const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub(crate) const NAME: HeaderName = HeaderName::from_static("mcp-name");
/// The id of the relay that sends a request, and its working folder.
pub(crate) const RELAY: HeaderName = HeaderName::from_static("toolcrib-relay");
pub(crate) const RELAY_FOLDER: HeaderName = HeaderName::from_static("toolcrib-relay-folder");
pub(crate) const PARAM_PREFIX: &str = "mcp-param-";

pub(crate) const JSON: &str = "application/json";
pub(crate) const EVENT_STREAM: &str = "text/event-stream";

/// A few headers, for which a linear search is cheaper than hashing.
#[derive(Clone, Debug, Default)]
pub(crate) struct HeaderList(Vec<(HeaderName, HeaderValue)>);

impl HeaderList {
    pub(crate) const NONE: &Self = &Self(Vec::new());

    /// `name` must not be in the list yet. `None` adds nothing.
    pub(crate) fn add(&mut self, name: HeaderName, value: Option<HeaderValue>) {
        self.0.extend(value.map(|value| (name, value)));
    }

    pub(crate) fn remove(&mut self, name: &HeaderName) {
        self.0.retain(|(own, _)| own != name);
    }

    pub(crate) fn has(&self, name: &HeaderName) -> bool {
        self.0.iter().any(|(own, _)| own == name)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&HeaderName, &HeaderValue)> {
        self.0.iter().map(|(name, value)| (name, value))
    }
}

impl FromIterator<(HeaderName, HeaderValue)> for HeaderList {
    fn from_iter<I: IntoIterator<Item = (HeaderName, HeaderValue)>>(fields: I) -> Self {
        Self(fields.into_iter().collect())
    }
}

/// Repeats the trace that `meta` names, for a server whose tracing looks only at HTTP.
pub(crate) fn add_trace(headers: &mut HeaderList, meta: &Object) {
    /// The length up to which W3C Trace Context requires a value to be passed on.
    const MAX_BYTES: usize = 512;
    for name in ["traceparent", "tracestate"] {
        let text = meta.text(name).filter(|text| text.len() <= MAX_BYTES && text.is_ascii());
        if let Some(text) = text {
            headers.add(HeaderName::from_static(name), HeaderValue::from_str(&text).ok());
        }
    }
}

/// The member of a request's params that `Mcp-Name` repeats, if its method has one.
pub(crate) fn name_of<'a>(method: &str, params: &'a Object) -> Option<Cow<'a, str>> {
    params.text(match method {
        method::CALL_TOOL | method::GET_PROMPT => "name",
        method::READ_RESOURCE => "uri",
        _ if method.starts_with("tasks/") => "taskId",
        _ => return None,
    })
}

/// Adds the headers that repeat a modern request's method and name.
pub(crate) fn add_routing(headers: &mut HeaderList, method: &str, params: &Object) {
    headers.add(METHOD, encode(method));
    headers.add(NAME, name_of(method, params).and_then(|name| encode(&name)));
}

/// `text` as it is if HTTP would deliver it unchanged, and otherwise in Base64.
pub(crate) fn encode(text: &str) -> Option<HeaderValue> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim_ascii() == text
        && base64_part(text).is_none();
    if is_plain {
        HeaderValue::from_str(text).ok()
    } else {
        format!("=?base64?{}?=", BASE64_STANDARD.encode(text)).try_into().ok()
    }
}

fn base64_part(value: &str) -> Option<&str> {
    value.strip_prefix("=?base64?")?.strip_suffix("?=")
}

/// The value of a header that may appear at most once.
pub(crate) fn single<'a>(
    headers: impl IntoIterator<Item = (&'a HeaderName, &'a HeaderValue)>,
    name: &HeaderName,
) -> Result<Option<&'a str>, RpcError> {
    let mut values = headers.into_iter().filter(|(own, _)| *own == name).map(|(_, value)| value);
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(value), None) => value.to_str().map(Some).map_err(|_| mismatch(name, "is not ASCII")),
        (Some(_), Some(_)) => Err(mismatch(name, "is repeated")),
    }
}

/// The text that [`encode`] put in a header.
pub(crate) fn decoded<'a>(
    headers: impl IntoIterator<Item = (&'a HeaderName, &'a HeaderValue)>,
    name: &HeaderName,
) -> Result<Option<Cow<'a, str>>, RpcError> {
    let value = single(headers, name)?;
    let Some(encoded) = value.and_then(base64_part) else { return Ok(value.map(Cow::Borrowed)) };
    let text = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.map(|text| Some(text.into())).ok_or_else(|| mismatch(name, "is not UTF-8 in Base64"))
}

/// Checks that a header says what the body says, or that both say nothing.
pub(crate) fn check_match(
    name: &HeaderName,
    header: Option<&str>,
    body: Option<&str>,
) -> Result<(), RpcError> {
    match header {
        _ if header == body => Ok(()),
        Some(_) => Err(mismatch(name, "does not match the body")),
        None => Err(mismatch(name, "is missing")),
    }
}

fn mismatch(name: &HeaderName, fault: &str) -> RpcError {
    RpcError::new(RpcError::HEADER_MISMATCH, format!("header mismatch: `{name}` {fault}"))
}
