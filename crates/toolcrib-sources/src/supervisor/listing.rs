//! What an upstream offers, and which of its lists are up to date.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use toolcrib_engine::means_the_same;
use toolcrib_json::Json;
use toolcrib_mcp::ListKind;
use toolcrib_mcp::client::List;
use toolcrib_policy::ToolId;

use super::repair;

/// The lists beside the tools, with the stand-in that grants each kind.
pub(super) const KINDS: [(ListKind, &[List], &str); 2] = [
    (ListKind::Prompts, &[List::Prompts], ToolId::PROMPTS),
    (ListKind::Resources, &[List::Resources, List::Templates], ToolId::RESOURCES),
];

/// Secrets are masked in it. It is stored, so its members are a format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Listing {
    /// Names and unrepaired definitions. Each keeps its spelling until its meaning changes, since
    /// approvals are bound to that.
    pub tools: Vec<(String, Json)>,
    /// The definitions that clients get, by name, where those differ from the above.
    #[serde(skip)]
    pub served: BTreeMap<String, Json>,
    pub instructions: Option<String>,
    /// `None` if it has no such capability. They are pinned, and so are repaired only when served.
    pub prompts: Option<Arc<[Json]>>,
    pub resources: Option<Arc<[Json]>>,
    pub resource_templates: Option<Arc<[Json]>>,
    /// The project that it was listed in, if it does not start outside one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<Arc<str>>,
    /// What was repaired or left out, by the key of its list.
    pub flaws: BTreeMap<String, Vec<String>>,
}

impl Listing {
    /// Repairs a stored listing, which an earlier version may have checked less strictly.
    pub(super) fn repaired(mut self) -> Self {
        self.tools.retain(|(name, original)| {
            let Some(served) = repair::entry(List::Tools, original) else { return false };
            self.served.extend((served != *original).then(|| (name.clone(), served)));
            true
        });
        for list in [List::Resources, List::Templates] {
            if let Some(entries) = self.entries(list) {
                let entries =
                    entries.iter().filter_map(|entry| repair::entry(list, entry)).collect();
                self = self.with_entries(list, entries);
            }
        }
        self
    }

    /// Ignores the spelling, as pins do: some servers reorder keys at each start.
    pub(super) fn has(&self, definition: &Json) -> bool {
        let name = definition.get("name");
        let name = name.as_ref().and_then(Json::text).unwrap_or_default();
        self.tools.iter().any(|(own, listed)| *own == name && means_the_same(listed, definition))
    }

    pub(super) fn has_all_of(&self, other: &Self) -> bool {
        let own: HashMap<_, _> = self.tools.iter().map(|(name, listed)| (name, listed)).collect();
        let has = |name, tool| own.get(name).is_some_and(|listed| means_the_same(listed, tool));
        other.tools.iter().all(|(name, tool)| has(name, tool))
    }

    pub(super) fn entries(&self, list: List) -> Option<&Arc<[Json]>> {
        match list {
            List::Tools => None,
            List::Prompts => self.prompts.as_ref(),
            List::Resources => self.resources.as_ref(),
            List::Templates => self.resource_templates.as_ref(),
        }
    }

    pub(super) fn with_entries(mut self, list: List, entries: Arc<[Json]>) -> Self {
        match list {
            List::Tools => {}
            List::Prompts => self.prompts = Some(entries),
            List::Resources => self.resources = Some(entries),
            List::Templates => self.resource_templates = Some(entries),
        }
        self
    }

    pub(super) fn with_flaws(mut self, list: List, flaws: Vec<String>) -> Self {
        self.flaws.insert(list.key().to_owned(), flaws);
        self.flaws.retain(|_, flaws| !flaws.is_empty());
        self
    }

    /// The names of the stand-ins that it has.
    pub(super) fn stand_ins(&self) -> impl Iterator<Item = &'static str> {
        let offered = |lists: &[List]| lists.iter().any(|list| self.entries(*list).is_some());
        KINDS.into_iter().filter(move |(_, lists, _)| offered(lists)).map(|(.., name)| name)
    }
}

#[derive(Default)]
pub(super) struct ListFreshness {
    /// The lists that were read on this connection, with no change announced since.
    pub fresh: Mutex<Vec<List>>,
    /// The changes that the upstream has announced, which have not been passed on to clients yet.
    pub unannounced: Mutex<HashSet<ListKind>>,
    pub changed: Notify,
    /// Keeps an older response from replacing a newer one.
    pub reading: [tokio::sync::Mutex<()>; 3],
}

impl ListFreshness {
    pub(super) fn announced(&self, kind: ListKind) {
        self.unannounced.lock().insert(kind);
        self.changed.notify_one();
    }

    pub(super) fn forget(&self) {
        self.fresh.lock().clear();
    }

    pub(super) fn is_fresh(&self, list: List) -> bool {
        self.fresh.lock().contains(&list) && !self.unannounced.lock().contains(&list.kind())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With as many tools as there can be, since comparing each with each would not end.
    #[test]
    fn lists_are_compared_by_name_and_however_they_are_spelled() {
        let listing = |pattern: &str| {
            let tool =
                |name: String| (name.clone(), Json::parse(pattern.replace('?', &name)).unwrap());
            let tools = (0..50_000).map(|number| tool(format!("t{number}"))).collect();
            Listing { tools, ..Listing::default() }
        };
        let (cached, mut now) =
            (listing(r#"{"name":"?","a":1}"#), listing(r#"{"a":1, "name":"?"}"#));
        assert!(cached.has_all_of(&now) && cached.has(&now.tools[49_999].1));
        now.tools[0].1 = Json::parse(r#"{"name":"t0","a":2}"#).unwrap();
        assert!(!cached.has_all_of(&now) && !cached.has(&now.tools[0].1));
    }
}
