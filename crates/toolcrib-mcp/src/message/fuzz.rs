//! The invariants of reading and writing JSON-RPC, for any input.

use std::collections::HashSet;

use toolcrib_json::{Json, Kind, Object};

use super::{
    MAX_ID_BYTES, MAX_MEMBERS, Message, batch, failure, notification, request, single_line, success,
};
use crate::wire::Outline;

/// An outline has room for the whole top level of a message of this size.
const SMALL: usize = 2048;

/// Reads `input` as a line of JSON-RPC, and says whether it held a message.
///
/// # Panics
/// If an invariant of the reader, the writers or the outline is broken.
pub fn json_rpc(input: &[u8]) -> bool {
    let outlined = Outline::of(input).message();
    for size in [1, 2 + input.len() % 61] {
        let mut outline = Outline::default();
        input.chunks(size).for_each(|chunk| outline.feed(chunk));
        assert_eq!(outline.message(), outlined, "an outline depends on its chunks");
    }
    let all = Message::read_all(input.to_vec().into());
    let Ok(json) = Json::parse(input.to_vec()) else {
        assert_eq!(all, None, "messages were read from what is not JSON");
        return false;
    };
    if let Ok(message) = Message::read(&json)
        && input.len() <= SMALL
    {
        assert_eq!(outlined.as_ref().map(heading), Some(heading(&message)), "the outline differs");
    }
    let items = json.items().unwrap_or_else(|| vec![json]);
    let each: Vec<_> = items.iter().filter_map(read).collect();
    let is_whole = !each.is_empty() && each.len() == items.len();
    assert_eq!(all.as_ref(), is_whole.then_some(&each), "a batch differs from its messages");
    if is_whole {
        let written = batch(&each.iter().map(write).collect::<Vec<_>>());
        let line = Message::read_all(single_line(written.clone())).unwrap_or_default();
        assert!(line.iter().map(heading).eq(each.iter().map(heading)), "one line says otherwise");
        assert_eq!(Message::read_all(written), all, "what is written does not read back");
    }
    is_whole
}

fn read(json: &Json) -> Option<Message> {
    let read = Message::read(json);
    assert_eq!(read.is_ok(), json.object().is_some_and(|object| is_message(&object)), "{read:?}");
    match &read {
        Ok(message) => {
            let (id, method) = heading(message);
            assert!(id.is_none_or(|id| *id == Json::NULL || json.get("id").as_ref() == Some(id)));
            assert_eq!(method, json.get("method").as_ref().and_then(Json::text).as_deref());
        }
        Err(invalid) => {
            let refusal =
                Message::Response { id: invalid.id.clone(), outcome: Err(invalid.error.clone()) };
            let reread = Message::read_all(write(&refusal));
            assert_eq!(reread, Some(vec![refusal]), "a refusal does not read back");
        }
    }
    read.ok()
}

/// A second implementation of the reader's rules, to compare it with.
fn is_message(envelope: &Object) -> bool {
    let is_clear = |object: &Object| {
        let keys: HashSet<_> = object.iter().map(|(key, _)| key).collect();
        keys.len() == object.iter().count() && keys.len() <= MAX_MEMBERS
    };
    let is_id = |id: &Json| {
        let is_integer = id.as_str().bytes().all(|byte| byte == b'-' || byte.is_ascii_digit());
        id.as_str().len() <= MAX_ID_BYTES && (is_integer || id.kind() == Kind::String)
    };
    let given = |key| envelope.get(key).filter(|value| **value != Json::NULL);
    let is_call = envelope.text("method").is_some()
        && given("params")
            .is_none_or(|params| params.object().is_some_and(|object| is_clear(&object)))
        && envelope.get("id").is_none_or(is_id);
    let is_response =
        given("method").is_none() && given("error").or(envelope.get("result")).is_some();
    is_clear(envelope)
        && envelope.text("jsonrpc").is_some_and(|version| version == "2.0")
        && (is_call || is_response)
}

/// The id and the method, which also tell the three sorts apart.
fn heading(message: &Message) -> (Option<&Json>, Option<&str>) {
    match message {
        Message::Request { id, method, .. } => (Some(id), Some(method)),
        Message::Notification { method, .. } => (None, Some(method)),
        Message::Response { id, .. } => (Some(id), None),
    }
}

fn write(message: &Message) -> bytes::Bytes {
    match message {
        Message::Request { id, method, params } => request(id, method, params),
        Message::Notification { method, params } => notification(method, &params.clone().into()),
        Message::Response { id, outcome: Ok(result) } => success(id, result),
        Message::Response { id, outcome: Err(error) } => failure(id, error),
    }
}
