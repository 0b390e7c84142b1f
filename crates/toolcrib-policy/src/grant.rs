use std::sync::Arc;

use crate::{Coverage, Selection, ToolFacts};

/// The toolsets that a client holds.
#[derive(Clone, Debug)]
pub enum Grant {
    /// Every tool, present and future.
    All,
    /// The union of these sets, which may be none.
    Toolsets(Arc<[Arc<Selection>]>),
}

impl Grant {
    pub fn covers(&self, tool: &ToolFacts) -> bool {
        match self {
            Self::All => true,
            Self::Toolsets(sets) => sets.iter().any(|set| set.contains(tool)),
        }
    }

    /// Whether a client with this grant is shown `tool`.
    pub fn lists(&self, tool: &ToolFacts) -> bool {
        tool.restriction.is_none() && self.covers(tool)
    }

    /// How much of `source` it would cover. That has no tools yet, so they could have any tag.
    pub fn coverage(&self, source: &str) -> Coverage {
        let Self::Toolsets(sets) = self else { return Coverage::Full };
        let each = sets.iter().map(|set| set.coverage(source, |_| false, |tag| !tag.contains('.')));
        each.max().unwrap_or(Coverage::None)
    }

    /// Whether both have the very same sets, in the same order.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::All, Self::All) => true,
            (Self::Toolsets(own), Self::Toolsets(other)) => {
                own.iter().map(Arc::as_ptr).eq(other.iter().map(Arc::as_ptr))
            }
            _ => false,
        }
    }

    /// Equal for grants of the same sets, so that their holders can share one prepared list.
    pub fn key(&self) -> Option<Vec<String>> {
        let Self::Toolsets(sets) = self else { return None };
        let mut ids: Vec<String> = sets.iter().map(|set| set.id().to_owned()).collect();
        ids.sort_unstable();
        ids.dedup();
        Some(ids)
    }
}
