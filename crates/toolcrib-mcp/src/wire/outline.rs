//! Finds the id of a message that is too large or malformed, so that its request can be failed.

use toolcrib_json::Json;

use crate::message::Message;

/// The most of a message's top level that is kept, in bytes.
const MAX_OUTLINE_BYTES: usize = 4096;

/// The top level of a JSON object, with everything inside its members left out. The id can come
/// after a huge result, so the whole text is walked, piece by piece.
#[derive(Debug, Default)]
pub(crate) struct Outline {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    pub(crate) fn of(text: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.feed(text);
        outline
    }

    pub(crate) fn feed(&mut self, mut text: &[u8]) {
        loop {
            if self.in_string && !self.escaped && self.depth > 1 {
                let plain = memchr::memchr2(b'"', b'\\', text).unwrap_or(text.len());
                text = text.get(plain..).unwrap_or_default();
            }
            let Some(&byte) = text.split_off_first() else { return };
            let depth_before = self.depth;
            match byte {
                b'{' if !self.in_string => self.depth += 1,
                _ if self.depth == 0 => continue,
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                b'[' if !self.in_string => self.depth += 1,
                b'}' | b']' if !self.in_string => self.depth -= 1,
                _ => {}
            }
            if self.depth.min(depth_before) <= 1 && self.kept.len() < MAX_OUTLINE_BYTES {
                self.kept.push(byte);
            }
        }
    }

    /// The message with empty params or an empty result.
    pub(crate) fn message(self) -> Option<Message> {
        Message::read(&Json::parse(self.kept).ok()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_id_is_found_behind_any_result(text in r#"[a"\\{}\[\]]{0,20}"#, size in 1..9_usize) {
            let text = Json::string(&text);
            let line = format!(r#"{{"result":{{"id":1,"a":[{text},NaN]}},"jsonrpc":"2.0","id":2}}"#);
            let mut outline = Outline::default();
            line.as_bytes().chunks(size).for_each(|chunk| outline.feed(chunk));
            let expected = Message::Response { id: Json::of(&2), outcome: Ok(Json::EMPTY_OBJECT) };
            prop_assert_eq!(outline.message(), Some(expected));
        }

        #[test]
        fn noise_is_no_message(noise in r#"[a"\\{}\[\]:,]{0,40}"#) {
            prop_assert_eq!(Outline::of(noise.as_bytes()).message(), None);
        }
    }
}
