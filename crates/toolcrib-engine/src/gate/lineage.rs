//! What the calls that one tool makes inherit from it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use toolcrib_policy::Ruling;

use crate::{Snapshot, Tool};

/// A call's place among calls that make each other.
#[derive(Clone)]
pub(super) struct Lineage {
    pub record: Option<i64>,
    /// What the outermost call was decided on.
    agreed: Arc<Snapshot>,
    /// See [`Ruling::waives`].
    pub is_waived: bool,
    /// The tools that its calls run within, the outermost first.
    pub callers: Vec<Arc<Tool>>,
    calls: Arc<AtomicUsize>,
}

impl Lineage {
    /// For a client's own call, decided on `snapshot`.
    pub(super) fn new(snapshot: &Arc<Snapshot>) -> Self {
        let (callers, calls) = Default::default();
        Self { record: None, agreed: snapshot.clone(), is_waived: false, callers, calls }
    }

    /// For the calls of `tool`, which is about to run on `ruling`.
    pub(super) fn within(mut self, tool: &Arc<Tool>, ruling: &Ruling, record: Option<i64>) -> Self {
        self.callers.push(tool.clone());
        Self { record, is_waived: self.is_waived || ruling.waives(), ..self }
    }

    /// How many calls it runs within.
    pub(super) fn depth(&self) -> usize {
        self.callers.len().saturating_sub(1)
    }

    /// Counts one more inner call, and gives how many came before it at every depth together.
    pub(super) fn count_call(&self) -> usize {
        self.calls.fetch_add(1, Ordering::Relaxed)
    }

    /// Whether `tool` is still the one that the outermost call was granted and approved with.
    pub(super) fn agreed_to(&self, tool: &Arc<Tool>, client: &str) -> bool {
        self.agreed.catalog().get(tool.id().as_str()).is_some_and(|then| {
            Arc::ptr_eq(then, tool)
                || (then.facts.effect == tool.facts.effect
                    && then.identity(client) == tool.identity(client))
        })
    }
}
