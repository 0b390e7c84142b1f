//! The files that a shared store's documents were taken from, so that a node can tell those from
//! ones that were edited since.

use std::collections::BTreeMap;
use std::path::Path;

use toolcrib_engine::{Problem, digest};

use super::files::{DefinitionFiles, Document};
use crate::config::node;
use crate::database::documents::ORIGINS;
use crate::home::CONFIG;
use crate::home::disk::{Access, Text};

/// See [`ORIGINS`].
pub(crate) type Origins = BTreeMap<String, Vec<String>>;

/// How many of a document's origins are remembered.
const MOST_ORIGINS: usize = 64;

pub(crate) fn add_origin(origins: &mut Origins, name: &str, mark: Option<String>) {
    let marks = origins.entry(name.to_owned()).or_default();
    marks.retain(|known| Some(known) != mark.as_ref());
    marks.extend(mark);
    marks.drain(..marks.len().saturating_sub(MOST_ORIGINS));
}

pub(crate) fn is_origin(origins: &Origins, name: &str, mark: &String) -> bool {
    origins.get(name).is_some_and(|marks| marks.contains(mark))
}

/// Those that cannot be read count as none.
pub(crate) fn read(files: &dyn DefinitionFiles) -> Origins {
    let text = files.text(&Document::named(ORIGINS, Access::OwnerOnly)).ok().flatten();
    text.and_then(|text| serde_json::from_str(&text.clean).ok()).unwrap_or_default()
}

/// Equal for two files that define the same. `None` for a config that shares nothing.
pub(crate) fn mark(name: &str, body: &[u8]) -> Result<Option<String>, Problem> {
    let text = Text::decode(body.to_vec(), Path::new(name))?.clean;
    let meaning = if name == CONFIG { node::shared_meaning(&text)? } else { Some(text) };
    Ok(meaning.map(|meaning| digest(&[&meaning])))
}
