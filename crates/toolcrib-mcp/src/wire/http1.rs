//! A client's side of HTTP/1.1, without I/O: writing a request's head, and reading a response.

#[cfg(debug_assertions)]
pub(super) mod fuzz;

use std::io::{self, Write};
use std::mem::MaybeUninit;

use bytes::{Buf, Bytes, BytesMut};
use http::header::{CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri};
use httparse::{Header, ParserConfig, Status};

/// The most bytes of a response's head, of a chunk's, or of one trailer.
const MAX_HEAD_BYTES: usize = 64 << 10;
/// The most headers of a response.
const MAX_HEADERS: usize = 100;

/// All that comes before a body of `length` bytes. The types of the parts rule out line breaks.
pub(super) fn request_head<'a>(
    method: &Method,
    url: &Uri,
    headers: impl Iterator<Item = (&'a HeaderName, &'a HeaderValue)>,
    length: usize,
) -> Bytes {
    let mut head = Vec::with_capacity(512);
    let mut line = |parts: &[&[u8]]| {
        for part in parts {
            head.extend_from_slice(part);
        }
        head.extend_from_slice(b"\r\n");
    };
    let (mark, query) = url.query().map_or(("", ""), |query| ("?", query));
    line(&[method.as_str(), " ", url.path(), mark, query, " HTTP/1.1"].map(str::as_bytes));
    let mut has_host = false;
    for (name, value) in headers {
        has_host |= name == HOST;
        if name != CONTENT_LENGTH && name != TRANSFER_ENCODING {
            line(&[name.as_ref(), b": ", value.as_bytes()]);
        }
    }
    if !has_host {
        let usual_port = if url.scheme_str() == Some("https") { ":443" } else { ":80" };
        let address = address(url);
        line(&[b"host: ", address.strip_suffix(usual_port).unwrap_or(address).as_bytes()]);
    }
    if length > 0 || method == Method::POST {
        let _ = write!(head, "content-length: {length}\r\n");
    }
    head.extend_from_slice(b"\r\n");
    head.into()
}

/// The host and port, without credentials.
pub(super) fn address(url: &Uri) -> &str {
    url.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or_default()
}

/// A response's head. Its headers are seldom wanted, and are read only then.
pub(crate) struct Head {
    pub(crate) status: StatusCode,
    text: Bytes,
}

impl Head {
    pub(crate) fn headers(&self) -> HeaderMap {
        let mut fields = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Response::new(&mut fields);
        let _ = parsed.parse(&self.text);
        let typed = |field: &Header<'_>| {
            let name = HeaderName::from_bytes(field.name.as_bytes()).ok()?;
            Some((name, HeaderValue::from_bytes(field.value).ok()?))
        };
        parsed.headers.iter().filter_map(typed).collect()
    }
}

/// Takes the final response's head from `buffer`, once it is all there. Not for a `HEAD` request.
pub(super) fn response_head(buffer: &mut BytesMut) -> io::Result<Option<(Head, Framing)>> {
    loop {
        let mut fields = [const { MaybeUninit::uninit() }; MAX_HEADERS];
        let (mut parsed, parser) = (httparse::Response::new(&mut []), ParserConfig::default());
        let found =
            parser.parse_response_with_uninit_headers(&mut parsed, opening(buffer), &mut fields);
        let Some(length) = bounded(found.map_err(malformed)?, buffer)? else { return Ok(None) };
        let status = StatusCode::from_u16(parsed.code.unwrap_or_default()).map_err(malformed)?;
        if status == StatusCode::SWITCHING_PROTOCOLS {
            return Err(malformed("it switches protocols unasked"));
        }
        if !status.is_informational() {
            let framing = Framing::of(status, parsed.version, parsed.headers)?;
            return Ok(Some((Head { status, text: buffer.split_to(length).freeze() }, framing)));
        }
        buffer.advance(length);
    }
}

/// How the rest of a body is told from what follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Framing {
    next: Next,
    /// Whether the connection can carry another request after it.
    pub(super) keeps_alive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Next {
    Bytes(usize),
    UntilClosed,
    ChunkSize,
    Chunk(usize),
    Trailer,
}

impl Framing {
    fn of(
        status: StatusCode,
        minor_version: Option<u8>,
        headers: &[Header<'_>],
    ) -> io::Result<Self> {
        let list = |name: &'static str| {
            let fields = headers.iter().filter(move |field| field.name.eq_ignore_ascii_case(name));
            fields.flat_map(|field| field.value.split(|byte| *byte == b',')).map(<[u8]>::trim_ascii)
        };
        let mut lengths = list("content-length");
        let (length, coding) = (lengths.next(), list("transfer-encoding").next_back());
        let next = match (coding, length) {
            _ if matches!(status.as_u16(), 204 | 304) => Next::Bytes(0),
            (Some(coding), _) if coding.eq_ignore_ascii_case(b"chunked") => Next::ChunkSize,
            (Some(_), _) | (None, None) => Next::UntilClosed,
            (None, Some(length)) => {
                let is_plain =
                    length.iter().all(u8::is_ascii_digit) && lengths.all(|it| it == length);
                let length = str::from_utf8(length).ok().filter(|_| is_plain);
                let length = length.and_then(|digits| digits.parse().ok());
                Next::Bytes(length.ok_or_else(|| malformed("invalid Content-Length"))?)
            }
        };
        let must_close = minor_version != Some(1)
            || next == Next::UntilClosed
            // Whoever is in between may have gone by the other one.
            || coding.is_some() && length.is_some()
            || list("connection").any(|option| option.eq_ignore_ascii_case(b"close"));
        Ok(Self { next, keeps_alive: !must_close })
    }

    /// How many bytes are left, if the response said.
    pub(super) fn left(self) -> Option<usize> {
        if let Next::Bytes(left) = self.next { Some(left) } else { None }
    }

    pub(super) fn has_ended(self) -> bool {
        self.next == Next::Bytes(0)
    }

    /// Takes a piece of the body from `buffer`. `None` at its end, or if more must be read first.
    pub(super) fn take(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Bytes>> {
        loop {
            let (framing, next) = match self.next {
                _ if buffer.is_empty() || self.has_ended() => return Ok(None),
                Next::UntilClosed => return Ok(Some(buffer.split().freeze())),
                Next::Bytes(ref mut left) | Next::Chunk(ref mut left @ 1..) => {
                    let piece = buffer.split_to(buffer.len().min(*left));
                    *left -= piece.len();
                    return Ok(Some(piece.freeze()));
                }
                _ => match bounded(line(opening(buffer)), buffer)? {
                    Some(length) => (length, self.after(buffer.split_at(length).0)?),
                    None => return Ok(None),
                },
            };
            buffer.advance(framing);
            self.next = next;
        }
    }

    /// What follows a line of a chunked body.
    fn after(self, line: &[u8]) -> io::Result<Next> {
        match (self.next, line) {
            (Next::Trailer, b"\r\n") => Some(Next::Bytes(0)),
            (Next::Trailer, _) => Some(Next::Trailer),
            (Next::Chunk(_), b"\r\n") => Some(Next::ChunkSize),
            (Next::ChunkSize, [first, ..]) if first.is_ascii_hexdigit() => {
                match httparse::parse_chunk_size(line) {
                    Ok(Status::Complete((_, 0))) => Some(Next::Trailer),
                    Ok(Status::Complete((_, size))) => size.try_into().ok().map(Next::Chunk),
                    _ => None,
                }
            }
            _ => None,
        }
        .ok_or_else(|| malformed("invalid chunk"))
    }

    /// For when the server has closed the connection, and all that it sent has been taken.
    pub(super) fn close(&mut self) -> io::Result<()> {
        if self.next != Next::UntilClosed {
            return Err(closed_early());
        }
        self.next = Next::Bytes(0);
        Ok(())
    }
}

/// As much of `text` as a head may take.
fn opening(text: &[u8]) -> &[u8] {
    text.get(..MAX_HEAD_BYTES).unwrap_or(text)
}

/// The length of what was `found` in the [`opening`] of `text`, once that is complete.
fn bounded(found: Status<usize>, text: &[u8]) -> io::Result<Option<usize>> {
    match found {
        Status::Complete(length) => Ok(Some(length)),
        Status::Partial if text.len() < MAX_HEAD_BYTES => Ok(None),
        Status::Partial => Err(malformed(format!("a head of over {} KiB", MAX_HEAD_BYTES >> 10))),
    }
}

fn line(text: &[u8]) -> Status<usize> {
    memchr::memchr(b'\n', text).map_or(Status::Partial, |end| Status::Complete(end + 1))
}

fn malformed(fault: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the response is not valid HTTP: {fault}"))
}

pub(super) fn closed_early() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the connection closed before the response's end")
}

#[cfg(test)]
mod tests;
