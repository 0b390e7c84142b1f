//! Finds a graph's faults. Runs none of its code.

pub(crate) mod catalog;
mod dialect;
mod dnf;
pub(crate) mod names;
mod predicates;
pub(crate) mod reachability;
pub(crate) mod script;
mod secrets;
mod shape;
pub(crate) mod wiring;

use toolcrib_json::Json;

pub(crate) use self::shape::{order, size_fault};
use crate::{Definition, Fault};

/// Only this many faults are reported.
pub(crate) const MAX_FAULTS: usize = 100;

impl Definition {
    /// The `faults` of [`compile`](Self::compile), and those that depend on the catalog: unknown
    /// tools, and tool nodes that do not fit their tool. Only a definition without any may be
    /// offered. `catalog` gives the MCP definition (with `inputSchema`) for a tool id. `is_saved`
    /// tells a workflow that is not in the catalog from a tool that does not exist.
    pub fn check(
        &self,
        mut faults: Vec<Fault>,
        catalog: impl Fn(&str) -> Option<Json>,
        is_saved: impl Fn(&str) -> bool,
    ) -> Vec<Fault> {
        if size_fault(&self.graph).is_none() {
            catalog::check(&self.graph, &catalog, &is_saved, &mut faults);
        }
        faults.truncate(MAX_FAULTS);
        faults
    }
}
