//! JSON-RPC messages: telling them apart and writing them. Knows no method's meaning.

#[cfg(debug_assertions)]
pub(crate) mod fuzz;
mod lenient;

use std::fmt::Display;

use bytes::Bytes;
use toolcrib_json::{Json, Kind, Object};

use crate::RpcError;

/// The largest request that a client may send, in bytes.
pub(crate) const MAX_REQUEST_BYTES: usize = 16 << 20;
/// The largest message that a server may send, in bytes.
pub(crate) const MAX_REPLY_BYTES: usize = 64 << 20;
/// The deepest nesting in a request or in a tool's definition.
pub(crate) const MAX_DEPTH: usize = 128;
/// The most members of a message, of its `params`, or of their `_meta`.
const MAX_MEMBERS: usize = 256;
/// The longest request id, in bytes. Ids are kept and echoed.
const MAX_ID_BYTES: usize = 1024;
/// What comes before the id of a message that we write.
const OPENING: &str = r#"{"jsonrpc":"2.0","id":"#;

#[derive(Debug, PartialEq)]
pub(crate) enum Message {
    Request { id: Json, method: String, params: Object },
    Notification { method: String, params: Object },
    Response { id: Json, outcome: Result<Json, RpcError> },
}

/// JSON that is no message, with the id to answer under: `null` if it has no usable one.
#[derive(Debug, PartialEq)]
pub(crate) struct Invalid {
    pub(crate) id: Json,
    pub(crate) error: RpcError,
}

impl Message {
    pub(crate) fn read(json: &Json) -> Result<Self, Invalid> {
        let invalid = |id: Option<&Json>, why: &str| Invalid {
            id: id.cloned().unwrap_or(Json::NULL),
            error: RpcError::invalid_request(why),
        };
        let envelope = json.object().ok_or_else(|| invalid(None, "a message must be an object"))?;
        check_keys(&envelope, "the message").map_err(|why| invalid(None, &why))?;
        let id = envelope.get("id").filter(|id| is_id(id));
        Self::classify(&envelope, id).map_err(|why| invalid(id, &why))
    }

    fn classify(envelope: &Object, id: Option<&Json>) -> Result<Self, String> {
        // Some serializers write every absent member as null.
        let present = |key| envelope.get(key).filter(|value| value.kind() != Kind::Null);
        if envelope.text("jsonrpc").as_deref() != Some("2.0") {
            return Err(r#"`jsonrpc` must be "2.0""#.into());
        }
        let Some(method) = present("method") else {
            let outcome = match (present("error"), envelope.get("result")) {
                (Some(error), _) => Err(RpcError::read(error)),
                (None, Some(result)) => Ok(result.clone()),
                (None, None) => return Err("a message needs `method`, `result` or `error`".into()),
            };
            return Ok(Self::Response { id: id.cloned().unwrap_or(Json::NULL), outcome });
        };
        let method = method.text().ok_or("`method` must be a string")?.into_owned();
        let params = present("params").map_or(Some(Object::new()), Json::object);
        let params = params.ok_or("`params` must be an object")?;
        check_keys(&params, "`params`")?;
        match id {
            Some(id) => Ok(Self::Request { id: id.clone(), method, params }),
            None if envelope.get("id").is_none() => Ok(Self::Notification { method, params }),
            None => {
                Err(format!("`id` must be an integer or a string of up to {MAX_ID_BYTES} bytes"))
            }
        }
    }

    /// The messages in a line or an event: one, or a batch. `None` if it holds anything else.
    pub(crate) fn read_all(text: Bytes) -> Option<Vec<Self>> {
        let json = Json::parse(text).ok()?;
        let Some(items) = json.items() else { return Some(vec![Self::read(&json).ok()?]) };
        let messages: Option<Vec<_>> = items.iter().map(|item| Self::read(item).ok()).collect();
        messages.filter(|messages| !messages.is_empty())
    }
}

/// Refuses an object with a repeated key, which two parsers could read differently, or with too
/// many members.
pub(crate) fn check_keys(object: &Object, name: &str) -> Result<(), String> {
    let mut keys: Vec<_> = object.iter().take(MAX_MEMBERS + 1).map(|(key, _)| key).collect();
    if keys.len() > MAX_MEMBERS {
        return Err(format!("{name} has more than {MAX_MEMBERS} members"));
    }
    keys.sort_unstable();
    match keys.array_windows().find(|[first, second]| first == second) {
        Some([key, _]) => Err(format!("{name} has the key `{key:.200}` twice")),
        None => Ok(()),
    }
}

fn is_id(id: &Json) -> bool {
    let is_integer = || !id.as_str().contains(['.', 'e', 'E']);
    id.as_str().len() <= MAX_ID_BYTES
        && (id.kind() == Kind::String || id.kind() == Kind::Number && is_integer())
}

/// Whether two ids are equal, however their strings are escaped.
pub(crate) fn same_id(first: &Json, second: &Json) -> bool {
    first == second || first.text().is_some_and(|text| Some(text) == second.text())
}

pub(crate) fn request(id: impl Display, method: &str, params: &Object) -> Bytes {
    let id = id.to_string();
    let method = Json::string(method);
    params.joined(&[OPENING, &id, r#","method":"#, method.as_str(), r#","params":"#], "}").into()
}

/// A forwarded request, whose params stay exactly as they were written.
pub(crate) fn forwarded_request(id: impl Display, method: &str, params: &Json) -> Bytes {
    format!(r#"{OPENING}{id},"method":{},"params":{params}}}"#, Json::string(method)).into()
}

pub(crate) fn notification(method: &str, params: &Json) -> Bytes {
    format!(r#"{{"jsonrpc":"2.0","method":{},"params":{params}}}"#, Json::string(method)).into()
}

pub(crate) fn success(id: &Json, result: &Json) -> Bytes {
    (before_result(id).concat() + result.as_str() + "}").into()
}

/// A success is this, its result and a closing brace.
pub(crate) fn before_result(id: &Json) -> [&str; 3] {
    [OPENING, id.as_str(), r#","result":"#]
}

pub(crate) fn failure(id: &Json, error: &RpcError) -> Bytes {
    format!(r#"{OPENING}{id},"error":{}}}"#, error.to_json()).into()
}

pub(crate) fn batch(messages: &[Bytes]) -> Bytes {
    [b"[", messages.join(b",".as_slice()).as_slice(), b"]"].concat().into()
}

/// JSON text, or a part of it, without line breaks. A raw one can only be white space.
pub(crate) fn single_line(text: Bytes) -> Bytes {
    if memchr::memchr2(b'\n', b'\r', &text).is_none() {
        return text;
    }
    text.iter().copied().filter(|byte| !matches!(byte, b'\n' | b'\r')).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn members() -> impl Strategy<Value = Vec<(&'static str, &'static str)>> {
        let keys = ["jsonrpc", "id", r"\u0069d", "method", "params", "result", "error", r"\ud800"];
        let values = [r#""2.0""#, "null", "7", "1.5", r#""\ud800""#, "[]", "{}", r#"{"code":1}"#];
        let member = (prop::sample::select(keys.to_vec()), prop::sample::select(values.to_vec()));
        prop::collection::vec(member, 0..5)
    }

    proptest! {
        #[test]
        fn a_request_is_accepted_only_with_exactly_one_valid_id(members in members()) {
            let written: Vec<_> = members.iter().map(|(k, v)| format!(r#","{k}":{v}"#)).collect();
            let text = format!(r#"{{"jsonrpc":"2.0","method":"m"{}}}"#, written.concat());
            if let Ok(Message::Request { id, .. }) = Message::read(&Json::parse(text).unwrap()) {
                let ids = members.iter().filter(|(key, _)| ["id", r"\u0069d"].contains(key));
                prop_assert_eq!(ids.map(|(_, id)| *id).collect::<Vec<_>>(), [id.as_str()]);
                prop_assert!(id.as_str() == "7" || id.kind() == Kind::String);
            }
        }

        #[test]
        fn a_damaged_message_is_read_only_if_it_is_still_json(at in 0..60_usize, byte: u8) {
            let params = Object::new().with("a", Json::of(&[1]));
            let mut text = request(1, "tools/call", &params).to_vec();
            text[at] = byte;
            let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(&text).is_ok();
            prop_assert!(Message::read_all(text.into()).is_none() || is_json);
        }

        #[test]
        fn what_is_written_reads_back(id: u64, method: String, text: String) {
            let params = Object::new().with("text", text.as_str());
            let read = Message::read_all(request(id, &method, &params));
            prop_assert_eq!(read, Some(vec![Message::Request { id: Json::of(&id), method, params }]));
        }
    }
}
