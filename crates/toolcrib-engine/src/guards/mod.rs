//! Runs the guards' checks that need a running gateway: its secrets, its address and the disk.
//! Policy decides what each finding leads to.

mod diffs;
mod footprint;
mod git;
mod home;
mod links;
mod locator;
mod paths;

use std::path::PathBuf;
use std::sync::Arc;

use toolcrib_json::Json;
use toolcrib_mcp_types::Workspace;
use toolcrib_policy::Effect;
use toolcrib_policy::guard::{Destination, Finding, MAX_HOSTS, Targets, Watchlist};

pub(crate) use self::diffs::without_private_diffs;
pub(crate) use self::footprint::{Footprint, footprint};
pub(crate) use self::git::with_commits_only;
pub use self::home::GatewayHome;
use crate::folder::root_paths;
use crate::{
    MASKED, Sharing, Snapshot, Tool, path_with_folder, truncate, visible_line, with_folder,
};

/// Where a source's tools run, which decides the guards that can apply.
#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    /// In this program: an application's own tools, and workflows, whose inner calls are guarded.
    InProcess,
    /// The file tools, which have their own boundary and never write a marker over a key.
    Files,
    /// In a process on this machine.
    Local(LocalServer),
    /// On the server with this origin.
    Remote(Option<Destination>),
}

impl Location {
    pub(crate) fn is_upstream(&self) -> bool {
        matches!(self, Self::Local(_) | Self::Remote(_))
    }
}

/// The folders against which a local server may resolve a relative path.
#[derive(Clone, Default, PartialEq, derive_more::Debug)]
pub struct LocalServer {
    /// Its working folder, if its settings name one.
    pub cwd: Option<PathBuf>,
    /// Its working folder otherwise, unless it starts in a session's. By default this process's.
    pub own_folder: Option<PathBuf>,
    /// What `~` may mean to it.
    pub user_homes: Vec<PathBuf>,
    /// Its arguments and variables, any of which may name a folder or hold a credential.
    #[debug(skip)]
    pub settings: Vec<String>,
}

impl LocalServer {
    /// As it runs for one session. A server may resolve a relative path against any of its roots.
    fn for_session(&self, Workspace { folder, roots }: &Workspace, sharing: Sharing) -> Self {
        let mut server = self.clone();
        if sharing == Sharing::Shared {
            return server;
        }
        if let Some(folder) = folder.as_deref().filter(|_| sharing == Sharing::PerSession) {
            server.cwd =
                Some(server.cwd.map_or(folder.into(), |cwd| path_with_folder(&cwd, folder)));
            for setting in &mut server.settings {
                *setting = with_folder(setting, folder);
            }
        }
        let roots = root_paths(roots.as_ref()).flatten();
        // The checker reads a setting as `NAME=VALUE`.
        server.settings.extend(roots.map(|root| format!("root={}", root.display())));
        server
    }
}

/// What the guards need to know about one call.
pub(crate) struct Inspection {
    pub snapshot: Arc<Snapshot>,
    pub tool: Arc<Tool>,
    pub arguments: Json,
    /// The enclosing workflows. The hosts and secrets that they declare trigger no guard.
    pub callers: Vec<Arc<Tool>>,
    pub listeners: Arc<Vec<Destination>>,
    /// The session's, if the source has a process of its own for it.
    pub workspace: Option<Workspace>,
    /// Whether it is about a resource that the source itself has offered.
    pub is_offered: bool,
}

impl Inspection {
    /// Does blocking I/O if [`needs_disk`](Self::needs_disk) is true.
    pub(crate) fn findings(&self, targets: &Targets) -> Vec<Finding> {
        let on_disk = match &self.tool.settings.location {
            Location::Local(server) if self.needs_disk(targets) => {
                let own = self
                    .workspace
                    .as_ref()
                    .map(|workspace| server.for_session(workspace, self.tool.settings.sharing));
                paths::inspect(self, own.as_ref().unwrap_or(server), targets)
            }
            _ => Vec::new(),
        };
        on_disk.into_iter().chain(self.in_text(targets)).collect()
    }

    /// Those that need no disk.
    pub(crate) fn in_text(&self, targets: &Targets) -> Vec<Finding> {
        self.served_file(targets)
            .into_iter()
            .chain(self.keys())
            .chain(self.hosts(targets))
            .collect()
    }

    pub(crate) fn needs_disk(&self, targets: &Targets) -> bool {
        matches!(self.tool.settings.location, Location::Local(_)) && !targets.paths.is_empty()
    }

    pub(crate) fn targets(&self) -> Targets {
        if !self.tool.settings.location.is_upstream() {
            return Targets::default();
        }
        let addresses = self.snapshot.home.addresses(&self.listeners);
        let ports: Vec<_> = addresses.filter_map(|address| address.port).collect();
        let watchlist = Watchlist { ports: &ports, contains: &|host| self.is_own_address(host) };
        Targets::of(&self.arguments, self.tool.labels(), &watchlist)
    }

    pub(crate) fn guards_files(&self) -> bool {
        let settings = &self.tool.settings;
        settings.guards.private_files && matches!(settings.location, Location::Local(_))
    }

    fn served_file(&self, targets: &Targets) -> Option<Finding> {
        let url = targets.served_file.as_ref().filter(|_| self.guards_files())?;
        Some(Finding::PrivateFile { path: self.display(url), target: None })
    }

    /// Masked before it is cut, so that no part of a secret is left.
    fn display(&self, path: &str) -> String {
        let path = self.snapshot.wide_mask().text(path);
        let start = truncate(&path, 300);
        visible_line(start) + if start.len() < path.len() { "…" } else { "" }
    }

    fn is_read(&self) -> bool {
        self.tool.effect_of_call(&self.arguments) == Effect::Read
    }

    fn keys(&self) -> impl Iterator<Item = Finding> {
        let settings = &self.tool.settings;
        let key = || {
            let declared = self.callers.iter().filter_map(|tool| tool.source.declared_secrets());
            let undeclared = declared.fold(self.arguments.clone(), |json, mask| mask.json(json));
            self.snapshot.wide_mask().kind_in(&undeclared).map(Finding::Key)
        };
        let marker = || {
            let may_overwrite = !self.is_read() && !matches!(settings.location, Location::Files);
            let mut scalars = self.arguments.scalars();
            (may_overwrite && scalars.any(|scalar| scalar.text().contains(MASKED)))
                .then_some(Finding::Marker)
        };
        settings.guards.keys.then(|| [key(), marker()]).into_iter().flatten().flatten()
    }

    fn hosts(&self, targets: &Targets) -> Vec<Finding> {
        let settings = &self.tool.settings;
        if let Some(own) = targets.destinations.iter().find(|host| self.is_own_address(host)) {
            return vec![Finding::OwnAddress(own.to_string())];
        }
        if !settings.guards.destinations || !self.tool.is_open_world || self.is_offered {
            return Vec::new();
        }
        // The operator chose the hosts in fixed arguments.
        let fixed =
            (!targets.destinations.is_empty() && !self.tool.shape.fixed.is_empty()).then(|| {
                let fixed = self.tool.shape.shown(&Json::EMPTY_OBJECT, None);
                Targets::of(&fixed, self.tool.labels(), &Watchlist::EMPTY).destinations
            });
        let is_known = |host: &Destination| {
            matches!(&settings.location, Location::Remote(Some(origin)) if origin == host)
                || fixed.as_ref().is_some_and(|fixed| fixed.contains(host))
                || self.callers.iter().any(|tool| tool.source.declares_host(host))
        };
        let mut findings = Vec::new();
        for host in targets.destinations.iter().take(MAX_HOSTS).filter(|host| !is_known(host)) {
            let finding = Finding::Host(host.to_string());
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
        findings.extend((targets.destinations.len() > MAX_HOSTS).then_some(Finding::TooManyHosts));
        findings
    }

    /// To a remote server, loopback is another machine.
    fn is_own_address(&self, host: &Destination) -> bool {
        matches!(self.tool.settings.location, Location::Local(_))
            && self.snapshot.home.is_at(host, &self.listeners)
    }
}
