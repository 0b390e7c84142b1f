//! Decodes a stream strictly, a piece at a time, in constant memory.

use std::io::Read;

use encoding_rs::DecoderResult;

use super::Encoding;
use crate::fault::Fault;

/// Bytes read at once. The first piece also settles the encoding.
const PIECE: usize = 64 << 10;

pub(crate) struct Decoder<R> {
    source: R,
    encoding: Encoding,
    state: encoding_rs::Decoder,
    /// The next piece, read ahead. A short one is the last, and `None` follows it.
    bytes: Option<Vec<u8>>,
    /// Where `bytes` starts in the stream.
    position: u64,
}

impl<R: Read> Decoder<R> {
    pub(crate) fn new(mut source: R) -> Result<Self, Fault> {
        let bytes = read_piece(&mut source)?;
        let encoding = Encoding::from_bom(&bytes);
        Ok(Self { source, encoding, state: encoding.decoder(), bytes: Some(bytes), position: 0 })
    }

    /// The next stretch of text, which may be empty. The byte order mark is not part of it.
    pub(crate) fn piece(&mut self) -> Result<Option<String>, Fault> {
        let Some(bytes) = self.bytes.take() else { return Ok(None) };
        let is_last = bytes.len() < PIECE;
        let room = self.state.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(room.unwrap_or_default());
        let (result, read) =
            self.state.decode_to_string_without_replacement(&bytes, &mut text, is_last);
        self.position += read as u64;
        if let DecoderResult::Malformed(length, beyond) = result {
            let at = self.position.saturating_sub(u64::from(length + beyond));
            return Err(match self.encoding {
                Encoding::Utf16Le | Encoding::Utf16Be => Fault::InvalidUtf16 { at },
                _ if bytes.contains(&0) => Fault::Binary,
                _ => Fault::InvalidUtf8 { at },
            });
        }
        if text.contains('\0') {
            return Err(Fault::Binary);
        }
        if !is_last {
            self.bytes = Some(read_piece(&mut self.source)?);
        }
        Ok(Some(text))
    }
}

/// All of `bytes` as text.
pub(crate) fn decode(bytes: &[u8]) -> Result<(String, Encoding), Fault> {
    let mut decoder = Decoder::new(bytes)?;
    let text = std::iter::from_fn(|| decoder.piece().transpose()).collect::<Result<_, _>>()?;
    Ok((text, decoder.encoding))
}

fn read_piece(source: &mut impl Read) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::with_capacity(PIECE);
    source.take(PIECE as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
