//! Reads bodies: piece by piece, or whole up to a limit.

use std::io;
use std::pin::pin;

use async_compression::tokio::bufread::{BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder};
use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryFutureExt, TryStreamExt};
use http::Response;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http_body::{Body as _, Frame};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Either, StreamBody};
use hyper::body::Incoming;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use tokio::task::coop::consume_budget;
use tokio_util::io::{ReaderStream, StreamReader};
use toolcrib_shares::Pacer;

use crate::error::{Error, root_cause};

const GZIP_FIRST_BYTE: u8 = 0x1f;
const PIECE_BYTES: usize = 4096;

#[derive(Clone, Copy)]
enum Encoding {
    Gzip,
    Deflate,
    Brotli,
}

/// A response's body, which is decompressed as it is read. Dropping it unread ends the request.
pub struct Body(Either<Incoming, UnsyncBoxBody<Bytes, io::Error>>);

impl Body {
    /// tower-http's layer is not used, since it fails on gzip in several members.
    pub(crate) fn decompress(response: Response<Incoming>) -> Response<Self> {
        let (mut head, body) = response.into_parts();
        let name = head.headers.get(CONTENT_ENCODING).filter(|_| !body.is_end_stream());
        let encoding = match name.map(|name| name.as_bytes().to_ascii_lowercase()).as_deref() {
            Some(b"gzip" | b"x-gzip") => Encoding::Gzip,
            Some(b"deflate") => Encoding::Deflate,
            Some(b"br") => Encoding::Brotli,
            _ => return Response::from_parts(head, Self(Either::Left(body))),
        };
        head.headers.remove(CONTENT_ENCODING);
        head.headers.remove(CONTENT_LENGTH);
        let pieces = decompressed(body, encoding).try_flatten_stream();
        let body = StreamBody::new(pieces.map_ok(Frame::data)).boxed_unsync();
        Response::from_parts(head, Self(Either::Right(body)))
    }

    pub fn is_compressed(&self) -> bool {
        matches!(self.0, Either::Right(_))
    }

    /// The next piece, or `None` at the end. The caller must bound how much it reads.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        // A little compressed input can give many pieces without ever waiting.
        consume_budget().await;
        let frame = self.0.frame().await.transpose();
        let frame = frame.map_err(|error| Error::Interrupted(root_cause(&*error)))?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    /// Reads the rest onto the `start` that was already taken, up to `limit` decompressed bytes.
    pub async fn collect(self, start: Bytes, limit: usize) -> Result<Bytes, Error> {
        collect(start, self.0, limit).await.map_err(|error| match error {
            CollectError::TooLarge => Error::TooLarge { limit },
            CollectError::Broken(error) => Error::Interrupted(root_cause(&*error)),
        })
    }
}

async fn decompressed(
    body: Incoming,
    encoding: Encoding,
) -> io::Result<BoxStream<'static, io::Result<Bytes>>> {
    let mut input = StreamReader::new(body.map_err(io::Error::other).into_data_stream());
    // Servers name an encoding also where they send nothing.
    let Some(&first) = input.fill_buf().await?.first() else { return Ok(stream::empty().boxed()) };
    Ok(match encoding {
        Encoding::Gzip => gzip_members(input).boxed(),
        // Some servers send `deflate` without its zlib header, which starts with the method 8.
        Encoding::Deflate if first & 0x0f == 8 => {
            ReaderStream::new(ZlibDecoder::new(input)).boxed()
        }
        Encoding::Deflate => ReaderStream::new(DeflateDecoder::new(input)).boxed(),
        Encoding::Brotli => ReaderStream::new(BrotliDecoder::new(input)).boxed(),
    })
}

/// Ends at the first thing that is no member, such as padding, on which the decoder would fail.
fn gzip_members(input: impl AsyncBufRead + Unpin) -> impl Stream<Item = io::Result<Bytes>> {
    stream::try_unfold(GzipDecoder::new(input), |mut member| async move {
        let mut piece = BytesMut::with_capacity(PIECE_BYTES);
        if member.read_buf(&mut piece).await? > 0 {
            return Ok(Some((piece.freeze(), member)));
        }
        let mut rest = member.into_inner();
        let continues = rest.fill_buf().await?.first() == Some(&GZIP_FIRST_BYTE);
        Ok(continues.then(|| (Bytes::new(), GzipDecoder::new(rest))))
    })
}

pub enum CollectError<E> {
    TooLarge,
    Broken(E),
}

/// Reads `body` onto the `start` that was already taken from it. A body that arrives in one piece
/// is not copied, and one that announces too great a length is not read.
pub async fn collect<B: http_body::Body<Data = Bytes>>(
    mut start: Bytes,
    body: B,
    limit: usize,
) -> Result<Bytes, CollectError<B::Error>> {
    /// How much is reserved on the strength of an announced length alone.
    const MAX_RESERVED_BYTES: usize = 1 << 20;

    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let expected = announced.saturating_add(start.len());
    if expected > limit {
        return Err(CollectError::TooLarge);
    }
    let mut body = pin!(body);
    let (mut joined, mut pacer) = (Vec::new(), Pacer::default());
    while !body.is_end_stream()
        && let Some(frame) = body.frame().await
    {
        let Ok(chunk) = frame.map_err(CollectError::Broken)?.into_data() else { continue };
        if start.len() + joined.len() + chunk.len() > limit {
            return Err(CollectError::TooLarge);
        }
        if joined.is_empty() {
            if start.is_empty() {
                start = chunk;
                continue;
            }
            joined.reserve(expected.min(MAX_RESERVED_BYTES));
            joined.extend_from_slice(&std::mem::take(&mut start));
        }
        joined.extend_from_slice(&chunk);
        pacer.count(chunk.len()).await;
    }
    Ok(if joined.is_empty() { start } else { joined.into() })
}
