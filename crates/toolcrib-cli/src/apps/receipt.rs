//! What the home records of each connected app.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolcrib_engine::Problem;
use toolcrib_gateway::import::{App, Scope, real_path};
use toolcrib_state::home::disk::Access;
use toolcrib_state::home::{Home, disk};

use super::edit::Change;
use super::own_entry::PROJECT_VARIABLE;
use super::work_tree::work_tree_of;

/// The newest format of receipts that this build reads.
pub(super) const VERSION: u32 = 1;

/// `connections/APP.json`, or `APP@PROJECT.json`. It holds the removed entries, including their
/// credentials.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Receipt {
    pub version: u32,
    pub client: String,
    pub file: PathBuf,
    /// The keys that lead to the entry, if the app's section is not at the top.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<Vec<String>>,
    /// The project outside which the token is not given out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// The file did not exist.
    pub is_new_file: bool,
    /// The client's token, if it must not be in the entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// With the digest, this shows whether the entry's token is still the client's.
    pub token_issued_at_ms: Option<i64>,
    pub token_digest: String,
    /// Oldest first.
    pub changes: Vec<Change>,
}

impl Receipt {
    pub(super) fn load(home: &Home, scope: &Scope) -> Result<Option<Self>, Problem> {
        Self::read(&path_of(home, scope))
    }

    fn read(path: &Path) -> Result<Option<Self>, Problem> {
        let Some(text) = disk::read(path)? else { return Ok(None) };
        let receipt = serde_json::from_str(&text.clean).ok();
        let Some(receipt) = receipt.filter(|read: &Self| read.version <= VERSION) else {
            let damaged = "this record of a connection is damaged, or from a newer toolcrib";
            let hint =
                "upgrade toolcrib, or restore the app's config from `backups` and delete this";
            return Err(Problem::new(damaged).hint(hint).at(path, None));
        };
        Ok(Some(receipt))
    }

    pub(super) fn save(&self, home: &Home, scope: &Scope) -> Result<(), Problem> {
        let path = path_of(home, scope);
        let bytes = serde_json::to_vec_pretty(self)
            .map_err(|error| Problem::io("write", &path, &error.into()))?;
        write_private(&path, &bytes)
    }
}

/// An app that is connected for one project.
#[derive(Serialize)]
pub(crate) struct ConnectedProject {
    pub app: App,
    pub folder: PathBuf,
    pub client: String,
}

pub(crate) fn connected_projects(home: &Home) -> Result<Vec<ConnectedProject>, Problem> {
    let files = home.path().join("connections").read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = files.map(|file| file.path()).collect();
    paths.sort();
    let mut projects = Vec::new();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|ending| ending == "json"))
    {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        if let Some(app) = App::of_client(&name).filter(|app| app.id() != name)
            && let Some(Receipt { client, folder: Some(folder), .. }) = Receipt::read(path)?
        {
            projects.push(ConnectedProject { app, folder, client });
        }
    }
    Ok(projects)
}

/// The token for an entry that has none in it, if that entry is started where it belongs.
pub(crate) fn kept_token(home: &Home, app: App, is_for_project: bool) -> Result<String, Problem> {
    let stated = std::env::var_os(PROJECT_VARIABLE).map(PathBuf::from);
    let here = match stated.filter(|folder| folder.is_absolute()) {
        Some(folder) => real_path(&folder),
        None => real_path(Path::new(".")),
    };
    // A project's servers are bound to its folder, so they would edit the wrong work tree.
    let top = work_tree_of(&here).unwrap_or_default();
    let folders: Vec<_> = here.ancestors().filter(|folder| folder.starts_with(&top)).collect();
    let mut projects: Vec<_> = folders.iter().map(|folder| Some(folder.to_path_buf())).collect();
    if !is_for_project {
        projects = vec![None];
    }
    for project in projects {
        if let Some(receipt) = Receipt::load(home, &Scope::new(app, project))?
            && receipt.folder.is_none_or(|folder| folders.contains(&folder.as_path()))
            && let Some(token) = receipt.token
        {
            return Ok(token);
        }
    }
    let config = app.project_config(Path::new("")).unwrap_or_default();
    let (title, home, here) = (app.title(), home.path().display(), here.display());
    let command = format!("toolcrib connect {}", app.id());
    Err(Problem::new(format!("{title} is not connected for {here}: {home} has no token for it"))
        .hint(if is_for_project {
            format!(
                "each checkout and git work tree is a project of its own; \
                 in its folder, run `toolcrib import {}` and `{command} --project`",
                config.display()
            )
        } else {
            format!("this entry was written for another folder or machine; remove it, and run `{command}`")
        }))
}

pub(super) fn path_of(home: &Home, scope: &Scope) -> PathBuf {
    home.path().join("connections").join(format!("{}.json", scope.name()))
}

/// Also keeps git out of the file's folder, since the home may be inside a work tree.
pub(super) fn write_private(path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    disk::write(&path.with_file_name(".gitignore"), b"*\n", Access::OwnerOnly)?;
    disk::write(path, bytes, Access::OwnerOnly)
}

pub(super) fn remove(path: &Path) -> Result<(), Problem> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(Problem::io("remove", path, &error))
        }
        _ => Ok(()),
    }
}
