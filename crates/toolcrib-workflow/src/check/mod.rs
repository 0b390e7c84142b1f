//! Finds a graph's faults. Runs none of its code.

pub(crate) mod catalog;
mod claims;
mod dialect;
pub(crate) mod names;
pub(crate) mod reach;
pub(crate) mod script;
mod secrets;
mod shape;
mod ways;
pub(crate) mod wiring;

use toolcrib_json::Json;

pub(crate) use self::shape::{order, size_fault};
use crate::{Definition, Fault, Program};

/// Enough to work on, and few enough to show.
pub(crate) const MAX_FAULTS: usize = 100;

impl Definition {
    /// The `faults` of [`compile`](Self::compile), and those that come and go with the catalog:
    /// unknown tools, and tool nodes that do not fit their tool. Only a definition without any may
    /// be offered. `catalog` gives the MCP definition (with `inputSchema`) for a tool id.
    pub fn check(
        &self,
        mut faults: Vec<Fault>,
        catalog: impl Fn(&str) -> Option<Json>,
    ) -> Vec<Fault> {
        if size_fault(&self.graph).is_none() {
            catalog::check(&self.graph, &catalog, &mut faults);
        }
        faults.truncate(MAX_FAULTS);
        faults
    }

    /// The [warnings](Program::warnings) of its `program`, and the outputs of tool nodes that do not
    /// fit their tool's `outputSchema`. Servers break their schemas, so those are no faults.
    pub fn warnings(
        &self,
        program: &Program,
        catalog: impl Fn(&str) -> Option<Json>,
    ) -> Vec<Fault> {
        let mut warnings = program.warnings().to_vec();
        catalog::check_outputs(&self.graph, &catalog, &mut warnings);
        warnings.truncate(MAX_FAULTS);
        warnings
    }
}
