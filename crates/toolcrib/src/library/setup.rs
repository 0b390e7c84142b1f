//! A catalog that has been checked: its toolsets, modules and sources, and the tools they have now.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::join_all;
use indexmap::IndexMap;
use toolcrib_engine::{Problem, SourceSettings, ToolSpec};
use toolcrib_policy::{Selection, ToolsetEntry};
use toolcrib_serve::Toolset as ListedToolset;
use toolcrib_sources::{Health, Plan, Sources, WaitMode};

use super::module::Module;
use super::{Catalog, Error, Tool, Toolset};

const MAX_KEY_BYTES: usize = 64;

struct CheckedToolset {
    listed: Arc<ListedToolset>,
    /// For the application's own tools, which ask only if a rule says so.
    settings: Arc<SourceSettings>,
    inline: Vec<ToolSpec>,
    modules: Vec<Arc<Module>>,
}

pub(super) struct Setup {
    sets: IndexMap<String, CheckedToolset>,
    pub plans: Vec<Arc<Plan>>,
    /// Those in the sources' settings.
    pub credentials: Vec<String>,
}

impl Setup {
    pub(super) fn new<C>(catalog: Catalog<C>) -> Result<Self, Error> {
        let mut modules = HashMap::new();
        for (name, loader) in catalog.modules {
            if let Some(duplicate) =
                modules.insert(name.clone(), Arc::new(Module::new(name, loader)))
            {
                return Err(Error(format!("there are two modules `{}`", duplicate.name)));
            }
        }
        let mut setup = Self { sets: IndexMap::new(), plans: Vec::new(), credentials: Vec::new() };
        for (key, toolset) in catalog.toolsets {
            setup
                .add(&key, toolset, &modules)
                .map_err(|problem| problem.about(&format!("toolset `{key}`")))?;
        }
        Ok(setup)
    }

    fn add(
        &mut self,
        key: &str,
        toolset: Toolset,
        known: &HashMap<String, Arc<Module>>,
    ) -> Result<(), Problem> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        if key == "_meta" || self.sets.contains_key(key) {
            return Err(Problem::new("this key is reserved or taken"));
        } else if !(1..=MAX_KEY_BYTES).contains(&key.len()) || !key.chars().all(is_allowed) {
            return Err(Problem::new(format!(
                "a key has up to {MAX_KEY_BYTES} letters, digits, _ and -"
            )));
        }
        let Toolset { name, description, decision_criteria, tools, modules, source } = toolset;
        let inline: Result<Vec<_>, _> = tools.into_iter().map(Tool::into_spec).collect();
        let inline = inline.map_err(Problem::new)?;
        let mut names = HashSet::new();
        if let Some(duplicate) = inline.iter().find(|spec| !names.insert(&spec.name)) {
            return Err(Problem::new(format!("there are two tools `{}`", duplicate.name)));
        }
        let find = |name: &String| {
            let unknown = || {
                Problem::new(format!("there is no module `{name}`"))
                    .suggest(name, known.keys().map(String::as_str))
            };
            known.get(name).cloned().ok_or_else(unknown)
        };
        let found = modules.iter().map(find).collect::<Result<_, _>>()?;
        if let Some(source) = source {
            self.credentials.extend(source.credentials());
            self.plans.push(Arc::new(source.into_plan(key)?));
        }

        let everything = ToolsetEntry::new(format!("{key}.*"), true);
        let selection = Arc::new(Selection::new(key, &[everything]));
        let listed =
            Arc::new(ListedToolset { selection, name, description, modules, decision_criteria });
        let settings = Arc::new(SourceSettings {
            write_approval: false,
            execute_approval: false,
            ..SourceSettings::new(key)
        });
        self.sets
            .insert(key.to_owned(), CheckedToolset { listed, settings, inline, modules: found });
        Ok(())
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> + Clone {
        self.sets.keys().map(String::as_str)
    }

    /// Whether all tools of the toolset `key` are known before anything runs.
    pub(super) fn is_inline(&self, key: &str) -> bool {
        self.sets.get(key).is_some_and(|set| set.modules.is_empty())
            && self.plans.iter().all(|plan| plan.settings.name != key)
    }

    /// The application's own tools so far. Of two with one id, the later one is left out.
    pub(super) fn own_tools(&self) -> IndexMap<String, Arc<toolcrib_engine::Tool>> {
        let mut tools = IndexMap::<String, _>::new();
        for set in self.sets.values() {
            let loaded = set.modules.iter().flat_map(|module| module.specs());
            for spec in set.inline.iter().chain(loaded) {
                let tool = Arc::new(toolcrib_engine::Tool::new(&set.settings, spec.clone(), None));
                if tools.contains_key(tool.id().as_str()) {
                    tracing::error!("there are two tools `{}`; the first is served", tool.id());
                } else {
                    tools.insert(tool.id().to_string(), tool);
                }
            }
        }
        tools
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.sets.contains_key(key)
    }

    /// The toolsets with these keys, or all.
    pub(super) fn toolsets(&self, keys: Option<&[String]>) -> Vec<Arc<ListedToolset>> {
        let sets = &self.sets;
        let Some(keys) = keys else { return sets.values().map(|set| set.listed.clone()).collect() };
        let find = |key: &String| {
            if !sets.contains_key(key) {
                tracing::warn!("a grant names the toolset {key:?}, which the catalog lacks");
            }
            sets.get(key).map(|set| set.listed.clone())
        };
        keys.iter().filter_map(find).collect()
    }

    /// Loads their modules and starts their sources. `false` if one of those is not ready.
    pub(super) async fn prepare(&self, sources: &Sources, toolsets: &[Arc<ListedToolset>]) -> bool {
        let sets = toolsets.iter().filter_map(|listed| self.sets.get(listed.key()));
        let modules = sets
            .flat_map(|set| &set.modules)
            .map(|module| module.ensure_loaded(sources.environment()));
        let sources =
            toolsets.iter().filter_map(|listed| sources.get(listed.key())).map(async |source| {
                source.start();
                source.wait_for_start(WaitMode::Brief).await;
                source.health() == Health::Ready
            });
        let (modules, sources) = tokio::join!(join_all(modules), join_all(sources));
        modules.into_iter().chain(sources).all(|is_ready| is_ready)
    }

    pub(super) fn failures(&self, sources: &Sources) -> Vec<String> {
        let mut failures = Vec::new();
        for (key, set) in &self.sets {
            let modules = set.modules.iter().filter_map(|module| {
                Some(format!("module `{}`: {}", module.name, module.failure()?))
            });
            let source = sources.get(key).and_then(|source| match source.health() {
                Health::Failed(failure) => Some(failure.cause),
                _ => None,
            });
            failures.extend(modules.chain(source).map(|cause| format!("toolset `{key}`: {cause}")));
        }
        failures
    }
}
