//! Checks workflows against the catalog: which of them are tools, and what those may do.
//!
//! A workflow is linked after all that it calls. So none that calls itself ever is, and each one's
//! effect, reach and identity already hold those of the workflows within it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use toolcrib_engine::{Catalog, Tool, digest, hints};
use toolcrib_json::Object;
use toolcrib_policy::Effect;
use toolcrib_state::config::Secrets;
use toolcrib_workflow::{Declared, Fault, MAX_NESTING, Program};

use super::{Compiled, SavedWorkflows, workflow_of};

/// A workflow that can run.
pub struct Ready {
    pub program: Arc<Program>,
    /// Its MCP definition, without the name.
    pub definition: Object,
    /// The strongest of what it declares.
    pub effect: Effect,
    /// Everything that it declares, itself or through the workflows that it calls.
    pub reach: Declared,
    /// The tools that every run calls, itself or through other workflows.
    pub(crate) certain_calls: BTreeSet<String>,
    /// Changes with its digest, and with the identity of any tool in its reach.
    pub identity: String,
    pub warnings: Vec<Fault>,
    /// The secrets in its reach that have no value. With any, a run fails.
    pub unset_secrets: Vec<String>,
}

/// A tool, or the faults that make it a draft.
pub(crate) type Readiness = Result<Arc<Ready>, Vec<Fault>>;

#[derive(Default)]
pub struct Linked {
    pub folder: Arc<SavedWorkflows>,
    /// The tools of all other sources.
    others: Catalog,
    secrets: Arc<Secrets>,
    readiness: BTreeMap<String, Readiness>,
    /// The other sources' tools, and the workflows that can run.
    pub(super) catalog: Catalog,
}

pub(super) fn link(
    folder: Arc<SavedWorkflows>,
    others: Catalog,
    secrets: Arc<Secrets>,
    tool: impl Fn(&str, &Ready) -> Tool,
) -> Linked {
    let readiness = Linker::run(&readable(&folder).collect(), &others, &secrets);
    let tools = readiness.iter().filter_map(|(id, found)| Some(tool(id, found.as_ref().ok()?)));
    let catalog = Catalog::joined([others.clone(), tools.map(Arc::new).collect()]);
    Linked { folder, others, secrets, readiness, catalog }
}

pub(super) fn readable(folder: &SavedWorkflows) -> impl Iterator<Item = (&str, &Compiled)> {
    folder.iter().filter_map(|(id, found)| Some((id, &**found.ok()?)))
}

impl Linked {
    /// `None` unless the workflow is saved and can be read.
    pub(crate) fn readiness(&self, id: &str) -> Option<&Readiness> {
        self.readiness.get(id)
    }

    /// The readiness of each workflow, if `unsaved` were saved as `id`.
    pub(crate) fn link_with(&self, id: &str, unsaved: &Compiled) -> BTreeMap<String, Readiness> {
        let mut all: BTreeMap<_, _> = readable(&self.folder).collect();
        all.insert(id, unsaved);
        Linker::run(&all, &self.others, &self.secrets)
    }

    /// Whether both look the same to an operator.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.summary().eq(other.summary())
    }

    fn summary(&self) -> impl Iterator<Item = impl PartialEq> {
        self.folder.iter().map(|(id, found)| {
            let readiness = self.readiness(id).map(|readiness| {
                readiness
                    .as_ref()
                    .map(|ready| (ready.effect, &ready.warnings, &ready.unset_secrets))
            });
            (id, found.map(|workflow| &workflow.revision), readiness)
        })
    }

    pub(super) fn follows_from(
        &self,
        folder: &Arc<SavedWorkflows>,
        others: &Catalog,
        secrets: &Arc<Secrets>,
    ) -> bool {
        Arc::ptr_eq(&self.folder, folder)
            && self.others.is_same_as(others)
            && self.secrets == *secrets
    }
}

struct Linker<'a> {
    others: &'a Catalog,
    secrets: &'a Secrets,
    ready: BTreeMap<&'a str, Arc<Ready>>,
}

impl<'a> Linker<'a> {
    fn run(
        all: &BTreeMap<&'a str, &'a Compiled>,
        others: &'a Catalog,
        secrets: &'a Secrets,
    ) -> BTreeMap<String, Readiness> {
        let mut linker = Self { others, secrets, ready: BTreeMap::new() };
        let mut drafts = BTreeMap::new();
        // Each round links one more level of nesting.
        for _ in 0..MAX_NESTING {
            let waiting = all.iter().filter(|(id, _)| !linker.ready.contains_key(*id));
            let round: Vec<_> =
                waiting.map(|(id, workflow)| (*id, linker.link_one(workflow, all))).collect();
            drafts.clear();
            for (id, readiness) in round {
                match readiness {
                    Ok(ready) => drop(linker.ready.insert(id, ready)),
                    Err(faults) => drop(drafts.insert(id, faults)),
                }
            }
            if drafts.is_empty() {
                break;
            }
        }
        let drafts = drafts.into_iter().map(|(id, faults)| (id, Err(faults)));
        let ready = linker.ready.into_iter().map(|(id, ready)| (id, Ok(ready)));
        ready.chain(drafts).map(|(id, readiness)| (id.to_owned(), readiness)).collect()
    }

    fn nested(&self, tool: &str) -> Option<&Arc<Ready>> {
        self.ready.get(workflow_of(tool)?)
    }

    fn effect_of(&self, tool: &str) -> Option<Effect> {
        let nested = self.nested(tool).map(|nested| nested.effect);
        nested.or_else(|| Some(self.others.get(tool)?.facts.effect))
    }

    fn link_one(
        &self,
        Compiled { definition, program, .. }: &Compiled,
        all: &BTreeMap<&str, &Compiled>,
    ) -> Readiness {
        let faults = program.as_ref().err().cloned().unwrap_or_default();
        let catalog = |tool: &str| match self.nested(tool) {
            Some(nested) => Some(nested.definition.clone().into()),
            None => self.others.get(tool).map(|tool| tool.definition.clone()),
        };
        let is_saved = |tool: &str| workflow_of(tool).is_some_and(|id| all.contains_key(id));
        let faults = definition.check(faults, catalog, is_saved);
        let program = match program {
            Ok(program) if faults.is_empty() => program.clone(),
            _ => return Err(faults),
        };

        let is_read = |tool: &str| self.effect_of(tool) == Some(Effect::Read);
        if let Some(faults) = program.dead_end_faults(is_read) {
            return Err(faults);
        }
        let warnings = definition.warnings(&program, catalog);
        let mut reach = program.declared.clone();
        let mut effect = if uses_hosts_or_secrets(&reach) { Effect::Execute } else { Effect::Read };
        let mut identities = vec![program.digest.clone()];
        for id in &program.declared.tools {
            if let Some(nested) = self.nested(id) {
                effect = effect.max(nested.effect);
                identities.push(nested.identity.clone());
                let Declared { tools, hosts, secrets } = nested.reach.clone();
                reach.tools.extend(tools);
                reach.hosts.extend(hosts);
                reach.secrets.extend(secrets);
            } else if let Some(tool) = self.others.get(id) {
                effect = effect.max(tool.facts.effect);
                identities.push(tool.identities());
            }
        }
        let mut certain_calls = BTreeSet::new();
        for tool in program.certain_calls() {
            certain_calls.insert(tool.to_owned());
            if let Some(nested) = self.nested(tool) {
                certain_calls.extend(nested.certain_calls.clone());
            }
        }
        // A definition that awaits review must not reach agents this way.
        let is_hidden =
            |tool: &str| self.others.get(tool).is_some_and(|tool| tool.facts.restriction.is_some());
        let shown = |tool: &str| catalog(tool).filter(|_| !is_hidden(tool));
        let description = Some(definition.description()).filter(|text| !text.is_empty());
        let definition = Object::new()
            .with("title", definition.name())
            .with("description", description.unwrap_or(definition.name()))
            .with("inputSchema", program.detailed_input_schema(shown))
            .with("outputSchema", program.output_schema.clone())
            .with("annotations", hints(effect));
        let identity = digest(&identities.iter().map(String::as_str).collect::<Vec<_>>());
        let unset_secrets =
            reach.secrets.iter().filter(|name| self.secrets.get(name).is_none()).cloned().collect();
        Ok(Arc::new(Ready {
            program,
            definition,
            effect,
            reach,
            certain_calls,
            identity,
            warnings,
            unset_secrets,
        }))
    }
}

/// Whether it does something that no inner call's decision covers.
pub(super) fn uses_hosts_or_secrets(declared: &Declared) -> bool {
    !declared.hosts.is_empty() || !declared.secrets.is_empty()
}
