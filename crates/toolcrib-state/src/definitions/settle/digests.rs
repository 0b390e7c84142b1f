//! `settled.json`: the digest of each definition file as toolcrib last wrote or used it.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use sha2::{Digest, Sha256};
use toolcrib_engine::Problem;

use crate::home::{Home, disk};

/// By path, which is relative within the home, so that a home can move.
pub(super) type Digests = BTreeMap<String, String>;

pub(super) fn read(home: &Home) -> Digests {
    let bytes = std::fs::read(home.settled()).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

/// Best effort, with no fsync: a full disk must not stop a gateway from starting.
pub(super) fn write(home: &Home, digests: &Digests) {
    let write = || -> std::io::Result<()> {
        let mut temporary = disk::temp_file_beside(&home.settled())?;
        temporary.write_all(&serde_json::to_vec(digests)?)?;
        temporary.persist(home.settled())?;
        Ok(())
    };
    if *digests != read(home)
        && let Err(error) = write()
    {
        tracing::debug!("{} cannot be written: {error}", home.settled().display());
    }
}

pub(super) fn key(home: &Home, path: &Path) -> String {
    path.strip_prefix(home.path()).unwrap_or(path).to_string_lossy().into_owned()
}

pub(super) fn digest(content: &Result<Option<Vec<u8>>, Problem>) -> String {
    match content {
        Ok(Some(bytes)) => hex::encode(Sha256::digest(bytes)),
        Ok(None) => "missing".to_owned(),
        Err(_) => "unreadable".to_owned(),
    }
}
