//! The entries that give each app, and each of its projects, the tools that it had on.

use indexmap::{IndexMap, IndexSet};
use toolcrib_policy::{Pattern, ToolId, Toolset, ToolsetEntry};

use super::{Plan, Use};
use crate::import::Scope;
use crate::import::names::is_of;
use crate::import::tool_name::ToolName;

/// A toolset as it is to be.
pub struct ToolsetChange<'a> {
    pub name: String,
    /// For a new one.
    pub description: String,
    pub existing: Option<&'a Toolset>,
    pub entries: Vec<ToolsetEntry>,
}

impl Plan {
    /// The toolsets that change.
    pub fn toolsets(&self) -> Vec<ToolsetChange<'_>> {
        self.changes_to(&self.baseline.toolsets.custom)
    }

    /// The same, if the custom toolsets have become `current` since the plan was made.
    pub fn changes_to<'a>(&self, current: &'a [Toolset]) -> Vec<ToolsetChange<'a>> {
        let mut changes = self.without_stale_entries(current);
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for used in &self.uses {
            groups.entry((&used.scope, used.source.as_str())).or_default().push(used);
        }
        groups.sort_by_cached_key(|(scope, _), _| scope.project.is_some());
        for ((scope, source), uses) in groups {
            let wanted = entries(source, &uses);
            let held = |scope: &Scope| -> Vec<_> {
                let entries = changes.get(&scope.toolset()).map(|change| &change.entries);
                entries
                    .into_iter()
                    .flatten()
                    .filter(|entry| is_of(source, &entry.tool_id))
                    .collect()
            };
            // The app would get it twice.
            if scope.project.is_some()
                && held(scope).is_empty()
                && held(&scope.user_wide()).into_iter().eq(&wanted)
            {
                continue;
            }
            if scope.project.is_none() && held(scope).is_empty() {
                let of_app = changes.values_mut().filter(|change| {
                    // A connected project may have no other way to the server.
                    scope.app.is_some()
                        && Scope::app_of_toolset(&change.name) == scope.app
                        && change.existing.is_none_or(|set| !self.baseline.is_granted(set))
                });
                for change in of_app {
                    // The same holds for a project that was imported first.
                    let is_own = |entry: &ToolsetEntry| is_of(source, &entry.tool_id);
                    if change.entries.iter().filter(|entry| is_own(entry)).eq(&wanted) {
                        change.entries.retain(|entry| !is_own(entry));
                    }
                }
            }
            let change = changes.entry(scope.toolset()).or_insert_with(|| ToolsetChange {
                name: scope.toolset(),
                description: scope.description(),
                existing: None,
                entries: Vec::new(),
            });
            merge(&mut change.entries, source, wanted, uses.iter().all(|used| used.may_restrict));
        }
        let is_changed = |change: &ToolsetChange<'_>| {
            change.existing.is_none_or(|existing| existing.tools != change.entries)
        };
        changes.into_values().filter(is_changed).collect()
    }

    /// The toolsets of imports, without what is left in them of a removed source whose name is used
    /// again. An app that this import leaves out keeps its entries, unless the source is a project's.
    fn without_stale_entries<'a>(
        &self,
        current: &'a [Toolset],
    ) -> IndexMap<String, ToolsetChange<'a>> {
        let is_of_import = |set: &&Toolset| {
            Scope::app_of_toolset(&set.name).is_some()
                || set.name.eq_ignore_ascii_case(&Scope::default().toolset())
        };
        let planned: IndexSet<_> = self.uses.iter().map(|used| used.scope.toolset()).collect();
        let fresh_entries = |existing: &Toolset| {
            let is_planned = planned.iter().any(|name| name.eq_ignore_ascii_case(&existing.name));
            let mut entries = existing.tools.clone();
            for source in self.sources.keys() {
                let mut uses = self.uses.iter().filter(|used| used.source == *source);
                if is_planned || uses.all(|used| used.scope.project.is_some()) {
                    entries.retain(|entry| !is_of(source, &entry.tool_id));
                }
            }
            entries
        };
        let sets = current.iter().filter(is_of_import);
        sets.map(|set| {
            // A project's folder keeps its case in the name.
            let own = planned.iter().find(|name| name.eq_ignore_ascii_case(&set.name));
            let name = own.unwrap_or(&set.name).clone();
            let change = ToolsetChange {
                name: name.clone(),
                description: String::new(),
                existing: Some(set),
                entries: fresh_entries(set),
            };
            (name, change)
        })
        .collect()
    }
}

/// The entries for one scope's uses of a source. It is on if any of them is.
fn entries(source: &str, uses: &[&Use]) -> Vec<ToolsetEntry> {
    let is_on = uses.iter().any(|used| !used.access.is_disabled);
    let stand_ins = [ToolId::PROMPTS, ToolId::RESOURCES].map(ToolName::exact);
    let mut entries = IndexMap::<_, ToolsetEntry>::new();
    for used in uses.iter().filter(|used| used.access.is_disabled != is_on) {
        let filter = &used.access.offered;
        let named = match &filter.only {
            Some(only) => only.iter().chain(&stand_ins).cloned().collect(),
            None => vec![ToolName::all()],
        };
        let offered = named.iter().filter(|tools| !filter.except.contains(*tools));
        let offered = offered.map(|tools| ToolsetEntry::new(tools.pattern(source), is_on));
        let withheld = filter.except.iter().map(|tools| {
            let spared = filter.spared.iter().filter(|name| tools.covers(name));
            let except = spared.map(|name| name.id(source)).collect();
            ToolsetEntry { except, ..ToolsetEntry::new(tools.pattern(source), false) }
        });
        for entry in offered.chain(withheld) {
            let enabled = entry.enabled;
            entries.entry(entry.tool_id.clone()).or_insert(entry).enabled |= enabled;
        }
    }
    entries.into_values().collect()
}

/// Adds what `held` lacks. With `may_restrict`, it also takes away what the app no longer has on.
fn merge(
    held: &mut Vec<ToolsetEntry>,
    source: &str,
    wanted: Vec<ToolsetEntry>,
    may_restrict: bool,
) {
    let is_off = wanted.iter().all(|entry| !entry.enabled);
    if is_off && !may_restrict && held.iter().any(|entry| is_of(source, &entry.tool_id)) {
        return;
    }
    let all = ToolName::all().pattern(source);
    if may_restrict && wanted.iter().all(|entry| entry.tool_id != all) {
        let is_wanted = |id: &String| wanted.iter().any(|entry| entry.tool_id == *id);
        held.retain(|entry| {
            !entry.enabled || !is_of(source, &entry.tool_id) || is_wanted(&entry.tool_id)
        });
    }
    for entry in wanted {
        // Earlier versions did not escape names.
        let is_same = |other: &&mut ToolsetEntry| {
            other.tool_id == entry.tool_id
                || other.tool_id != all && Pattern::escape(&other.tool_id) == entry.tool_id
        };
        match held.iter_mut().find(is_same) {
            Some(earlier) => earlier.enabled &= entry.enabled || !may_restrict,
            None => held.push(entry),
        }
    }
}
