//! How a client's toolsets are presented to it.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::View;
use toolcrib_policy::{Grant, Selection};

/// How tools are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// All granted tools are listed.
    #[default]
    Static,
    /// Meta-tools are listed, with which the model enables the toolsets that it needs.
    Dynamic,
    /// Only `search_tools` and `call_tool` are listed.
    Search,
}

type LimitHook = Arc<dyn Fn(&str, &[&str]) + Send + Sync>;

/// Narrows which of the granted toolsets a client is offered, and how many at once. By default it
/// narrows nothing.
#[derive(Clone, Default)]
pub struct ExposurePolicy {
    allowlist: Option<Vec<String>>,
    denylist: Vec<String>,
    max_active: Option<usize>,
    on_limit: Option<LimitHook>,
    namespaced: Option<bool>,
}

impl ExposurePolicy {
    /// A policy that narrows nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Offers only these toolsets. An empty list offers none.
    #[must_use]
    pub fn allowlist(self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allowlist: Some(keys.into_iter().map(Into::into).collect()), ..self }
    }

    /// Never offers these toolsets, even if the allowlist has them.
    #[must_use]
    pub fn denylist(self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { denylist: keys.into_iter().map(Into::into).collect(), ..self }
    }

    /// Refuses to activate more toolsets than this, and never evicts one. Outside dynamic mode the
    /// first so many of the grant are active.
    #[must_use]
    pub fn max_active_toolsets(self, most: usize) -> Self {
        Self { max_active: Some(most), ..self }
    }

    /// Called with the key that the limit refused, and those that are active.
    #[must_use]
    pub fn on_limit_exceeded(self, hook: impl Fn(&str, &[&str]) + Send + Sync + 'static) -> Self {
        Self { on_limit: Some(Arc::new(hook)), ..self }
    }

    /// Whether tools' names start with their toolset's key, as they do by default. Without that,
    /// two active tools of the same name are an error.
    #[must_use]
    pub fn namespace_tools_with_set_key(self, namespaced: bool) -> Self {
        Self { namespaced: Some(namespaced), ..self }
    }

    /// What both this policy and `outer` let through.
    pub(crate) fn within(self, outer: &Self) -> Self {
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

    pub(crate) fn has_bare_names(&self) -> bool {
        self.namespaced == Some(false)
    }

    pub(crate) fn denied(&self) -> &[String] {
        &self.denylist
    }

    pub(crate) fn most_active(&self) -> usize {
        self.max_active.unwrap_or(usize::MAX)
    }

    /// Every key that it names.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &String> {
        self.allowlist.iter().flatten().chain(&self.denylist)
    }

    /// Whether one more toolset may join `active`. A refusal is reported to the hook.
    pub(super) fn has_room(&self, key: &str, active: &[Arc<Shelf>]) -> bool {
        let has_room = active.len() < self.most_active();
        if let (false, Some(hook)) = (has_room, &self.on_limit) {
            hook(key, &active.iter().map(|shelf| shelf.key()).collect::<Vec<_>>());
        }
        has_room
    }

    fn offers(&self, key: &str) -> bool {
        let has = |keys: &Vec<String>| keys.iter().any(|listed| listed == key);
        self.allowlist.as_ref().is_none_or(has) && !has(&self.denylist)
    }
}

impl fmt::Debug for ExposurePolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("ExposurePolicy"))
            .field("allowlist", &self.allowlist)
            .field("denylist", &self.denylist)
            .field("max_active_toolsets", &self.max_active)
            .finish_non_exhaustive()
    }
}

/// A toolset, as a model is told of it.
pub(crate) struct Shelf {
    pub selection: Arc<Selection>,
    pub name: String,
    pub description: String,
    pub modules: Vec<String>,
    pub decision_criteria: Option<String>,
}

impl Shelf {
    pub(crate) fn key(&self) -> &str {
        self.selection.id()
    }
}

/// What one client is offered. The default offers nothing.
#[derive(Default)]
pub(crate) struct Menu {
    pub mode: Mode,
    /// Granted, and let through by the policy.
    pub shelves: Vec<Arc<Shelf>>,
    pub policy: ExposurePolicy,
    pub server_name: Option<String>,
}

impl Menu {
    pub(crate) fn new(
        mode: Mode,
        granted: impl IntoIterator<Item = Arc<Shelf>>,
        policy: ExposurePolicy,
    ) -> Self {
        let mut shelves: Vec<Arc<Shelf>> = Vec::new();
        for shelf in granted.into_iter().filter(|shelf| policy.offers(shelf.key())) {
            let is_new = shelves.iter().all(|known| known.key() != shelf.key());
            if is_new && (mode == Mode::Dynamic || policy.has_room(shelf.key(), &shelves)) {
                shelves.push(shelf);
            }
        }
        Self { mode, shelves, policy, server_name: None }
    }

    /// The most that the client can ever call.
    pub(crate) fn grant(&self) -> Grant {
        let shelves = self.shelves.iter().filter(|_| self.policy.most_active() > 0);
        Grant::Toolsets(shelves.map(|shelf| shelf.selection.clone()).collect())
    }

    /// The error, if names are bare and two tools on `shelves` share one.
    pub(crate) fn clash(&self, view: &View, shelves: &[Arc<Shelf>]) -> Option<String> {
        if !self.policy.has_bare_names() {
            return None;
        }
        let mut owners = HashMap::new();
        let tools = view.tools().into_iter().map(|(_, tool)| tool);
        tools.filter(|tool| shelves.iter().any(|shelf| shelf.selection.contains(&tool.facts))).find_map(|tool| {
            let (name, owner) = (tool.id().name(), tool.id().source());
            let first = owners.insert(name, owner)?;
            Some(format!("the toolsets `{first}` and `{owner}` both have a tool `{name}`, and names are not namespaced"))
        })
    }
}
