//! Lists a home's definition files, under the names that they have in a shared store.

use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use toolcrib_engine::Problem;
use toolcrib_workflow::{self as workflow, HISTORY};

use crate::config::ServerSpec;
use crate::home::{CONFIG, Home, SECRETS, TOOLS, TOOLSETS, disk};
use crate::toolsets::{BACKUP, SET_ASIDE, backup_path};

pub(super) struct LocalFile {
    /// Its document's name in a shared store.
    pub name: String,
    pub path: PathBuf,
    pub body: Vec<u8>,
}

/// `with_history` adds the earlier versions of toolsets and workflows. Blocks.
pub(super) fn local_files(
    home: &Home,
    server: &ServerSpec,
    with_history: bool,
) -> Result<Vec<LocalFile>, Problem> {
    let toolsets = home.resolve(&server.toolsets_path)?;
    let at_home = |name: String| (home.path().join(&name), name);
    let mut wanted = Vec::from([CONFIG, SECRETS].map(|name| at_home(name.to_owned())));
    if with_history {
        wanted.push((backup_path(&toolsets), format!("{TOOLSETS}.{BACKUP}")));
        wanted.extend(set_aside(&toolsets)?);
    }
    wanted.push((toolsets, TOOLSETS.to_owned()));
    for id in visible_in(&home.path().join(TOOLS))? {
        let mut names = vec![workflow::DEFINITION.to_owned()];
        if with_history {
            let versions = visible_in(&home.path().join(TOOLS).join(&id).join(HISTORY))?;
            names.extend(versions.iter().map(|version| format!("{HISTORY}/{version}")));
            names.push(workflow::DELETED.to_owned());
        }
        wanted.extend(names.iter().map(|name| at_home(format!("{TOOLS}/{id}/{name}"))));
    }
    let read = |(path, name): (PathBuf, String)| {
        disk::read_bytes(&path).map(|body| Some(LocalFile { name, path, body: body? })).transpose()
    };
    wanted.retain(|(path, _)| path.parent().is_some_and(Path::is_dir));
    wanted.into_iter().filter_map(read).collect()
}

/// The old toolset files that `toolset restore` has kept, each with its document's name.
fn set_aside(store: &Path) -> Result<Vec<(PathBuf, String)>, Problem> {
    let (Some(folder), Some(own)) = (store.parent(), store.file_name()) else {
        return Ok(Vec::new());
    };
    let start = format!("{}.{SET_ASIDE}", own.display());
    let place = |name: String| {
        Some((folder.join(&name), format!("{TOOLSETS}.{SET_ASIDE}{}", name.strip_prefix(&start)?)))
    };
    Ok(names_in(folder)?.into_iter().filter_map(place).collect())
}

fn visible_in(folder: &Path) -> Result<Vec<String>, Problem> {
    Ok(names_in(folder)?.into_iter().filter(|name| !name.starts_with('.')).collect())
}

fn names_in(folder: &Path) -> Result<Vec<String>, Problem> {
    let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    match fs::read_dir(folder).and_then(|all| all.map(|entry| entry.map(name)).collect()) {
        Ok(names) => Ok(names),
        Err(error) if [NotFound, NotADirectory].contains(&error.kind()) => Ok(Vec::new()),
        Err(error) => Err(Problem::io("read", folder, &error)),
    }
}
