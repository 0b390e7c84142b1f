//! Decodes a stream strictly, a chunk at a time, in constant memory.

use std::io::Read;

use encoding_rs::DecoderResult;

use super::Encoding;
use crate::error::FileError;

/// Bytes read at once. The first chunk also settles the encoding.
const CHUNK_BYTES: usize = 64 << 10;

pub(crate) struct Decoder<R> {
    source: R,
    encoding: Encoding,
    state: encoding_rs::Decoder,
    /// The next chunk, read ahead. A short one is the last, and `None` follows it.
    bytes: Option<Vec<u8>>,
    /// Where `bytes` starts in the stream.
    position: u64,
}

impl<R: Read> Decoder<R> {
    pub(crate) fn new(mut source: R) -> Result<Self, FileError> {
        let bytes = read_chunk(&mut source)?;
        let encoding = Encoding::from_bom(&bytes);
        Ok(Self { source, encoding, state: encoding.decoder(), bytes: Some(bytes), position: 0 })
    }

    /// The next chunk of text, which may be empty. The byte order mark is not part of it.
    pub(crate) fn chunk(&mut self) -> Result<Option<String>, FileError> {
        let Some(bytes) = self.bytes.take() else { return Ok(None) };
        let is_last = bytes.len() < CHUNK_BYTES;
        let room = self.state.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(room.unwrap_or_default());
        let (result, read) =
            self.state.decode_to_string_without_replacement(&bytes, &mut text, is_last);
        self.position += read as u64;
        if let DecoderResult::Malformed(length, beyond) = result {
            let at = self.position.saturating_sub(u64::from(length + beyond));
            return Err(match self.encoding {
                Encoding::Utf16Le | Encoding::Utf16Be => FileError::InvalidUtf16 { at },
                _ if bytes.contains(&0) => FileError::Binary,
                _ => FileError::InvalidUtf8 { at },
            });
        }
        if text.contains('\0') {
            return Err(FileError::Binary);
        }
        if !is_last {
            self.bytes = Some(read_chunk(&mut self.source)?);
        }
        Ok(Some(text))
    }
}

/// All of `bytes` as text.
pub(crate) fn decode(bytes: &[u8]) -> Result<(String, Encoding), FileError> {
    let mut decoder = Decoder::new(bytes)?;
    let text = std::iter::from_fn(|| decoder.chunk().transpose()).collect::<Result<_, _>>()?;
    Ok((text, decoder.encoding))
}

fn read_chunk(source: &mut impl Read) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::with_capacity(CHUNK_BYTES);
    source.take(CHUNK_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
