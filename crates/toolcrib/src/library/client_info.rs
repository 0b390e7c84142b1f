//! What a resolver is told of a request, and which parts of that it looked at.
//!
//! An answer can depend only on what was looked at. So the cache keys on exactly that, as HTTP's
//! `Vary` does, and needs no list of the headers that might hold a credential.

use std::collections::HashSet;
use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use toolcrib_engine::credentials::is_secret_name;

const CLIENT_ID: HeaderName = HeaderName::from_static("mcp-client-id");
/// A resolver that asks for more different headers than this is taken to read them all.
const MAX_NAMES: usize = 64;

/// A client, as one of its requests presents it.
///
/// Read it only while resolving. The answer also serves requests that differ in the headers which
/// had not been read by then.
#[derive(Clone, derive_more::Debug)]
pub struct ClientInfo {
    /// Apart from the headers, so that it is known whether an answer can rest on it.
    id: Option<Arc<str>>,
    /// They hold credentials.
    #[debug(skip)]
    headers: Arc<HeaderMap>,
    #[debug(skip)]
    reads: Arc<Mutex<HeadersRead>>,
}

impl ClientInfo {
    /// A client that sent `headers`, for testing a resolver.
    pub fn new(headers: &HeaderMap) -> Self {
        let kept = headers.iter().filter(|&(name, _)| name != CLIENT_ID && !is_transport(name));
        Self {
            id: claimed_id(headers).map(Into::into),
            headers: Arc::new(kept.map(|(name, value)| (name.clone(), value.clone())).collect()),
            reads: Arc::default(),
        }
    }

    /// The `mcp-client-id` that it sent. Anyone can send any.
    pub fn id(&self) -> Option<&str> {
        self.reads.lock().id = true;
        self.id.as_deref()
    }

    /// The token in `Authorization: Bearer`.
    pub fn bearer_token(&self) -> Option<&str> {
        toolcrib_serve::after_bearer(self.header(AUTHORIZATION.as_str())?)
    }

    /// One header, if it was sent once and is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        let name = HeaderName::try_from(name).ok()?;
        if name == CLIENT_ID {
            return self.id();
        }
        let value = only(&self.headers, &name);
        self.reads.lock().add(name);
        value
    }

    /// All headers, except the [id](Self::id) and those of the transport that differ between a
    /// client's requests. The answer is then cached under all of them, so prefer
    /// [`header`](Self::header) where a proxy adds one such as a request id.
    pub fn headers(&self) -> &HeaderMap {
        self.reads.lock().all = true;
        &self.headers
    }

    pub(super) fn reads(&self) -> HeadersRead {
        self.reads.lock().clone()
    }
}

pub(super) fn claimed_id(headers: &HeaderMap) -> Option<&str> {
    only(headers, &CLIENT_ID)
}

fn only<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    let value = std::str::from_utf8(values.next()?.as_bytes()).ok()?.trim();
    (values.next().is_none() && !value.is_empty()).then_some(value)
}

fn is_transport(name: &HeaderName) -> bool {
    let name = name.as_str();
    ["accept", "content-", "mcp-param-", "sec-fetch-"].iter().any(|start| name.starts_with(start))
        || matches!(
            name,
            "mcp-session-id"
                | "mcp-protocol-version"
                | "mcp-method"
                | "mcp-name"
                | "last-event-id"
                | "connection"
                | "transfer-encoding"
                | "cache-control"
                | "pragma"
                | "traceparent"
                | "tracestate"
                | "baggage"
        )
}

/// The headers that were looked at, whether or not they were there.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct HeadersRead {
    id: bool,
    names: HashSet<HeaderName>,
    all: bool,
}

impl HeadersRead {
    fn add(&mut self, name: HeaderName) {
        if self.names.len() < MAX_NAMES {
            self.names.insert(name);
        } else {
            self.all |= !self.names.contains(&name);
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.all |= other.all;
        other.names.iter().cloned().for_each(|name| self.add(name));
    }

    pub(super) fn has(&self, name: &HeaderName) -> bool {
        !is_transport(name) && (self.all || self.names.contains(name))
    }

    pub(super) fn has_id(&self) -> bool {
        self.id
    }

    /// Whether the id was looked at, and no credential was both asked for by name and sent. A look
    /// at `User-Agent`, or at all headers for a log, proves nothing about a client.
    pub(super) fn rests_on_id_alone(&self, headers: &HeaderMap) -> bool {
        let is_proof = |name: &HeaderName| self.names.contains(name) && is_credential(name);
        self.id && claimed_id(headers).is_some() && !headers.keys().any(is_proof)
    }
}

pub(super) fn is_credential(name: &HeaderName) -> bool {
    let name = name.as_str();
    let words = ["assertion", "cert", "jwt", "session", "signature"];
    is_secret_name(name) || words.iter().any(|word| name.contains(word))
}

/// Identifies the id, `Authorization` and the other headers that `counts`.
pub(super) fn fingerprint(headers: &HeaderMap, counts: impl Fn(&HeaderName) -> bool) -> [u8; 32] {
    let is_kept = |name: &&HeaderName| *name == CLIENT_ID || *name == AUTHORIZATION || counts(name);
    let mut names: Vec<_> = headers.keys().filter(is_kept).collect();
    names.sort_unstable_by_key(|name| name.as_str());
    let mut hasher = Sha256::new();
    for name in names {
        for value in headers.get_all(name) {
            for part in [name.as_str().as_bytes(), b":", value.as_bytes(), b"\n"] {
                hasher.update(part);
            }
        }
    }
    hasher.finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn asking_for_more_than_64_headers_counts_as_reading_all() {
        for (count, reads_all) in [(64, false), (65, true)] {
            let client = ClientInfo::new(&HeaderMap::new());
            assert!((0..count).all(|number| client.header(&format!("x-{number}")).is_none()));
            assert_eq!(client.reads().has(&HeaderName::from_static("x-other")), reads_all);
        }
    }
}
