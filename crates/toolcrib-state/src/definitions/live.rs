//! Keeps what is in force in step with what is stored: after an edit, a hand edit, or another
//! node's change.

use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::sleep;
use toolcrib_engine::Problem;
use toolcrib_workflow::Store;

use super::load::Definitions;
use super::settle::FileSnapshot;
use super::stamp::Stamp;
use super::store::{NamedLock, Stores};
use crate::database::documents::DocumentQuery;
use crate::home::TOOLS;

/// Polling is cheap, and unlike a file watcher it works through links, renames and network mounts.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Puts definitions in force.
#[async_trait]
pub trait Consumer: Send + Sync {
    /// The definitions in force.
    fn definitions(&self) -> Arc<Definitions>;

    /// Reloads the other state that nodes share, such as sessions. It runs first, so that a
    /// sign-out counts even if the definitions cannot be loaded.
    async fn reload_shared(&self) -> Result<(), Problem>;

    async fn apply(&self, definitions: Definitions) -> Result<(), Problem>;
}

/// Edits and reloads the definitions of one gateway.
pub struct LiveDefinitions {
    pub(super) stores: Stores,
    consumer: Weak<dyn Consumer>,
    /// The stamp of the files that were last loaded. `None` if they changed during the load.
    stamp_in_force: parking_lot::Mutex<Option<Stamp>>,
    /// Queues this process's edits, so that only one at a time competes with other processes'.
    pub(super) editing: tokio::sync::Mutex<()>,
    /// Serializes reloads, so that older definitions never replace newer ones. Holds the store's
    /// revision that is in force.
    pub(super) reloading: tokio::sync::Mutex<Option<i64>>,
}

impl LiveDefinitions {
    pub fn new(stores: Stores, consumer: Weak<dyn Consumer>) -> Self {
        let (stamp_in_force, editing, reloading) = Default::default();
        Self { stores, consumer, stamp_in_force, editing, reloading }
    }

    /// The store's host, port and database, if several nodes share it.
    pub fn shared_name(&self) -> Option<String> {
        self.stores.definitions.shared_name()
    }

    pub fn is_shared(&self) -> bool {
        self.shared_name().is_some()
    }

    /// Waits, for a minute at most, until no other task, process or node holds the lock `name`.
    /// Take it before [`edit`](Self::edit), never within. A node that freezes keeps it, so it is
    /// only for what must not happen twice and cannot be undone.
    pub async fn lock(&self, name: &str) -> Result<NamedLock, Problem> {
        let lock = self.stores.definitions.lock(name).await?;
        self.catch_up().await.map(|()| lock)
    }

    /// As [`lock`](Self::lock), but it waits for no other node.
    pub async fn lock_home(&self, name: &str) -> Result<NamedLock, Problem> {
        let lock = self.stores.home.lock_named(name).await?;
        self.catch_up().await?;
        Ok(Box::new(lock))
    }

    /// The workflows as they are stored now, with the history of `id`, for reading.
    pub async fn workflows(&self, id: Option<&str>) -> Result<Store, Problem> {
        let query = id.map_or(DocumentQuery::Current, DocumentQuery::WithHistoryOf);
        Ok(self.stores.definitions.read(query, None).await?.workflows())
    }

    /// The stored workflows with all their history, including the deleted ones.
    pub async fn workflow_archive(&self) -> Result<Store, Problem> {
        Ok(self.stores.definitions.read(DocumentQuery::Prefix(TOOLS), None).await?.workflows())
    }

    /// Applies other nodes' changes now, without waiting for their notification.
    pub async fn catch_up(&self) -> Result<(), Problem> {
        let Some(revision) = self.stores.definitions.revision().await? else { return Ok(()) };
        let mut in_force = self.reloading.lock().await;
        if *in_force == Some(revision) {
            return Ok(());
        }
        Box::pin(self.reload_now(None, &mut in_force)).await
    }

    /// Reads the definitions again and puts them in force. Unlike an edit, it does not wait for the
    /// files to settle, since what only restricts counts at once.
    pub async fn reload(&self) -> Result<(), Problem> {
        let _lock = self.stores.definitions.lock_for_reload().await?;
        self.reload_now(None, &mut *self.reloading.lock().await).await
    }

    /// Applies hand edits, until it is dropped. A change is loaded once it has stayed the same for
    /// one poll, and again when it has settled.
    pub async fn follow_edits(&self) {
        let (mut seen, mut applied, mut failure) = (None::<(Stamp, _)>, None, None);
        for poll in 0.. {
            let Ok(in_force) = self.in_force() else { return };
            let steady = seen.as_ref().map(|(files, _)| files).filter(|files| {
                !files.is_outdated_at(poll) && self.stamp_in_force.lock().as_ref() == Some(files)
            });
            let files = Stamp::of(&self.stores.home, &in_force.config.spec.server, steady).await;
            // A reload may have seen a file that came and went between two polls.
            if self.stamp_in_force.lock().as_ref() != Some(&files) {
                applied = None;
            }
            let stamp = Some((files, self.stores.database.data_version().await));
            // An edit may have been applied in the meantime.
            let in_force = self.in_force().unwrap_or(in_force);
            let unsettled = &in_force.unsettled;
            let is_due = if stamp != seen {
                // Starts the settle timer of a deleted file, which has no modification time.
                self.read_files(&in_force).await;
                false
            } else if stamp == applied {
                !unsettled.is_empty() && self.read_files(&in_force).await.unsettled() != *unsettled
            } else {
                true
            };
            if is_due {
                let outcome = self.reload().await;
                match &outcome {
                    Ok(()) => applied.clone_from(&stamp),
                    Err(problem) if failure.as_ref() != Some(problem) => {
                        tracing::error!("{problem}");
                    }
                    Err(_) => {}
                }
                failure = outcome.err();
            }
            seen = stamp;
            drop(in_force);
            sleep(POLL_INTERVAL).await;
        }
    }

    /// `snapshot` is given if the caller has read the home's files under the edit lock.
    pub(super) async fn reload_now(
        &self,
        snapshot: Option<Arc<FileSnapshot>>,
        revision_in_force: &mut Option<i64>,
    ) -> Result<(), Problem> {
        toolcrib_shares::step_aside().await;
        let before = self.in_force()?;
        let snapshot = match snapshot {
            Some(snapshot) => snapshot,
            None => self.read_files(&before).await,
        };
        let revision = self.stores.definitions.revision().await?;
        if self.is_shared() {
            self.consumer()?.reload_shared().await?;
        }
        let stamp = self.stamp(&before).await;
        let definitions = Definitions::load(&self.stores, snapshot, Some(before.clone())).await?;
        let is_steady = stamp == self.stamp(&before).await;
        self.consumer()?.apply(definitions).await?;
        *self.stamp_in_force.lock() = is_steady.then_some(stamp);
        *revision_in_force = revision;
        Ok(())
    }

    pub(super) fn in_force(&self) -> Result<Arc<Definitions>, Problem> {
        Ok(self.consumer()?.definitions())
    }

    fn consumer(&self) -> Result<Arc<dyn Consumer>, Problem> {
        self.consumer.upgrade().ok_or_else(|| Problem::new("the gateway is stopping"))
    }

    async fn read_files(&self, in_force: &Definitions) -> Arc<FileSnapshot> {
        self.stores.debouncer.read(Some(in_force.config.clone())).await
    }

    async fn stamp(&self, in_force: &Definitions) -> Stamp {
        Stamp::of(&self.stores.home, &in_force.config.spec.server, None).await
    }
}
