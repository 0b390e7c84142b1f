//! The `home` and `private_files` guards, for the paths that a local server is given. Nobody says how
//! a server reads one, so every likely reading is followed, from every likely folder. Blocks.

use std::path::{Path, PathBuf};

use toolcrib_policy::guard::{
    Finding, GitArea, MAX_PATHS, PathArgument, Targets, git_area, normal_names,
};
use toolcrib_policy::is_private;

use super::home::folded;
use super::links::{Exhausted, Follower, is_hard_link_into, normalised};
use super::{Inspection, LocalServer};
use crate::text::{truncate, visible_line};

/// No system opens a longer path.
pub(super) const MAX_PATH_BYTES: usize = 32 << 10;
/// That one call names, and that its other paths may start from.
const MAX_NAMED_FOLDERS: usize = 1000;
/// The person who is asked sees the rest in the arguments.
const MAX_FINDINGS: usize = 10;

pub(super) fn inspect(call: &Inspection, server: &LocalServer, targets: &Targets) -> Vec<Finding> {
    let findings = || {
        let (mut tracer, mut findings) = (Tracer::new(call, server, targets)?, Vec::new());
        for path in &targets.paths {
            match tracer.judge(path)? {
                Some(home @ Finding::Home(_)) => return Ok(vec![home]),
                finding if findings.len() < MAX_FINDINGS => findings.extend(finding),
                _ => {}
            }
        }
        Ok(findings)
    };
    findings().unwrap_or_else(|Exhausted| vec![Finding::TooManyPaths])
}

struct Tracer<'a> {
    call: &'a Inspection,
    server: &'a LocalServer,
    follower: Follower,
    /// The folded names of each of the gateway's own files, as configured and as they resolve.
    own: Vec<Vec<String>>,
    /// The working folder first.
    bases: Vec<Base>,
}

/// A folder that a relative path may start from.
#[derive(PartialEq)]
struct Base {
    written: PathBuf,
    real: PathBuf,
}

impl<'a> Tracer<'a> {
    fn new(
        call: &'a Inspection,
        server: &'a LocalServer,
        targets: &Targets,
    ) -> Result<Self, Exhausted> {
        if targets.paths.len() > MAX_PATHS {
            return Err(Exhausted);
        }
        let cwd = std::path::absolute(server.cwd.as_deref().unwrap_or(Path::new(".")))
            .unwrap_or_default();
        let follower = Follower::new(cwd.clone());
        let mut tracer = Self { call, server, follower, own: Vec::new(), bases: Vec::new() };
        for file in &call.snapshot.home.files {
            tracer.own.extend([folded(file), folded(&tracer.follower.follow(&cwd, file)?.end)]);
        }
        tracer.add_base(&cwd, &cwd)?;
        for setting in &server.settings {
            tracer.add_folder(&cwd, setting.split_once('=').map_or(setting, |(_, value)| value))?;
        }
        // As `repo_path` is for the files of a git server.
        let most = tracer.bases.len() + MAX_NAMED_FOLDERS;
        for PathArgument(path) in targets.paths.iter().filter(|_| targets.paths.len() > 1) {
            tracer.add_folder(&cwd, path)?;
            if tracer.bases.len() > most {
                return Err(Exhausted);
            }
        }
        Ok(tracer)
    }

    fn add_folder(&mut self, cwd: &Path, text: &str) -> Result<(), Exhausted> {
        let folders = self.expanded(text).into_iter().map(|path| cwd.join(path));
        folders.filter(|path| path.is_dir()).try_for_each(|folder| self.add_base(cwd, &folder))
    }

    fn add_base(&mut self, cwd: &Path, folder: &Path) -> Result<(), Exhausted> {
        let base =
            Base { real: self.follower.follow(cwd, folder)?.end, written: normalised(folder) };
        if !self.bases.contains(&base) {
            self.bases.push(base);
        }
        Ok(())
    }

    /// `text` as it stands, and with a leading `~`, `~name` or variable for the user's home.
    fn expanded(&self, text: &str) -> Vec<PathBuf> {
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

    fn judge(&mut self, argument: &PathArgument) -> Result<Option<Finding>, Exhausted> {
        let (home, mut finding) = (&self.call.snapshot.home, None);
        let (mut exists, mut is_named_like_own) = (false, false);
        for reading in argument.readings() {
            let names = normal_names(&reading);
            is_named_like_own |= home.has_file_named(&names);
            finding = finding.or_else(|| self.judge_names(argument, &names, None));
            for path in self.expanded(&reading) {
                for place in self.places(&path, &mut exists)? {
                    if self.is_own(&place)
                        || home.files.iter().take(1).any(|it| is_hard_link_into(&place, it))
                    {
                        return Ok(Some(Finding::Home(self.shown(&argument.0))));
                    }
                    let place = place.to_string_lossy();
                    finding = finding.or_else(|| {
                        self.judge_names(argument, &normal_names(&place), Some(&place))
                    });
                }
            }
        }
        Ok((is_named_like_own && !exists)
            .then(|| Finding::Home(self.shown(&argument.0)))
            .or(finding))
    }

    /// Where `path` may lead, and the links on its ways.
    fn places(&mut self, path: &Path, exists: &mut bool) -> Result<Vec<PathBuf>, Exhausted> {
        let mut places = Vec::new();
        let bases = self.bases.iter().take(if path.is_absolute() { 1 } else { usize::MAX });
        for (index, Base { written, real }) in bases.enumerate() {
            let mut routes = vec![self.follower.follow(real, path)?];
            if path.iter().any(|name| name == "..") {
                routes.push(self.follower.follow(real, &normalised(&written.join(path)))?);
            }
            // From a folder that is itself guarded, every word would count as a new file in it.
            let is_likely = path.is_absolute()
                || (index == 0 && path.to_string_lossy().contains(['.', '/']))
                || !(self.is_own(real) || is_private(&normal_names(&real.to_string_lossy())));
            for route in routes.into_iter().filter(|route| is_likely || route.exists()) {
                *exists |= route.exists();
                places.extend(route.links.into_iter().chain([route.end]));
            }
        }
        places.retain(|place| place.as_os_str().len() <= MAX_PATH_BYTES);
        Ok(places)
    }

    fn is_own(&self, place: &Path) -> bool {
        let names = folded(place);
        self.own.iter().any(|own| names.starts_with(own))
    }

    fn judge_names(
        &self,
        argument: &PathArgument,
        names: &[&str],
        target: Option<&str>,
    ) -> Option<Finding> {
        let length: usize = names.iter().map(|name| name.len() + 1).sum();
        if !self.call.tool.settings.guards.private_files || length > MAX_PATH_BYTES {
            return None;
        }
        let path = || self.shown(&argument.0);
        if is_private(names) {
            return Some(Finding::PrivateFile {
                path: path(),
                target: target.map(|it| self.shown(it)),
            });
        }
        let area =
            git_area(names).filter(|&area| area == GitArea::Objects || !self.call.is_read())?;
        Some(Finding::Git(path(), area))
    }

    /// Masked before it is cut, so that no part of a secret is left.
    fn shown(&self, path: &str) -> String {
        let path = self.call.snapshot.wide_mask().text(path);
        let start = truncate(&path, 300);
        visible_line(start) + if start.len() < path.len() { "…" } else { "" }
    }
}
