//! Reads what a server sends, and forgives the flaws that one of the official clients forgives.

use bytes::Bytes;
use toolcrib_json::{Json, Kind};

use super::Message;
use crate::RpcError;

/// What Python writes for the numbers that JSON lacks.
const NON_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

impl Message {
    /// The messages in a server's line or event. `None` if it holds none.
    pub(crate) fn read_leniently(text: &Bytes) -> Option<Vec<Self>> {
        let json = Json::parse(text.clone()).ok().or_else(|| Json::parse(repaired(text)?).ok())?;
        let items = json.items().unwrap_or_else(|| vec![json]);
        let messages: Vec<_> = items.iter().filter_map(read).collect();
        (!messages.is_empty()).then_some(messages)
    }
}

fn read(json: &Json) -> Option<Message> {
    match Message::read(json) {
        Ok(Message::Response { id, outcome }) if id.kind() == Kind::Null || outcome.is_err() => {
            response(json)
        }
        Ok(message) => Some(message),
        Err(_) => response(json),
    }
}

/// Its keys may repeat, its id may be any value, and its result may have an empty error beside it.
fn response(json: &Json) -> Option<Message> {
    let envelope = json.object()?;
    let present = |key| envelope.get(key).filter(|value| value.kind() != Kind::Null);
    if envelope.text("jsonrpc")? != "2.0" || present("method").is_some() {
        return None;
    }
    let outcome = match (present("error"), present("result")) {
        (Some(error), Some(result)) if error.get("message").is_none() => Ok(result.clone()),
        (Some(error), _) => Err(RpcError::read(error)),
        (None, _) => Ok(envelope.get("result")?.clone()),
    };
    Some(Message::Response { id: envelope.get("id").cloned().unwrap_or(Json::NULL), outcome })
}

/// `text` with U+FFFD for bytes that are not UTF-8, and `null` for numbers that are not finite.
fn repaired(text: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(text);
    let mut rest = text.trim_start_matches('\u{feff}').trim_start();
    if !rest.starts_with(['{', '[']) {
        return None;
    }
    let mut repaired = String::with_capacity(rest.len());
    let mut is_in_string = false;
    loop {
        if !is_in_string
            && let Some(after) = NON_FINITE.iter().find_map(|word| rest.strip_prefix(word))
        {
            repaired.push_str("null");
            rest = after;
        }
        let mut characters = rest.chars();
        let Some(character) = characters.next() else { return Some(repaired) };
        repaired.push(character);
        match character {
            '"' => is_in_string = !is_in_string,
            '\\' => repaired.extend(characters.next()),
            _ => {}
        }
        rest = characters.as_str();
    }
}
