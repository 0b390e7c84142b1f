//! Where a local server may take a path to lead. We cannot know how it interprets one, so this tries
//! every likely way, from every likely folder. Does blocking I/O.

use std::path::{Path, PathBuf};

use super::LocalServer;
use super::links::{LimitExceeded, Resolver, Route, normalised};

/// The most folders in one call's arguments. Its other paths are resolved against each.
const MAX_NAMED_FOLDERS: usize = 1000;

pub(super) struct Locator<'a> {
    server: &'a LocalServer,
    cwd: PathBuf,
    resolver: Resolver,
    /// The working folder first.
    bases: Vec<Base>,
}

/// A folder that a relative path may start from.
#[derive(PartialEq)]
struct Base {
    written: PathBuf,
    real: PathBuf,
}

/// One way to resolve a path.
pub(super) struct Reading {
    /// Whether it starts from the working folder.
    pub is_from_cwd: bool,
    pub base: PathBuf,
    pub route: Route,
}

impl<'a> Locator<'a> {
    pub(super) fn new(server: &'a LocalServer) -> Result<Self, LimitExceeded> {
        let cwd = server.cwd.as_deref().or(server.own_folder.as_deref());
        let cwd = std::path::absolute(cwd.unwrap_or(Path::new("."))).unwrap_or_default();
        let resolver = Resolver::new(cwd.clone());
        let mut locator = Self { server, cwd: cwd.clone(), resolver, bases: Vec::new() };
        locator.add_base(&cwd)?;
        for setting in &server.settings {
            locator.add_folder(setting.split_once('=').map_or(setting, |(_, value)| value))?;
        }
        Ok(locator)
    }

    /// One argument can be the base of another, as a git server's `repo_path` is.
    pub(super) fn add_named_folders<'p>(
        &mut self,
        paths: impl ExactSizeIterator<Item = &'p String>,
    ) -> Result<(), LimitExceeded> {
        let (max_bases, is_alone) = (self.bases.len() + MAX_NAMED_FOLDERS, paths.len() == 1);
        for path in paths.filter(|_| !is_alone) {
            self.add_folder(path)?;
            if self.bases.len() > max_bases {
                return Err(LimitExceeded);
            }
        }
        Ok(())
    }

    /// For a server that is known to start relative paths from these real folders.
    pub(super) fn start_from(&mut self, folders: impl Iterator<Item = PathBuf>) {
        self.bases = folders.map(|real| Base { written: real.clone(), real }).collect();
        self.bases.dedup();
    }

    /// For a server that is known to start them from its working folder or its first root. Without a
    /// root, one that `takes_settings` can also start from the first folder in its settings.
    pub(super) fn start_from_cwd_and(
        &mut self,
        root: Option<PathBuf>,
        takes_settings: bool,
    ) -> Result<(), LimitExceeded> {
        self.bases.truncate(1);
        let mut settings = self.server.settings.iter().flat_map(|setting| self.expanded(setting));
        let allowed = || settings.find(|path| takes_settings && self.cwd.join(path).is_dir());
        root.or_else(allowed).map_or(Ok(()), |folder| self.add_base(&self.cwd.join(folder)))
    }

    pub(super) fn real(&mut self, path: &Path) -> Result<PathBuf, LimitExceeded> {
        Ok(self.resolver.resolve(&self.cwd, path)?.end)
    }

    fn add_folder(&mut self, text: &str) -> Result<(), LimitExceeded> {
        let folders: Vec<_> = self.expanded(text).iter().map(|path| self.cwd.join(path)).collect();
        folders.iter().filter(|path| path.is_dir()).try_for_each(|folder| self.add_base(folder))
    }

    fn add_base(&mut self, folder: &Path) -> Result<(), LimitExceeded> {
        let base = Base { real: self.real(folder)?, written: normalised(folder) };
        if !self.bases.contains(&base) {
            self.bases.push(base);
        }
        Ok(())
    }

    /// `text` as it stands, and with a leading `~`, `~name` or variable for the user's home.
    pub(super) fn expanded(&self, text: &str) -> Vec<PathBuf> {
        let (first, rest) = text.split_once('/').unwrap_or((text, ""));
        let rest = rest.trim_start_matches('/');
        let mut paths = vec![PathBuf::from(text)];
        for home in &self.server.user_homes {
            if let Some(name) = first.strip_prefix('~') {
                paths.push(home.join(rest));
                paths.extend((!name.is_empty()).then(|| home.with_file_name(name).join(rest)));
            } else if matches!(first, "$HOME" | "${HOME}" | "%USERPROFILE%") {
                paths.push(home.join(rest));
            }
        }
        paths
    }

    pub(super) fn readings(&mut self, path: &Path) -> Result<Vec<Reading>, LimitExceeded> {
        let mut readings = Vec::new();
        let bases = self.bases.iter().take(if path.is_absolute() { 1 } else { usize::MAX });
        for (index, Base { written, real }) in bases.enumerate() {
            let reading = |route| Reading { is_from_cwd: index == 0, base: real.clone(), route };
            readings.push(reading(self.resolver.resolve(real, path)?));
            if path.iter().any(|name| name == "..") {
                let lexical = normalised(&written.join(path));
                readings.push(reading(self.resolver.resolve(real, &lexical)?));
            }
        }
        Ok(readings)
    }
}
