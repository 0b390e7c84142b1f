//! A node reads no shared definition from its own files, and writes none to them. So that a hand edit
//! there is not lost on anyone, it is reported for as long as it stands.

use toolcrib_engine::Problem;

use super::own_files::{OwnFile, own_files};
use crate::config::ServerSpec;
use crate::database::documents::Documents;
use crate::definitions::origins::{Origins, is_origin, mark};
use crate::definitions::{DefinitionFiles, HomeFiles};
use crate::home::{CONFIG, Home, SECRETS, TOOLSETS};

/// The node's files that are neither what the store holds, nor what it took from a file. Blocks.
pub(super) fn find(
    home: &Home,
    server: &ServerSpec,
    shared: &Documents,
    origins: &Origins,
) -> Vec<Problem> {
    let files = match own_files(home, server, false) {
        Ok(files) => files,
        Err(problem) => return vec![problem],
    };
    let unreadable = HomeFiles::on_disk(home).config(None).err();
    let drifted = files.iter().filter(|file| has_drifted(file, shared, origins)).map(report);
    unreadable.into_iter().chain(drifted).collect()
}

fn has_drifted(
    OwnFile { name, body, .. }: &OwnFile,
    shared: &Documents,
    origins: &Origins,
) -> bool {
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
