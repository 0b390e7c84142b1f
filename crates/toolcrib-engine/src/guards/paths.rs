//! The `home` and `private_files` guards, for the paths that a local server is given. Does blocking
//! I/O.

use std::path::{Path, PathBuf};

use toolcrib_policy::guard::{
    Finding, GitArea, MAX_PATHS, Targets, git_area, normal_names, path_readings,
};
use toolcrib_policy::is_private;

use super::home::folded;
use super::links::{LimitExceeded, is_hard_link_into};
use super::locator::{Locator, Reading};
use super::{Inspection, LocalServer};

/// No system opens a longer path.
pub(super) const MAX_PATH_BYTES: usize = 32 << 10;
/// The most findings that are reported. The approver sees the rest in the arguments.
const MAX_FINDINGS: usize = 10;

pub(super) fn inspect(call: &Inspection, server: &LocalServer, targets: &Targets) -> Vec<Finding> {
    let findings = || {
        let mut checker = PathChecker::new(call, server, targets)?;
        let mut findings = Vec::new();
        for path in &targets.paths {
            match checker.check(path)? {
                Some(home @ Finding::Home(_)) => return Ok(vec![home]),
                finding if findings.len() < MAX_FINDINGS => findings.extend(finding),
                _ => {}
            }
        }
        Ok(findings)
    };
    findings().unwrap_or_else(|LimitExceeded| vec![Finding::TooManyPaths])
}

struct PathChecker<'a> {
    call: &'a Inspection,
    is_read: bool,
    locator: Locator<'a>,
    /// The folded names of each of the gateway's own files, as configured and as they resolve.
    home_files: Vec<Vec<String>>,
}

impl<'a> PathChecker<'a> {
    fn new(
        call: &'a Inspection,
        server: &'a LocalServer,
        targets: &Targets,
    ) -> Result<Self, LimitExceeded> {
        if targets.paths.len() > MAX_PATHS {
            return Err(LimitExceeded);
        }
        let mut locator = Locator::new(server)?;
        locator.add_named_folders(targets.paths.iter())?;
        let mut home_files = Vec::new();
        for file in &call.snapshot.home.files {
            home_files.extend([folded(file), folded(&locator.real(file)?)]);
        }
        Ok(Self { call, is_read: call.is_read(), locator, home_files })
    }

    fn check(&mut self, argument: &str) -> Result<Option<Finding>, LimitExceeded> {
        let home = &self.call.snapshot.home;
        let mut finding = None;
        let (mut exists, mut has_home_name) = (false, false);
        for reading in path_readings(argument) {
            let names = normal_names(&reading);
            has_home_name |= home.has_file_named(&names);
            finding = finding.or_else(|| self.check_names(argument, &names, None));
            for path in self.locator.expanded(&reading) {
                for real_path in self.real_paths(&path, &mut exists)? {
                    let is_linked = |folder: &PathBuf| is_hard_link_into(&real_path, folder);
                    if self.is_in_home(&real_path) || home.files.first().is_some_and(is_linked) {
                        return Ok(Some(Finding::Home(self.call.display(argument))));
                    }
                    let real_path = real_path.to_string_lossy();
                    finding = finding.or_else(|| {
                        self.check_names(argument, &normal_names(&real_path), Some(&real_path))
                    });
                }
            }
        }
        let is_home = has_home_name && !exists;
        Ok(is_home.then(|| Finding::Home(self.call.display(argument))).or(finding))
    }

    /// Everything that `path` may resolve to, and the symbolic links that it passes through.
    fn real_paths(
        &mut self,
        path: &Path,
        exists: &mut bool,
    ) -> Result<Vec<PathBuf>, LimitExceeded> {
        let mut real_paths = Vec::new();
        for Reading { is_from_cwd, base, route } in self.locator.readings(path)? {
            // From a folder that is itself guarded, every word would count as a new file in it.
            let is_likely = path.is_absolute()
                || (is_from_cwd && path.to_string_lossy().contains(['.', '/']))
                || !(self.is_in_home(&base) || is_private(&normal_names(&base.to_string_lossy())));
            if is_likely || route.exists() {
                *exists |= route.exists();
                real_paths.extend(route.links.into_iter().chain([route.end]));
            }
        }
        real_paths.retain(|real_path| real_path.as_os_str().len() <= MAX_PATH_BYTES);
        Ok(real_paths)
    }

    fn is_in_home(&self, real_path: &Path) -> bool {
        let names = folded(real_path);
        self.home_files.iter().any(|file| names.starts_with(file))
    }

    fn check_names(&self, argument: &str, names: &[&str], target: Option<&str>) -> Option<Finding> {
        let length: usize = names.iter().map(|name| name.len() + 1).sum();
        if !self.call.tool.settings.guards.private_files || length > MAX_PATH_BYTES {
            return None;
        }
        let path = || self.call.display(argument);
        if is_private(names) {
            let target = target.map(|target| self.call.display(target));
            return Some(Finding::PrivateFile { path: path(), target });
        }
        let area = git_area(names).filter(|&area| area == GitArea::Objects || !self.is_read)?;
        Some(Finding::Git(path(), area))
    }
}
