//! A node reads no shared definition from its own files, and writes none to them. So that a hand edit
//! there is not lost on anyone, it is reported for as long as it stands.

use std::collections::BTreeMap;
use std::path::Path;

use toolcrib_engine::{Problem, digest};

use super::Papers;
use super::own_files::{OwnFile, own_files};
use crate::config::{ServerSpec, node};
use crate::disk::Text;
use crate::stores::documents::{CONFIG, Documents, ORIGINS, SECRETS, TOOLSETS};

/// See [`ORIGINS`].
pub(super) type Origins = BTreeMap<String, Vec<String>>;

/// How many of a document's origins are remembered.
const MOST_ORIGINS: usize = 64;

pub(super) fn add_origin(origins: &mut Origins, name: &str, mark: Option<String>) {
    let marks = origins.entry(name.to_owned()).or_default();
    marks.retain(|known| Some(known) != mark.as_ref());
    marks.extend(mark);
    marks.drain(..marks.len().saturating_sub(MOST_ORIGINS));
}

pub(super) fn is_origin(origins: &Origins, name: &str, mark: &String) -> bool {
    origins.get(name).is_some_and(|marks| marks.contains(mark))
}

pub(super) fn origins(shared: &Documents) -> Origins {
    shared.get(ORIGINS).and_then(|it| serde_json::from_slice(it).ok()).unwrap_or_default()
}

/// Equal for two files that define the same. `None` for a config that shares nothing.
pub(super) fn mark(name: &str, body: &[u8]) -> Result<Option<String>, Problem> {
    let text = Text::decode(body.to_vec(), Path::new(name))?.clean;
    let meaning = if name == CONFIG { node::shared_meaning(&text)? } else { Some(text) };
    Ok(meaning.map(|meaning| digest(&[&meaning])))
}

/// The node's files that are neither what the store holds, nor what it took from a file. Blocks.
pub(super) fn find(papers: &Papers, server: &ServerSpec) -> Vec<Problem> {
    let Some(shared) = &papers.shared else { return Vec::new() };
    let origins = origins(shared);
    let files = match own_files(&papers.home, server, false) {
        Ok(files) => files,
        Err(problem) => return vec![problem],
    };
    let unreadable = Papers::in_files(&papers.home).config(None).err();
    let strays = files.iter().filter(|file| is_stray(file, shared, &origins)).map(report);
    unreadable.into_iter().chain(strays).collect()
}

fn is_stray(OwnFile { name, body, .. }: &OwnFile, shared: &Documents, origins: &Origins) -> bool {
    match mark(name, body) {
        Ok(None) => false,
        Ok(Some(own)) if is_origin(origins, name, &own) => false,
        Ok(own) => shared.get(name).is_none_or(|stored| mark(name, stored) != Ok(own)),
        // A config that cannot be read is reported as that.
        Err(_) => name != CONFIG,
    }
}

fn report(OwnFile { name, path, .. }: &OwnFile) -> Problem {
    let (what, hint) = match name.as_str() {
        CONFIG => (
            "this file's shared settings are",
            "`toolcrib config apply` makes them the shared config; or keep only [server] and [store] \
             here, and use `toolcrib config edit`",
        ),
        SECRETS => ("this file is", "store its values with `toolcrib secret set`, and delete it"),
        TOOLSETS => ("this file is", "bring it in with `toolcrib toolset import`, and delete it"),
        _ => ("this file is", "bring it in with `toolcrib workflow import`, and delete it"),
    };
    Problem::new(format!("{what} not in force: a node takes definitions from the shared store"))
        .hint(hint)
        .at(path, None)
}
