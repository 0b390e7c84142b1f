//! Holds the reading of a response to the same result, however its bytes arrive.

use bytes::BytesMut;
use http::{HeaderMap, StatusCode};

use super::{closed_early, response_head};

#[derive(Debug, PartialEq)]
pub(super) struct Reading {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
    pub(super) keeps_alive: bool,
    /// How many bytes came after the response.
    pub(super) surplus: usize,
}

/// Reads `input` as a response, and says whether it is one.
///
/// # Panics
/// If the way it is cut up changes its meaning, or what follows a response changes that response.
pub fn http(input: &[u8]) -> bool {
    let whole = read(input, usize::MAX).ok();
    for size in [1 + input.len() / 64, 2 + input.len() % 13] {
        assert_eq!(read(input, size).ok(), whole, "in pieces of {size}");
    }
    let Some(whole) = whole else { return false };
    assert!(whole.body.len() + whole.surplus < input.len());
    if whole.keeps_alive {
        let own = input.split_at(input.len() - whole.surplus).0;
        assert!(read(own.split_at(own.len() - 1).0, usize::MAX).is_err(), "it ends sooner");
        let followed = read(&[own, input].concat(), usize::MAX).ok();
        assert_eq!(followed, Some(Reading { surplus: input.len(), ..whole }));
    }
    true
}

/// What a connection gives that delivers `input` in pieces of `size`, and then closes.
pub(super) fn read(input: &[u8], size: usize) -> std::io::Result<Reading> {
    let (mut pieces, mut buffer) = (input.chunks(size), BytesMut::new());
    let (head, mut framing) = loop {
        match response_head(&mut buffer)? {
            Some(response) => break response,
            None => buffer.extend_from_slice(pieces.next().ok_or_else(closed_early)?),
        }
    };
    let mut body = Vec::new();
    while !framing.has_ended() {
        if let Some(piece) = framing.take(&mut buffer)? {
            body.extend_from_slice(&piece);
        } else if !framing.has_ended() {
            match pieces.next() {
                Some(piece) => buffer.extend_from_slice(piece),
                None => framing.close()?,
            }
        }
    }
    let (keeps_alive, surplus) = (framing.keeps_alive, buffer.len() + pieces.flatten().count());
    Ok(Reading { status: head.status, headers: head.headers(), body, keeps_alive, surplus })
}
