//! A node ignores its own copies of the shared definitions. Hand edits to them are reported as
//! drift, so that nobody thinks that they are in force.

use toolcrib_engine::Problem;

use super::local_files::{LocalFile, local_files};
use crate::config::ServerSpec;
use crate::database::documents::Documents;
use crate::definitions::origins::{Origins, fingerprint};
use crate::definitions::{DefinitionFiles, HomeFiles};
use crate::home::{CONFIG, Home, SECRETS, TOOLSETS};

/// Reports the node's files that match neither the store nor a file that it was filled from.
/// Blocks.
pub(super) fn find(
    home: &Home,
    server: &ServerSpec,
    shared: &Documents,
    origins: &Origins,
) -> Vec<Problem> {
    let files = match local_files(home, server, false) {
        Ok(files) => files,
        Err(problem) => return vec![problem],
    };
    let unreadable = HomeFiles::on_disk(home).config(None).err();
    let drifted = files.iter().filter(|file| has_drifted(file, shared, origins)).map(report);
    unreadable.into_iter().chain(drifted).collect()
}

fn has_drifted(file: &LocalFile, shared: &Documents, origins: &Origins) -> bool {
    let LocalFile { name, body, .. } = file;
    match fingerprint(name, body) {
        Ok(None) => false,
        Ok(Some(own)) if origins.contains(name, &own) => false,
        Ok(own) => shared.get(name).is_none_or(|stored| fingerprint(name, stored) != Ok(own)),
        // An unreadable config is reported separately.
        Err(_) => name != CONFIG,
    }
}

fn report(LocalFile { name, path, .. }: &LocalFile) -> Problem {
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
