//! Which workflows depend on another, and which of them a change to it would break.

use std::collections::{BTreeMap, BTreeSet};

use toolcrib_workflow::FaultKind;

use super::link::readable;
use super::{Linked, Readiness, tool_id};

impl Linked {
    /// The ids of the workflows that call `id`, themselves or through others.
    pub fn callers(&self, id: &str) -> BTreeSet<String> {
        let (mut callers, mut unvisited) = (BTreeSet::new(), vec![id]);
        while let Some(called) = unvisited.pop().map(tool_id) {
            let calling = readable(&self.folder)
                .filter(|(_, workflow)| workflow.definition.tools().contains(&called));
            for (caller, _) in calling.filter(|(caller, _)| *caller != id) {
                if callers.insert(caller.to_owned()) {
                    unvisited.push(caller);
                }
            }
        }
        callers
    }

    /// The callers of `id` that work now and may not with the readiness in `after`, and why.
    pub(crate) fn broken_callers(
        &self,
        id: &str,
        after: &BTreeMap<String, Readiness>,
    ) -> BTreeMap<String, String> {
        let both = |id: &str| Some((self.readiness(id)?.as_ref().ok()?, after.get(id)?));
        let tool = tool_id(id);
        let change = |caller: &str| {
            let ((old, new), caller) = (both(id)?, &self.folder.get(caller)?.ok()?.definition);
            new.as_ref().ok()?.program.breaking_change(&old.program, caller, &tool)
        };
        let cause = |caller: &str| {
            let (old, new) = match both(caller)? {
                (old, Ok(new)) => (old, new),
                (_, Err(faults)) => {
                    return faults.first().map(|fault| {
                        let field =
                            fault.field.as_ref().filter(|_| fault.kind == FaultKind::Mismatch);
                        field.map(|name| format!("{name}: ")).unwrap_or_default() + &fault.message
                    });
                }
            };
            let warning = new.warnings.iter().find(|warning| !old.warnings.contains(warning));
            let unset = new.unset_secrets.iter().find(|name| !old.unset_secrets.contains(name));
            (warning.map(|warning| warning.message.clone()))
                .or_else(|| unset.map(|name| format!("the secret {name:?} has no value")))
                .or_else(|| change(caller).map(|change| format!("it calls {tool}, which {change}")))
        };
        let callers = self.callers(id).into_iter();
        let mut broken: BTreeMap<_, _> =
            callers.filter_map(|caller| cause(&caller).map(|cause| (caller, cause))).collect();
        for inner in broken.clone().into_keys() {
            for outer in self.callers(&inner).into_iter().filter(|outer| both(outer).is_some()) {
                broken.entry(outer).or_insert_with(|| format!("it calls {}", tool_id(&inner)));
            }
        }
        broken
    }
}
