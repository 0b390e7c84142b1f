//! The tools folder: `<id>/workflow.json`, its `tool.js` and its history. Every call blocks, and
//! none keeps state, so hand edits and other processes are always seen.

mod backend;
mod disk;
mod error;
mod history;
mod id;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::backend::Files;
use self::backend::{Backend, file_text};
pub use self::error::StoreError;
use self::history::History;
pub use self::history::HistoryEntry;
use crate::{ApiKeys, Compiled, Definition, Program};

/// In a workflow's folder.
pub const DEFINITION: &str = "workflow.json";
/// The folder of its earlier versions.
pub const HISTORY: &str = ".history";
const EXECUTABLE: &str = "tool.js";
/// The new name of a deleted definition that cannot go into the history.
pub const DELETED: &str = "workflow.json.deleted";

/// The workflows in one folder.
#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    backend: Backend,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The name of its folder.
    pub id: String,
    /// Its name, or its id if the file cannot be read.
    pub name: String,
    pub description: String,
    pub last_modified: Option<String>,
    /// Why the file cannot be read.
    pub error: Option<String>,
}

/// Differs from an earlier one if either of a workflow's files was written or removed since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp(u64);

impl Store {
    /// The store in `root`, which is made at the first save.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), backend: Backend::Disk }
    }

    /// A store of these files below `root`, which touches no disk and keeps no `tool.js`.
    pub fn in_memory(root: PathBuf, files: Files) -> Self {
        Self { root, backend: Backend::Memory(Arc::new(files.into())) }
    }

    /// What a store [in memory](Self::in_memory) holds now.
    pub fn files(&self) -> Option<Files> {
        let Backend::Memory(files) = &self.backend else { return None };
        Some(files.lock().clone())
    }

    /// Every workflow, by id. One that cannot be read has its cause in [`Summary::error`].
    pub fn list_tool_definitions(&self) -> Result<Vec<Summary>, StoreError> {
        let summaries = self.folders()?.into_iter().filter_map(|id| {
            Some(match self.get_tool_definition(&id).transpose()? {
                Ok(found) => Summary {
                    id,
                    name: found.name().into(),
                    description: found.description().into(),
                    last_modified: found.last_modified(),
                    error: None,
                },
                Err(error) => {
                    let error = Some(error.to_string());
                    Summary { name: id.clone(), id, error, ..Summary::default() }
                }
            })
        });
        Ok(summaries.collect())
    }

    /// The definition, or `None` if there is none. Its `id` is its folder's, whatever the file says.
    pub fn get_tool_definition(&self, id: &str) -> Result<Option<Definition>, StoreError> {
        let found = self.backend.read(&self.folder(id)?.join(DEFINITION))?;
        Ok(found.map(|found| found.with("id", id)))
    }

    /// Reads and compiles a workflow, and replaces a `tool.js` that is stale, edited or missing.
    pub fn load(&self, id: &str) -> Result<Option<Compiled>, StoreError> {
        let Some(definition) = self.get_tool_definition(id)? else { return Ok(None) };
        let compiled = Compiled::new(definition);
        if self.backend.is_disk()
            && !is_current(&self.folder(id)?.join(EXECUTABLE), compiled.program.as_deref().ok())
        {
            // The program runs from memory, so a read-only folder still works.
            let _ = self.save_tool_executable(id);
        }
        Ok(Some(compiled))
    }

    /// Saves a new workflow under an id made from its `id` or else its name.
    pub fn create_tool_definition(&self, definition: Definition) -> Result<Definition, StoreError> {
        let requested = definition.id().filter(|id| !id.is_empty());
        let slug = id::slug(requested.as_deref().unwrap_or(definition.name()));
        let _lock = self.backend.lock(&self.root)?;
        // `GET /api/tools/list` is the listing, so a workflow of that id could not be fetched.
        let is_free = slug != "list" && matches!(self.get_tool_definition(&slug), Ok(None));
        let id = if is_free { slug } else { self.unused_id(&slug)? };
        self.replace(&id, definition, None)
    }

    /// Saves a definition, faults and all, with `id` and `lastModified` set, and compiles it.
    /// Creates the workflow if it is absent. With a [`revision`](Definition::revision), fails
    /// unless that is the one being replaced.
    pub fn save_tool_definition(
        &self,
        id: &str,
        definition: Definition,
        revision: Option<&str>,
    ) -> Result<Definition, StoreError> {
        self.folder(id)?;
        let _lock = self.backend.lock(&self.root)?;
        self.replace(id, definition, revision)
    }

    /// Writes the `tool.js` of the stored definition, or removes it if that is a draft. Saving and
    /// loading do this by themselves.
    pub fn save_tool_executable(&self, id: &str) -> Result<(), StoreError> {
        let _lock = self.backend.lock(&self.root)?;
        self.write_executable(&self.folder(id)?, &self.existing(id)?)
    }

    /// Removes a workflow, and says whether there was one. Nothing is lost: it becomes the newest
    /// version in its history, or if it cannot be read, is renamed to `workflow.json.deleted`.
    pub fn delete_tool_definition(&self, id: &str) -> Result<bool, StoreError> {
        let folder = self.folder(id)?;
        let path = folder.join(DEFINITION);
        let _lock = self.backend.lock(&self.root)?;
        match self.get_tool_definition(id) {
            Ok(None) => return Ok(false),
            Ok(Some(last)) if !last.has_api_keys() => {
                History::of(&self.backend, &folder)?.push(&last)?;
                self.backend.remove(&path)?;
            }
            _ => self.backend.rename(&path, folder.join(DELETED))?,
        }
        self.backend.sync(&folder)?;
        self.backend.remove(&folder.join(EXECUTABLE))?;
        Ok(true)
    }

    /// The last 20 versions that were replaced or deleted, newest first.
    pub fn history(&self, id: &str) -> Result<Vec<HistoryEntry>, StoreError> {
        Ok(History::of(&self.backend, &self.folder(id)?)?.entries()?.collect())
    }

    /// The deleted workflows that can be restored, by id, each with its newest version.
    pub fn deleted(&self) -> Result<Vec<(String, HistoryEntry)>, StoreError> {
        let ids = self.backend.names(&self.root)?.into_iter();
        let newest = |id: String| {
            let history = History::of(&self.backend, &self.folder(&id).ok()?).ok()?;
            Some((id, history.entries().ok()?.next()?))
        };
        Ok(ids.filter(|id| self.backend.is_absent(&self.path(id))).filter_map(newest).collect())
    }

    /// One version from the [`history`](Self::history).
    pub fn get_version(&self, id: &str, version: u32) -> Result<Definition, StoreError> {
        let missing = || StoreError::NotFound(format!("version {version} of workflow {id:?}"));
        History::of(&self.backend, &self.folder(id)?)?.get(version)?.ok_or_else(missing)
    }

    /// Saves an earlier version again. The one that it replaces joins the history.
    pub fn restore(
        &self,
        id: &str,
        version: u32,
        revision: Option<&str>,
    ) -> Result<Definition, StoreError> {
        self.save_tool_definition(id, self.get_version(id, version)?, revision)
    }

    /// For a file that was put here by hand and [has `apiKeys`](Definition::has_api_keys): passes
    /// them to `keep`, and once that succeeds rewrites the file without them. Its revision stays.
    pub fn move_api_keys<E>(
        &self,
        id: &str,
        keep: impl FnOnce(ApiKeys) -> Result<(), E>,
    ) -> Result<Result<(), E>, StoreError> {
        let _lock = self.backend.lock(&self.root)?;
        let mut definition = self.existing(id)?;
        if definition.has_api_keys() {
            if let Err(refusal) = keep(definition.take_api_keys()) {
                return Ok(Err(refusal));
            }
            let path = self.folder(id)?.join(DEFINITION);
            self.backend.write(&path, &file_text(&path, &definition)?)?;
        }
        Ok(Ok(()))
    }

    /// Every workflow's id and stamp, from metadata alone. Take them before loading.
    pub fn stamps(&self) -> Result<BTreeMap<String, Stamp>, StoreError> {
        let stamp = |id: String| {
            let mut hasher = DefaultHasher::new();
            for name in [DEFINITION, EXECUTABLE] {
                self.backend.hash_state(&self.root.join(&id).join(name), &mut hasher);
            }
            (id, Stamp(hasher.finish()))
        };
        Ok(self.folders()?.into_iter().map(stamp).collect())
    }

    /// Where a workflow's definition is, for messages.
    pub fn path(&self, id: &str) -> PathBuf {
        self.root.join(id).join(DEFINITION)
    }

    /// The names of the folders that hold a definition, or that cannot be looked into.
    fn folders(&self) -> Result<Vec<String>, StoreError> {
        let mut names = self.backend.names(&self.root)?;
        names.retain(|name| !name.starts_with('.') && !self.backend.is_absent(&self.path(name)));
        Ok(names)
    }

    fn folder(&self, id: &str) -> Result<PathBuf, StoreError> {
        if !id::is_valid(id) {
            return Err(StoreError::BadId(id.into()));
        }
        let folder = self.root.join(id);
        self.backend.refuse_link(&folder).map(|()| folder)
    }

    fn unused_id(&self, slug: &str) -> Result<String, StoreError> {
        loop {
            let id = disk::at(&self.root, || id::with_suffix(slug))?;
            if self.backend.is_absent(&self.root.join(&id)) {
                return Ok(id);
            }
        }
    }

    fn existing(&self, id: &str) -> Result<Definition, StoreError> {
        self.get_tool_definition(id)?
            .ok_or_else(|| StoreError::NotFound(format!("workflow {id:?}")))
    }

    /// The caller holds the lock.
    fn replace(
        &self,
        id: &str,
        definition: Definition,
        revision: Option<&str>,
    ) -> Result<Definition, StoreError> {
        let folder = self.folder(id)?;
        let old = self.get_tool_definition(id)?;
        if revision.is_some() && old.as_ref().map(Definition::revision).as_deref() != revision {
            return Err(StoreError::Conflict(id.into()));
        }
        if definition.has_api_keys() || old.as_ref().is_some_and(Definition::has_api_keys) {
            return Err(StoreError::ApiKeys(id.into()));
        }
        let now = format!("{:.3}", jiff::Timestamp::now());
        let new = definition.with("id", id).with("lastModified", &now);
        let path = folder.join(DEFINITION);
        let text = file_text(&path, &new)?;
        // Saving the same thing again must not push real versions out of the history.
        if let Some(old) =
            old.filter(|old| old.clone().with("lastModified", &now).json() != new.json())
        {
            History::of(&self.backend, &folder)?.push(&old)?;
        }
        self.backend.write(&path, &text)?;
        // The definition is saved. If this fails, the next load tries again.
        let _ = self.write_executable(&folder, &new);
        Ok(new)
    }

    fn write_executable(&self, folder: &Path, definition: &Definition) -> Result<(), StoreError> {
        if !self.backend.is_disk() {
            return Ok(());
        }
        let path = folder.join(EXECUTABLE);
        match definition.compile() {
            Ok(program) if is_current(&path, Some(&program)) => Ok(()),
            Ok(program) => disk::write(&path, &program.code),
            Err(_) => disk::remove(&path),
        }
    }
}

/// Compares the whole text, so that neither a hand edit nor an older compiler's output passes just
/// because its digest matches.
fn is_current(path: &Path, program: Option<&Program>) -> bool {
    let code = program.map(|program| program.code.as_bytes());
    disk::read(path, code.map_or(0, <[u8]>::len)).is_ok_and(|found| found.as_deref() == code)
}
