//! The files that a shared store's documents were taken from, so that a node can tell those from
//! ones that were edited since.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use toolcrib_engine::{Problem, digest};

use super::files::{DefinitionFiles, Document};
use crate::config::node;
use crate::database::documents::ORIGINS;
use crate::home::CONFIG;
use crate::home::disk::{Access, Text};

/// How many of a document's origins are remembered.
const MAX_ORIGINS: usize = 64;

/// The contents of [`ORIGINS`].
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Origins(BTreeMap<String, Vec<String>>);

impl Origins {
    /// An unreadable list counts as empty.
    pub(crate) fn read(files: &dyn DefinitionFiles) -> Self {
        let text = files.text(&Document::named(ORIGINS, Access::OwnerOnly)).ok().flatten();
        text.and_then(|text| serde_json::from_str(&text.clean).ok()).unwrap_or_default()
    }

    pub(crate) fn add(&mut self, name: &str, fingerprint: Option<String>) {
        let fingerprints = self.0.entry(name.to_owned()).or_default();
        fingerprints.retain(|known| Some(known) != fingerprint.as_ref());
        fingerprints.extend(fingerprint);
        fingerprints.drain(..fingerprints.len().saturating_sub(MAX_ORIGINS));
    }

    pub(crate) fn contains(&self, name: &str, fingerprint: &String) -> bool {
        self.0.get(name).is_some_and(|fingerprints| fingerprints.contains(fingerprint))
    }
}

/// Equal for two files with the same meaning. `None` for a config with no shared settings.
pub(crate) fn fingerprint(name: &str, body: &[u8]) -> Result<Option<String>, Problem> {
    let text = Text::decode(body, Path::new(name))?.clean;
    let canonical = if name == CONFIG { node::canonical_shared(&text)? } else { Some(text) };
    Ok(canonical.map(|canonical| digest(&[&canonical])))
}
