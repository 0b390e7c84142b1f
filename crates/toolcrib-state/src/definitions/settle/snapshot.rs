//! The definition files at one moment. Readers use these checked bytes, not the disk's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use toolcrib_engine::Problem;

use super::digests::{self, Digests};
use crate::home::disk::{Access, Text};
use crate::home::{Home, disk, platform};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Settled,
    /// Changed a moment ago, by a program that may come back with more.
    Recent,
    /// A program has it open for writing.
    Writing,
    /// It has been open for writing for longer than a save takes.
    Stuck,
}

#[derive(Clone)]
pub(super) struct Version {
    /// `None` if the file is missing.
    pub content: Result<Option<Vec<u8>>, Problem>,
    pub state: State,
}

/// Its methods block. Paths outside the snapshot go straight to the disk.
pub struct FileSnapshot {
    pub(super) home: Home,
    pub(super) versions: Mutex<BTreeMap<PathBuf, Version>>,
}

impl FileSnapshot {
    pub fn state(&self, path: &Path) -> State {
        self.versions.lock().get(path).map_or(State::Settled, |version| version.state)
    }

    pub(crate) fn unsettled(&self) -> Vec<(PathBuf, State)> {
        let versions = self.versions.lock();
        let states = versions.iter().map(|(path, version)| (path.clone(), version.state));
        states.filter(|(_, state)| *state != State::Settled).collect()
    }

    pub(super) fn require_settled(&self) -> Result<(), Problem> {
        self.unsettled().iter().try_for_each(|(path, state)| require_settled(path, *state))
    }

    /// Fails for a file that has not settled.
    pub fn text(&self, path: &Path) -> Result<Option<Text>, Problem> {
        require_settled(path, self.state(path))?;
        self.draft(path)
    }

    /// The text, even if it may be half written.
    pub fn draft(&self, path: &Path) -> Result<Option<Text>, Problem> {
        let Some(version) = self.versions.lock().get(path).cloned() else {
            return disk::read(path);
        };
        version.content?.map(|bytes| Text::decode(&bytes, path)).transpose()
    }

    /// Replaces a settled file, unless another program has changed it since the snapshot. The
    /// caller must hold the edit lock.
    pub fn write(&self, path: &Path, content: Vec<u8>, access: Access) -> Result<(), Problem> {
        let Some(before) = self.versions.lock().get(path).cloned() else {
            return disk::write(path, &content, access);
        };
        require_settled(path, before.state)?;
        disk::write_if(path, &content, access, || {
            if disk::read_bytes(path) == before.content && platform::has_writer(path) != Some(true)
            {
                return Ok(());
            }
            let changed = "another program has just changed this file, so it was not overwritten";
            Err(Problem::new(changed).hint("try again").at(path, None))
        })?;
        let after = Version { content: Ok(Some(content)), state: State::Settled };
        self.versions.lock().insert(path.to_owned(), after);
        self.record();
        Ok(())
    }

    /// Saves the digests of the settled files, so that no process waits for them again.
    pub fn record(&self) {
        let mut settled = Digests::new();
        for (path, Version { content, state }) in self.versions.lock().iter() {
            // Forget an unsettled file's old digest: the old text can be the first half of the new.
            let digest = (*state == State::Settled).then(|| digests::digest(content));
            settled.insert(digests::key(&self.home, path), digest.unwrap_or_default());
        }
        digests::write(&self.home, &settled);
    }
}

fn require_settled(path: &Path, state: State) -> Result<(), Problem> {
    let problem = match state {
        State::Settled => return Ok(()),
        State::Recent => Problem::new("this file keeps changing, and may be half written")
            .hint("try again once it has stayed the same for 3 s"),
        State::Writing | State::Stuck => Problem::new(
            "another program has this file open for writing, so it may be half written",
        )
        .hint("it is used once that program has closed it"),
    };
    Err(problem.at(path, None))
}
