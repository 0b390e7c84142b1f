//! The versions that saves replaced, as numbered files beside the definition.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Backend, StoreError, file_text};
use crate::Definition;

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
        self.backend.read(&self.path(version))
    }

    /// A damaged version cannot be restored, so it is not offered.
    fn entry(&self, version: u32) -> Option<HistoryEntry> {
        let old = self.get(version).ok()??;
        let name = old.name().into();
        let last_modified = old.last_modified();
        Some(HistoryEntry { version, name, last_modified, digest: old.digest() })
    }

    /// Newest first.
    pub(super) fn entries(self) -> Result<impl Iterator<Item = HistoryEntry>, StoreError> {
        let versions = self.newest_first()?.into_iter().take(MAX_VERSIONS);
        Ok(versions.filter_map(move |version| self.entry(version)))
    }

    pub(super) fn push(&self, replaced: &Definition) -> Result<(), StoreError> {
        let versions = self.newest_first()?;
        let path = self.path(versions.first().map_or(1, |newest| newest.saturating_add(1)));
        self.backend.write(&path, &file_text(&path, replaced)?)?;
        for old in versions.into_iter().skip(MAX_VERSIONS - 1) {
            self.backend.remove(&self.path(old))?;
        }
        Ok(())
    }
}
