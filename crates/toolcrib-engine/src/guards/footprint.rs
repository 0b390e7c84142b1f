//! The one folder that all of a call's paths stay inside, however its server resolves them. Does
//! blocking I/O.

use std::path::{Path, PathBuf};

use toolcrib_json::Json;
use toolcrib_mcp_types::Workspace;
use toolcrib_policy::guard::{MAX_PATHS, Targets, Watchlist, normal_names, path_readings};
use toolcrib_policy::{is_protected, texts_under};

use super::links::{LimitExceeded, Route, has_other_names};
use super::locator::Locator;
use super::{LocalServer, Location};
use crate::folder::is_narrow;
use crate::{Snapshot, Tool};

pub(crate) enum Footprint {
    /// The call names no path on this machine.
    None,
    /// The session's folder, if that will do. No path is a protected file.
    Inside(PathBuf),
    /// No folder is a safe bound for it.
    Unbounded,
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
        Location::Local(server) => {
            let server = server.for_session(workspace, tool.settings.sharing);
            (routes(tool, &server, arguments).ok(), None)
        }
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
    let folder = if let Some(session) = session.map(PathBuf::from) {
        // A session in one package of a repository gives a git server the whole repository.
        let takes_repository =
            tool.settings.profile.as_ref().is_some_and(|it| it.relative_to.is_some());
        let repository = takes_repository.then(|| repository_of(&session)).flatten();
        let root = root.filter(|root| !session.starts_with(root));
        [Some(session), repository, root].into_iter().flatten().find(holds_all)
    } else {
        let common = common_folder(&routes);
        let repository = common.as_deref().and_then(repository_of);
        [root, repository, common].into_iter().flatten().find(holds_all)
    };
    // A person opened the session's folder, and it may lie in an agent's own, as a worktree does.
    let opened = folder.as_deref().filter(|_| session.is_some()).and_then(Path::parent);
    let is_guarded = |path: &PathBuf| {
        let path = opened.and_then(|above| path.strip_prefix(above).ok()).unwrap_or(path);
        is_protected(&normal_names(&path.to_string_lossy()))
    };
    let is_ordinary = |Route { links, end, .. }: &Route| {
        !links.iter().chain([end]).any(is_guarded) && !has_other_names(end)
    };
    let is_bounded = routes.iter().all(is_ordinary);
    folder.filter(|_| is_bounded).map_or(Footprint::Unbounded, Footprint::Inside)
}

/// A profile knows which arguments are paths. Without one, whatever looks like a path counts.
fn routes(
    tool: &Tool,
    server: &LocalServer,
    arguments: &Json,
) -> Result<Vec<Route>, LimitExceeded> {
    let mut locator = Locator::new(server)?;
    let Some(profile) = &tool.settings.profile else {
        let nothing = Watchlist { ports: &[], contains: &|_| false };
        let paths = Targets::of(arguments, tool.labels(), &nothing).paths;
        locator.add_named_folders(paths.iter())?;
        return follow(&mut locator, paths.into_iter().collect());
    };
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

fn common_folder(routes: &[Route]) -> Option<PathBuf> {
    let first = &routes.first()?.end;
    let mut folders = first.ancestors().skip(usize::from(!first.is_dir()));
    let common = folders.find(|folder| routes.iter().all(|route| route.end.starts_with(folder)));
    common.map(Path::to_owned)
}

fn repository_of(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned)
}
