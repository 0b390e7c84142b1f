//! The definitions of a shared store: a home's files, named by their paths in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub(crate) const CONFIG: &str = "toolcrib.toml";
pub(crate) const SECRETS: &str = "secrets.toml";
pub(crate) const TOOLSETS: &str = "toolsets/toolsets.json";
pub(crate) const TOOLS: &str = "tools";
/// No document, but it has an origin.
pub(crate) const STATE: &str = "state.db";
/// What the first home had under `[server]` for itself. Only a copy into a folder uses it.
pub(crate) const SERVER: &str = "server.toml";
/// JSON: for each document, and for `state.db`, the digests of the files that it was taken from.
pub(crate) const ORIGINS: &str = "origins.json";

/// Tells a document from a file, in messages.
const PREFIX: &str = "shared:";

pub(crate) type Documents = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    All,
    /// All but the workflows' earlier versions.
    Current,
    /// Those, and the earlier versions of the workflow with this id.
    WithHistoryOf(&'a str),
    /// Those whose names start with this.
    Named(&'a str),
}

/// What stands for a document where a file's path would.
pub(crate) fn place(name: &str) -> PathBuf {
    format!("{PREFIX}{name}").into()
}

pub(crate) fn name_at(place: &Path) -> String {
    let place = place.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    place.strip_prefix(PREFIX).unwrap_or(&place).to_owned()
}

/// A digest counts, since a weak secret can be guessed from one.
pub(super) fn may_hold_secrets(name: &str, body: &[u8]) -> bool {
    [SECRETS, ORIGINS].contains(&name) || String::from_utf8_lossy(body).contains("\"apiKeys\"")
}
