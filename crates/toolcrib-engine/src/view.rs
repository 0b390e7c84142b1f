//! The catalog as one grant sees it. Clients with the same grant and naming share one view, and
//! each part of it is prepared when first needed. It holds no copy of names or definitions.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolcrib_json::{Json, List};
use toolcrib_policy::{Grant, Rule, ToolId};
use toolcrib_shares::{step_aside, weigh};

use crate::apps::{Apps, for_views_only, is_listable_name};
use crate::catalog::{Adapter, Part, adapted};
use crate::search::Corpus;
use crate::{Catalog, Mask, Naming, Tool};

/// How tools are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// All granted tools are listed.
    #[default]
    Static,
    /// Meta-tools are listed, with which the model enables the toolsets that it needs.
    Dynamic,
    /// Only `search_tools` and `call_tool` are listed.
    Search,
}

/// The tools of one grant, under their advertised names.
pub struct View {
    pub(crate) catalog: Catalog,
    mask: Arc<Mask>,
    grant: Grant,
    naming: Naming,
    /// The one client that it is for, if that is an exception to some tool's audience.
    owner: Option<Arc<str>>,
    /// The rules that block its clients' calls whatever the arguments.
    blocks: Vec<Arc<Rule>>,
    cache: Cache,
}

#[derive(Default)]
struct Cache {
    /// The sources in which `blocks` leave something to call.
    usable_sources: OnceLock<HashSet<String>>,
    apps: OnceLock<Apps>,
    sources: OnceLock<Vec<Arc<Tool>>>,
    own_names: OnceLock<OwnNames>,
    list: OnceLock<List>,
    adapted_list: OnceLock<List>,
    signature: OnceLock<u64>,
}

/// What a view calls the tools whose names are contested in the catalog.
#[derive(Default)]
struct OwnNames {
    tools: HashMap<String, Arc<Tool>>,
    names: HashMap<ToolId, String>,
}

impl View {
    pub(crate) fn new(
        catalog: Catalog,
        mask: Arc<Mask>,
        grant: Grant,
        naming: Naming,
        owner: Option<Arc<str>>,
        blocks: Vec<Arc<Rule>>,
    ) -> Self {
        Self { catalog, mask, grant, naming, owner, blocks, cache: Cache::default() }
    }

    /// The same with another grant.
    #[must_use]
    pub fn with_grant(&self, grant: Grant) -> Self {
        let Self { catalog, mask, naming, owner, blocks, .. } = self;
        Self::new(catalog.clone(), mask.clone(), grant, *naming, owner.clone(), blocks.clone())
    }

    /// Whether both would show the same under one grant.
    pub fn has_same_basis(&self, other: &Self) -> bool {
        self.catalog.is_same_as(&other.catalog)
            && Arc::ptr_eq(&self.mask, &other.mask)
            && (self.naming, &self.owner) == (other.naming, &other.owner)
            && self.blocked_tools().eq(other.blocked_tools())
    }

    fn blocked_tools(&self) -> impl Iterator<Item = &[String]> {
        self.blocks.iter().map(|rule| rule.spec().tools.as_slice())
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.grant.is_same_as(&other.grant) && self.has_same_basis(other)
    }

    /// The granted tool with this advertised name or id, or else the one that a view means by it.
    pub fn find(&self, name: &str) -> Option<&Arc<Tool>> {
        let by_id =
            || self.catalog.get(name).filter(|tool| self.holds(tool) && !tool.id().is_stand_in());
        let for_view = || match self.app_tools_named(name) {
            [tool] => Some(tool),
            _ => None,
        };
        self.advertised_as(name).or_else(by_id).or_else(for_view)
    }

    /// The tools that a view may mean by `name`, since it knows only its server's own names.
    pub fn app_tools_named(&self, name: &str) -> &[Arc<Tool>] {
        self.apps().tools_named(name)
    }

    /// The stand-ins of the sources whose granted tools have a view at `uri`, and their URI for it.
    pub fn view_sources(&self, uri: &str) -> (Vec<&Arc<Tool>>, String) {
        let (sources, own) = self.apps().sources_of(uri);
        let stand_in = |source| self.catalog.get(ToolId::new(source, ToolId::RESOURCES).as_str());
        (sources.into_iter().filter_map(stand_in).collect(), own)
    }

    /// Whether a granted tool of the source of the stand-in `id` has a view at that source's `uri`.
    pub(crate) fn has_view(&self, id: &str, uri: &str) -> bool {
        let source = self.catalog.get(id).filter(|tool| tool.id().name() == ToolId::RESOURCES);
        source.is_some_and(|stand_in| self.apps().has_view(stand_in.id().source(), uri))
    }

    /// What is listed besides for a client that shows views, of the tools that `is_offered` picks.
    /// Such a client passes on only the calls of tools that it finds in the list.
    pub fn app_definitions(&self, is_offered: impl Fn(&Tool) -> bool) -> Vec<Json> {
        if self.apps().is_empty() {
            return Vec::new();
        }
        let for_views = |(name, tool): (&str, &Arc<Tool>)| {
            let own = tool.id().name();
            let goes_by_own = is_listable_name(own)
                && self.app_tools_named(own).iter().any(|named| Arc::ptr_eq(named, tool))
                && self.find(own).is_some_and(|found| Arc::ptr_eq(found, tool));
            let listed = if goes_by_own { own } else { name };
            let is_missing = tool.app.is_for_views && (!tool.app.is_for_model || listed != name);
            is_missing.then(|| for_views_only(&self.definition(listed, tool)))
        };
        self.tools()
            .into_iter()
            .filter(|(_, tool)| is_offered(tool))
            .filter_map(for_views)
            .collect()
    }

    fn apps(&self) -> &Apps {
        self.cache.apps.get_or_init(|| {
            let tools =
                self.catalog.parts().filter(|part| part.has_apps).flat_map(|part| &part.tools);
            Apps::among(tools.filter(|tool| self.holds(tool)))
        })
    }

    /// One granted tool or stand-in for each source.
    pub fn sources(&self) -> &[Arc<Tool>] {
        self.cache.sources.get_or_init(|| self.first_usable(|_| true).cloned().collect())
    }

    /// The granted stand-in with this id.
    pub fn stand_in(&self, id: &str) -> Option<&Arc<Tool>> {
        self.catalog.get(id).filter(|tool| self.holds(tool) && tool.id().is_stand_in())
    }

    /// The granted stand-ins with this name, one for each source that has prompts, or resources.
    pub fn stand_ins(&self, name: &'static str) -> impl Iterator<Item = &Arc<Tool>> {
        let all = self.catalog.parts().filter_map(move |part| part.stand_in(name));
        all.filter(|tool| self.holds(tool))
    }

    /// Of each source, the first tool or stand-in that `is_wanted` and is not restricted.
    pub(crate) fn first_usable(
        &self,
        is_wanted: impl Fn(&Tool) -> bool,
    ) -> impl Iterator<Item = &Arc<Tool>> {
        let fits = move |tool: &Tool| {
            tool.facts.restriction.is_none() && self.holds(tool) && is_wanted(tool)
        };
        self.catalog.parts().filter_map(move |part| part.tools.iter().find(|tool| fits(tool)))
    }

    /// The names to advertise prompts under, each given with its source's stand-in.
    pub fn prompt_names(&self, prompts: &[(&Tool, &str)]) -> Vec<String> {
        let ids: Vec<_> =
            prompts.iter().map(|(tool, name)| ToolId::new(tool.id().source(), name)).collect();
        let prefixes = prompts.iter().map(|(tool, _)| tool.settings.prefix);
        self.naming.assign(&ids.iter().zip(prefixes).collect::<Vec<_>>(), |_| false)
    }

    /// Whether `tool` is granted and exists for its clients, even if it is restricted for now.
    pub fn holds(&self, tool: &Tool) -> bool {
        self.grant.covers(&tool.facts) && tool.audience.includes(self.owner.as_deref())
    }

    /// Whether rules block every granted tool of `tool`'s source. Its descriptions are then hidden.
    fn is_source_blocked(&self, tool: &Tool) -> bool {
        let usable = || {
            let is_blocked =
                |tool: &Tool| self.blocks.iter().any(|rule| rule.matches_tool(&tool.facts));
            let unblocked = self.first_usable(|tool| !is_blocked(tool));
            unblocked.map(|tool| tool.id().source().to_owned()).collect()
        };
        !self.blocks.is_empty()
            && tool.settings.location.is_upstream()
            && !self.cache.usable_sources.get_or_init(usable).contains(tool.id().source())
    }

    /// The tools that are listed, with their advertised names, in the order of their ids.
    pub fn tools(&self) -> Vec<(&str, &Arc<Tool>)> {
        let listed = self.catalog.tools().filter(|tool| self.lists(tool));
        listed.map(|tool| (self.name_of(tool), tool)).collect()
    }

    fn lists(&self, tool: &Tool) -> bool {
        tool.facts.restriction.is_none() && !tool.id().is_stand_in() && self.holds(tool)
    }

    /// Those of them that a model may see.
    pub fn model_tools(&self) -> impl Iterator<Item = (&str, &Arc<Tool>)> {
        self.tools().into_iter().filter(|(_, tool)| tool.app.is_for_model)
    }

    /// The definition that is listed for `tool` under `name`.
    pub fn definition(&self, name: &str, tool: &Tool) -> Json {
        if self.is_source_blocked(tool) {
            let description = "A rule blocks this tool, and every other of its source.";
            return json!({"name": name, "description": description, "inputSchema": {"type": "object"}})
                .into();
        }
        let mut definition = tool.listed(name, &self.mask);
        self.apps().qualify_view(tool, &mut definition);
        definition.into()
    }

    /// The definitions that answer `tools/list`.
    pub async fn list(&self, adapter: Adapter) -> &List {
        let cached = if adapter.is_some() { &self.cache.adapted_list } else { &self.cache.list };
        if cached.get().is_none() {
            weigh(self.catalog.bytes()).await;
        }
        cached.get_or_init(|| self.make_list(adapter))
    }

    fn make_list(&self, adapter: Adapter) -> List {
        let mut list = List::default();
        for part in self.catalog.parts() {
            let shared = LazyCell::new(|| part.definitions(self.naming, &self.mask, adapter));
            for (place, tool) in self.model_tools_in(part) {
                let name = self.name_of(tool);
                let is_usual = name == &**tool.usual_name(self.naming)
                    && tool.app.view.is_none()
                    && !self.is_source_blocked(tool);
                if is_usual {
                    list.push_shared(&shared, place);
                } else {
                    list.extend([adapted(self.definition(name, tool), adapter)]);
                }
            }
        }
        list
    }

    /// The listed tools that best match `query`, best first. Tools outside the view do not affect
    /// the ranking.
    pub async fn search(&self, query: &str, limit: usize) -> Vec<(&str, &Arc<Tool>)> {
        step_aside().await;
        let (mut corpus, mut tools) = (Corpus::default(), Vec::new());
        for part in self.catalog.parts() {
            let (places, own): (Vec<_>, Vec<_>) = self.model_tools_in(part).unzip();
            let Some(first) = own.first() else { continue };
            corpus.add(part.index(&self.mask, self.is_source_blocked(first)).await, places);
            tools.extend(own.into_iter().map(|tool| (self.name_of(tool), tool)));
        }
        let scored = corpus.scores(query).into_iter().zip(tools).map(|(score, (name, tool))| {
            (if name == query.trim() { f32::INFINITY } else { score }, (name, tool))
        });
        let mut found: Vec<_> = scored.filter(|(score, _)| *score > 0.0).collect();
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.into_iter().map(|(_, tool)| tool).take(limit).collect()
    }

    /// With their places in `part`.
    fn model_tools_in<'a>(&self, part: &'a Part) -> impl Iterator<Item = (usize, &'a Arc<Tool>)> {
        part.tools.iter().enumerate().filter(|(_, tool)| tool.app.is_for_model && self.lists(tool))
    }

    /// Differs between two views whose lists differ. Keeps nothing of the list in memory.
    pub fn signature(&self) -> u64 {
        *self.cache.signature.get_or_init(|| {
            let mut hasher = DefaultHasher::new();
            for (name, tool) in self.tools() {
                (name, tool.signature(), self.is_source_blocked(tool)).hash(&mut hasher);
            }
            hasher.finish()
        })
    }

    fn advertised_as(&self, name: &str) -> Option<&Arc<Tool>> {
        self.settled_as(name).or_else(|| self.own_names().tools.get(name))
    }

    fn settled_as(&self, name: &str) -> Option<&Arc<Tool>> {
        self.catalog.routes(self.naming).settled.get(name).filter(|tool| self.holds(tool))
    }

    fn name_of<'a>(&'a self, tool: &'a Tool) -> &'a str {
        let own = self.own_names().names.get(tool.id());
        own.map_or_else(|| &**tool.usual_name(self.naming), String::as_str)
    }

    /// Only granted tools take part in naming, so that a suffix never reveals an ungranted one.
    fn own_names(&self) -> &OwnNames {
        self.cache.own_names.get_or_init(|| {
            let contested = self.catalog.routes(self.naming).contested.iter();
            let granted: Vec<_> = contested.filter(|tool| self.holds(tool)).collect();
            let ids: Vec<_> =
                granted.iter().map(|tool| (&tool.public_id, tool.settings.prefix)).collect();
            let names = self.naming.assign(&ids, |name| self.settled_as(name).is_some());
            let mut own = OwnNames::default();
            for (name, tool) in names.into_iter().zip(granted) {
                own.names.insert(tool.id().clone(), name.clone());
                own.tools.insert(name, tool.clone());
            }
            own
        })
    }
}
