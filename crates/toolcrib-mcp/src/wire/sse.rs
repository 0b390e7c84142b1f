//! Decodes server-sent events, however their bytes are cut into chunks.

#[cfg(debug_assertions)]
pub(super) mod fuzz;

use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use http::HeaderValue;

use super::BOM;

#[derive(Debug, PartialEq)]
pub(super) struct TooLarge;

#[derive(Default)]
pub(super) struct Decoder {
    limit: usize,
    line: BytesMut,
    data: Option<BytesMut>,
    /// The type of event that counts, if that is not `message`. Others, such as `ping`, are
    /// skipped.
    pub(super) wanted: Option<&'static [u8]>,
    /// The type of the event that is being read, if it is not `message`.
    event: Option<BytesMut>,
    id: Option<HeaderValue>,
    past_first_line: bool,
    /// The last line ended in CR, so an LF that comes next belongs to it.
    after_cr: bool,
    /// The id of the last complete event that had one.
    pub(super) last_id: Option<HeaderValue>,
    /// How long the server asks a client to wait before it reconnects.
    pub(super) retry: Option<Duration>,
}

impl Decoder {
    /// A decoder that holds at most `limit` bytes of one event.
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Takes from `input` until an event is complete, and returns its data.
    pub(super) fn decode(&mut self, input: &mut Bytes) -> Result<Option<Bytes>, TooLarge> {
        while let Some(&first) = input.first() {
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                input.advance(1);
                continue;
            }
            let part = input.split_to(memchr::memchr2(b'\n', b'\r', input).unwrap_or(input.len()));
            let held = self.line.len() + self.data.as_ref().map_or(0, BytesMut::len);
            if held + part.len() > self.limit + "data: ".len() {
                return Err(TooLarge);
            }
            self.line.extend_from_slice(&part);
            if let Ok(line_end) = input.try_get_u8() {
                self.after_cr = line_end == b'\r';
                if let Some(data) = self.end_line() {
                    return Ok(Some(data));
                }
            }
        }
        Ok(None)
    }

    /// The last event of a stream that ended without a blank line. It may have been cut short, so
    /// its id does not count: a stream that is resumed must bring it again.
    pub(super) fn finish(&mut self) -> Option<Bytes> {
        let last_id = self.last_id.take();
        let data = self.end_line().or_else(|| self.end_event());
        self.last_id = last_id;
        data
    }

    fn end_line(&mut self) -> Option<Bytes> {
        let mut value = self.line.split();
        if !std::mem::replace(&mut self.past_first_line, true) && value.starts_with(BOM) {
            value.advance(BOM.len());
        }
        if value.is_empty() {
            return self.end_event();
        }
        let field = value.split_to(memchr::memchr(b':', &value).unwrap_or(value.len()));
        value.advance(if value.starts_with(b": ") { 2 } else { value.len().min(1) });
        match (&*field, &mut self.data) {
            (b"data", None) => self.data = Some(value),
            (b"data", Some(data)) => {
                data.extend_from_slice(b"\n");
                data.extend_from_slice(&value);
            }
            (b"event", _) => {
                self.event = Some(value).filter(|name| !matches!(&**name, b"" | b"message"));
            }
            (b"id", _) => self.id = HeaderValue::from_bytes(&value).ok().or(self.id.take()),
            (b"retry", _) if value.iter().all(u8::is_ascii_digit) => {
                let millis = str::from_utf8(&value).ok().and_then(|digits| digits.parse().ok());
                self.retry = millis.map(Duration::from_millis).or(self.retry);
            }
            _ => {}
        }
        None
    }

    fn end_event(&mut self) -> Option<Bytes> {
        self.last_id = self.id.take().or(self.last_id.take());
        let is_foreign = self.event.take().as_deref() != self.wanted;
        let data = self.data.take()?;
        (!is_foreign && !data.trim_ascii().is_empty()).then(|| data.freeze())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn decode(stream: &[u8], chunk_size: usize, limit: usize) -> Result<Vec<Bytes>, TooLarge> {
        let mut decoder = Decoder::new(limit);
        let mut events = Vec::new();
        for mut chunk in stream.chunks(chunk_size).map(Bytes::copy_from_slice) {
            while let Some(data) = decoder.decode(&mut chunk)? {
                events.push(data);
            }
        }
        events.extend(decoder.finish());
        Ok(events)
    }

    proptest! {
        #[test]
        fn events_survive_any_line_end_and_chunking(
            events in prop::collection::vec(prop::collection::vec("[a:é][a: é]{0,5}", 1..4), 0..4),
            bom in "\u{feff}?",
            line_end in "\n|\r|\r\n",
            prefix in "data: ?",
            noise in "(: comment|event: message|id: 7|retry: x|unknown)",
            chunk_size in 1..20_usize,
        ) {
            let mut stream = bom;
            for lines in &events {
                for line in lines {
                    stream.extend([&*prefix, line, &line_end, &noise, &line_end]);
                }
                stream.push_str(&line_end);
            }
            let expected = events.iter().map(|lines| Bytes::from(lines.join("\n"))).collect();
            prop_assert_eq!(decode(stream.as_bytes(), chunk_size, 1000), Ok(expected));
        }

        #[test]
        fn chunking_never_changes_what_noise_means(
            stream in "(data|event|id|retry|:| |\r|\n|\u{feff}|.){0,40}",
            chunk_size in 1..8_usize,
        ) {
            let stream = stream.as_bytes();
            prop_assert_eq!(decode(stream, chunk_size, 20), decode(stream, usize::MAX, 20));
        }
    }

    #[test]
    fn empty_and_foreign_events_carry_no_message() {
        let stream = b"id: 1\ndata:\n\nevent: ping\ndata: x\n\ndata: last";
        assert_eq!(decode(stream, 3, 100), Ok(vec![Bytes::from("last")]));
    }

    fn after(stream: &'static [u8]) -> Decoder {
        let mut decoder = Decoder::new(100);
        let mut stream = Bytes::from(stream);
        while decoder.decode(&mut stream).unwrap().is_some() {}
        decoder.finish();
        decoder
    }

    #[test]
    fn a_stream_is_resumed_before_the_event_that_was_cut_short() {
        assert_eq!(after(b"id: 1\ndata: {}\n\nid: 2\ndata: {\"res").last_id.unwrap(), "1");
        assert_eq!(after(b"id: 1\ndata: {}\n\nid: 2\n").last_id.unwrap(), "1");
    }

    #[test]
    fn a_malformed_id_or_retry_is_ignored() {
        let decoder = after(b"id: 1\nid: \0\nretry: 7\nretry: +5\n\n");
        assert_eq!(decoder.last_id.unwrap(), "1");
        assert_eq!(decoder.retry, Some(Duration::from_millis(7)));
    }

    #[test]
    fn an_event_over_the_limit_is_refused() {
        assert_eq!(decode(b"data: 12345\n\n", 2, 5), Ok(vec![Bytes::from("12345")]));
        assert_eq!(decode(b"data: 123456\n\n", 2, 5), Err(TooLarge));
        assert_eq!(decode(b"data: 123\ndata: 456\n\n", 2, 5), Err(TooLarge));
    }
}
