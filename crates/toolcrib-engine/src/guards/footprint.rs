//! The one folder that all of a call's paths stay inside, however its server resolves them. Does
//! blocking I/O.

use std::collections::VecDeque;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use toolcrib_json::Json;
use toolcrib_mcp_types::Workspace;
use toolcrib_policy::guard::{MAX_PATHS, Targets, Watchlist, normal_names, path_readings};
use toolcrib_policy::{is_protected, texts_under};

use super::links::{LimitExceeded, Resolver, Route, has_other_names};
use super::locator::Locator;
use super::{LocalServer, Location};
use crate::folder::{holds_settings, is_narrow, root_paths};
use crate::{Sharing, Snapshot, Tool};

/// How far the protected files of a folder are searched for links.
const MAX_PROTECTED_ENTRIES: usize = 1000;
const MAX_PROTECTED_DEPTH: usize = 2;

pub(crate) enum Footprint {
    /// The call names no path on this machine.
    None,
    /// The session's folder, if that will do. No path is a protected file.
    Inside(PathBuf),
    /// No folder is a safe bound for it.
    Unbounded,
    /// It names a file that configures agents, hooks or CI.
    Protected,
    /// It would save a capture over a file that is none.
    Overwriting,
}

/// `arguments` are resolved.
pub(crate) fn footprint(
    snapshot: &Snapshot,
    tool: &Tool,
    arguments: &Json,
    workspace: &Workspace,
) -> Footprint {
    let session = workspace.folder.as_deref();
    let (routes, root) = match &tool.settings.location {
        Location::InProcess | Location::Remote(_) => return Footprint::None,
        Location::Local(server) => (routes(tool, server, workspace, arguments).ok(), None),
        Location::Files => {
            let root = tool.source.root(session.unwrap_or_default()).map(PathBuf::from);
            let path = arguments.get("path").and_then(|path| path.to::<String>().ok());
            let end = root.as_ref().zip(path).map(|(root, path)| root.join(path));
            (end.map(|end| vec![Route::to(end.components().collect())]), root)
        }
    };
    let Some(routes) = routes else { return Footprint::Unbounded };
    if routes.is_empty() {
        return Footprint::None;
    }
    let is_own = |folder: &Path| snapshot.home.files.iter().any(|own| folder.starts_with(own));
    let holds_all = |folder: &PathBuf| {
        is_narrow(folder)
            && !is_own(folder)
            && routes.iter().all(|route| route.end.starts_with(folder))
    };
    let Some(folder) = candidates(tool, workspace, root, &routes).into_iter().find(holds_all)
    else {
        return Footprint::Unbounded;
    };

    // A person opened the session's folder, and it may lie in an agent's own, as a worktree does.
    let opened = folder.parent().filter(|_| session.is_some());
    let targets = linked_from_protected(&folder);
    let is_guarded = |path: &PathBuf| {
        let inner = opened.and_then(|above| path.strip_prefix(above).ok()).unwrap_or(path);
        is_protected(&normal_names(&inner.to_string_lossy()))
            || targets.iter().any(|target| path.starts_with(target))
    };
    if routes.iter().any(|route| route.links.iter().chain([&route.end]).any(is_guarded)) {
        return Footprint::Protected;
    }
    let outputs = tool.settings.profile.as_ref().map_or(&[][..], |profile| &profile.outputs);
    let is_output = !texts_under(arguments, outputs).is_empty();
    if is_output && routes.iter().any(|route| is_work(&route.end)) {
        return Footprint::Overwriting;
    }
    let is_shared = routes.iter().any(|route| has_other_names(&route.end));
    if is_shared { Footprint::Unbounded } else { Footprint::Inside(folder) }
}

/// The folders that a scope can be for, in the order of preference. `root` is a file source's.
fn candidates(
    tool: &Tool,
    workspace: &Workspace,
    root: Option<PathBuf>,
    routes: &[Route],
) -> Vec<PathBuf> {
    let Some(session) = workspace.folder.as_deref().map(PathBuf::from) else {
        let common = common_folder(tool, routes).filter(|folder| !holds_settings(folder));
        let repository = common.as_deref().and_then(repository_of);
        return [root, repository, common].into_iter().flatten().collect();
    };
    // A session in one package of a repository gives a git server the whole repository.
    let takes_repository =
        tool.settings.profile.as_ref().is_some_and(|it| it.relative_to.is_some());
    let repository = takes_repository.then(|| repository_of(&session)).flatten();
    let roots =
        root_paths(workspace.roots.as_ref()).filter_map(|root| dunce::canonicalize(root?).ok());
    let others = roots.chain(root).filter(|other| !session.starts_with(other));
    [session.clone()].into_iter().chain(repository).chain(others).collect()
}

/// Where the links among `folder`'s protected files lead, such as a hook that is kept in `scripts`.
fn linked_from_protected(folder: &Path) -> Vec<PathBuf> {
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
    let is_named = |entry: &DirEntry| is_protected(&[&entry.file_name().to_string_lossy()]);
    let mut pending: VecDeque<_> =
        entries(folder).filter(is_named).map(|entry| (entry.path(), 0)).collect();
    let mut targets = Vec::new();
    for _ in 0..MAX_PROTECTED_ENTRIES {
        let Some((path, depth)) = pending.pop_front() else { break };
        if path.is_symlink() {
            targets.extend(
                Resolver::new(folder.into()).resolve(folder, &path).ok().map(|route| route.end),
            );
        } else if path.ends_with(".git") {
            pending.push_front((path.join("hooks"), depth + 1));
        } else if depth < MAX_PROTECTED_DEPTH {
            pending.extend(
                entries(&path).take(MAX_PROTECTED_ENTRIES).map(|entry| (entry.path(), depth + 1)),
            );
        }
    }
    targets.retain(|target| !folder.starts_with(target));
    targets
}

/// Whether a browser that saves a capture to `file` would overwrite something else.
fn is_work(file: &Path) -> bool {
    const CAPTURES: [&str; 6] = ["png", "jpg", "jpeg", "webp", "pdf", "webm"];
    file.is_file()
        && !file.iter().any(|name| name == ".playwright-mcp")
        && !file.extension().is_some_and(|end| CAPTURES.iter().any(|known| end == *known))
}

/// A profile knows which arguments are paths. Without one, whatever looks like a path counts.
fn routes(
    tool: &Tool,
    server: &LocalServer,
    workspace: &Workspace,
    arguments: &Json,
) -> Result<Vec<Route>, LimitExceeded> {
    let own = server.for_session(workspace, tool.settings.sharing);
    let mut locator = Locator::new(&own)?;
    let Some(profile) = &tool.settings.profile else {
        let mut paths = Targets::of(arguments, tool.labels(), &Watchlist::EMPTY).paths;
        // A closing tag has a slash.
        paths.retain(|text| !(text.starts_with('<') && text.ends_with('>')) || text.contains(".."));
        locator.add_named_folders(paths.iter())?;
        return follow(&mut locator, paths.into_iter().collect());
    };
    // Only a server of the session's own is given its roots.
    let roots = workspace.roots.as_ref().filter(|_| tool.settings.sharing != Sharing::Shared);
    let root = root_paths(roots).flatten().find(|root| root.is_dir());
    locator.start_from_cwd_and(root, profile.starts_in_allowed_folder)?;
    // What a container's folders are on this machine is not known.
    if own
        .settings
        .iter()
        .any(|setting| profile.images.iter().any(|image| is_image(setting, image)))
    {
        locator.start_from([PathBuf::from("/")].into_iter());
    }
    let (mut bases, mut others) = (Vec::new(), Vec::new());
    for (name, path) in texts_under(arguments, &profile.paths) {
        if profile.relative_to.as_deref() == Some(name) { &mut bases } else { &mut others }
            .push(path);
    }
    let mut routes = follow(&mut locator, bases)?;
    if !routes.is_empty() {
        locator.start_from(routes.iter().map(|route| route.end.clone()));
    }
    routes.extend(follow(&mut locator, others)?);
    Ok(routes)
}

fn is_image(setting: &str, image: &str) -> bool {
    setting.trim_start_matches("docker.io/").split([':', '@']).next() == Some(image)
}

fn follow(locator: &mut Locator<'_>, paths: Vec<String>) -> Result<Vec<Route>, LimitExceeded> {
    if paths.len() > MAX_PATHS {
        return Err(LimitExceeded);
    }
    let mut routes = Vec::new();
    for text in paths {
        // What follows the colon of a drive is no path of its own, as that of `REV:path` is.
        let is_on_drive = cfg!(windows) && Path::new(&text).is_absolute();
        for reading in
            path_readings(&text).iter().filter(|one| !(is_on_drive && one.starts_with(['/', '\\'])))
        {
            for path in locator.expanded(reading) {
                routes.extend(locator.readings(&path)?.into_iter().map(|reading| reading.route));
            }
        }
    }
    Ok(routes)
}

fn common_folder(tool: &Tool, routes: &[Route]) -> Option<PathBuf> {
    let first = &routes.first()?.end;
    let makes_folder = ["dir", "folder"].iter().any(|word| tool.id().name().contains(word));
    let mut folders = first.ancestors().skip(usize::from(!first.is_dir() && !makes_folder));
    let common = folders.find(|folder| routes.iter().all(|route| route.end.starts_with(folder)));
    common.map(Path::to_owned)
}

fn repository_of(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned)
}
