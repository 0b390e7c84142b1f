//! The catalog as one grant sees it. Clients with the same grant and naming share one view, and
//! each part of it is prepared when first needed.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolcrib_json::Json;
use toolcrib_policy::{Grant, Rule, ToolId};

use crate::apps::{Apps, for_views_only, is_listable_name};
use crate::search::Index;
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
    pub(crate) catalog: Arc<Catalog>,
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
    stand_ins: OnceLock<Vec<Arc<Tool>>>,
    routes: OnceLock<HashMap<String, Arc<Tool>>>,
    list: OnceLock<Json>,
    adapted_list: OnceLock<Json>,
    signature: OnceLock<u64>,
    index: OnceLock<Index>,
}

impl View {
    pub(crate) fn new(
        catalog: Arc<Catalog>,
        mask: Arc<Mask>,
        grant: Grant,
        naming: Naming,
        owner: Option<Arc<str>>,
        blocks: Vec<Arc<Rule>>,
    ) -> Self {
        Self { catalog, mask, grant, naming, owner, blocks, cache: Cache::default() }
    }

    /// The granted tool with this advertised name or id, or else the one that a view means by it.
    pub fn find(&self, name: &str) -> Option<&Arc<Tool>> {
        let by_id =
            || self.catalog.get(name).filter(|tool| self.holds(tool) && !tool.id().is_stand_in());
        let for_view = || match self.app_tools_named(name) {
            [tool] => Some(tool),
            _ => None,
        };
        self.routes().get(name).or_else(by_id).or_else(for_view)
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
        self.cache
            .apps
            .get_or_init(|| Apps::among(self.catalog.tools().filter(|tool| self.holds(tool))))
    }

    /// One granted tool or stand-in for each source.
    pub fn sources(&self) -> &[Arc<Tool>] {
        self.cache.sources.get_or_init(|| {
            let mut tools: Vec<_> = self.usable().cloned().collect();
            tools.dedup_by(|next, first| next.id().source() == first.id().source());
            tools
        })
    }

    /// The granted stand-in with this id.
    pub fn stand_in(&self, id: &str) -> Option<&Arc<Tool>> {
        self.catalog.get(id).filter(|tool| self.holds(tool) && tool.id().is_stand_in())
    }

    /// The granted stand-ins with this name, one for each source that has prompts, or resources.
    pub fn stand_ins(&self, name: &'static str) -> impl Iterator<Item = &Arc<Tool>> {
        let all = self.cache.stand_ins.get_or_init(|| {
            let stand_ins = self.catalog.tools().filter(|tool| tool.id().is_stand_in());
            stand_ins.filter(|tool| self.holds(tool)).cloned().collect()
        });
        all.iter().filter(move |tool| tool.id().name() == name)
    }

    /// Its tools and stand-ins, except those that are restricted for every client.
    pub(crate) fn usable(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.catalog.tools().filter(|tool| self.holds(tool) && tool.facts.restriction.is_none())
    }

    /// The names to advertise prompts under, each given with its source's stand-in.
    pub fn prompt_names(&self, prompts: &[(&Tool, &str)]) -> Vec<String> {
        let ids: Vec<_> =
            prompts.iter().map(|(tool, name)| ToolId::new(tool.id().source(), name)).collect();
        let prefixes = prompts.iter().map(|(tool, _)| tool.settings.prefix);
        self.naming.assign(&ids.iter().zip(prefixes).collect::<Vec<_>>())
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
            let unblocked = self.usable().filter(|tool| !is_blocked(tool));
            unblocked.map(|tool| tool.id().source().to_owned()).collect()
        };
        !self.blocks.is_empty()
            && tool.settings.location.is_upstream()
            && !self.cache.usable_sources.get_or_init(usable).contains(tool.id().source())
    }

    /// The tools that are listed, with their advertised names, in the order of their ids.
    pub fn tools(&self) -> Vec<(&str, &Arc<Tool>)> {
        let listed = self.routes().iter().filter(|(_, tool)| self.grant.lists(&tool.facts));
        let mut listed: Vec<_> = listed.map(|(name, tool)| (name.as_str(), tool)).collect();
        listed.sort_unstable_by_key(|(_, tool)| tool.id());
        listed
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
        // Masked first: a name that happens to hold a secret's text must still route.
        let masked = self.mask.json(tool.definition.clone());
        let mut definition = masked.object().unwrap_or_default().with("name", name);
        self.apps().qualify_view(tool, &mut definition);
        // The gateway follows the task for a client that cannot.
        if let Some(execution) = definition.get("execution").and_then(Json::object)
            && execution.text("taskSupport").as_deref() == Some("required")
        {
            definition.set("execution", execution.with("taskSupport", "optional"));
        }
        definition.into()
    }

    /// The array of definitions that answers `tools/list`.
    pub fn list(&self) -> &Json {
        self.cache.list.get_or_init(|| {
            let tools = self.model_tools().map(|(name, tool)| self.definition(name, tool));
            Json::array(&tools.collect::<Vec<_>>())
        })
    }

    /// [`list`](Self::list) for older clients. `adapt` must be the same function every time.
    pub fn adapted_list(&self, adapt: fn(&Json) -> Json) -> &Json {
        self.cache.adapted_list.get_or_init(|| {
            let list = self.list();
            let adapted =
                Json::array(&list.items().iter().flatten().map(adapt).collect::<Vec<_>>());
            if adapted == *list { list.clone() } else { adapted }
        })
    }

    /// The listed tools that best match `query`, best first. Tools outside the view do not affect
    /// the ranking.
    pub fn search(&self, query: &str, limit: usize) -> Vec<(&str, &Arc<Tool>)> {
        let index = self.cache.index.get_or_init(|| {
            let tools = self.model_tools();
            Index::new(
                tools.map(|(name, tool)| (name, &tool.public_id, self.definition(name, tool))),
            )
        });
        let found = index.best(query).filter_map(|name| self.routes().get_key_value(name));
        found.take(limit).map(|(name, tool)| (name.as_str(), tool)).collect()
    }

    /// Differs between two views whose lists differ. Keeps nothing of the list in memory.
    pub fn signature(&self) -> u64 {
        *self.cache.signature.get_or_init(|| {
            let mut hasher = DefaultHasher::new();
            for (name, tool) in self.named().filter(|(_, tool)| self.grant.lists(&tool.facts)) {
                (name, tool.id(), &tool.definition, self.is_source_blocked(tool)).hash(&mut hasher);
            }
            hasher.finish()
        })
    }

    fn routes(&self) -> &HashMap<String, Arc<Tool>> {
        let routes = || self.named().map(|(name, tool)| (name, tool.clone())).collect();
        self.cache.routes.get_or_init(routes)
    }

    /// Only granted tools take part in naming, so that a suffix never reveals an ungranted one.
    fn named(&self) -> impl Iterator<Item = (String, &Arc<Tool>)> {
        let tools = self.catalog.tools().filter(|tool| !tool.id().is_stand_in());
        let granted: Vec<_> = tools.filter(|tool| self.holds(tool)).collect();
        let ids: Vec<_> =
            granted.iter().map(|tool| (&tool.public_id, tool.settings.prefix)).collect();
        self.naming.assign(&ids).into_iter().zip(granted)
    }
}
