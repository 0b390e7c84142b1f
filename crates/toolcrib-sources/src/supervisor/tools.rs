//! Makes one source's part of the catalog from what its instances list.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::json;
use toolcrib_engine::{Audience, Catalog, Sharing, Tool, ToolSpec};
use toolcrib_json::Json;
use toolcrib_policy::ToolId;

use super::instance::Instance;
use super::instances::Instances;
use super::listing::Listing;
use crate::plan::Plan;

#[derive(Default)]
pub(super) struct SourceTools {
    /// Those in this program's own code.
    pub built_in: Vec<ToolSpec>,
    /// In the order that they were listed.
    pub tools: Vec<Arc<Tool>>,
    pub catalog: Catalog,
}

/// One name, and who lists it.
struct Listed {
    original: Json,
    definition: Json,
    is_shared: bool,
    by_clients: BTreeSet<Arc<str>>,
}

impl SourceTools {
    pub(super) fn rebuild(&mut self, instances: &Arc<Instances>) {
        self.tools = self.tools_under(&instances.shared.plan(), instances);
        self.catalog = self.tools.iter().cloned().collect();
    }

    /// What `plan` makes of the present lists.
    pub(super) fn tools_under(&self, plan: &Plan, instances: &Arc<Instances>) -> Vec<Arc<Tool>> {
        let pins = instances.pins.load();
        let (names, listing_clients) = Self::gather(instances);
        let listed = names.into_iter().map(|(name, listed)| {
            let Listed { original, definition, is_shared, by_clients } = listed;
            // A client whose own instance has not listed yet is shown what the others are.
            let exceptions = if is_shared { &listing_clients - &by_clients } else { by_clients };
            let is_pinned = plan.pins() && !ToolId::new("", &name).is_stand_in();
            let review = pins.review(&name, &original).filter(|_| is_pinned);
            let pinned = pins.0.get(&name).filter(|_| is_pinned && review.is_none());
            let original = pinned.cloned().unwrap_or(original);
            let source = instances.clone();
            let spec = ToolSpec { name, definition, effect: None, tags: Vec::new(), source };
            let audience = Audience { is_exclusive: !is_shared, exceptions };
            Tool::new(&plan.settings, spec, review).with_audience(audience).with_original(original)
        });
        let built_in =
            self.built_in.iter().map(|spec| Tool::new(&plan.settings, spec.clone(), None));
        listed.chain(built_in).map(Arc::new).collect()
    }

    /// A name has one definition: the shared instance's, else the pinned one, else the first.
    fn gather(instances: &Instances) -> (IndexMap<String, Listed>, BTreeSet<Arc<str>>) {
        let (mut names, mut listing_clients) = (IndexMap::new(), BTreeSet::new());
        for instance in instances.configured() {
            let Some(listing) = instance.listing.load_full() else { continue };
            let client = instance.plan().client.clone();
            listing_clients.extend(client.clone());
            for (name, original) in definitions(&listing) {
                let definition = listing.served.get(&name).unwrap_or(&original).clone();
                let is_pinned =
                    client.is_some() && instances.pins.load().review(&name, &original).is_none();
                let listed = names.entry(name).or_insert_with(|| Listed {
                    original: original.clone(),
                    definition: definition.clone(),
                    is_shared: client.is_none(),
                    by_clients: BTreeSet::new(),
                });
                if is_pinned && !listed.is_shared {
                    listed.original = original;
                    listed.definition = definition;
                }
                listed.by_clients.extend(client.clone());
            }
        }
        // A session's process can have more, from its project or from what was done in it.
        let copies = instances.copies.all().into_iter().filter(|(_, copy)| copy.has_own_tools());
        for ((client, _), copy) in copies {
            let listing = copy.listing.load_full().unwrap_or_default();
            for (name, original) in definitions(&listing) {
                let definition = listing.served.get(&name).unwrap_or(&original).clone();
                let unlisted =
                    Listed { original, definition, is_shared: false, by_clients: BTreeSet::new() };
                names.entry(name).or_insert(unlisted).by_clients.insert(client.as_str().into());
            }
        }
        (names, listing_clients)
    }
}

impl Instance {
    /// Whether it is a session's copy, and lists a tool that its original does not.
    pub(super) fn has_own_tools(&self) -> bool {
        let Some(original) =
            self.original.as_ref().filter(|_| self.sharing() == Sharing::PerSession)
        else {
            return false;
        };
        let known = original.listing.load_full().unwrap_or_default();
        let known: BTreeSet<_> = known.tools.iter().map(|(name, _)| name).collect();
        self.listing.load().iter().flat_map(|own| &own.tools).any(|(name, _)| !known.contains(name))
    }

    pub(super) fn republish_tools(&self) {
        if let Some(supervisor) = self.context.supervisor.upgrade() {
            supervisor.rebuild_tools(|_| {});
        }
    }
}

fn definitions(listing: &Listing) -> impl Iterator<Item = (String, Json)> {
    let stand_in = |name: &str| {
        let description = format!("Grants this source's {}.", name.trim_start_matches('@'));
        (name.to_owned(), json!({"name": name, "description": description}).into())
    };
    listing.tools.iter().cloned().chain(listing.stand_ins().map(stand_in))
}
