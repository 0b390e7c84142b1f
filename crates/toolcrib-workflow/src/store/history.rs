//! The versions that saves replaced, as numbered files beside the definition.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contents::{read_definition, write_definition};
use super::{Backend, StoreError};
use crate::Definition;

/// How many earlier versions are kept.
const MAX_VERSIONS: usize = 20;

/// An earlier version of a workflow.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    /// Counts up from 1 for each workflow, and names the version to restore.
    pub version: u32,
    /// The workflow's name then.
    pub name: String,
    /// When that version was saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_modified: Option<String>,
    /// Equal for versions that differ only in layout and notes.
    pub digest: String,
}

pub(super) struct History<'a> {
    backend: &'a Backend,
    folder: PathBuf,
}

impl<'a> History<'a> {
    pub(super) fn of(backend: &'a Backend, folder: &Path) -> Result<Self, StoreError> {
        let folder = folder.join(super::HISTORY);
        backend.refuse_link(&folder).map(|()| Self { backend, folder })
    }

    fn path(&self, version: u32) -> PathBuf {
        self.folder.join(format!("{version}.json"))
    }

    fn newest_first(&self) -> Result<Vec<u32>, StoreError> {
        let names = self.backend.names(&self.folder)?;
        let mut versions: Vec<u32> =
            names.iter().filter_map(|name| name.strip_suffix(".json")?.parse().ok()).collect();
        versions.sort_unstable_by(|a, b| b.cmp(a));
        Ok(versions)
    }

    pub(super) fn get(&self, version: u32) -> Result<Option<Definition>, StoreError> {
        read_definition(self.backend, &self.path(version))
    }

    /// A damaged version cannot be restored, so it is not offered.
    fn entry(&self, version: u32) -> Option<HistoryEntry> {
        let old = self.get(version).ok()??;
        let name = old.name().into();
        let last_modified = old.last_modified();
        Some(HistoryEntry { version, name, last_modified, digest: old.digest() })
    }

    pub(super) fn entries(&self) -> Result<Vec<HistoryEntry>, StoreError> {
        let versions = self.newest_first()?.into_iter().take(MAX_VERSIONS);
        Ok(versions.filter_map(|version| self.entry(version)).collect())
    }

    pub(super) fn newest(&self) -> Option<HistoryEntry> {
        self.newest_first()
            .ok()?
            .into_iter()
            .take(MAX_VERSIONS)
            .find_map(|version| self.entry(version))
    }

    pub(super) fn keep(&self, replaced: &Definition) -> Result<(), StoreError> {
        let versions = self.newest_first()?;
        let next = versions.first().map_or(1, |newest| newest.saturating_add(1));
        write_definition(self.backend, &self.path(next), replaced)?;
        versions
            .iter()
            .skip(MAX_VERSIONS - 1)
            .try_for_each(|old| self.backend.remove(&self.path(*old)).map(drop))
    }
}
