//! What an app lets its agent do with one server: which tools are on, and which it always asks about.

use indexmap::IndexSet;
use toolcrib_policy::Outcome;

use super::tool_name::{ToolName, sanitized};

#[derive(Clone, Default, PartialEq)]
pub(super) struct Access {
    pub is_disabled: bool,
    /// The tools that are on.
    pub offered: Filter,
    /// The tools that no setting says to ask about.
    pub unasked: Filter,
}

impl Access {
    pub(super) fn off() -> Self {
        Self { is_disabled: true, ..Self::default() }
    }

    /// A later setting overrides an earlier one.
    pub(super) fn set(&mut self, tools: &ToolName, outcome: Outcome) {
        self.offered.set(tools, outcome != Outcome::Block);
        if outcome != Outcome::Block {
            self.unasked.set(tools, outcome == Outcome::Allow);
        }
    }

    pub(super) fn set_each(&mut self, names: &[ToolName], outcome: Outcome) {
        for tools in names {
            self.set(tools, outcome);
        }
    }

    /// Adds the restrictions of `other`, and lifts none.
    pub(super) fn narrow(&mut self, other: &Self) {
        self.is_disabled |= other.is_disabled;
        self.offered.narrow(&other.offered);
        self.unasked.narrow(&other.unasked);
        if self.offered.is_closed() {
            self.is_disabled = true;
            self.offered = Filter::default();
        }
    }

    /// Applies to `tool` what the app says under its sanitized name.
    pub(super) fn respell(&mut self, tool: &str) {
        let real = ToolName::exact(tool);
        let shown = ToolName::exact(&sanitized(tool));
        for filter in [&mut self.offered, &mut self.unasked] {
            if filter.withholds(&real) != filter.withholds(&shown) {
                filter.set(&real, !filter.withholds(&shown));
            }
        }
    }
}

/// A selection of a server's tools. By default it passes all.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Filter {
    /// If set, all other tools are withheld.
    pub only: Option<IndexSet<ToolName>>,
    pub except: IndexSet<ToolName>,
    /// Exact names that pass although a glob in `except` matches them.
    pub spared: IndexSet<ToolName>,
}

impl Filter {
    /// Passes or withholds `tools`, whatever was set for them before. A glob cannot be spared from
    /// a wider one, and then stays withheld.
    pub(super) fn set(&mut self, tools: &ToolName, passes: bool) {
        if *tools == ToolName::all() {
            *self = Self::default();
        } else if self.is_closed() {
            if !passes {
                return;
            }
            *self = Self { only: Some(IndexSet::new()), ..Self::default() };
        }
        if tools.is_glob {
            self.spared.retain(|name| !tools.covers(name));
            self.except.retain(|name| !tools.covers(name));
        } else {
            self.spared.shift_remove(tools);
            self.except.shift_remove(tools);
        }
        if !passes {
            self.except.insert(tools.clone());
            return;
        }
        if let Some(only) = &mut self.only {
            only.insert(tools.clone());
        }
        if !tools.is_glob && self.except.iter().any(|name| name.covers(tools)) {
            self.spared.insert(tools.clone());
        }
    }

    /// Whether it surely withholds all of `tools` that are not spared.
    pub(super) fn withholds(&self, tools: &ToolName) -> bool {
        let is_excepted =
            self.except.contains(tools) || self.except.iter().any(|name| name.covers(tools));
        is_excepted && !self.spared.contains(tools)
            || self.only.as_ref().is_some_and(|only| !only.iter().any(|name| name.overlaps(tools)))
    }

    pub(super) fn is_closed(&self) -> bool {
        self.except.contains(&ToolName::all())
    }

    fn narrow(&mut self, other: &Self) {
        let spared = self.spared.union(&other.spared);
        let passing = spared.filter(|name| !self.withholds(name) && !other.withholds(name));
        self.spared = passing.cloned().collect();
        self.except.extend(other.except.iter().cloned());
        self.only = match (self.only.take(), &other.only) {
            (Some(own), Some(others)) => {
                let is_in = |list: &IndexSet<ToolName>, name: &ToolName| {
                    list.iter().any(|listed| listed.covers(name))
                };
                let common =
                    own.union(others).filter(|name| is_in(&own, name) && is_in(others, name));
                Some(common.cloned().collect())
            }
            (own, others) => own.or_else(|| others.clone()),
        };
    }
}
