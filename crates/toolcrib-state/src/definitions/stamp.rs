//! Tells from metadata alone whether any definition file has changed.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use toolcrib_engine::blocking;

use super::files::{DefinitionFiles, HomeFiles};
use crate::config::ServerSpec;
use crate::home::Home;

#[derive(Clone, PartialEq)]
pub(super) struct Stamp {
    files: Vec<Option<FileStamp>>,
    workflows: Option<BTreeMap<String, toolcrib_workflow::Stamp>>,
}

/// A file that replaces another can have its time and size, as in a Nix store or after `cp -p`,
/// and one that is made readable again keeps both.
#[derive(Clone, PartialEq)]
struct FileStamp {
    target: PathBuf,
    created: Option<SystemTime>,
    modified: Option<SystemTime>,
    size: u64,
    permissions: Permissions,
}

impl FileStamp {
    fn of(path: &Path) -> Option<Self> {
        let (target, file) = (path.canonicalize().ok()?, path.metadata().ok()?);
        let (created, modified) = (file.created().ok(), file.modified().ok());
        Some(Self { target, created, modified, size: file.len(), permissions: file.permissions() })
    }
}

impl Stamp {
    pub(super) async fn of(home: &Home, server: &ServerSpec) -> Self {
        let toolsets = home.resolve(&server.toolsets_path);
        let paths = [home.config(), home.secrets(), home.admin_token()].into_iter().chain(toolsets);
        let workflows = HomeFiles::on_disk(home).workflows();
        blocking(move || Self {
            files: paths.map(|path| FileStamp::of(&path)).collect(),
            workflows: workflows.stamps().ok(),
        })
        .await
    }
}
