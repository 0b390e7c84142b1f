//! The stdio framing: one message on each line.

use std::io;

use bytes::{Buf, Bytes};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use toolcrib_shares::Pacer;

use super::{BOM, Outline};

/// As much as a pipe holds, so that one read empties it.
const READ_BUFFER_BYTES: usize = 64 << 10;

pub(crate) enum Line {
    Text(Bytes),
    /// A line over the limit, of which only the outline was kept.
    TooLong(Outline),
}

pub(crate) struct Lines<R> {
    reader: BufReader<R>,
    limit: usize,
    pacer: Pacer,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(crate) fn new(reader: R, limit: usize) -> Self {
        let reader = BufReader::with_capacity(READ_BUFFER_BYTES, reader);
        Self { reader, limit, pacer: Pacer::default() }
    }

    /// The next line that is not blank, or `None` at the end of input. Not cancel safe.
    pub(crate) async fn next(&mut self) -> io::Result<Option<Line>> {
        let mut text = Vec::new();
        let mut overflow: Option<Outline> = None;
        loop {
            let buffered = self.reader.fill_buf().await?;
            let input_ended = buffered.is_empty();
            let line_end = memchr::memchr(b'\n', buffered);
            let (part, _) = buffered.split_at(line_end.unwrap_or(buffered.len()));
            if overflow.is_some() || text.len() + part.len() > self.limit {
                overflow.get_or_insert_with(|| Outline::of(&std::mem::take(&mut text))).feed(part);
            } else {
                text.extend_from_slice(part);
            }
            let used = part.len() + usize::from(line_end.is_some());
            self.reader.consume(used);
            self.pacer.count(used).await;

            if line_end.is_none() && !input_ended {
                continue;
            }
            if let Some(outline) = overflow {
                return Ok(Some(Line::TooLong(outline)));
            }
            let line = Bytes::from(std::mem::take(&mut text));
            let trimmed = line.strip_prefix(BOM).unwrap_or(&line).trim_ascii_end();
            if !trimmed.is_empty() {
                return Ok(Some(Line::Text(line.slice_ref(trimmed))));
            }
            if input_ended {
                return Ok(None);
            }
        }
    }
}

/// Writes `lines`, and the end of the last one.
pub(crate) async fn write_lines(
    writer: &mut (impl AsyncWrite + Unpin),
    lines: Bytes,
) -> io::Result<()> {
    writer.write_all_buf(&mut lines.chain(b"\n".as_slice())).await?;
    writer.flush().await
}
