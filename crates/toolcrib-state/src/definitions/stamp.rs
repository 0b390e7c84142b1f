//! Tells from metadata alone whether any definition file has changed.

use std::fs::Permissions;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use toolcrib_engine::blocking;

use super::files::{DefinitionFiles, HomeFiles};
use crate::config::ServerSpec;
use crate::home::{Home, TOOLS};

/// How many workflows a poll looks at on average. More are looked at less often.
const WORKFLOWS_PER_POLL: usize = 125;

#[derive(Clone, PartialEq)]
pub(super) struct Stamp {
    files: Vec<Option<FileStamp>>,
    workflows: Option<WorkflowsStamp>,
}

#[derive(Clone, Copy, PartialEq)]
struct WorkflowsStamp {
    count: usize,
    hash: u64,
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
    /// Whether the poll with this number should look at the workflows again.
    pub(super) fn is_outdated_at(&self, poll: usize) -> bool {
        let count = self.workflows.map_or(0, |workflows| workflows.count);
        poll.is_multiple_of(count.div_ceil(WORKFLOWS_PER_POLL).max(1))
    }

    /// With `recent`, the workflows are taken to be as they were then.
    pub(super) async fn of(home: &Home, server: &ServerSpec, recent: Option<&Self>) -> Self {
        let known = recent.and_then(|recent| recent.workflows);
        let toolsets = home.resolve(&server.toolsets_path);
        let paths = [home.config(), home.secrets(), home.admin_token(), home.path().join(TOOLS)]
            .into_iter()
            .chain(toolsets);
        let workflows = HomeFiles::on_disk(home).workflows();
        blocking(move || Self {
            files: paths.map(|path| FileStamp::of(&path)).collect(),
            workflows: known.or_else(|| {
                let (stamps, mut hasher) = (workflows.stamps().ok()?, DefaultHasher::new());
                stamps.hash(&mut hasher);
                Some(WorkflowsStamp { count: stamps.len(), hash: hasher.finish() })
            }),
        })
        .await
    }
}
