//! Every tool that the gateway has. Each source's tools are one part, which later catalogs share for
//! as long as that source stays the same.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use toolcrib_json::{Json, Object, SharedItems};
use toolcrib_policy::ToolId;
use toolcrib_shares::blocking;

use crate::names::Routes;
use crate::search::Index;
use crate::{Mask, Naming, Tool};

/// Rewrites a definition for older clients. There is only one such function.
pub type Adapter = Option<fn(&Json) -> Json>;

pub(crate) fn adapted(definition: Json, adapter: Adapter) -> Json {
    adapter.map(|adapt| adapt(&definition)).unwrap_or(definition)
}

/// Every tool, in the order of their ids. Cheap to clone.
#[derive(Clone, Default)]
pub struct Catalog(Arc<Parts>);

#[derive(Default)]
struct Parts {
    /// By how their ids start, each with the number of tools before it.
    by_prefix: BTreeMap<String, (usize, Arc<Part>)>,
    routes: [OnceLock<Routes>; Naming::COUNT],
}

/// The tools of one source.
pub(crate) struct Part {
    pub tools: Vec<Arc<Tool>>,
    places: HashMap<ToolId, usize>,
    /// The tools that a shape has renamed, by their new ids.
    renamed: HashMap<ToolId, Arc<Tool>>,
    /// The clients that are an exception to some tool's audience.
    exceptions: BTreeSet<Arc<str>>,
    pub has_apps: bool,
    bytes: usize,
    /// By naming, and by whether they are adapted.
    definitions: ByMask<(Naming, bool), Arc<SharedItems>>,
    /// By whether rules block the whole source, which hides its descriptions.
    indexes: ByMask<bool, Shared<BoxFuture<'static, Arc<Index>>>>,
}

/// What is made from masked definitions. Each is kept until the mask changes.
struct ByMask<K, T>(Mutex<HashMap<K, (Arc<Mask>, T)>>);

impl<K: Eq + Hash, T: Clone> ByMask<K, T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get_or_make(&self, key: K, mask: &Arc<Mask>, make: impl FnOnce() -> T) -> T {
        let mut all = self.0.lock();
        if let Some((_, known)) = all.get(&key).filter(|(used, _)| Arc::ptr_eq(used, mask)) {
            return known.clone();
        }
        let value = make();
        all.insert(key, (mask.clone(), value.clone()));
        value
    }
}

impl Catalog {
    /// The tools of all `catalogs`, which have different sources.
    pub fn joined(catalogs: impl IntoIterator<Item = Self>) -> Self {
        let catalogs: Vec<_> = catalogs.into_iter().collect();
        Self::of_parts(catalogs.iter().flat_map(Self::parts).cloned())
    }

    fn of_parts(parts: impl Iterator<Item = Arc<Part>>) -> Self {
        let keyed =
            |part: Arc<Part>| Some((format!("{}.", part.tools.first()?.id().source()), (0, part)));
        let mut by_prefix: BTreeMap<_, _> = parts.filter_map(keyed).collect();
        let mut count = 0;
        for (before, part) in by_prefix.values_mut() {
            *before = count;
            count += part.tools.len();
        }
        Self(Arc::new(Parts { by_prefix, ..Parts::default() }))
    }

    /// Whether both consist of the very same parts.
    pub fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.parts().map(Arc::as_ptr).eq(other.parts().map(Arc::as_ptr))
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Tool>> {
        self.part_for(id)?.1.get(id)
    }

    pub fn tools(&self) -> impl Iterator<Item = &Arc<Tool>> + Clone {
        self.parts().flat_map(|part| &part.tools)
    }

    pub fn has_source(&self, source: &str) -> bool {
        self.0.by_prefix.contains_key(&format!("{source}."))
    }

    /// The size of all definitions, by which to [`weigh`](toolcrib_shares::weigh) a pass over them.
    pub fn bytes(&self) -> usize {
        self.parts().map(|part| part.bytes).sum()
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &Arc<Part>> + Clone {
        self.0.by_prefix.values().map(|(_, part)| part)
    }

    pub(crate) fn len(&self) -> usize {
        self.parts().map(|part| part.tools.len()).sum()
    }

    /// The tool's place among [`tools`](Self::tools).
    pub(crate) fn place(&self, id: &str) -> Option<usize> {
        let (before, part) = self.part_for(id)?;
        Some(before + part.places.get(id)?)
    }

    pub(crate) fn renamed(&self, id: &str) -> Option<&Arc<Tool>> {
        self.part_for(id)?.1.renamed.get(id)
    }

    pub(crate) fn exceptions(&self) -> impl Iterator<Item = &Arc<str>> {
        self.parts().flat_map(|part| &part.exceptions)
    }

    pub(crate) fn routes(&self, naming: Naming) -> &Routes {
        naming.pick(&self.0.routes).get_or_init(|| Routes::new(naming, self))
    }

    fn part_for(&self, id: &str) -> Option<&(usize, Arc<Part>)> {
        self.0.by_prefix.get(id.get(..=id.find('.')?)?)
    }
}

impl FromIterator<Arc<Tool>> for Catalog {
    fn from_iter<I: IntoIterator<Item = Arc<Tool>>>(tools: I) -> Self {
        let by_id: BTreeMap<_, _> =
            tools.into_iter().map(|tool| (tool.id().clone(), tool)).collect();
        let tools: Vec<_> = by_id.into_values().collect();
        let sources = tools.chunk_by(|one, next| one.id().source() == next.id().source());
        Self::of_parts(sources.map(|tools| Arc::new(Part::new(tools.to_vec()))))
    }
}

impl Part {
    fn new(tools: Vec<Arc<Tool>>) -> Self {
        let renamed = tools.iter().filter(|tool| tool.public_id != *tool.id());
        Self {
            places: tools.iter().map(|tool| tool.id().clone()).zip(0..).collect(),
            renamed: renamed.rev().map(|tool| (tool.public_id.clone(), tool.clone())).collect(),
            exceptions: tools.iter().flat_map(|tool| &tool.audience.exceptions).cloned().collect(),
            has_apps: tools.iter().any(|tool| tool.app.is_part_of_app()),
            bytes: tools.iter().map(|tool| tool.definition.as_str().len()).sum(),
            definitions: ByMask::new(),
            indexes: ByMask::new(),
            tools,
        }
    }

    fn get(&self, id: &str) -> Option<&Arc<Tool>> {
        self.tools.get(*self.places.get(id)?)
    }

    pub(crate) fn stand_in(&self, name: &str) -> Option<&Arc<Tool>> {
        self.get(ToolId::new(self.tools.first()?.id().source(), name).as_str())
    }

    /// Each tool's definition under its usual name. The lists of all grants share these bytes.
    pub(crate) fn definitions(
        &self,
        naming: Naming,
        mask: &Arc<Mask>,
        adapter: Adapter,
    ) -> Arc<SharedItems> {
        self.definitions.get_or_make((naming, adapter.is_some()), mask, || {
            let listed =
                self.tools.iter().map(|tool| tool.listed(tool.usual_name(naming), mask).into());
            Arc::new(listed.map(|listed| adapted(listed, adapter)).collect())
        })
    }

    /// The searches of all grants share it, so it is built in nobody's share, and they wait for it
    /// without a thread.
    pub(crate) async fn index(&self, mask: &Arc<Mask>, is_blocked: bool) -> Arc<Index> {
        let building = self.indexes.get_or_make(is_blocked, mask, || {
            let (tools, mask) = (self.tools.clone(), mask.clone());
            let shown = move |tool: &Tool| {
                if is_blocked {
                    Json::from(Object::new())
                } else {
                    mask.json(tool.definition.clone())
                }
            };
            let build = move || Index::new(tools.iter().map(|tool| (&tool.public_id, shown(tool))));
            blocking(build).map(Arc::new).boxed().shared()
        });
        building.await
    }
}
