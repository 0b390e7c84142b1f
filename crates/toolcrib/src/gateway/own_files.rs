//! The files in a home that a shared store has as documents.

use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use crate::config::ServerSpec;
use crate::disk;
use crate::home::Home;
use crate::problem::Problem;
use crate::stores::documents::{CONFIG, SECRETS, TOOLS, TOOLSETS};
use crate::stores::toolsets::backup_path;

/// A definition file in a home.
pub(super) struct OwnFile {
    /// That of its document.
    pub name: String,
    pub path: PathBuf,
    pub body: Vec<u8>,
}

/// `with_past` adds the backups and the workflows' earlier versions. Blocks.
pub(super) fn own_files(
    home: &Home,
    server: &ServerSpec,
    with_past: bool,
) -> Result<Vec<OwnFile>, Problem> {
    let toolsets = home.resolve(&server.toolsets_path)?;
    let at_home = |name: String| (home.path().join(&name), name);
    let mut wanted = Vec::from([CONFIG, SECRETS].map(|name| at_home(name.to_owned())));
    wanted.extend(with_past.then(|| (backup_path(&toolsets), format!("{TOOLSETS}.bak"))));
    wanted.push((toolsets, TOOLSETS.to_owned()));
    for id in names_in(&home.path().join(TOOLS))? {
        let mut names = vec!["workflow.json".to_owned()];
        if with_past {
            let versions = names_in(&home.path().join(TOOLS).join(&id).join(".history"))?;
            names.extend(versions.iter().map(|version| format!(".history/{version}")));
            names.push("workflow.json.deleted".to_owned());
        }
        wanted.extend(names.iter().map(|name| at_home(format!("{TOOLS}/{id}/{name}"))));
    }
    let read = |(path, name): (PathBuf, String)| {
        let body = if path.parent().is_some_and(Path::is_dir) {
            disk::read_bytes(&path)
        } else {
            Ok(None)
        };
        body.map(|body| Some(OwnFile { name, path, body: body? })).transpose()
    };
    wanted.into_iter().filter_map(read).collect()
}

/// Without the hidden ones.
fn names_in(folder: &Path) -> Result<Vec<String>, Problem> {
    let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    match fs::read_dir(folder)
        .and_then(|all| all.map(|it| it.map(name)).collect::<Result<Vec<_>, _>>())
    {
        Ok(names) => Ok(names.into_iter().filter(|name| !name.starts_with('.')).collect()),
        Err(error) if [NotFound, NotADirectory].contains(&error.kind()) => Ok(Vec::new()),
        Err(error) => Err(Problem::io("read", folder, &error)),
    }
}
