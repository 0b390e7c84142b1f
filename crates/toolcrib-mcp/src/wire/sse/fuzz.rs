//! Compares the decoder with a simple parser that reads the whole stream at once.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::HeaderValue;

use super::{BOM, Decoder};

/// What a decoder may hold beyond its limit: the name of a field.
const SLACK: usize = "data: ".len();

#[derive(Debug, Default, PartialEq)]
struct Reading {
    events: Vec<Bytes>,
    last_id: Option<HeaderValue>,
    retry: Option<Duration>,
    is_too_large: bool,
}

/// Decodes `input` as a stream of events, and says whether there were any.
///
/// # Panics
/// If chunks change its meaning, or a limit is not kept.
pub fn sse(input: &[u8]) -> bool {
    let sizes = [1, 2 + input.len() % 13, usize::MAX];
    let mut has_events = false;
    for wanted in [None, Some(b"endpoint".as_slice())] {
        let expected = read_whole(input, wanted);
        has_events |= !expected.events.is_empty();
        for size in sizes {
            assert_eq!(decode(input, wanted, size, input.len()), expected, "in chunks of {size}");
        }
    }
    let limit = 8 + input.len() % 64;
    let [first, second, third] = sizes.map(|size| decode(input, None, size, limit));
    assert!(first == second && first == third, "the limit depends on the chunks");
    let all = read_whole(input, None);
    assert!(all.events.starts_with(&first.events) && (first.is_too_large || first == all));
    assert!(first.events.iter().all(|event| event.len() <= limit + SLACK));
    has_events
}

fn decode(stream: &[u8], wanted: Option<&'static [u8]>, size: usize, limit: usize) -> Reading {
    let mut decoder = Decoder { wanted, ..Decoder::new(limit) };
    let mut events = Vec::new();
    for mut chunk in stream.chunks(size).map(Bytes::copy_from_slice) {
        while !chunk.is_empty() {
            let Ok(event) = decoder.decode(&mut chunk) else {
                return Reading { events, is_too_large: true, ..Reading::default() };
            };
            events.extend(event);
            let held = decoder.line.len() + decoder.data.as_ref().map_or(0, BytesMut::len);
            assert!(held <= limit + SLACK, "{held} bytes are held under a limit of {limit}");
        }
    }
    events.extend(decoder.finish());
    Reading { events, last_id: decoder.last_id, retry: decoder.retry, is_too_large: false }
}

/// As the HTML standard says, but that blank data is no event, and that the last event's data
/// counts without its blank line.
fn read_whole(stream: &[u8], wanted: Option<&[u8]>) -> Reading {
    // With a character for each byte, so that any bytes can be split as text.
    let text: String =
        stream.strip_prefix(BOM).unwrap_or(stream).iter().copied().map(char::from).collect();
    let bytes = |text: &str| -> Bytes { text.chars().filter_map(|c| c.try_into().ok()).collect() };
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let written = text.lines().count();

    let mut reading = Reading::default();
    let mut data = Vec::new();
    let mut name = "";
    let mut id = None;
    for (number, line) in text.lines().chain([""]).enumerate() {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "data" => data.push(value),
            "event" => name = value,
            "id" => id = HeaderValue::from_bytes(&bytes(value)).ok().or(id),
            "retry" if value.bytes().all(|byte| byte.is_ascii_digit()) => {
                reading.retry = value.parse().ok().map(Duration::from_millis).or(reading.retry);
            }
            _ if line.is_empty() => {
                let event = bytes(&data.join("\n"));
                let kind = bytes(if name.is_empty() { "message" } else { name });
                if kind == wanted.unwrap_or(b"message") && !event.trim_ascii().is_empty() {
                    reading.events.push(event);
                }
                if number < written {
                    reading.last_id.clone_from(&id);
                }
                (data, name) = (Vec::new(), "");
            }
            _ => {}
        }
    }
    reading
}
