//! What the tools folder holds, read and compiled. Knows nothing of the catalog.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use toolcrib_engine::Problem;
use toolcrib_workflow::{Compiled, Stamp, Store, StoreError};

use super::files::DefinitionFiles;

/// The saved workflows by id. One that cannot be read has the cause in its place.
#[derive(Default)]
pub struct SavedWorkflows {
    entries: BTreeMap<String, Entry>,
    /// Why the folder cannot be listed.
    pub problem: Option<Problem>,
}

struct Entry {
    stamp: Stamp,
    location: PathBuf,
    workflow: Result<Arc<Compiled>, Problem>,
}

impl SavedWorkflows {
    /// Compiles only what has changed since `before`. Blocks. The caller must hold the edit lock,
    /// because this may store secrets.
    pub fn load(files: &dyn DefinitionFiles, before: Option<&Arc<Self>>) -> Arc<Self> {
        let loaded = Self::read(files, before.map(AsRef::as_ref));
        let is_same = |before: &&Arc<Self>| {
            loaded.problem == before.problem && loaded.states().eq(before.states())
        };
        before.filter(is_same).cloned().unwrap_or_else(|| Arc::new(loaded))
    }

    fn states(&self) -> impl Iterator<Item = impl PartialEq> {
        self.iter().map(|(id, workflow)| (id, workflow.map(Arc::as_ptr)))
    }

    fn read(files: &dyn DefinitionFiles, before: Option<&Self>) -> Self {
        let store = files.workflows();
        let stamps = match store.stamps() {
            Ok(stamps) => stamps,
            Err(error) => {
                return Self { problem: Some(workflow_problem(error)), ..Self::default() };
            }
        };
        let entry = |(id, stamp): (String, Stamp)| {
            let found = match before.and_then(|before| before.entries.get(&id)) {
                Some(Entry { stamp: then, workflow: Ok(same), .. }) if *then == stamp => {
                    Ok(same.clone())
                }
                _ => read(files, &store, &id).transpose()?,
            };
            let entry = Entry { stamp, location: store.path(&id), workflow: found };
            Some((id, entry))
        };
        Self { entries: stamps.into_iter().filter_map(entry).collect(), problem: None }
    }

    /// Fails if anything cannot be read.
    pub fn check(&self) -> Result<(), Problem> {
        let unreadable = self.iter().find_map(|(_, found)| found.err());
        self.problem.as_ref().or(unreadable).cloned().map_or(Ok(()), Err)
    }

    pub fn get(&self, id: &str) -> Option<Result<&Arc<Compiled>, &Problem>> {
        self.entries.get(id).map(|entry| entry.workflow.as_ref())
    }

    /// Places `problem` at the definition of the workflow `id`.
    pub fn locate(&self, problem: Problem, id: &str) -> Problem {
        match self.entries.get(id) {
            Some(entry) => problem.at(&entry.location, None),
            None => problem,
        }
    }

    /// In the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Result<&Arc<Compiled>, &Problem>)> {
        self.entries.iter().map(|(id, entry)| (id.as_str(), entry.workflow.as_ref()))
    }
}

fn read(
    files: &dyn DefinitionFiles,
    store: &Store,
    id: &str,
) -> Result<Option<Arc<Compiled>>, Problem> {
    let Some(mut workflow) = store.load(id).map_err(workflow_problem)? else { return Ok(None) };
    if workflow.definition.has_api_keys() {
        let moved = store.move_api_keys(id, |keys| files.store_api_keys(&keys));
        let moved = moved.map_err(workflow_problem).flatten();
        moved.map_err(|problem| problem.at(&store.path(id), None))?;
        workflow.definition.take_api_keys();
    }
    Ok(Some(Arc::new(workflow)))
}

fn workflow_problem(error: StoreError) -> Problem {
    match error {
        StoreError::Format { path, source } => Problem::new(source.to_string()).at(&path, None),
        other => Problem::new(other.to_string()),
    }
}
