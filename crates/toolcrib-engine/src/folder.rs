//! A session's folder: which one it is, and how it enters a source's settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_json::Json;

use crate::GatewayHome;

/// How a setting names the folder of a session.
pub const SESSION_FOLDER: &str = "${session:folder}";
/// What [`SESSION_FOLDER`] expands to until a session is known. No argument, variable, path or
/// header can hold this character itself.
pub const FOLDER_PLACEHOLDER: &str = "\0";

pub fn with_folder(setting: &str, folder: &str) -> String {
    setting.replace(FOLDER_PLACEHOLDER, folder)
}

pub fn path_with_folder(path: &Path, folder: &str) -> PathBuf {
    path.to_str().map_or_else(|| path.to_owned(), |path| with_folder(path, folder).into())
}

/// Where each of a client's `roots` is on this machine, if it is.
pub(crate) fn root_paths(roots: Option<&Json>) -> impl Iterator<Item = Option<PathBuf>> + use<> {
    let path = |root: Json| {
        url::Url::parse(&root.get("uri")?.text()?)
            .ok()
            .filter(|url| url.scheme() == "file")?
            .to_file_path()
            .ok()
    };
    roots.and_then(Json::items).unwrap_or_default().into_iter().map(path)
}

/// Whether `folder` is narrow enough to allow writes in: it is not the user's home, nor above that,
/// nor a folder of the system's own.
pub(crate) fn is_narrow(folder: &Path) -> bool {
    const SYSTEM: [&str; 7] = ["/bin", "/boot", "/dev", "/etc", "/lib", "/proc", "/sys"];
    let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    folder.parent().is_some()
        && !home.is_some_and(|home| home.starts_with(folder))
        && !SYSTEM.iter().any(|system| folder.starts_with(system))
}

/// Whether `folder` is among those in the user's home where programs keep their settings.
pub(crate) fn holds_settings(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    let first = home.and_then(|home| folder.strip_prefix(home).ok()?.iter().next()?.to_str());
    first.is_some_and(|name| name.starts_with('.') || matches!(name, "Library" | "AppData" | "bin"))
}

impl GatewayHome {
    /// The first root, or else `start`. Does blocking I/O.
    pub fn session_folder(&self, roots: Option<&Json>, start: Option<&str>) -> Option<Arc<str>> {
        let first_root = root_paths(roots).next().flatten();
        first_root
            .into_iter()
            .chain(start.map(PathBuf::from))
            .find_map(|path| self.project_at(&path))
    }

    /// An app that has no project open starts its servers in `/` or in the user's home.
    fn project_at(&self, path: &Path) -> Option<Arc<str>> {
        let real = |path: &Path| dunce::canonicalize(path).ok();
        let folder = real(path).filter(|folder| path.is_absolute() && folder.is_dir())?;
        let is_user_home =
            std::env::home_dir().is_some_and(|home| real(&home).as_ref() == Some(&folder));
        let is_own =
            self.files.iter().filter_map(|file| real(file)).any(|own| folder.starts_with(own));
        let is_project = folder.parent().is_some() && !is_user_home && !is_own;
        folder.to_str().filter(|_| is_project).map(Into::into)
    }
}
