//! The folder that an instance of a `per_session` source starts in.
//!
//! The instance that only lists belongs to no session, so each of its starts is first tried in no
//! session's folder. Some servers need one, such as a repository. A session then lends its own.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use toolcrib_engine::{Sharing, blocking};

use super::instance::{FolderLoan, Health, Instance};

/// How long a client's list waits for a source that is started in its folder.
const LENT_START_TIMEOUT: Duration = Duration::from_secs(10);

impl Instance {
    pub(super) fn session_folder(&self) -> Option<Arc<str>> {
        self.owner.load().as_ref()?.workspace.folder.clone()
    }

    /// The folder for its next start. Only one that `borrows` is in a lent folder.
    pub(super) fn choose_folder(&self, borrows: bool) -> Option<Arc<str>> {
        if self.original.is_some() {
            return self.session_folder();
        }
        let mut loan = self.loan.lock();
        loan.is_in_use = borrows;
        if !borrows {
            return self.plan().empty_folder.clone();
        }
        let FolderLoan { offered, tried, .. } = &mut *loan;
        tried.clone_from(offered);
        tried.clone()
    }

    /// The folder of its latest start, if that was a lent one.
    pub(super) fn lent_folder(&self) -> Option<Arc<str>> {
        let loan = self.loan.lock();
        loan.tried.clone().filter(|_| loan.is_in_use)
    }

    /// Whether the start that has failed should be repeated in a lent folder.
    pub(super) fn should_borrow(&self) -> bool {
        let loan = self.loan.lock();
        loan.offered.is_some() && (!loan.is_in_use || loan.offered != loan.tried)
    }

    /// Offers the folder that it was `last` listed in, since another may give other definitions than
    /// the pinned ones. A command that is run in a project offers that.
    pub(super) async fn offer_first_folder(&self, last: Option<Arc<str>>) {
        let home = self.context.environment.gate.snapshot().home.clone();
        let names_folder = self.plan().empty_folder.is_some();
        let folder = blocking(move || {
            let own = std::env::current_dir().ok().filter(|_| names_folder);
            let folders = [last.as_deref(), own.as_deref().and_then(Path::to_str)];
            folders.into_iter().find_map(|folder| home.session_folder(None, folder))
        })
        .await;
        let mut loan = self.loan.lock();
        loan.offered = loan.offered.take().or(folder);
    }

    /// What a failed start leaves to be said about its folder.
    pub(super) fn folder_note(&self) -> String {
        let is_in_empty = self.original.is_none() && self.plan().empty_folder.is_some();
        let place = self.lent_folder().or_else(|| is_in_empty.then(|| "an empty folder".into()));
        let note = |place| {
            format!(" (it was started in {place}, and is tried again in the next session's folder)")
        };
        place.map(note).unwrap_or_default()
    }

    /// Whether its tools may not be learned unless a session lends it a folder.
    pub fn wants_folder(&self) -> bool {
        self.sharing() == Sharing::PerSession
            && self.plan.load().problem().is_none()
            && match *self.health.borrow() {
                Health::Starting => self.listing.load().is_none(),
                Health::Failed(_) => true,
                _ => false,
            }
    }

    /// If it has failed, starts it in `folder` and waits a while for that.
    pub async fn lend_folder(self: &Arc<Self>, folder: Arc<str>) {
        let is_untried = {
            let mut loan = self.loan.lock();
            loan.offered = Some(folder);
            loan.offered != loan.tried
        };
        if is_untried && matches!(self.health(), Health::Failed(_)) {
            let mut health = self.health.subscribe();
            self.restart();
            let settled =
                async { drop(health.wait_for(|health| *health != Health::Starting).await) };
            let _ = timeout(LENT_START_TIMEOUT, settled).await;
        }
    }
}
