//! What the calls that one tool makes inherit from it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use toolcrib_policy::Ruling;

use crate::{Snapshot, Tool};

/// A call's position in a tree of nested calls.
#[derive(Clone)]
pub(super) struct Lineage {
    pub record: Option<i64>,
    /// The snapshot that the outermost call was judged by.
    snapshot: Arc<Snapshot>,
    /// See [`Ruling::waives`].
    pub is_waived: bool,
    /// The enclosing tools, outermost first.
    pub callers: Vec<Arc<Tool>>,
    calls: Arc<AtomicUsize>,
}

impl Lineage {
    /// For a client's own call, decided on `snapshot`.
    pub(super) fn new(snapshot: Arc<Snapshot>) -> Self {
        let calls = Arc::default();
        Self { record: None, snapshot, is_waived: false, callers: Vec::new(), calls }
    }

    /// For the calls of `tool`, which is about to run on `ruling`.
    pub(super) fn within(mut self, tool: &Arc<Tool>, ruling: &Ruling, record: Option<i64>) -> Self {
        self.callers.push(tool.clone());
        Self { record, is_waived: self.is_waived || ruling.waives(), ..self }
    }

    pub(super) fn depth(&self) -> usize {
        self.callers.len().saturating_sub(1)
    }

    /// Counts an inner call, and returns how many the whole tree made before it.
    pub(super) fn count_call(&self) -> usize {
        self.calls.fetch_add(1, Ordering::Relaxed)
    }

    /// Whether `tool` is still the one that the outermost call was granted and approved with.
    pub(super) fn is_unchanged(&self, tool: &Arc<Tool>, client: &str) -> bool {
        self.snapshot.catalog().get(tool.id().as_str()).is_some_and(|original| {
            Arc::ptr_eq(original, tool)
                || (original.facts.effect == tool.facts.effect
                    && original.identity(client) == tool.identity(client))
        })
    }
}
