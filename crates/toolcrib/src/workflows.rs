//! Reads and writes a folder of workflows, such as `tools` in a gateway's home. A gateway that runs
//! on that home offers what is saved here within a second.
//!
//! Every call blocks. Saves are locked and atomic, also against other processes.
//!
//! ```
//! use toolcrib::workflows::{Store, ToolDefinition};
//!
//! # let folder = tempfile::tempdir()?;
//! let store = Store::new(folder.path().join("tools"));
//! let draft = ToolDefinition::parse(r#"{"name": "Word count", "nodes": [], "edges": []}"#)?;
//! let saved = store.save_tool_definition("word-count", draft, None)?;
//!
//! assert_eq!(saved.id().as_deref(), Some("word-count"));
//! assert_eq!(store.list_tool_definitions()?[0].name, "Word count");
//! assert!(store.get_tool_definition("another")?.is_none());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::collections::BTreeMap;
use std::path::PathBuf;

use toolcrib_workflow::{self as inner, StoreError};

/// The workflows in one folder, each as `<id>/workflow.json` and `<id>/tool.js`.
#[derive(Clone, Debug)]
pub struct Store(inner::Store);

impl Store {
    /// The store in `folder`, which is made at the first save.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(inner::Store::new(folder))
    }

    /// Every workflow, in the order of their ids. One that cannot be read does not fail the list.
    pub fn list_tool_definitions(&self) -> Result<Vec<Summary>, Error> {
        let summary = |inner::Summary { id, name, description, last_modified, error }| Summary {
            id,
            name,
            description,
            last_modified,
            error,
        };
        Ok(self.0.list_tool_definitions().map_err(Error::of)?.into_iter().map(summary).collect())
    }

    /// The definition, or `None` if there is no such workflow.
    pub fn get_tool_definition(&self, id: &str) -> Result<Option<ToolDefinition>, Error> {
        Ok(self.0.get_tool_definition(id).map_err(Error::of)?.map(ToolDefinition))
    }

    /// Creates or replaces a workflow, and gives it back with `id` and `lastModified` set. A graph
    /// with faults is saved too, but gets no `tool.js`.
    ///
    /// With the [`revision`](ToolDefinition::revision) that an edit started from, it fails if
    /// somebody else has saved since.
    pub fn save_tool_definition(
        &self,
        id: &str,
        definition: ToolDefinition,
        revision: Option<&str>,
    ) -> Result<ToolDefinition, Error> {
        self.0
            .save_tool_definition(id, definition.0, revision)
            .map(ToolDefinition)
            .map_err(Error::of)
    }

    /// Compiles the stored definition to its `tool.js`, or removes that if the graph has faults.
    /// A save does this by itself, so it is needed only after a hand edit.
    pub fn save_tool_executable(&self, id: &str) -> Result<(), Error> {
        self.0.save_tool_executable(id).map_err(Error::of)
    }
}

/// One workflow in a list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The name of its folder.
    pub id: String,
    /// Its name, or its id if the file cannot be read.
    pub name: String,
    /// Its description, or `""`.
    pub description: String,
    /// When it was last saved, like `2025-11-30T03:03:08.324Z`.
    pub last_modified: Option<String>,
    /// Why the file cannot be read.
    pub error: Option<String>,
}

/// One `workflow.json`. Unknown keys and the digits of numbers are kept.
#[derive(Clone, Debug)]
pub struct ToolDefinition(inner::Definition);

impl ToolDefinition {
    /// Reads the JSON. The graph may have faults.
    pub fn parse(json: impl AsRef<[u8]>) -> Result<Self, Error> {
        let parsed = inner::Definition::parse(json.as_ref());
        parsed
            .map(Self)
            .map_err(|error| Error { kind: ErrorKind::Format, message: error.to_string() })
    }

    /// The JSON as it is saved. The values of `apiKeys` are always `""` in it.
    pub fn to_json(&self) -> String {
        self.0.json().to_string()
    }

    /// Its `id`. One that came from a [`Store`] always has it.
    pub fn id(&self) -> Option<String> {
        self.0.id()
    }

    /// Its `name`.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Its `description`, or `""`.
    pub fn description(&self) -> &str {
        self.0.description()
    }

    /// When it was last saved, like `2025-11-30T03:03:08.324Z`.
    pub fn last_modified(&self) -> Option<String> {
        self.0.last_modified()
    }

    /// Changes with every edit.
    pub fn revision(&self) -> String {
        self.0.revision()
    }

    /// Hands over the secrets that it came with in `apiKeys`, for you to store. They are never
    /// written to the folder, so until they are taken it cannot be saved.
    pub fn take_api_keys(&mut self) -> BTreeMap<String, String> {
        self.0.take_api_keys().0
    }
}

/// Why something was not done. Nothing was changed.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The sorts of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An id is 1 to 128 letters, digits, `-` and `_`.
    InvalidId,
    /// There is no such workflow.
    NotFound,
    /// The workflow was changed or deleted since the revision that was given.
    Conflict,
    /// The save would lose `apiKeys`, of this definition or of the file that it would replace.
    ApiKeys,
    /// The JSON, or a file that would be replaced, is not a definition.
    Format,
    /// The system refused to read or write.
    Io,
}

impl Error {
    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    #[expect(clippy::needless_pass_by_value, reason = "it is made for `map_err`")]
    fn of(error: StoreError) -> Self {
        let kind = match error {
            StoreError::BadId(_) => ErrorKind::InvalidId,
            StoreError::NotFound(_) => ErrorKind::NotFound,
            StoreError::Conflict(_) => ErrorKind::Conflict,
            StoreError::ApiKeys(_) => ErrorKind::ApiKeys,
            StoreError::Format { .. } => ErrorKind::Format,
            StoreError::Io { .. } => ErrorKind::Io,
        };
        Self { kind, message: error.to_string() }
    }
}
