//! How a client's toolsets are presented to it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use toolcrib_engine::{Mode, Tool, View};
use toolcrib_policy::{Grant, Selection};

/// Receives the key of the toolset that the limit refused, and the keys of the active ones.
type LimitHook = Arc<dyn Fn(&str, &[&str]) + Send + Sync>;

/// Narrows which of the granted toolsets a client is offered. By default it narrows nothing.
#[derive(Clone, Default, derive_more::Debug)]
pub struct Exposure {
    /// If set, only these are offered.
    pub allowlist: Option<Vec<String>>,
    pub denylist: Vec<String>,
    /// How many may be active at once.
    pub max_active: Option<usize>,
    /// Called when that limit refuses one.
    #[debug(skip)]
    pub on_limit: Option<LimitHook>,
    /// `false` leaves the toolset's key out of tools' names.
    pub namespaced: Option<bool>,
}

impl Exposure {
    /// What both this and `outer` let through.
    #[must_use]
    pub fn within(self, outer: &Self) -> Self {
        let own =
            self.allowlist.map(|keys| keys.into_iter().filter(|key| outer.offers(key)).collect());
        Self {
            allowlist: own.or_else(|| outer.allowlist.clone()),
            denylist: [self.denylist, outer.denylist.clone()].concat(),
            max_active: self.max_active.into_iter().chain(outer.max_active).min(),
            on_limit: self.on_limit.or_else(|| outer.on_limit.clone()),
            namespaced: self.namespaced.or(outer.namespaced),
        }
    }

    /// Whether tools' names lack their toolset's key.
    pub fn has_bare_names(&self) -> bool {
        self.namespaced == Some(false)
    }

    pub fn active_limit(&self) -> usize {
        self.max_active.unwrap_or(usize::MAX)
    }

    /// Every key that it names.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.allowlist.iter().flatten().chain(&self.denylist)
    }

    /// Whether one more toolset may join `active`. A refusal is reported to the hook.
    pub fn has_room(&self, key: &str, active: &[Arc<Toolset>]) -> bool {
        let has_room = active.len() < self.active_limit();
        if let (false, Some(hook)) = (has_room, &self.on_limit) {
            hook(key, &active.iter().map(|toolset| toolset.key()).collect::<Vec<_>>());
        }
        has_room
    }

    fn offers(&self, key: &str) -> bool {
        let has = |keys: &Vec<String>| keys.iter().any(|listed| listed == key);
        self.allowlist.as_ref().is_none_or(has) && !has(&self.denylist)
    }
}

/// A toolset, as a model is told of it.
pub struct Toolset {
    pub selection: Arc<Selection>,
    pub name: String,
    pub description: String,
    /// The library's modules that it draws on.
    pub modules: Vec<String>,
    /// When a model should enable it.
    pub decision_criteria: Option<String>,
}

impl Toolset {
    /// What grants call it.
    pub fn key(&self) -> &str {
        self.selection.id()
    }
}

/// What one client is offered. The default offers nothing.
#[derive(Default)]
pub struct ClientListing {
    pub mode: Mode,
    /// The granted toolsets that `exposure` lets through.
    pub toolsets: Vec<Arc<Toolset>>,
    pub exposure: Exposure,
    /// What the server calls itself to this client, if not `toolcrib`.
    pub server_name: Option<String>,
}

impl ClientListing {
    /// Offers those of the `granted` toolsets that `exposure` lets through.
    pub fn new(
        mode: Mode,
        granted: impl IntoIterator<Item = Arc<Toolset>>,
        exposure: Exposure,
    ) -> Self {
        let (mut toolsets, mut keys) = (Vec::new(), HashSet::new());
        for toolset in granted.into_iter().filter(|toolset| exposure.offers(toolset.key())) {
            let is_new = keys.insert(toolset.key().to_owned());
            if is_new && (mode == Mode::Dynamic || exposure.has_room(toolset.key(), &toolsets)) {
                toolsets.push(toolset);
            }
        }
        Self { mode, toolsets, exposure, server_name: None }
    }

    /// The most that the client can ever call.
    pub fn grant(&self) -> Grant {
        let toolsets = self.toolsets.iter().filter(|_| self.exposure.active_limit() > 0);
        Grant::Toolsets(toolsets.map(|toolset| toolset.selection.clone()).collect())
    }

    /// The error, if names are bare and two tools of `toolsets` share one.
    pub fn name_conflict(&self, view: &View, toolsets: &[Arc<Toolset>]) -> Option<String> {
        if !self.exposure.has_bare_names() {
            return None;
        }
        let mut owners = HashMap::new();
        tools_in(view, toolsets).find_map(|(_, tool)| {
            let (name, owner) = (tool.id().name(), tool.id().source());
            let first = owners.insert(name, owner)?;
            Some(format!("the toolsets `{first}` and `{owner}` both have a tool `{name}`, and names are not namespaced"))
        })
    }
}

/// The model's tools in `view` that one of `toolsets` selects, with their advertised names.
pub(crate) fn tools_in<'a>(
    view: &'a View,
    toolsets: &[Arc<Toolset>],
) -> impl Iterator<Item = (&'a str, &'a Arc<Tool>)> {
    view.model_tools()
        .filter(|(_, tool)| toolsets.iter().any(|toolset| toolset.selection.contains(&tool.facts)))
}
