//! From each client's settings to what it is granted, and how that is listed.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use toolcrib_engine::{Mode, Naming, Problem};
use toolcrib_policy::{Client, Grant, Selection, Toolset};
use toolcrib_serve::{ClientListing, EnabledToolsets, Exposure, Toolset as ListedToolset};
use toolcrib_state::config::{ALL, ClientSpec, Separator};
use toolcrib_state::definitions::Definitions;

use super::Setup;

pub(crate) struct Listings {
    /// By client, with the toolsets that it has enabled outside any session.
    pub clients: HashMap<Arc<str>, (Arc<ClientListing>, Arc<EnabledToolsets>)>,
    /// By id. One that stays the same is kept, which lets the views of its holders be kept too.
    toolsets: ListedToolsets,
}

type ListedToolsets = IndexMap<String, Arc<ListedToolset>>;

/// Builds each client's grant and listing. Toolsets that were enabled `before` stay enabled.
pub(super) fn build(
    definitions: &Definitions,
    before: Option<&Setup>,
    problems: &mut Vec<Problem>,
) -> (Vec<(Client, Naming)>, Listings) {
    let toolsets = listed_toolsets(definitions, before);
    let mut reader = Reader::new(definitions, &toolsets, problems);
    let entry = |(name, spec): (&String, &ClientSpec)| {
        let (grant, listing) = reader.read(name, spec);
        let name = Arc::<str>::from(name.as_str());
        let before = before.and_then(|before| before.listings.clients.get(&name));
        let active = before.map(|(_, active)| active.clone()).unwrap_or_default();
        let client = Client::new(name.clone(), grant, spec.approval.unwrap_or_default());
        let naming = Naming {
            dotted: spec.separator == Some(Separator::Dot),
            prefix: spec.prefix.unwrap_or(true),
        };
        ((client, naming), (name, (Arc::new(listing), active)))
    };
    let (grants, clients) = definitions.config.spec.clients.iter().map(entry).unzip();
    drop(reader);
    (grants, Listings { clients, toolsets })
}

/// What `clients` would be granted under the toolsets in `definitions`.
pub fn grants(
    definitions: &Definitions,
    clients: &IndexMap<String, ClientSpec>,
) -> IndexMap<String, Grant> {
    let (toolsets, mut problems) = (listed_toolsets(definitions, None), Vec::new());
    let mut reader = Reader::new(definitions, &toolsets, &mut problems);
    clients.iter().map(|(name, spec)| (name.clone(), reader.read(name, spec).0)).collect()
}

impl Setup {
    /// The ids of the toolsets that `client` really has, or [`ALL`].
    pub fn offered_ids(&self, client: &str) -> Vec<String> {
        let found = self.clients.iter().find(|(known, _)| *known.name == *client);
        let Some((known, _)) = found else { return Vec::new() };
        known.grant.key().unwrap_or_else(|| vec![ALL.into()])
    }
}

fn listed_toolsets(definitions: &Definitions, before: Option<&Setup>) -> ListedToolsets {
    let earlier = before.into_iter().flat_map(|before| {
        before.definitions.toolsets.all().zip(before.listings.toolsets.values())
    });
    let earlier: HashMap<_, _> = earlier.map(|(set, listed)| (&set.id, (set, listed))).collect();
    let listed = |set: &Toolset| match earlier.get(&set.id) {
        Some((same, listed)) if *same == set => Arc::clone(listed),
        _ => Arc::new(to_listed(set)),
    };
    definitions.toolsets.all().map(|set| (set.id.clone(), listed(set))).collect()
}

fn to_listed(set: &Toolset) -> ListedToolset {
    ListedToolset {
        selection: Arc::new(Selection::new(&set.id, &set.tools)),
        name: set.name.clone(),
        description: set.description.clone().unwrap_or_default(),
        modules: Vec::new(),
        decision_criteria: None,
    }
}

struct Reader<'a> {
    definitions: &'a Definitions,
    toolsets: &'a ListedToolsets,
    find: Finder<'a>,
    problems: &'a mut Vec<Problem>,
}

type Finder<'a> = Box<dyn Fn(&str) -> Option<&'a Toolset> + 'a>;

impl<'a> Reader<'a> {
    fn new(
        definitions: &'a Definitions,
        toolsets: &'a ListedToolsets,
        problems: &'a mut Vec<Problem>,
    ) -> Self {
        Self { definitions, toolsets, find: Box::new(definitions.toolsets.finder()), problems }
    }

    fn read(&mut self, name: &str, spec: &ClientSpec) -> (Grant, ClientListing) {
        let mode = spec.mode.unwrap_or_default();
        let mut granted = self.ids(name, "toolsets", spec.granted());
        let is_narrowed = spec.allowlist.is_some()
            || spec.denylist.is_some()
            || spec.max_active_toolsets.is_some();
        let has_all = spec.granted().iter().any(|toolset| toolset == ALL);
        if has_all && !is_narrowed && mode != Mode::Dynamic {
            return (Grant::All, ClientListing { mode, ..ClientListing::default() });
        }

        let allowlist = spec.allowlist.as_ref().map(|allowed| self.ids(name, "allowlist", allowed));
        let reported = self.problems.len();
        let denied = self.ids(name, "denylist", spec.denylist.as_deref().unwrap_or_default());
        // A typo in a denylist must not offer what it was meant to withhold.
        if self.problems.len() > reported {
            granted.clear();
        }
        // Nor must `ALL`, through the built-in toolsets, which reach into every source.
        let is_built_in = |id: &String| (self.find)(id).is_some_and(|set| set.is_built_in);
        if spec.allowlist.is_none() && !denied.iter().all(is_built_in) {
            let named = || spec.granted().iter().filter_map(|reference| (self.find)(reference));
            granted.retain(|id| !is_built_in(id) || named().any(|set| set.id == *id));
        }
        let max_active = spec.max_active_toolsets;
        let policy = Exposure { allowlist, denylist: denied, max_active, ..Exposure::default() };
        let granted = granted.iter().filter_map(|id| self.toolsets.get(id.as_str()));
        let listing = ClientListing::new(mode, granted.cloned(), policy);
        (listing.grant(), listing)
    }

    /// The ids of the toolsets that the list under `key` refers to.
    fn ids(&mut self, client: &str, key: &str, references: &[String]) -> Vec<String> {
        let toolsets = &self.definitions.toolsets;
        let mut ids = Vec::new();
        for reference in references {
            if reference == ALL {
                ids.extend(self.toolsets.keys().cloned());
            } else if let Some(set) = (self.find)(reference) {
                ids.push(set.id.clone());
            } else {
                let message = match key {
                    "toolsets" => {
                        format!("client `{client}` is granted unknown toolset `{reference}`")
                    }
                    "denylist" => format!(
                        "client `{client}` has no tools: its denylist names unknown toolset `{reference}`"
                    ),
                    _ => format!(
                        "the {key} of client `{client}` names unknown toolset `{reference}`"
                    ),
                };
                let problem = Problem::new(message)
                    .hint("take it out of the client's settings, or import it again");
                let problem = problem.suggest(reference, toolsets.references());
                let place = ["clients", client, key, reference];
                self.problems.push(self.definitions.config.locate(problem, &place));
            }
        }
        ids
    }
}
