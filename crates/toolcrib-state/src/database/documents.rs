//! The definitions of a shared store: a home's files, named by their paths in it.

use std::collections::BTreeMap;

use crate::home::SECRETS;

/// What the first home had under `[server]` for itself. Only a copy into a folder uses it.
pub(crate) const SERVER: &str = "server.toml";
/// JSON: for each document, and for `state.db`, the digests of the files that it was taken from.
pub(crate) const ORIGINS: &str = "origins.json";

pub(crate) type Documents = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Copy)]
pub enum DocumentQuery<'a> {
    /// All but the workflows' earlier versions.
    Current,
    /// The current documents, and the earlier versions of the workflow with this id.
    WithHistoryOf(&'a str),
    /// Those whose names start with this, which may be empty.
    Prefix(&'a str),
}

/// Digests count as secrets, because a weak secret can be guessed from its digest.
pub(super) fn may_hold_secrets(name: &str, body: &[u8]) -> bool {
    [SECRETS, ORIGINS].contains(&name) || String::from_utf8_lossy(body).contains("\"apiKeys\"")
}
